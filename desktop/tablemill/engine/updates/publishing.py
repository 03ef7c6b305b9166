"""Fits one run to the runs before it: how its outputs are loaded, and the receipt that it leaves in Storage."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from tablemill.engine.executors.executor import Products
from tablemill.engine.mappings.inputs import Input, Rows
from tablemill.engine.mappings.outputs import Output
from tablemill.engine.updates.access import plan_of_checks, tables_of_checks, tables_of_delete_rules, volatility_of
from tablemill.engine.updates.batches import Drift, RunMode, appends
from tablemill.engine.updates.definition import Definition
from tablemill.model.jobs import Job
from tablemill.model.receipts import Batches, Receipt, Seen
from tablemill.model.tables import Table
from tablemill.sql.plan.script import Plan
from tablemill.storage.changes import Change
from tablemill.storage.stored_files import StoredFiles


class Publication:
    def __init__(
        self, definition: Definition, mode: RunMode, change: Change, inputs: Sequence[Input], products: Products
    ) -> None:
        """`change` has loaded nothing yet."""
        document, catalog = definition.resolved.document, change.catalog
        self._definition, self._mode, self._change, self._catalog = definition, mode, change, catalog
        self._inputs, self._outputs, self._logged = inputs, products.outputs, products.logged
        self._last = catalog.receipt(document.id)
        self._batches = self._last.batches if self._last else Batches()
        plan = Plan.of(document)
        others = [*plan.storage_tables(catalog), *catalog.existing(tables_of_delete_rules(document))]
        seen = [*(Seen.of(each.table, each.bookmark is not None) for each in inputs), *map(Seen.of, others)]
        self._read = tuple(dict.fromkeys(seen))
        self._is_repeatable = not (volatility_of(document, plan) or document.input_files)
        self._reads_only_mappings = self._is_repeatable and not plan.full_names()
        self._ignores_order = plan.has_arbitrary_order
        is_appending = any(appends(each.mapping, self._table_of(each)) for each in self._outputs)
        read = [*(each.table for each in inputs), *others]
        self._drift = Drift(
            self._batches, definition, read, catalog, is_appending, self._is_repeatable, self._logged.read
        )
        # A run by hand gives an output that was lost only the new rows, so the next update must bring the others.
        reads_part = mode.rows is not Rows.ALL and any(each.bookmark and each.bookmark.read_from for each in inputs)
        self._leaves_gap = reads_part and any(map(self._is_lost, self._outputs))

    def outputs(self) -> Iterator[Output]:
        """Those to load, each with what the load must know of the earlier ones."""
        mode, drift = self._mode, self._drift
        corrects = self._definition.has_default_values and (
            mode.is_rebuild or drift.is_edited or bool(drift.corrected) or self._batches.is_outdated
        )
        drops_history = mode.is_rebuild and drift.has_history  # which the tables made from it may still hold
        for output in self._outputs:
            mapping, table = output.mapping, self._table_of(output)
            if mapping.destination.lower() in mode.held:
                if mapping.incremental and mapping.checks and table:  # a load of no rows runs its checks
                    no_deletions = structs.replace(mapping, delete_where=(), delete_where_column="", mark_deletes=False)
                    yield Output(no_deletions, f"(FROM {output.relation} LIMIT 0)", {})
                continue
            is_as_left = table is not None and any(seen == Seen.of(table, True) for seen in self._batches.written)
            is_repeat = not (drift.has_new_input or drift.is_edited)
            rules = replace(
                output.rules,
                number=self._change.id,
                earlier=self._batches.loads,
                replaces_earlier=mapping.incremental
                and (mode.is_rebuild or mapping.destination.lower() in mode.refilled),
                refuses="lost keys" if mode.must_keep_keys else "nothing",
                skips_repeat=mode.skips_repeat if appends(mapping, table) else is_repeat and is_as_left,
                corrects=corrects and not (mapping.incremental and mode.accepts_history and not drift.corrected),
                supersedes=not corrects or drift.has_lost_input or drops_history or not self._is_repeatable,
                ignores_order=self._ignores_order,
            )
            yield output._replace(rules=rules)

    def leave_receipt(self, job: Job, loaded: Sequence[Table]) -> None:
        for bookmark in filter(None, (each.bookmark for each in self._inputs)):
            self._change.put(bookmark)
        self._change.put(self._receipt(job, self._change, loaded))

    def _receipt(self, job: Job, change: Change, loaded: Sequence[Table]) -> Receipt:
        document, held = self._definition.resolved.document, self._mode.held
        incremental = {each.mapping.destination.lower() for each in self._outputs if each.mapping.incremental}
        written = [Seen.of(t, str(t.id).lower() in incremental) for t in loaded if str(t.id).lower() not in held]
        for seen in self._last.written if self._last else ():
            table = self._catalog.identified(seen.identity)
            name = str(table.id) if table else seen.table_id
            written += [structs.replace(seen, table_id=name)] if name.lower() in held else []
        checked = [
            *self._catalog.existing(tables_of_checks(document)),
            *plan_of_checks(document).storage_tables(self._catalog),
        ]
        checked += map(self._catalog.source_of, list(checked))
        files = StoredFiles(change.cursor).all() if document.input_files else []
        return Receipt(
            document.id,
            job.id,
            change.id,
            change.made_at,
            self._definition.digest,
            self._definition.recipe,
            job.variables,
            self._read,
            tuple(map(Seen.of, checked)),
            tuple(file.id for file in files if any(mapping.takes(file) for mapping in document.input_files)),
            tuple(written),
            self._next_batches(change, tuple(written), incremental),
            self._reads_only_mappings,
            self._logged.read,
            self._logged.registered,
        )

    def _next_batches(self, change: Change, written: tuple[Seen, ...], incremental: set[str]) -> Batches:
        old, mode, drift = self._batches, self._mode, self._drift
        tables = filter(None, (change.catalog.identified(seen.identity) for seen in written))
        parts = [part for table in tables for part in (*table.parts, *table.overridden)]
        loads = tuple(n for n in (*old.loads, change.id) if any(p.first_load <= n <= p.last_load for p in parts))
        new = Batches(
            loads,
            self._definition.digest,
            self._definition.recipe.macros,
            self._read,
            written,
            models=self._logged.read,
        )
        if not self._definition.has_default_values:
            return structs.replace(old, loads=loads, has_history=old.has_history or bool(incremental))
        if mode.is_rebuild or not incremental:
            return new
        if incremental <= mode.held | mode.refilled and not (mode.accepts_history or incremental <= mode.refilled):
            return structs.replace(old, loads=loads, written=written)
        is_outdated = drift.is_outdated or self._leaves_gap or (drift.has_changed_lookup and not drift.has_history)
        return structs.replace(
            new,
            is_outdated=is_outdated and not mode.accepts_history,
            has_history=drift.has_history or (drift.takes_snapshots and bool(old.loads) and change.id in loads),
            is_history_accepted=old.is_history_accepted or mode.accepts_history,
            are_repeats_new=old.are_repeats_new or (mode.accepts_history and bool(drift.repeated)),
        )

    def _is_lost(self, output: Output) -> bool:
        """Whether it is about to add to a table that was deleted, emptied or replaced since its last run."""
        if not (self._last and output.mapping.incremental) or output.mapping.destination.lower() in self._mode.held:
            return False
        table, left = self._table_of(output), {seen.identity: seen.version for seen in self._last.written}
        return table is None or table.cleared_in > left.get(table.identity, 0)

    def _table_of(self, output: Output) -> Table | None:
        return next(iter(self._catalog.existing([output.mapping.destination])), None)
