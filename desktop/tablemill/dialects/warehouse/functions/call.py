"""One call of a function, as its rule sees it."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Protocol

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import INT64, TEXT, Kind, Type
from tablemill.dialects.warehouse.casts.implicit import as_number, coerce
from tablemill.dialects.warehouse.refusals import placed, unsupported
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value
from tablemill.model.errors import SqlError


class Role(Enum):
    SCALAR = auto()
    AGGREGATE = auto()  # also over a window
    ORDERED = auto()  # an aggregate that may have ORDER BY and LIMIT
    WINDOW = auto()


class Translator(Protocol):
    """Translates the expressions around a call."""

    @property
    def context(self) -> Context: ...
    @property
    def row_filter(self) -> str: ...
    def value(self, node: tree.Node) -> Value: ...
    def star(self, node: tree.Star) -> Sequence[tuple[str, Value]]: ...
    def ordering(self, order: Sequence[tree.Ordering]) -> str: ...
    def window(self, window: tree.Window, whole_by_default: bool) -> str: ...
    def early_window(self, sql: str) -> str: ...

    def with_values(self, values: dict[str, Value]) -> "Translator": ...


class Call:
    """Arguments are translated on request, because some are words, such as MONTH, and not values."""

    def __init__(self, node: tree.Call, translator: Translator) -> None:
        self.node, self.name, self.translator, self.context = node, node.name, translator, translator.context
        self.snowflake = self.context.snowflake
        self.translated: dict[int, Value] = {}

    def __len__(self) -> int:
        return len(self.node.arguments)

    def __getitem__(self, index: int) -> Value:
        if index not in self.translated:
            self.translated[index] = self.translator.value(self.node.arguments[index])
        return self.translated[index]

    def has(self, index: int) -> bool:
        return index < len(self) and not isinstance(self.node.arguments[index], tree.Default)

    def values(self, start: int = 0) -> list[Value]:
        return [self[index] for index in range(start, len(self))]

    def typed(self, index: int, type: Type) -> Value:
        with placed(self.node.arguments[index].at):
            return coerce(self[index], type, self.context)

    def optional(self, index: int, type: Type) -> Value | None:
        return self.typed(index, type) if self.has(index) else None

    def number(self, index: int, beside_exact: bool = False) -> Value:
        with placed(self.node.arguments[index].at):
            return as_number(self[index], self.context, beside_exact)

    def operands(self) -> tuple[Value, Value]:
        """The two sides of an arithmetic operator."""
        return self.number(0, self[1].type.is_exact), self.number(1, self[0].type.is_exact)

    def constant(self, index: int, default: str | None = None, type: Type = TEXT) -> str:
        """An argument that decides the translation, such as a format."""
        if default is not None and not self.has(index):
            return default
        value = self.typed(index, type)
        try:
            text = self.context.text_of(value)
        except SqlError:
            text = None
        if text is None:
            what = f"{self.name} with a column or NULL as argument {index + 1}"
            raise unsupported(
                what, "Write a constant, with CASE to choose among several.", self.node.arguments[index].at
            )
        return text

    def integer(self, index: int, default: int | None = None) -> int:
        return int(self.constant(index, None if default is None else str(default), INT64))

    def word(self, index: int) -> str:
        """A date part or a mode, in upper case. WEEK(MONDAY) keeps its parentheses."""
        match self.node.arguments[index]:
            case tree.Name(parts=(word,)):
                return word.upper()
            case tree.Call(name="WEEK", arguments=(tree.Name(parts=(day,)),)):
                return f"WEEK({day.upper()})"
            case tree.Literal(kind=Kind.TEXT) | tree.Variable() if self.snowflake:
                return self.constant(index).upper()
        raise SqlError(f"{self.name} needs a keyword here, such as DAY.", self.node.arguments[index].at)

    def aggregate(self, function: str, *operands: str, where: str = "", order: str = "") -> str:
        """A DuckDB aggregate with this call's DISTINCT and window."""
        where = " AND ".join(filter(None, [where, self.translator.row_filter]))
        inside = "DISTINCT " * self.node.distinct + ", ".join(operands) + f" ORDER BY {order}" * bool(order)
        over = f" OVER ({self.translator.window(self.node.window, False)})" if self.node.window else ""
        return f"{function}({inside}){f' FILTER (WHERE {where})' * bool(where)}{over}"

    def mismatch(self, index: int, wanted: str) -> SqlError:
        given = self.context.dialect.type_name(self[index].type)
        return SqlError(f"{self.name} needs {wanted} here, but this is {given}.", self.node.arguments[index].at)
