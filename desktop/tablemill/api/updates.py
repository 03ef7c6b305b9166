"""What is out of date, and why."""

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tablemill.api.files import Files
from tablemill.api.jobs import Jobs
from tablemill.engine.updates.access import table_access
from tablemill.engine.updates.definition import Definition
from tablemill.engine.updates.graph import Graph
from tablemill.engine.updates.staleness import Evidence, Judge
from tablemill.model.changes import UndoState
from tablemill.model.errors import NotFound
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.model.updates import State, UpdateItem
from tablemill.project.documents import DocumentStore
from tablemill.project.jobs import JobRecords
from tablemill.storage.catalog import Catalog, key_of
from tablemill.storage.database import Database
from tablemill.storage.ledger import Ledger
from tablemill.storage.stored_files import StoredFiles


class Survey(NamedTuple):
    graph: Graph  # `graph.access[id]` has the tables that a transformation reads and writes
    states: dict[str, State]  # by id, in dependency order
    changed_files: list[str]  # the tables whose linked file has changed
    from_databases: list[str]  # the tables that are linked to one; only asking it tells whether they have changed

    def plan(self, table_id: str | None = None) -> "Survey":
        """Only what an update has to do, for the project or for one table."""
        graph, ids, files, loaded = self.graph, set(self.states), self.changed_files, self.from_databases
        if table_id:
            ids = graph.with_upstream([*graph.writers[table_id], *graph.feeders[table_id]])
            needed = {table_id, *(source for id in ids for source in graph.access[id].sources)}
            files, loaded = ([each for each in linked if each in needed] for linked in (files, loaded))
        states = {id: state for id, state in self.states.items() if id in ids and state.reasons}
        return self._replace(states=states, changed_files=files, from_databases=loaded)


class Updates:
    def __init__(
        self,
        database: Database,
        records: JobRecords,
        transformations: DocumentStore[Transformation],
        shared_code: DocumentStore[Transformation],
        files: Files,
        jobs: Jobs,
        run: Callable[[], list[UpdateItem]],
    ) -> None:
        self.run = run  # the operation `Update`, as the manual shows it for notebooks
        self._database, self._records, self._files, self._jobs = database, records, files, jobs
        self._transformations, self._shared_code = transformations, shared_code
        self._planning = threading.Lock()

    def survey(
        self,
        task: Task | None = None,
        documents: Sequence[Transformation] | None = None,
        snippets: Sequence[Transformation] | None = None,
        with_files: bool = True,  # else it does not look whether linked files have changed
    ) -> Survey:
        """The state of every transformation. A caller that has listed them and the shared code can pass both."""
        documents = self._transformations.listing().documents if documents is None else documents
        definitions = self.definitions(documents, snippets)
        return self._survey(definitions, self.evidence(definitions, task or Task()), with_files)

    def definitions(
        self, documents: Sequence[Transformation], snippets: Sequence[Transformation] | None = None
    ) -> dict[str, Definition]:
        snippets = self._shared_code.listing().documents if snippets is None else snippets
        return {document.id: self._jobs.definition_of(document, snippets) for document in documents}

    def evidence(self, definitions: dict[str, Definition], task: Task) -> Evidence:
        """What Storage and the history say about those transformations now."""
        self._jobs.close_abandoned(task)
        with self._database.reading(task) as cursor:
            catalog, undone = Catalog(cursor), Ledger(cursor).changes(f"standing = '{UndoState.UNDONE}'")
            reads_files = any(each.resolved.document.input_files for each in definitions.values())
            files = StoredFiles(cursor).all() if reads_files else []
        for receipt in filter(None, map(catalog.receipt, self._records.ids_taken_over())):
            catalog.put(key_of(receipt), None)
        models = None
        if any(each.resolved.document.uses_mlflow for each in definitions.values()):
            from tablemill.engine.tracking.store import TrackingStore

            models = TrackingStore.of(self._database.folder).registry(catalog.tracked_jobs())
        return Evidence(catalog, self._records.latest(definitions), undone, files, models)

    def _survey(self, definitions: dict[str, Definition], evidence: Evidence, with_files: bool = True) -> Survey:
        with self._planning:  # a second survey waits and finds the plans cached, instead of parsing all SQL too
            graph = graph_of(definitions, evidence)
        changed = [str(table.id) for table in self._files.changed(evidence.catalog if with_files else ())]
        loaded = [str(table.id) for table in evidence.catalog if table.database and table.database.linked]
        return Survey(graph, Judge(graph, definitions, evidence).states(changed), changed, loaded)

    def plan(self, definitions: dict[str, Definition], table_id: TableId | None, task: Task) -> Survey:
        """What an update has to do, for the project or for one table."""
        evidence = self.evidence(definitions, task)
        survey = self._survey(definitions, evidence)
        return survey.plan(_target(table_id, survey.graph, evidence) if table_id else None)


def graph_of(definitions: dict[str, Definition], evidence: Evidence) -> Graph:
    documents = [each.resolved.document for each in definitions.values()]
    receipts = {id: receipt for id in definitions if (receipt := evidence.catalog.receipt(id))}
    unparsed = {id for id, r in receipts.items() if r.reads_only_mappings and r.definition == definitions[id].digest}
    return Graph(table_access(documents, evidence.catalog, evidence.catalog.receipts(), unparsed))


def _target(table_id: TableId, graph: Graph, evidence: Evidence) -> str:
    """The table's id as the graph spells it. An alias stands for its source."""
    if table := evidence.catalog.find(table_id):
        return str(evidence.catalog.source_of(table).id)
    if found := next((each for each in graph.writers if each.lower() == str(table_id).lower()), None):
        return found
    raise NotFound.among("table", str(table_id), graph.writers)
