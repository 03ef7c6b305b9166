"""What an analyst does between updates, held against the promise of an update in plain Python.

After a good update every table is what its input and today's formula give, and a second update changes nothing.
Rows that the input once held are history: they stay, or the update stops and asks.

Set PROMISE_ROUNDS=500 for a long run, and add --hypothesis-seed=N for other rounds than the usual ones.
"""

import os
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from tablemill.api import Project
from tablemill.api.operations.files import UploadFiles
from tablemill.api.operations.storage import DeleteTable, Redo, RenameTable, TruncateTable, Undo
from tablemill.api.operations.updates import Update
from tablemill.model.changes import UndoState
from tablemill.model.errors import InvalidInput
from tablemill.model.imports import ImportOptions, Upload
from tablemill.model.mappings import InputMapping, OutputMapping
from tablemill.model.markers import parse_script
from tablemill.model.updates import Choice, UpdateOutcome
from tests.support import draft, rows, table_ids

ROUNDS = os.environ.get("PROMISE_ROUNDS")
SCRIPT = "CREATE TABLE result AS SELECT id, serial, trail * 10 + {} AS trail FROM t"


class Row(NamedTuple):
    id: int
    serial: int  # no two rows that the analyst writes have the same
    trail: int = 9  # each formula on its way adds a digit


class Kind(NamedTuple):
    is_adaptive: bool
    is_incremental: bool
    is_keyed: bool


KINDS = {
    "log": Kind(is_adaptive=True, is_incremental=True, is_keyed=False),
    "full": Kind(is_adaptive=False, is_incremental=False, is_keyed=False),
    "latest": Kind(is_adaptive=True, is_incremental=True, is_keyed=True),
    "upserted": Kind(is_adaptive=False, is_incremental=True, is_keyed=True),
}


def last_of_each_id(table):
    return list({row.id: row for row in table}.values())


@dataclass(frozen=True)
class Link:
    path: Path
    load: int  # the place of its rows among the source's loads
    loaded: tuple  # what the file held then
    adds: bool  # it was added to the table, and did not replace it
    accumulates: bool = False  # the analyst has said that each new content adds to the last


@dataclass(frozen=True)
class Source:
    """The table that the chain begins with. It never changes, so an undo only has to bring an earlier one back."""

    is_keyed: bool
    loads: tuple = ()  # the rows of each file; there is none if the table does not exist
    link: Link | None = None
    right: frozenset = frozenset()  # the serials of all rows that it ever held, but for those that were corrected

    @property
    def rows(self):
        every = [row for load in self.loads for row in load]
        return last_of_each_id(every) if self.is_keyed else every

    def with_loads(self, *loads, wrong=()):
        right = self.right - {row.serial for row in wrong} | {row.serial for load in loads for row in load}
        return replace(self, loads=loads, right=right)

    def is_sequel(self, content):
        """Whether the linked file added several rows, and now has others altogether."""
        held = {row.id for row in self.loads[self.link.load] if row in self.rows}
        return self.link.adds and not self.link.accumulates and len(held) > 1 and held.isdisjoint(dict_of(content))

    def reloaded(self, content, choice):
        """A file's rows replace its earlier ones. Those were wrong if the file is only a part of the table."""
        link, loads = replace(self.link, loaded=content), list(self.loads)
        old = loads[link.load]
        accumulates = link.accumulates or choice is Choice.NEW_ROWS_ONLY
        if accumulates and (self.is_keyed or not set(old) <= set(content)):
            return replace(self.with_loads(*loads, content), link=replace(link, load=len(loads), accumulates=True))
        loads[link.load] = content
        return replace(self.with_loads(*loads, wrong=old if link.adds or len(loads) > 1 else ()), link=link)


def dict_of(table):
    return {row.id: row for row in table}


