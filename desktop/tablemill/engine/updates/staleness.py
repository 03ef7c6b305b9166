"""Compares what a transformation would run and read now with its receipt, and says which runs make it current."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from tablemill.engine.mappings.inputs import Rows
from tablemill.engine.updates.batches import Drift, RunMode, appends
from tablemill.engine.updates.definition import Definition
from tablemill.engine.updates.graph import Graph
from tablemill.model.changes import StorageChange
from tablemill.model.errors import HistoryAtRisk
from tablemill.model.jobs import Job, Status
from tablemill.model.receipts import Receipt, Seen
from tablemill.model.stored_files import StoredFile
from tablemill.model.tables import Table
from tablemill.model.tracking import ModelVersion
from tablemill.model.updates import Cause, Choice, Reason, State
from tablemill.storage.catalog import Catalog
from tablemill.storage.loading import has_part_of

if TYPE_CHECKING:
    from tablemill.engine.tracking.store import Registry

_MOST_NAMED = 3


class Evidence(NamedTuple):
    catalog: Catalog
    latest: dict[str, Job]  # each transformation's last job, good or not
    undone: list[StorageChange]
    files: list[StoredFile]  # those that scripts read by their tags
    models: "Registry | None" = None  # if any script uses MLflow


class Judge:
    def __init__(self, graph: Graph, definitions: dict[str, Definition], evidence: Evidence) -> None:
        self._graph, self._definitions, self._evidence = graph, definitions, evidence
        self._catalog = evidence.catalog

    def states(self, changed_files: Iterable[str] = ()) -> dict[str, State]:
        """In dependency order. `changed_files` names the tables that are about to be reloaded."""
        states, reloaded = dict[str, State](), set(changed_files)
        for id in self._graph.order:
            reasons = self.reasons(id)
            if reasons and reasons[0].cause is not Cause.CYCLE:
                reasons += self._obstacles(id)
            for table_id in reloaded.intersection(self._graph.access[id].sources):
                reasons.append(Reason(Cause.INPUT, f"The linked file of {table_id} has changed.", table_id))
            if names := [states[n].name for n in self._graph.needs[id] if n in states and states[n].reasons]:
                more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
                reasons.append(Reason(Cause.UPSTREAM, f"It depends on {', '.join(names[:_MOST_NAMED])}{more}."))
            states[id] = State(id, self._name(id), tuple(sorted(reasons, key=lambda r: list(Cause).index(r.cause))))
        return states

    def reasons(self, id: str) -> list[Reason]:
        """Why it is out of date itself, whatever the state of those before it."""
        if cycle := self._graph.cycles.get(id):
            circle = " → ".join(map(self._name, (*cycle, cycle[0])))
            return [Reason(Cause.CYCLE, f"These read each other's outputs in a cycle: {circle}.")]
        if receipt := self._catalog.receipt(id):
            reasons = [*self._of_definition(id, receipt), *self._of_inputs(id, receipt), *self._of_files(id, receipt)]
            reasons += [*self._of_models(id, receipt), *self._of_outputs(id, receipt)]
        else:
            reasons = [Reason(Cause.NEVER_RUN, "It has not run to its end yet.")]
        since = receipt.change_id if receipt else 0
        if reasons and any(c.id >= since and c.origin.transformation_id == id for c in self._evidence.undone):
            reasons = [Reason(Cause.UNDONE, "Its last run was undone."), *reasons[not receipt :]]
        if volatility := self._graph.access[id].volatility:
            reasons.append(Reason(Cause.VOLATILE, f"{volatility}, so every update runs it."))
        return reasons

    def runs(self, id: str, choice: Choice | None = None) -> list[RunMode]:
        """Those that bring it up to date. It raises `HistoryAtRisk` where only the user can choose."""
        if not (receipt := self._catalog.receipt(id)):
            return [RunMode()]
        writes, drift = self._graph.access[id].writes, self._drift(id, receipt)
        outputs = frozenset(map(str.lower, writes))
        incremental = frozenset(table_id.lower() for table_id, mapping in writes.items() if mapping.incremental)
        cleared = {
            name.lower(): table for name, seen, table in self._outputs(id, receipt) if self._is_lost(id, seen, table)
        }
        # A table that was put back from a snapshot may hold batches of its own, and those may be history.
        restored = {name for name in incremental if (t := cleared.get(name)) and has_part_of(t, receipt.batches.loads)}
        lost = frozenset(cleared.keys() - restored)
        if not incremental:
            is_next = drift.has_new_rows or not any(seen.is_incremental for seen in receipt.read)
            is_anew = lost or drift.is_edited or drift.corrected or self._models(id) != receipt.models_read
            return [RunMode(Rows.ALL if is_anew else Rows.NEW if is_next else Rows.AGAIN)]
        if not (intact := incremental - lost) or choice is Choice.REBUILD:
            return [RunMode(Rows.ALL, is_rebuild=True)]
        is_outdated = drift.is_outdated or bool(restored)
        follows_lookup = drift.has_changed_lookup and not receipt.batches.is_history_accepted
        if (is_outdated or follows_lookup) and choice is None:
            is_keyed = all(table.primary_key for table in self._catalog.existing(intact))
            if not drift.has_history or (is_keyed and not drift.reads_own_output):
                return [RunMode(Rows.ALL, is_rebuild=True, must_keep_keys=drift.has_history)]
            if is_outdated:
                raise HistoryAtRisk(_history_at_risk(sorted(t for t in writes if t.lower() in intact), drift))
        mode = RunMode(accepts_history=choice is Choice.NEW_ROWS_ONLY)
        has_new_files, is_adaptive = any(self._of_files(id, receipt)), any(seen.is_incremental for seen in receipt.read)
        if has_new_files or (
            drift.has_new_input and (drift.has_new_rows or not is_adaptive or not receipt.batches.read)
        ):
            first = mode
        elif is_adaptive:
            first = mode._replace(
                rows=Rows.AGAIN, held=intact, accepts_history=mode.accepts_history or drift.has_new_input
            )
        elif self._graph.access[id].volatility or any(self._overwritten(id, receipt)):
            appended = {
                t.lower() for t, m in writes.items() if appends(m, next(iter(self._catalog.existing([t])), None))
            }
            is_volatile = bool(self._graph.access[id].volatility) and choice is None
            first = mode._replace(skips_repeat=True, held=frozenset() if is_volatile else intact & appended)
        else:
            first = mode._replace(held=intact)
        if not (lost and is_adaptive):
            return [first._replace(refilled=lost)]
        return [first._replace(held=first.held | lost), RunMode(Rows.ALL, refilled=lost, held=outputs - lost)]

    def may_keep_history_unasked(self, id: str) -> bool:
        """After a rebuild was refused: new data in a lookup table is no reason to stop, unlike an edit."""
        receipt = self._catalog.receipt(id)
        return receipt is not None and not self._drift(id, receipt).is_outdated

    def _obstacles(self, id: str) -> Iterator[Reason]:
        """What an update would stop at."""
        job = self._evidence.latest.get(id)
        if job and job.problem and (job.status, job.definition) == (Status.ERROR, self._definitions[id].digest):
            if job.problem.needs_choice:
                yield Reason(Cause.CHOICE, job.problem.message)
            else:
                yield Reason(Cause.FAILED, f"Its last run failed. {job.problem}")
        try:
            self.runs(id)
        except HistoryAtRisk as risk:
            yield Reason(Cause.CHOICE, str(risk))

    def _drift(self, id: str, receipt: Receipt) -> Drift:
        access, existing = self._graph.access[id], self._catalog.existing
        is_appending = any(appends(m, next(iter(existing([t])), None)) for t, m in access.writes.items())
        is_repeatable = not (access.volatility or self._definitions[id].resolved.document.input_files)
        definition, read, models = self._definitions[id], existing(access.reads), self._models(id)
        return Drift(receipt.batches, definition, read, self._catalog, is_appending, is_repeatable, models)

    def _models(self, id: str) -> dict[str, ModelVersion]:
        """The versions that it would load now."""
        return self._evidence.models.find(self._graph.access[id].models.uris) if self._evidence.models else {}

    def _of_definition(self, id: str, receipt: Receipt) -> Iterator[Reason]:
        now, writes = self._definitions[id], self._graph.access[id].writes.values()
        incremental = [mapping.incremental for mapping in writes]
        drift = self._drift(id, receipt) if any(incremental) else None
        if drift and receipt.batches.is_outdated:
            yield Reason(Cause.CODE, "Rows of its earlier runs came from other code, or from rows since corrected.")
        if now.recipe.macros != receipt.recipe.macros:
            yield Reason(Cause.CODE, "The project's own steps have changed.")
        is_same = now.is_same(receipt.definition, (*receipt.read, *receipt.checked, *receipt.written), self._catalog)
        if drift and not drift.is_edited and receipt.batches.definition and (is_same or all(incremental)):
            return  # a run with other values has added a batch of its own, and replaced nothing
        if is_same and not drift:
            return
        values, reasons = now.resolved.written.variables, []
        if now.recipe.code != receipt.recipe.code:
            reasons.append(Reason(Cause.CODE, "Its code or mappings have changed."))
        if names := [name for name, value in receipt.variables.items() if values.get(name) != value]:
            reasons.append(Reason(Cause.VARIABLES, f"It last ran with another value of {', '.join(names)}."))
        if ids := [s for s, digest in receipt.recipe.shared.items() if now.recipe.shared.get(s, digest) != digest]:
            reasons.append(Reason(Cause.SHARED_CODE, f"The shared code {', '.join(ids)} has changed."))
        yield from reasons or [Reason(Cause.CODE, "Its code or mappings have changed.")]

    def _of_inputs(self, id: str, receipt: Receipt) -> Iterator[Reason]:
        access, catalog = self._graph.access[id], self._catalog
        own = {seen.identity for seen in receipt.written} | {t.identity for t in catalog.existing(access.writes)}
        batch = receipt.batches.read if any(mapping.incremental for mapping in access.writes.values()) else ()
        before = (*receipt.read, *receipt.checked, *batch)
        now = {t.identity: t for t in catalog.existing([*access.reads, *access.checked_against])}
        texts = {}
        for seen in before:
            table = catalog.identified(seen.identity)
            if table is None or seen.identity not in now:
                is_replaced = any(str(each.id).lower() == seen.table_id.lower() for each in now.values())
                texts[seen.table_id] = (
                    "has changed" if is_replaced else "is gone" if table is None else "is no longer read"
                )
            elif table.version != seen.version and catalog.source_of(table).identity not in own:
                texts[str(table.id)] = "has changed"
        for identity in now.keys() - {seen.identity for seen in before}:
            if catalog.source_of(now[identity]).identity not in own:
                texts.setdefault(str(now[identity].id), "is new")
        return (Reason(Cause.INPUT, f"The input {table_id} {text}.", table_id) for table_id, text in texts.items())

    def _of_files(self, id: str, receipt: Receipt) -> Iterator[Reason]:
        mappings = self._definitions[id].resolved.document.input_files
        taken = {file.id for file in self._evidence.files if any(mapping.takes(file) for mapping in mappings)}
        if taken != set(receipt.files):
            yield Reason(Cause.INPUT, "The files in Storage that it reads have changed.")

    def _of_models(self, id: str, receipt: Receipt) -> Iterator[Reason]:
        if not (registry := self._evidence.models):
            return
        now = self._models(id)
        for uri in self._graph.access[id].models.uris_of_others:
            if now.get(uri) != receipt.models_read.get(uri):
                what = f"is version {now[uri].number} now" if uri in now else "is gone"
                yield Reason(Cause.INPUT, f"The model {uri.removeprefix('models:/')} {what}.")
        for version in receipt.models_registered:
            if version not in registry.stages:
                yield Reason(Cause.OUTPUT, f"Version {version.number} of its model {version.name} is gone.")

    def _of_outputs(self, id: str, receipt: Receipt) -> Iterator[Reason]:
        overwritten = list(self._overwritten(id, receipt))
        for name, seen, table in self._outputs(id, receipt):
            if self._is_lost(id, seen, table) or seen in overwritten:
                there = table or next(iter(self._catalog.existing([name])), None)
                what = f'was changed by "{there.updated_by.description}"' if there else "is gone"
                yield Reason(Cause.OUTPUT, f"The output {name} {what}.", name)

    def _outputs(self, id: str, receipt: Receipt) -> Iterator[tuple[str, Seen, Table | None]]:
        """Each under the name that it should have now. One that was renamed out of a `*` counts as gone."""
        writes = {table_id.lower() for table_id in self._graph.access[id].writes}
        for seen in receipt.written:
            table = self._catalog.identified(seen.identity)
            if table and str(table.id).lower() in writes:
                yield str(table.id), seen, table
            elif seen.table_id.lower() in writes:
                yield seen.table_id, seen, None

    def _is_lost(self, id: str, seen: Seen, table: Table | None) -> bool:
        """Whether what it wrote was taken away, other than by another writer in its turn."""
        if table is None or table.version < seen.version:
            return True
        if seen.is_incremental:
            return table.cleared_in > seen.version
        return table.version != seen.version and not self._is_by_other_writer(id, table)

    def _overwritten(self, id: str, receipt: Receipt) -> Iterator[Seen]:
        """The incremental outputs in which a change by hand has replaced or deleted rows."""
        for _, seen, table in self._outputs(id, receipt):
            if (
                table
                and seen.is_incremental
                and table.lost_in > seen.version
                and not self._is_by_other_writer(id, table)
            ):
                yield seen

    def _is_by_other_writer(self, id: str, table: Table) -> bool:
        writer = table.updated_by.transformation_id
        return writer != id and writer in self._graph.writers[str(table.id)]

    def _name(self, id: str) -> str:
        return self._definitions[id].resolved.written.name


def _history_at_risk(table_ids: list[str], drift: Drift) -> str:
    if drift.repeated:
        cause = f"{drift.repeated[0]} was replaced by rows of which some may have been read before"
    elif drift.corrected and not drift.is_edited:
        cause = f"Rows of {drift.corrected[0]} were corrected"
    else:
        cause = "It was edited"
    risk = f"{cause}, but {' and '.join(table_ids)} holds history that today's inputs cannot give again."
    if drift.may_append_twice:
        risk += " If that stays, the rows that came again count as new, and are added a second time."
    if drift.repeated:
        risk += " So are those that come again later, without this question, unless the output gets a primary key."
    return risk
