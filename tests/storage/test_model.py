"""Loads, upserts, deletes, undo and redo, held against plain Python."""

import tempfile
from collections import Counter
from dataclasses import replace

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from tablemill.api import Project
from tablemill.api.operations.storage import DeleteTable, Redo, RenameTable, TruncateTable, Undo
from tablemill.model.errors import TablemillError
from tablemill.model.mappings import OutputMapping
from tests.support import draft, rows

NAMES = st.sampled_from(["out.c-m.a", "out.c-m.b"])
BATCHES = st.lists(st.tuples(st.integers(0, 3), st.sampled_from([1, 2, 0.5])), max_size=3)


def refused(project, operation):
    try:
        project.apply(operation)
    except TablemillError:
        return True
    return False


class StorageMachine(RuleBasedStateMachine):
    """A table is a (rows, is keyed, mark) triple. The mark tells apart two loads that gave the same rows."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.project = Project.create(self.folder.name)
        self.tables, self.done, self.undone = {}, [], []

    def teardown(self):
        self.project.close()
        self.folder.cleanup()

    def record(self, after):
        before = {name: self.tables.get(name) for name in after}
        self.done.append((self.project.storage.history.changes()[0].id, before, after))
        self.put(after)

    def put(self, tables):
        self.tables = {name: table for name, table in (self.tables | tables).items() if table}

    @rule(
        name=NAMES,
        batch=BATCHES,
        incremental=st.booleans(),
        keyed=st.booleans(),
        last=st.booleans(),
        deleted=st.sets(st.integers(0, 3), max_size=2),
    )
    def load(self, name, batch, incremental, keyed, last, deleted):
        mapping = OutputMapping(
            "result",
            name,
            incremental,
            primary_key=("id",) * keyed,
            deduplication_strategy="keep_last" if last else "upsert",
            delete_where_column="id" * bool(deleted),
            delete_where_values=tuple(map(str, deleted)),
        )
        values = ", ".join(map(str, [*batch, (0, 0)]))
        script = f"CREATE TABLE result AS FROM (VALUES {values}) t(id, n) LIMIT {len(batch)}"
        job = self.project.jobs.run(replace(draft(self.project, script), outputs=(mapping,)))

        old, was_keyed, _ = self.tables.get(name, ([], False, None))
        old, keyed = old if incremental else [], keyed or was_keyed
        fails = keyed and (len(dict(old)) < len(old) or (not last and len(dict(batch)) < len(set(batch))))
        assert bool(job.problem) == fails, job.problem
        if not fails:
            loaded = [row for row in old if row[0] not in deleted] + batch
            self.record({name: (list(dict(loaded).items()) if keyed else loaded, keyed, object())})

    @rule(name=NAMES, truncate=st.booleans())
    def delete(self, name, truncate):
        assert refused(self.project, TruncateTable(name) if truncate else DeleteTable(name)) == (
            name not in self.tables
        )
        if name in self.tables:
            self.record({name: ([], self.tables[name][1], object()) if truncate else None})

    @rule(old=NAMES, new=NAMES)
    def rename(self, old, new):
        is_possible = old in self.tables and new not in self.tables
        if old != new:
            assert refused(self.project, RenameTable(old, new)) != is_possible
        if is_possible:
            self.record({old: None, new: self.tables[old]})

    @precondition(lambda self: self.done)
    @rule(back=st.integers(1, 3))
    def undo(self, back):
        self.reverse(Undo, self.done, self.undone, min(back, len(self.done)))

    @precondition(lambda self: self.undone)
    @rule()
    def redo(self):
        self.reverse(Redo, self.undone, self.done, 1)

    def reverse(self, action, source, target, back):
        id, wanted, expected = source[-back]
        would_discard = any(self.tables.get(name) != table for name, table in expected.items())
        assert refused(self.project, action(id if back > 1 else None)) == would_discard
        if not would_discard:
            del source[-back]
            target.append((id, expected, wanted))
            self.put(wanted)

    @invariant()
    def storage_equals_the_model(self):
        stored = {
            str(t.id): (Counter((int(id), float(n)) for id, n in rows(self.project, str(t.id))), bool(t.primary_key))
            for t in self.project.storage.tables()
        }
        assert stored == {name: (Counter(held), keyed) for name, (held, keyed, _) in self.tables.items()}


TestStorage = StorageMachine.TestCase
TestStorage.settings = settings(max_examples=20, stateful_step_count=10)  # within the versions that Storage keeps