@dataclass
class Step:
    """A transformation of the chain."""

    id: str
    kind: Kind
    digit: int = 1  # its formula
    accepted: set = field(default_factory=set)  # rows that the analyst chose to keep, each with the digit of that day
    takes_repeats: bool = False  # the analyst has said that rows which come again are new

    def made_from(self, table):
        made = [row._replace(trail=row.trail * 10 + self.digit) for row in table]
        return last_of_each_id(made) if self.kind.is_keyed else made

    def check(self, given, before, after, right, choice):
        """`given` is its input, and `before` and `after` its output around an update that went well for it."""
        fresh = self.made_from(given)
        if choice is Choice.REBUILD or not self.kind.is_incremental:
            assert Counter(after) == Counter(fresh)
            return
        same = (lambda row: row.id) if self.kind.is_keyed else (lambda row: row.serial)
        if choice is Choice.NEW_ROWS_ONLY:
            self.accepted |= {(row, self.digit) for row in before}
            assert Counter(map(same, before)) <= Counter(map(same, after)), "The earlier rows stay."
        history = [row for row in before if row.serial in right and same(row) not in map(same, fresh)]
        assert Counter(history) <= Counter(after), "History is never rebuilt away."

        kept = [row for row in after if (row, self.digit) in self.accepted]
        current = [*fresh, *(row for row in history if row.trail % 10 == self.digit)]
        assert set(after) <= {*current, *kept}, "Each row is what today's formula gives, unless the analyst kept it."
        assert {row.serial for row in fresh} <= {row.serial for row in after}, "No row of the input is missing."
        if choice is None and not self.takes_repeats:
            has, wanted = Counter(map(same, after)), Counter(map(same, fresh))
            unasked = {same(row) for row in after if row not in kept or after.count(row) > before.count(row)}
            assert all(has[each] <= wanted[each] for each in unasked & wanted.keys()), "No row is there twice."
        if choice is Choice.NEW_ROWS_ONLY:  # the question has said that rows which came again are added
            self.accepted |= {(row, self.digit) for row in after}


