"""Compares what a transformation would run and read now with what its last good job did."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import NamedTuple

from tablemill.engine.resolving import Resolved
from tablemill.engine.updates.definition import Definition, Repair
from tablemill.engine.updates.graph import Graph
from tablemill.model.jobs import Job, Status
from tablemill.model.mappings import OutputMapping
from tablemill.model.renaming import with_renames
from tablemill.model.stored_files import StoredFile
from tablemill.model.tables import Table
from tablemill.model.updates import Cause, Reason, State
from tablemill.project.jobs import Receipt

_MOST_NAMED = 3


class Evidence(NamedTuple):
    tables: dict[str, Table]  # by id in lower case
    receipts: dict[str, Receipt]  # of each transformation's last good job
    latest: dict[str, Job]  # its last job, good or not
    undone_jobs: set[int]
    files: list[StoredFile]  # those that scripts read by their tags


def appends(mapping: OutputMapping) -> bool:
    """Whether a second run on the same data would write its rows twice."""
    return mapping.incremental and not (mapping.primary_key or mapping.delete_rules)


class Judge:
    def __init__(self, graph: Graph, definitions: dict[str, Definition], evidence: Evidence) -> None:
        self._graph, self._definitions, self._evidence = graph, definitions, evidence
        self._by_version = {table.version: table for table in evidence.tables.values() if not table.alias}

    def states(self, changed_files: Iterable[str] = ()) -> dict[str, State]:
        """In dependency order. `changed_files` names the tables that are about to be reloaded."""
        states, reloaded = dict[str, State](), set(changed_files)
        for id in self._graph.order:
            reasons = self.reasons(id)
            for table_id in reloaded.intersection(self._graph.access[id].sources):
                reasons.append(Reason(Cause.INPUT, f"The linked file of {table_id} has changed.", table_id))
            if names := [states[n].name for n in self._graph.needs[id] if n in states and states[n].reasons]:
                more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
                reasons.append(Reason(Cause.UPSTREAM, f"It depends on {', '.join(names[:_MOST_NAMED])}{more}."))
            states[id] = State(id, self._name(id), tuple(sorted(reasons, key=lambda r: list(Cause).index(r.cause))))
        return states

    def reasons(self, id: str) -> list[Reason]:
        """Its own, whatever the state of those before it."""
        if cycle := self._graph.cycles.get(id):
            circle = " → ".join(map(self._name, (*cycle, cycle[0])))
            return [Reason(Cause.CYCLE, f"These read each other's outputs in a cycle: {circle}.")]
        if receipt := self._evidence.receipts.get(id):
            reasons = [*self._of_definition(id, receipt), *self._of_inputs(id, receipt), *self._of_outputs(id, receipt)]
            reasons += self._of_files(id, receipt)
        else:
            reasons = [Reason(Cause.NEVER_RUN, "It has not run to its end yet.")]
        if self._graph.access[id].is_volatile:
            reasons.append(Reason(Cause.VOLATILE, "It depends on the clock or on chance, so every update runs it."))
        job = self._evidence.latest.get(id)
        if reasons and job and (job.status, job.definition) == (Status.ERROR, self._definitions[id].digest):
            reasons.insert(0, Reason(Cause.FAILED, f"Its last run failed. {job.problem}"))
        return reasons

    def repair(self, id: str, reasons: list[Reason]) -> Repair | None:
        """None if a plain run will do."""
        writes, planned = self._graph.access[id].writes, self._definitions[id].resolved.document.outputs
        lost = {str(each.table_id).lower() for each in reasons if each.cause in (Cause.OUTPUT, Cause.UNDONE)}
        tables = [self._evidence.tables.get(table_id) for table_id in lost]
        is_emptied = any(r.cause is Cause.OUTPUT for r in reasons) and not any(t and t.row_count for t in tables)
        whole = {table_id.lower() for table_id, mapping in writes.items() if mapping.incremental} - lost
        if not whole:
            return Repair(planned, (), True) if is_emptied else None
        if any(reason.cause not in (Cause.OUTPUT, Cause.UNDONE) for reason in reasons):
            return None
        kept = tuple(table for table in self._evidence.receipts[id].written if table.table_id.lower() in whole)
        return Repair(tuple(m for table_id, m in writes.items() if table_id.lower() not in whole), kept, is_emptied)

    def _of_definition(self, id: str, receipt: Receipt) -> Iterator[Reason]:
        now, job = self._definitions[id], receipt.job
        if now.recipe.macros != receipt.recipe.macros:
            yield Reason(Cause.CODE, "The project's own steps have changed.")
        if now.digest == job.definition or self._digest_before_renames(now.resolved, receipt) == job.definition:
            return
        values, reasons = now.resolved.written.variables, []
        if now.recipe.code != receipt.recipe.code:
            reasons.append(Reason(Cause.CODE, "Its code or mappings have changed."))
        if names := [name for name, value in job.variables.items() if values.get(name) != value]:
            reasons.append(Reason(Cause.VARIABLES, f"It last ran with another value of {', '.join(names)}."))
        if ids := [s for s, digest in receipt.recipe.shared.items() if now.recipe.shared.get(s, digest) != digest]:
            reasons.append(Reason(Cause.SHARED_CODE, f"The shared code {', '.join(ids)} has changed."))
        yield from reasons or [Reason(Cause.CODE, "Its code or mappings have changed.")]

    def _digest_before_renames(self, resolved: Resolved, receipt: Receipt) -> str:
        """Mappings follow a table that is renamed, which changes no result."""
        used = (*receipt.job.read, *receipt.written)
        old_ids = {str(t.id): old.table_id for old in used if (t := self._find(old.table_id, old.version))}
        return resolved._replace(document=with_renames(resolved.document, old_ids)).digest()

    def _of_inputs(self, id: str, receipt: Receipt) -> Iterator[Reason]:
        access = self._graph.access[id]
        own = {table_id.lower() for table_id in access.writes}
        seen = {old.table_id.lower() for old in receipt.job.read}
        for old in receipt.job.read:
            table = self._find(old.table_id, old.version)
            seen.add(str(table.id).lower() if table else "")
            if self._root(old.table_id) not in own and not (table and table.version == old.version):
                text = f"The input {old.table_id} {'has changed' if table else 'is gone'}."
                yield Reason(Cause.INPUT, text, old.table_id)
        is_as_it_ran = self._definitions[id].digest == receipt.job.definition
        for table_id in access.reads:  # which a pattern may have come to cover
            table = self._evidence.tables.get(table_id.lower())
            if table and table_id.lower() not in seen and self._root(table_id) not in own:
                is_mapped = is_as_it_ran and self._definitions[id].maps(table_id)
                if is_mapped or table.updated_at > receipt.job.started_at:
                    yield Reason(Cause.INPUT, f"The input {table_id} is new or has changed.", table_id)

    def _of_files(self, id: str, receipt: Receipt) -> Iterator[Reason]:
        """Those that it stored itself do not count."""
        job, mappings = receipt.job, self._definitions[id].resolved.document.input_files
        taken = [file for file in self._evidence.files if any(mapping.takes(file) for mapping in mappings)]
        ended = job.started_at + timedelta(seconds=job.seconds)
        earlier = {file.id for file in taken if file.created <= ended}
        if len(earlier) < len(taken) or not earlier.issuperset(receipt.recipe.files):
            yield Reason(Cause.INPUT, "The files in Storage that it reads have changed.")

    def _of_outputs(self, id: str, receipt: Receipt) -> Iterator[Reason]:
        spelled = {table_id.lower(): table_id for table_id in self._graph.access[id].writes}
        for old in receipt.written:
            table = self._find(old.table_id, old.version)
            if table and table.version == old.version:
                continue
            if receipt.job.id in self._evidence.undone_jobs:
                yield Reason(Cause.UNDONE, f"The run that wrote {old.table_id} was undone.", old.table_id)
            elif table is None:
                yield Reason(Cause.OUTPUT, f"The output {old.table_id} is gone.", old.table_id)
            elif not self._holds_still(id, spelled.get(old.table_id.lower()), table, old.version):
                text = f'The output {old.table_id} was changed by "{table.updated_by.description}".'
                yield Reason(Cause.OUTPUT, text, old.table_id)

    def _holds_still(self, id: str, table_id: str | None, table: Table, written: int) -> bool:
        """Whether what came after its write was meant to: rows added to its own, or another writer's turn."""
        if table_id is None or table.version < written or table.identity > written:
            return False
        graph, writers = self._graph, self._graph.writers[table_id]
        by_writer = table.updated_by.transformation_id in writers
        by_other_writer = by_writer and table.updated_by.transformation_id != id
        if graph.replaces(id, table_id):
            return by_other_writer
        receipts = (self._evidence.receipts.get(w) for w in writers if graph.replaces(w, table_id))
        if any(t.version > written for r in receipts if r for t in r.written if t.table_id.lower() == table_id.lower()):
            return False
        if appends(graph.access[id].writes[table_id]) and not table.primary_key:
            return by_writer or (table.has_change_times and table.row_count > 0)
        return by_other_writer

    def _find(self, table_id: str, version: int) -> Table | None:
        """Under its new name, if it was renamed."""
        return self._evidence.tables.get(table_id.lower()) or self._by_version.get(version)

    def _root(self, table_id: str) -> str:
        table = self._evidence.tables.get(table_id.lower())
        return self._root(str(table.alias.source)) if table and table.alias else table_id.lower()

    def _name(self, id: str) -> str:
        return self._definitions[id].resolved.written.name
