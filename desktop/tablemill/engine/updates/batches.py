"""Incremental outputs gather a batch from each run. This knows whether the earlier batches still hold.

They are outdated when today's definition or today's inputs would give other rows. They are history when the inputs no
longer have what they were made from. An update rebuilds what is outdated, but never history without the user's word.
"""

from collections.abc import Collection
from typing import NamedTuple

from tablemill.engine.mappings.inputs import Rows
from tablemill.engine.updates.definition import Definition
from tablemill.model.mappings import OutputMapping
from tablemill.model.receipts import Batches, Seen
from tablemill.model.tables import Table
from tablemill.model.tracking import ModelVersion
from tablemill.storage.catalog import Catalog


class RunMode(NamedTuple):
    """What an update asks of one run. By default, a run does what its mappings say. Table ids are in lower case."""

    rows: Rows = Rows.NEW
    is_rebuild: bool = False  # its rows take the place of all that it has written before
    must_keep_keys: bool = False  # the rebuild fails with `HistoryAtRisk` unless every key comes again
    refilled: frozenset[str] = frozenset()  # only these outputs are rebuilt
    held: frozenset[str] = frozenset()  # these stay as they are
    skips_repeat: bool = False  # a batch that equals the last is not appended
    accepts_history: bool = False  # the earlier batches count as current from now on


AS_MAPPED = RunMode()


def appends(mapping: OutputMapping, table: Table | None) -> bool:
    """Whether a second run on the same data would write its rows twice."""
    return mapping.incremental and not (mapping.primary_key or mapping.delete_rules or (table and table.primary_key))


class Drift:
    """What has happened since a transformation's last batch."""

    def __init__(
        self,
        batches: Batches,
        definition: Definition,
        read: Collection[Table],
        catalog: Catalog,
        is_appending: bool,
        is_repeatable: bool,
        models: dict[str, ModelVersion],
    ) -> None:
        """`read` and `models` are what it would read now. `is_repeatable` is whether they alone decide its result."""
        own, now = {seen.identity for seen in batches.written}, {table.identity: table for table in read}
        is_own = {table.identity for table in read if catalog.source_of(table).identity in own} | own
        before = [(seen, now.get(seen.identity)) for seen in batches.read if seen.identity not in is_own]
        changed = [(seen, table) for seen, table in before if table is None or table.version != seen.version]
        added = now.keys() - is_own - {seen.identity for seen in batches.read}
        is_adaptive = any(seen.is_incremental for seen in batches.read)
        self.reads_own_output = not is_own.isdisjoint(now)
        has_other_model = batches.definition is not None and models != batches.models  # which is like a lookup table
        self.has_new_input = batches.definition is None or bool(changed or added) or has_other_model
        self.has_new_rows = bool(added) or any(seen.is_incremental for seen, _ in changed)
        self.has_changed_lookup = is_adaptive and (has_other_model or any(not s.is_incremental for s, _ in changed))
        self.is_edited = batches.definition is not None and not (
            definition.is_same(batches.definition, (*batches.read, *batches.written), catalog)
            and definition.recipe.macros == batches.macros
        )
        made_anew = {str(now[identity].id).lower(): now[identity] for identity in added}  # in a deleted one's place
        heirs = [(seen, heir) for seen, table in changed if (heir := table or made_anew.get(seen.table_id.lower()))]
        self.corrected = [seen.table_id for seen, table in heirs if _is_corrected(seen, table)]
        appended = [(seen, table) for seen, table in heirs if is_appending and seen.is_incremental]
        self.repeated = [
            seen.table_id
            for seen, table in appended
            if table.repeated_in > seen.version or table.identity != seen.identity
            if not batches.are_repeats_new
        ]
        self.may_append_twice = any(seen.table_id in (*self.corrected, *self.repeated) for seen, _ in appended)
        self.has_lost_input = any(
            table is None or table.lost_in > seen.version
            for seen, table in changed
            if seen.is_incremental == is_adaptive
        )
        self.takes_snapshots = is_appending and not is_adaptive  # each batch shows the inputs at another time
        has_moved_on = self.takes_snapshots and (has_other_model or len(changed) + len(added) > len(self.corrected))
        self.is_outdated = bool(batches.loads) and bool(
            batches.is_outdated or self.is_edited or self.corrected or self.repeated
        )
        self.has_history = bool(batches.loads) and (
            batches.has_history or self.has_lost_input or has_moved_on or self.reads_own_output or not is_repeatable
        )


def _is_corrected(seen: Seen, table: Table) -> bool:
    return table.corrected_in > seen.version or table.version < seen.version