class UpdateMachine(RuleBasedStateMachine):
    """The model knows the source by itself. Each further table is judged by the one before it."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.project = Project.create(Path(self.folder.name, "project"))
        self.numbers, self.files = count(1), {}
        self.source_before, self.source_after = {}, {}  # by the id of each change to the source
        self.deleted_rows = []  # those that the source had when it was last emptied or deleted
        self.has_lost_rows = self.has_second_thoughts = False  # without both, an update has nothing to ask

    def teardown(self):
        self.project.close()
        self.folder.cleanup()

    @initialize(
        kinds=st.lists(st.sampled_from(list(KINDS)), min_size=2, max_size=3),
        is_keyed=st.booleans(),
        is_linked=st.booleans(),
    )
    def build_a_chain(self, kinds, is_keyed, is_linked):
        self.source = Source(is_keyed)
        self.steps = [Step(f"{kind}-{at}", KINDS[kind]) for at, kind in enumerate(kinds)]
        for at, step in enumerate(self.steps):
            kind, document = step.kind, draft(self.project, SCRIPT.format(step.digit), name=step.id)
            read = InputMapping(f"in.c-chain.t{at}", "t", changed_since="adaptive" * kind.is_adaptive)
            written = OutputMapping(
                "result",
                f"in.c-chain.t{at + 1}",
                kind.is_incremental,
                primary_key=("id",) * kind.is_keyed,
                deduplication_strategy="keep_last",
            )
            self.project.transformations.create(replace(document, inputs=(read,), outputs=(written,)))
        self.upload(self.new_rows(), adds=False, is_linked=is_linked)
        self.update(None)

    # What the analyst does. Most of it may be followed by an update at once, since only an update shows a fault.

    ANSWERS = st.sampled_from([*Choice, None])
    THEN = st.sampled_from([*Choice, None, "no update"])

    @rule(repeated=st.sampled_from([0, 1, 99]), reuses_id=st.booleans(), is_linked=st.booleans(), then=THEN)
    def replace_the_source(self, repeated, reuses_id, is_linked, then):
        again = (self.source.rows or self.deleted_rows)[:repeated]
        self.has_second_thoughts |= bool(again)
        self.upload((*again, *self.new_rows(self.source.rows[repeated:] * reuses_id)), False, is_linked)
        self.go_on(then)

    @rule(upserts=st.booleans(), is_linked=st.booleans(), then=THEN)
    def add_to_the_source(self, upserts, is_linked, then):
        new = self.new_rows(self.source.rows * (upserts and self.source.is_keyed))
        self.upload(new, adds=True, is_linked=is_linked and not self.source.link)
        self.go_on(then)

    @precondition(lambda self: self.source.link)
    @rule(how=st.sampled_from(["grows", "is corrected", "is overwritten"]), then=THEN)
    def change_the_linked_file(self, how, then):
        link = self.source.link
        old = self.files[link.path]
        if how == "grows":
            self.write(link.path, (*old, *self.new_rows()))
        elif how == "is corrected" and not link.accumulates:
            self.write(link.path, (old[0]._replace(serial=next(self.numbers)), *old[1:]))
        else:
            self.write(link.path, self.new_rows())
        self.has_second_thoughts |= how != "grows"
        self.go_on(then)

    @rule(at=st.integers(0, 2), digit=st.integers(1, 3), then=THEN)
    def edit(self, at, digit, then):
        step = self.steps[at % len(self.steps)]
        step.digit, document = digit, self.project.transformations.get(step.id)
        self.project.transformations.save(document, replace(document, blocks=parse_script(SCRIPT.format(digit))), "")
        self.has_second_thoughts = True
        self.go_on(then)

    @rule(at=st.integers(0, 3))
    def rename(self, at):
        if (name := self.names()[at % (len(self.steps) + 1)]) in table_ids(self.project):
            was_settled = not self.project.preview(Update()).result.transformations
            self.project.apply(RenameTable(name, f"in.c-renamed.t{next(self.numbers)}"))
            assert not (was_settled and self.project.preview(Update()).result.transformations)

    @rule(at=st.integers(0, 3), keeps_table=st.booleans(), then=THEN)
    def delete(self, at, keeps_table, then):
        at %= len(self.steps) + 1
        if (name := self.names()[at]) in table_ids(self.project):
            outcome = self.project.apply(TruncateTable(name) if keeps_table else DeleteTable(name))
            if at == 0:
                self.deleted_rows = self.source.rows
                emptied = replace(self.source, loads=((),) * len(self.source.loads))
                self.note(outcome.changes.storage[0], emptied if keeps_table else replace(emptied, loads=(), link=None))
            self.has_lost_rows = self.has_second_thoughts = True
        self.go_on(then)

    @rule(back=st.integers(0, 4), only_source=st.booleans(), then=THEN)
    def undo(self, back, only_source, then):
        done = [each.id for each in self.project.storage.history.changes() if each.standing is UndoState.DONE]
        ids = sorted(self.source_before.keys() & done)[-1:] if only_source else done[back : back + 1]
        for id in ids:
            with suppress(InvalidInput):  # it would discard a later change
                self.project.apply(Undo(id, with_later_runs=True))
                self.has_second_thoughts = True
                if self.source_after.get(id) is self.source:  # and not a deleted table that once had its name
                    self.source = self.source_before[id]
        self.go_on(then)

    @rule(back=st.integers(0, 2), then=THEN)
    def redo(self, back, then):
        undone = [each.id for each in self.project.storage.history.changes() if each.standing is UndoState.UNDONE]
        for id in undone[back : back + 1]:
            with suppress(InvalidInput):
                self.project.apply(Redo(id))
                if self.source_before.get(id) is self.source:
                    self.source = self.source_after[id]
        self.go_on(then)

    @rule(at=st.integers(0, 2))
    def run_by_hand(self, at):
        if self.names()[at := at % len(self.steps)] in table_ids(self.project):
            self.project.run(self.steps[at].id)
            self.has_lost_rows |= self.steps[at].kind.is_keyed and self.has_second_thoughts  # it overwrites rows

    @rule(answer=ANSWERS)
    def update(self, answer):
        question = self.update_once({})
        while question and answer:
            for step in self.steps:
                is_about_repeats = step.id == question.id and "read before" in question.text
                step.takes_repeats |= is_about_repeats and answer is Choice.NEW_ROWS_ONLY
            asked, question = question.id, self.update_once({question.id: answer})
            assert question is None or question.id != asked, "An answer settles the question."
        if self.source.loads and not question:
            changes = self.project.storage.history.changes()
            assert self.project.apply(Update()).result.done == [], "A second update has nothing to do."
            assert self.project.storage.history.changes() == changes

    def go_on(self, then):
        if then != "no update":
            self.update(then)

    def update_once(self, choices):
        """Checks every table, and returns the item at which the update has stopped to ask."""
        names, before = self.names(), self.tables()
        outcome = self.project.apply(Update(choices=choices))
        after, stops = self.tables(), {item.id: item for item in outcome.result.done if not item.went_well}
        self.follow_the_link(outcome, choices.get(names[0]), is_stopped=names[0] in stops)
        assert Counter(after[0]) == Counter(self.source.rows)
        question = stops.get(names[0])
        is_halted = bool(question) or not self.source.loads
        for at, step in enumerate(self.steps, 1):
            if not is_halted and step.id in stops:
                question, is_halted = stops[step.id], True
                assert question.outcome is UpdateOutcome.NEEDS_CHOICE, question.text
                # A full table that is made again repeats rows of its own accord.
                is_in_doubt = self.has_second_thoughts or any(not s.kind.is_incremental for s in self.steps[: at - 1])
                assert step.kind.is_incremental and self.has_lost_rows and is_in_doubt, question.text
            if is_halted:
                assert (step.id in stops, after[at]) == (True, before[at]), "What is not updated stays, and is named."
            else:
                step.check(after[at - 1], before[at], after[at], self.source.right, choices.get(step.id))
        return question

    def follow_the_link(self, outcome, choice, is_stopped):
        link = self.source.link
        if not link or (content := self.files[link.path]) == link.loaded:
            assert not is_stopped
        elif is_stopped:
            assert link.adds and not set(link.loaded) <= set(content), "Only a file that has lost rows is asked about."
        else:
            assert choice or not self.source.is_sequel(content), "The rows of an overwritten file are history."
            self.note(outcome.changes.storage[0], self.source.reloaded(content, choice))

    def upload(self, content, adds, is_linked):
        path = self.write(Path(self.folder.name, f"{next(self.numbers)}.csv"), content)
        options = ImportOptions(primary_key=("id",) * self.source.is_keyed, incremental=adds, linked=is_linked)
        outcome = self.project.apply(UploadFiles((Upload(self.names()[0], path, options),)))
        earlier, link = (self.source.loads, self.source.link) if adds else ((), None)
        link = Link(path, len(earlier), content, adds) if is_linked else link
        self.note(outcome.changes.storage[0], replace(self.source.with_loads(*earlier, content), link=link))

    def note(self, change, source):
        self.has_lost_rows |= any(row not in source.rows and row.serial in source.right for row in self.source.rows)
        self.source_before[change.id], self.source_after[change.id], self.source = self.source, source, source

    def new_rows(self, like=()):
        """Two of them. The first has the id of the first of `like`, if there is one."""
        first, second = next(self.numbers), next(self.numbers)
        return Row(like[0].id if like else first, first), Row(second, second)

    def write(self, path, content):
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in (Row._fields, *content)))
        self.files[path] = content
        return path

    def names(self):
        """Of the source and of each output, as the mappings have them now."""
        documents = [self.project.transformations.get(step.id) for step in self.steps]
        return [documents[0].inputs[0].source, *(document.outputs[0].destination for document in documents)]

    def tables(self):
        stored = table_ids(self.project)
        return [[Row(*map(int, row)) for row in rows(self.project, n)] if n in stored else [] for n in self.names()]


TestUpdates = UpdateMachine.TestCase
TestUpdates.settings = settings(max_examples=int(ROUNDS or 10), stateful_step_count=8, derandomize=not ROUNDS)
