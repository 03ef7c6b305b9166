"""Applies a recipe's operations one by one, and proves that each was done in full.

OpenRefine answers "ok" to an operation that it skips, ignores a facet on a missing column, keeps half of a transform
that crashed, and by default turns errors into blanks.
"""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from tablemill.engine.executors.openrefine.recipes import Operation
from tablemill.engine.executors.openrefine.server import OpenRefine
from tablemill.engine.executors.openrefine.tables import Cell, rows_of
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.jobs import Problem, ProblemError
from tablemill.model.names import unused_name
from tablemill.model.wording import counted

_POLL_SECONDS = 0.05
_TRANSFORM, _ADD, _FETCH = "core/text-transform", "core/column-addition", "core/column-addition-by-fetching-urls"
# These take an error for a blank cell, so it would be gone when the result is looked at.
_DROP_ERRORS = frozenset(
    f"core/{name}"
    for name in """blank-down column-split fill-down key-value-columnize multivalued-cell-join multivalued-cell-split
    transpose-columns-into-rows transpose-rows-into-columns""".split()
)


class Replay:
    def __init__(self, server: OpenRefine, log: Callable[[str], None]) -> None:
        self._server, self._log = server, log
        self._stored_errors: dict[str, Operation] = {}  # the first operation that stored each message in a cell

    def apply(self, operation: Operation) -> None:
        with _blamed_on(operation):
            columns = [column["name"] for column in self._server.columns()]
            for name in operation.columns():
                if name not in columns:
                    raise NotFound.among("column", name, columns)
            for expression in operation.expressions():
                self._server.post("preview-expression", expression=expression, cellIndex=-1, rowIndices=[])
            if (engine := operation.fields.get("engineConfig")) and engine.get("facets"):
                self._server.post("get-rows", engine=engine, start=0, limit=0)  # fails if a facet crashes on a row
            if operation.id in _DROP_ERRORS:
                self.refuse_errors()
            if operation.id in (_TRANSFORM, _ADD, _FETCH):
                self._try_expression(operation, unused_name("trial", columns))
            if operation.id == _FETCH:
                self._fetch(operation)
            else:
                self._do(operation.fields)

    def refuse_errors(self) -> None:
        """Fails if a cell holds an error, in the name of the operation that stored it."""
        for column in self._server.columns() if self._stored_errors else ():
            if errors := self._errors_in(column["name"]):
                (number, cells), last = errors[0], list(self._stored_errors.values())[-1]
                message = cells[column["name"]]["e"]
                with _blamed_on(self._stored_errors.get(message, last)):
                    found = f'It left an error in {counted(len(errors), "cell")} of "{column["name"]}"'
                    raise InvalidInput(f"{found}, first in row {number}: {message}")

    def _try_expression(self, operation: Operation, trial: str) -> None:
        """Works the expression out in a column that stores errors, looks at those, and takes the column back."""
        fields, base = operation.fields, operation.base_column
        probe = {"op": _ADD, "baseColumnName": base, "newColumnName": trial, "columnInsertIndex": 1}
        probe |= {"engineConfig": fields.get("engineConfig"), "expression": operation.expression}
        crash = "Its expression crashed on some row, as a division by zero does."
        step = self._do(probe | {"onError": "store-error"}, crash)
        errors = self._errors_in(trial)
        self._server.post("undo-redo", undoID=step)
        if fields.get("onError") == "store-error" and operation.id != _FETCH:
            self._note_stored(operation, (cells[trial] for _, cells in errors))
            return
        # Most functions fail on an empty cell. A blank that comes of nothing but blanks hides nothing.
        read = operation.columns_read()
        errors = [(number, cells) for number, cells in errors if not _are_blank(cells, read)]
        keeps = fields.get("onError") == "keep-original" and operation.id != _FETCH
        if blanked := [(number, cells) for number, cells in errors if not keeps or _are_blank(cells, [base])]:
            number, cells = blanked[0]
            raise InvalidInput(
                f"An error would leave {counted(len(blanked), 'cell')} blank, first in row {number}: "
                f"{cells[trial]['e'].rstrip('.')}. If a blank is right there, say so: if(isError(…), null, …)"
            )
        if errors:
            number, cells = errors[0]
            kept = f"kept the original value in {counted(len(errors), 'row')}"
            self._log(f"{operation.title} {kept}, first in row {number}: {cells[trial]['e']}")

    def _fetch(self, operation: Operation) -> None:
        """It is not tried first, which would ask each address twice."""
        self._do(operation.fields | {"onError": "store-error"})
        column = operation.fields["newColumnName"]
        self._note_stored(operation, (cells[column] for _, cells in self._errors_in(column)))

    def _note_stored(self, operation: Operation, errors: Iterator[Cell]) -> None:
        for cell in errors:
            self._stored_errors.setdefault(cell["e"], operation)

    def _errors_in(self, column: str) -> list[tuple[int, dict[str, Cell]]]:
        facet = {"type": "list", "name": "", "columnName": column, "expression": "value", "selectError": True}
        return list(rows_of(self._server, facet | {"selection": []}))

    def _do(self, fields: dict[str, Any], if_skipped: str = "") -> int:
        """Returns the id of the step in the history, which alone shows that it was done."""
        server = self._server
        before = server.history()
        server.post("apply-operations", operations=[fields])
        while any(each.get("status") != "done" for each in server.get("get-processes")["processes"]):
            time.sleep(_POLL_SECONDS)
        if (after := server.history()) != before:
            return after[-1]
        causes = [str(each["message"]) for each in server.get("get-processes").get("exceptions") or ()]
        if (new := fields.get("newColumnName")) in (column["name"] for column in server.columns()):
            causes.append(f'There is a column "{new}" already.')
        unknown = "It does not know this operation, or cannot work with its settings."
        raise InvalidInput(f"OpenRefine skipped it. {[*causes, if_skipped or unknown][0]}")


@contextmanager
def _blamed_on(operation: Operation) -> Iterator[None]:
    try:
        yield
    except (InvalidInput, NotFound) as error:
        raise ProblemError(Problem(f"{operation.title} failed. {error}", operation.place)) from error


def _are_blank(cells: dict[str, Cell], columns: Collection[str]) -> bool:
    return all("e" not in cells[name] and cells[name].get("v") in (None, "") for name in columns)
