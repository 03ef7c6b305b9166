"""What is out of date and why, and running exactly that."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from tablemill.api.files import Files
from tablemill.api.jobs import Jobs
from tablemill.api.transformations import Transformations
from tablemill.engine.updates.access import Access, table_access
from tablemill.engine.updates.definition import Definition
from tablemill.engine.updates.graph import Graph
from tablemill.engine.updates.staleness import Evidence, Judge, appends
from tablemill.model.changes import Standing
from tablemill.model.errors import Cancelled, NotFound, TablemillError, explain
from tablemill.model.jobs import Status
from tablemill.model.mappings import is_pattern
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.model.updates import Cause, Outcome, State, UpdateStep
from tablemill.project.jobs import JobRecords
from tablemill.project.up_to_date import is_up_to_date, note_up_to_date
from tablemill.storage.catalog import Catalog
from tablemill.storage.database import Database
from tablemill.storage.ledger import Ledger
from tablemill.storage.stored_files import StoredFiles

__all__ = ["Access", "Graph", "Survey", "Updates"]


class Survey(NamedTuple):
    graph: Graph  # `graph.access[id]` has the tables that a transformation reads and writes
    states: dict[str, State]  # by id, in dependency order
    changed_files: list[str]  # the tables whose linked file has changed
    linked_files: list[str]  # the paths of all that are linked

    def plan(self, table_id: str | None = None) -> "Survey":
        """Only what an update has to do, for the project or for one table."""
        graph, ids, files = self.graph, set(self.states), self.changed_files
        if table_id:
            ids = graph.with_upstream(graph.writers[table_id])
            needed = {table_id, *(source for id in ids for source in graph.access[id].sources)}
            files = [each for each in files if each in needed]
        states = {id: state for id, state in self.states.items() if id in ids and state.reasons}
        return self._replace(states=states, changed_files=files)


class Updates:
    def __init__(
        self,
        database: Database,
        records: JobRecords,
        transformations: Transformations,
        shared_code: Transformations,
        files: Files,
        jobs: Jobs,
    ) -> None:
        self._database, self._records, self._files, self._jobs = database, records, files, jobs
        self._transformations, self._shared_code = transformations, shared_code

    def survey(
        self,
        task: Task | None = None,
        documents: Sequence[Transformation] | None = None,
        snippets: Sequence[Transformation] | None = None,
    ) -> Survey:
        """Runs nothing. A caller that has listed the transformations and the shared code can pass them."""
        documents = self._transformations.listing().documents if documents is None else documents
        definitions = self._definitions(documents, snippets)
        return self._survey(definitions, self._evidence(definitions, task or Task()))

    def plan(self, table_id: TableId | None = None, task: Task | None = None) -> Survey:
        """What `run` would do."""
        return self._plan(self._definitions(self._transformations.listing().documents), table_id, task or Task())

    def run(self, table_id: TableId | None = None, task: Task | None = None) -> list[UpdateStep]:
        """Brings the project up to date, or one table. A failure stops only what depends on it, and is not raised."""
        task, folder, began = task or Task(), self._database.folder, time.time_ns()
        if table_id is None and is_up_to_date(folder):
            return []
        with self._database.holding(task):  # so another process cannot do the same work between our look and our run
            listing = self._transformations.listing()
            documents, definitions = {each.id: each for each in listing.documents}, self._definitions(listing.documents)
            plan = self._plan(definitions, table_id, task)
            if not (table_id or plan.states or plan.changed_files or listing.damaged):
                note_up_to_date(folder, plan.linked_files, began)
            steps = [self._reload(each, task) for each in plan.changed_files]
            missing = {step.id for step in steps if not step.went_well}
            stopped: dict[str, str] = {}  # the name of the failure behind each transformation that did not run well
            for id, state in plan.states.items():
                causes = [stopped[need] for need in plan.graph.needs[id] if need in stopped]
                causes += [f"the reload of {each}" for each in plan.graph.access[id].sources if each in missing]
                if state.cause is Cause.CYCLE:
                    steps.append(UpdateStep(id, state.name, Outcome.FAILED, state.reasons[0].text))
                    stopped[id] = state.name
                elif causes:
                    text = f"It depends on {causes[0]}, which failed."
                    steps.append(UpdateStep(id, state.name, Outcome.SKIPPED, text))
                    stopped[id] = causes[0]
                elif step := self._run_if_due(documents[id], plan.graph, definitions, task):
                    steps.append(step)
                    stopped |= {} if step.went_well else {id: state.name}
        return steps + [UpdateStep(id, id, Outcome.FAILED, why) for id, why in listing.damaged.items() if not table_id]

    def _definitions(
        self, documents: Sequence[Transformation], snippets: Sequence[Transformation] | None = None
    ) -> dict[str, Definition]:
        snippets = self._shared_code.listing().documents if snippets is None else snippets
        return {document.id: self._jobs.definition_of(document, snippets) for document in documents}

    def _evidence(self, definitions: dict[str, Definition], task: Task) -> Evidence:
        self._jobs.close_abandoned(task)
        with self._database.reading(task) as cursor:
            tables = {str(table.id).lower(): table for table in Catalog(cursor)}
            changes = Ledger(cursor).changes(f"standing = '{Standing.UNDONE}'")
            files = (
                StoredFiles(cursor).all() if any(d.resolved.document.input_files for d in definitions.values()) else []
            )
        undone = {change.origin.job_id for change in changes if change.origin.job_id}
        receipts = self._records.receipts(definitions)
        for id, now in definitions.items():  # rows that an earlier job appended are still there, whatever ran since
            last = receipts.get(id)
            is_superseded = last and (last.job.id in undone or last.job.definition != now.digest)
            if last and is_superseded and any(map(appends, now.resolved.document.outputs)):
                receipts[id] = self._records.receipt_for(id, now.digest, but=undone) or last
        return Evidence(tables, receipts, self._records.latest(definitions), undone, files)

    def _survey(self, definitions: dict[str, Definition], evidence: Evidence) -> Survey:
        graph = _graph(definitions, evidence)
        changed = [str(table.id) for table in self._files.changed(evidence.tables.values())]
        linked = [table.file.path for table in evidence.tables.values() if table.file and table.file.options.linked]
        return Survey(graph, Judge(graph, definitions, evidence).states(changed), changed, linked)

    def _plan(self, definitions: dict[str, Definition], table_id: TableId | None, task: Task) -> Survey:
        evidence = self._evidence(definitions, task)
        survey = self._survey(definitions, evidence)
        return survey.plan(_target(table_id, survey.graph, evidence) if table_id else None)

    def _run_if_due(
        self, document: Transformation, graph: Graph, definitions: dict[str, Definition], task: Task
    ) -> UpdateStep | None:
        """It is judged again, because the steps before it may have changed its inputs or left them alone."""
        fellows = [writer for table_id in graph.access[document.id].writes for writer in graph.writers[table_id]]
        evidence = self._evidence({id: definitions[id] for id in (document.id, *fellows)}, task)
        if any(is_pattern(mapping.source) for mapping in definitions[document.id].resolved.document.inputs):
            graph = _graph(definitions, evidence)
        judge = Judge(graph, definitions, evidence)
        reasons = [reason for reason in judge.reasons(document.id) if reason.cause is not Cause.FAILED]
        if not reasons:
            return None
        job = self._jobs.run(document, task, repair=judge.repair(document.id, reasons))
        if job.status is Status.CANCELLED:
            raise Cancelled
        why = (reason.text for reason in reasons if reason.cause is not Cause.NEVER_RUN)
        text = str(job.problem) if job.problem else " ".join(why) or "That was its first good run."
        return UpdateStep(document.id, document.name, Outcome.FAILED if job.problem else Outcome.RAN, text, job.id)

    def _reload(self, table_id: str, task: Task) -> UpdateStep:
        try:
            self._files.reload(TableId.parse(table_id), task)
        except Cancelled:
            raise
        except (TablemillError, OSError) as error:
            return UpdateStep(table_id, table_id, Outcome.FAILED, f"Its linked file cannot be read. {explain(error)}")
        return UpdateStep(table_id, table_id, Outcome.RELOADED, "Its linked file has changed.")


def _graph(definitions: dict[str, Definition], evidence: Evidence) -> Graph:
    return Graph(table_access([each.resolved.document for each in definitions.values()], evidence.tables.values()))


def _target(table_id: TableId, graph: Graph, evidence: Evidence) -> str:
    """As the graph spells it. An alias stands for its source."""
    if table := evidence.tables.get(str(table_id).lower()):
        return _target(table.alias.source, graph, evidence) if table.alias else str(table.id)
    if found := next((each for each in graph.writers if each.lower() == str(table_id).lower()), None):
        return found
    raise NotFound.among("table", str(table_id), graph.writers)
