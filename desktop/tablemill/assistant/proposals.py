"""A change as it is put to the user, and as it is applied once she agrees."""

import difflib
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from tablemill.api import Project
from tablemill.api.operation import Operation
from tablemill.assistant.answers import Answer, Refusal
from tablemill.assistant.previews import TablePreview
from tablemill.assistant.requests import Request
from tablemill.model.changes import Changes, DocumentChange
from tablemill.model.names import one_line
from tablemill.model.task import Task

_SHOWN_CELL_LENGTH = 60


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """Its texts and rows are for the user. A model that may see no values is told only `feedback`."""

    summary: str
    notes: Sequence[str] = ()
    documents: Sequence[DocumentChange] = ()
    difference: str = ""  # in their settings and code, as a unified diff
    code: str = ""  # that would run
    problems: Sequence[str] = ()  # that the checker finds
    failure: str = ""  # why a run would fail on the data
    tables: Sequence[TablePreview] = ()  # what a run would change
    is_sound: bool = True  # else it brings errors that the transformation did not have, and is not worth asking about
    feedback: Answer = field(default_factory=lambda: Answer({}))  # its problems, for another try
    tool: str = ""

    operation: Operation[Any] = field(repr=False)
    basis: Callable[[Task], object] = field(repr=False)  # looks up all in the project that decides what it does
    seen: object = field(repr=False)  # what `basis` gave before the proposal was worked out
    report: Callable[[Any], Answer] = field(repr=False)  # tells the model of the operation's result

    def text(self, with_values: bool = True) -> str:
        """All of it in plain text."""
        parts = [self.summary, *self.notes, self.difference, self.code]
        if with_values:
            parts += [*(f"Problem: {problem}" for problem in self.problems), *map(_table_text, self.tables)]
            parts += [f"A run would fail. {self.failure}"] * bool(self.failure and not self.problems)
        else:
            parts.append(self.feedback.error(with_values))
        return spelled_out("\n\n".join(filter(None, parts)))

    def apply(self, project: Project, task: Task) -> tuple[Answer, Changes]:
        """No other program can change Storage or these documents between the last look and the change."""
        with project.database.holding(task), ExitStack() as locks:
            for kind in sorted({change.kind for change in self.documents}):
                locks.enter_context(project.documents(kind).locked(task))
            if self.basis(task) != self.seen:
                raise Refusal("The project has changed since this was proposed, so nothing was done. Propose it again.")
            result, changes = project.apply(self.operation, task)
            # An undo compares with the documents as they are read, which may differ from them as they were given.
            changes.documents = [
                change._replace(after=change.after and project.documents(change.kind).get(change.id))
                for change in changes.documents
            ]
        return self.report(result), changes


class Changing(Request, frozen=True):
    """It does nothing until the user has approved its proposal."""

    def propose(self, project: Project, task: Task) -> Proposal:
        raise NotImplementedError


def spelled_out(text: str) -> str:
    """With escapes for the characters that could hide or rearrange a part of it."""
    return "".join(each if each.isprintable() or each in "\n\t" else ascii(each)[1:-1] for each in text)


def difference_in(project: Project, changes: Sequence[DocumentChange]) -> str:
    lines: list[str] = []
    for change in changes:
        as_text = project.documents(change.kind).kind.as_text
        before, after = (as_text(side).split("\n") if side else [] for side in (change.before, change.after))
        lines += difflib.unified_diff(before, after, f"{change.id}, now", f"{change.id}, proposed", lineterm="")
    return "\n".join(lines)


def _table_text(table: TablePreview) -> str:
    """Each row is one line that begins with a bar, so that no cell can pass for a part of the question."""
    lines = (" | ".join("null" if c is None else one_line(c)[:_SHOWN_CELL_LENGTH] for c in row) for row in table.cells)
    heading = f"A run gives {table.difference.table_id}. {table.difference.rows_text}"
    return "\n".join(filter(None, [heading, table.difference.columns_text, *(f"| {line}" for line in lines)]))
