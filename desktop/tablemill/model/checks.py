"""What must hold of an output before it is published, and the record of a check that did not."""

import re
from collections.abc import Callable
from typing import ClassVar, Literal

from msgspec import Struct

from tablemill.model.errors import InvalidInput
from tablemill.model.names import TableId, one_line
from tablemill.model.strict import Strict
from tablemill.model.tables import TextRow
from tablemill.model.variables import PLACEHOLDER
from tablemill.model.wording import counted

Scalar = str | int | float  # a number needs no quotes
_ROWS_IN_WORDS = 5


CheckType = Literal["unique", "not_empty", "accepted_values", "range", "row_count", "exists_in", "sql"]
OPTIONS: dict[CheckType, tuple[str, ...]] = {
    "unique": ("columns",),
    "not_empty": ("columns",),
    "accepted_values": ("columns", "values"),
    "range": ("columns", "min", "max"),
    "row_count": ("min", "max"),
    "exists_in": ("columns", "table", "table_columns"),
    "sql": ("name", "sql"),
}
_OPTIONAL = {"min", "max", "table_columns", "name"}


class Check(Strict, frozen=True):
    verbatim: ClassVar[tuple[str, ...]] = ("sql",)  # a variable's value must not become SQL

    type: CheckType
    columns: tuple[str, ...] = ()
    values: tuple[Scalar, ...] = ()
    min: Scalar = ""
    max: Scalar = ""
    table: str = ""  # a Storage table id, or a table on the server if the output is one
    table_columns: tuple[str, ...] = ()  # by default, those with the same names
    name: str = ""
    sql: str = ""  # a query for the offending rows

    def __str__(self) -> str:
        columns = ", ".join(self.columns)
        limits = {"at least": self.min, "at most": self.max}
        bounds = " and ".join(f"{words} {limit}" for words, limit in limits.items() if limit != "")
        return {
            "unique": f"{columns} is unique",
            "not_empty": f"{columns} is not empty",
            "accepted_values": f"{columns} is one of {', '.join(map(str, self.values))}",
            "range": f"{columns} is {bounds}",
            "row_count": f"the row count is {bounds}",
            "exists_in": f"{columns} exists in {self.table}",
            "sql": self.name or one_line(self.sql)[:80],
        }[self.type]

    def validate(self, on_server: bool = False, title: str = "", label: Callable[[str], str] = str) -> None:
        """Refuses one that could never run, or that has an option which would be ignored.

        A form gives its own words for the type and for each option. Without them, they are named as in the file.
        """
        given = {name for name in self.__struct_fields__[1:] if getattr(self, name) not in ("", ())}
        subject = f"A check of type {title or self.type}"
        if missing := set(OPTIONS[self.type]) - _OPTIONAL - given:
            raise InvalidInput(f"{subject} needs {' and '.join(map(label, sorted(missing)))}.")
        if unused := given - set(OPTIONS[self.type]):
            raise InvalidInput(f"{subject} takes no {' or '.join(sorted(unused))}.")
        if "min" in OPTIONS[self.type] and not given & {"min", "max"}:
            raise InvalidInput(f"{subject} needs {label('min')}, {label('max')} or both.")
        if self.table_columns and len(self.table_columns) != len(self.columns):
            raise InvalidInput(
                f"{subject} needs as many names under {label('table_columns')} as under {label('columns')}."
            )
        if self.table and not (on_server or PLACEHOLDER.search(self.table)):
            TableId.parse(self.table)
        if PLACEHOLDER.search(self.sql):
            raise InvalidInput("The SQL of a check cannot use variables.")
        for limit in map(str, (self.min, self.max) if self.type == "row_count" else ()):
            if limit and not (limit.isdecimal() and len(limit) < 19) and not PLACEHOLDER.search(limit):
                raise InvalidInput(f'A row count is a whole number, and "{limit}" is not one.')


class FailedCheck(Struct, frozen=True):
    table_id: str
    check: str  # in words
    count: int  # of the offending rows; for a row count, of all rows
    columns: tuple[str, ...] = ()
    rows: tuple[TextRow, ...] = ()  # the first of the offending ones

    @property
    def headline(self) -> str:
        finding = (
            counted(self.count, "offending row") if self.columns else f"it would have {counted(self.count, 'row')}"
        )
        return f'{self.table_id} fails "{self.check}": {finding}'

    def __str__(self) -> str:
        shown = self.rows[:_ROWS_IN_WORDS]
        lines = [", ".join(map(_cell, self.columns, row))[:400] for row in shown]
        more = [f"and {self.count - len(shown):,} more"] if shown and self.count > len(shown) else []
        return "\n  ".join([self.headline, *lines, *more])


def without_values(message: str) -> str:
    """A message about checks, without the offending rows, and without DuckDB's reasons, which may quote a value."""
    message = re.sub(r"(offending rows?)(\n  .*)+", r"\1", message)
    return re.sub(r'(The check ".*?" of \S+ cannot run\.).*', r"\1", message, flags=re.DOTALL)


def _cell(column: str, value: str | None) -> str:
    return f"{column} = {'null' if value is None else one_line(value)[:60] or repr('')}"
