"""How a rule for a function or an operator is written, and the call that it gets.

Most rules are a signature and a template of DuckDB SQL. The others are Python functions of a `Call`.
"""

import re
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import partial
from typing import NamedTuple, Protocol

from tablemill.dialects.syntax import tree, types
from tablemill.dialects.syntax.types import INT64, TEXT, Kind, Type
from tablemill.dialects.warehouse.casts import coerce, coerces
from tablemill.dialects.warehouse.refusals import placed, unsupported
from tablemill.dialects.warehouse.scope import TranslatedQuery
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError


class Role(Enum):
    SCALAR = auto()
    AGGREGATE = auto()  # also over a window
    ORDERED = auto()  # an aggregate that may have ORDER BY and LIMIT
    WINDOW = auto()


class CallSite(Protocol):
    """Translates the expressions around a call."""

    @property
    def context(self) -> Context: ...
    @property
    def row_filter(self) -> str: ...
    def value(self, node: tree.Node) -> Value: ...
    def star(self, node: tree.Star) -> Sequence[tuple[str, Value]]: ...
    def ordering(self, order: Sequence[tree.Ordering]) -> str: ...
    def window(self, window: tree.Window, whole_by_default: bool) -> str: ...
    def has_early_windows(self, operand: Value) -> bool: ...
    def early_window(self, sql: str) -> str: ...
    def texts_in_rows(self, text: Value, limit: int) -> list[str] | None: ...

    def with_values(self, values: dict[str, Value]) -> "CallSite": ...


class Call:
    """Arguments are translated on request, because some are words, such as MONTH, and not values."""

    def __init__(self, node: tree.Call, translator: CallSite) -> None:
        self.node, self.name, self.translator, self.context = node, node.name, translator, translator.context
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
            return self.context.as_number(self[index], beside_exact)

    def operands(self) -> tuple[Value, Value]:
        """The two sides of an arithmetic operator."""
        a, b = self.values()
        return self.number(0, b.type.is_exact), self.number(1, a.type.is_exact)

    def constant(self, index: int, default: str | None = None, type: Type = TEXT) -> str:
        """An argument that decides the translation, such as a format."""
        if default is not None and not self.has(index):
            return default
        node, place = self.node.arguments[index], f"argument {index + 1}"
        if (text := self.known(self.typed(index, type), node, place)) is None:
            refusal = self._not_constant(node, place)
            refusal.is_about_values = not self[index].is_literal  # as with a variable that was set from rows
            raise refusal
        return text

    def known(self, value: Value, node: tree.Node, place: str) -> str | None:
        """As `constant`, but it may be NULL."""
        try:
            return self.context.text_of(value)
        except SqlError as error:
            raise self._not_constant(node, place) from error

    def _not_constant(self, node: tree.Node, place: str) -> SqlError:
        advice = "Write a constant, with CASE to choose among several."
        return unsupported(f"{self.name} with a column or NULL as {place}", advice, node.at)

    def integer(self, index: int, default: int | None = None) -> int:
        return int(self.constant(index, None if default is None else str(default), INT64))

    def word(self, index: int) -> str:
        """A date part or a mode, in upper case. WEEK(MONDAY) keeps its parentheses."""
        match self.node.arguments[index]:
            case tree.Name(parts=(word,)):
                return word.upper()
            case tree.Call(name="WEEK", arguments=(tree.Name(parts=(day,)),)):
                return f"WEEK({day.upper()})"
            case tree.Literal(kind=Kind.TEXT) | tree.Variable() if self.context.quotes_keywords:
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


Translate = Callable[[Call], Value]
_TYPES = {kind.value: Type(kind) for kind in Kind} | {
    "integer": types.number(18),
    "small": types.number(9),
    "wide": types.number(20),
    "decimal": types.NUMERIC,
    "texts": types.list_of(types.TEXT),
    "integers": types.list_of(types.INT64),
}


class Rule(NamedTuple):
    topic: str
    translate: Translate
    signatures: list[str]  # its ways to be called, such as "text[, delimiter]"
    role: Role = Role.SCALAR
    named: tuple[str, ...] = ()  # the arguments that may be given by name, in their positional order

    @property
    def usage(self) -> str:
        return " or ".join(f"({signature})" for signature in self.signatures)

    @property
    def has_options(self) -> bool:
        """After any number of arguments the named ones have no place, and so they keep their names."""
        return "..." in self.usage

    def takes(self, count: int) -> bool:
        """Whether it can be called with so many positional arguments."""
        return any(_fits(signature, count) for signature in self.signatures)


class _Overload(NamedTuple):
    parameters: list[Type | None]  # None takes any type
    defaults: list[str]  # of the last parameters, as DuckDB SQL
    repeats: bool  # the last parameter
    result: Type | None  # None is the type of the first argument
    template: str
    signature: str

    def wanted(self, count: int) -> list[Type | None] | None:
        size = len(self.parameters)
        if count < size - len(self.defaults) or (count > size and not self.repeats):
            return None
        return self.parameters[:count] + self.parameters[-1:] * (count - size)


class TableFunction(NamedTuple):
    rows: Callable[[Call], TranslatedQuery]
    parameters: list[str]  # all but the first are optional

    @property
    def usage(self) -> str:
        first, *optional = self.parameters or [""]
        return f"({first}{''.join(f'[, {each}' for each in optional)}{']' * len(optional)})".lower()


class Topic:
    """The rules of one module, under one heading of the manual. Several names are separated by commas."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.rules: list[tuple[str, Rule]] = []
        self.overloads: list[tuple[str, _Overload]] = []

    def add(self, names: str, signature: str, translate: Translate, role: Role = Role.SCALAR, named: str = "") -> None:
        """The signature has what is optional in brackets, and ... for any more."""
        rule = Rule(self.title, translate, [signature], role, tuple(named.split()))
        self.rules += [(name, rule) for name in names.split(", ")]

    def rule(
        self, names: str, signature: str, role: Role = Role.SCALAR, named: str = ""
    ) -> Callable[[Translate], Translate]:
        """`add` as a decorator."""

        def register(translate: Translate) -> Translate:
            self.add(names, signature, translate, role, named)
            return translate

        return register

    def define(self, templates: dict[str, str]) -> None:
        """Keys are signatures such as `LPAD, RPAD(text, integer, text=' ') text`. A name may have several."""
        for signature, template in templates.items():
            names, overload = _read_signature(signature, template)
            self.overloads += [(name, overload) for name in names]


def rules_of(topics: Sequence[Topic]) -> dict[str, Rule]:
    """The templates of one name become one rule within a heading. Any other name may come only once."""
    templates: dict[tuple[str, str], list[_Overload]] = {}
    for topic in topics:
        for name, overload in topic.overloads:
            templates.setdefault((name, topic.title), []).append(overload)
    pairs = [pair for topic in topics for pair in topic.rules] + [
        (name, Rule(title, partial(_apply, overloads), [overload.signature for overload in overloads]))
        for (name, title), overloads in templates.items()
    ]
    rules = dict(pairs)
    assert len(rules) == len(pairs), [name for name, rule in pairs if rules[name] is not rule]
    return rules


def _read_signature(signature: str, template: str) -> tuple[list[str], _Overload]:
    names, _, rest = signature.partition("(")
    inside, _, result = rest.rpartition(") ")
    parameters = re.findall(r"(\w+)(?:=('[^']*'|[\w-]+))?", inside)
    kinds = [None if kind == "any" else _TYPES[kind] for kind, _ in parameters]
    defaults = [default for _, default in parameters if default]
    returned = None if result == "same" else _TYPES[result]
    repeats = inside.endswith("...")
    shown = "".join(f"{'[' * bool(default)}, {kind}" for kind, default in parameters).removeprefix(", ")
    shown += "[, ...]" * repeats + "]" * len(defaults)
    return names.split(", "), _Overload(kinds, defaults, repeats, returned, template, shown)


def _fits(signature: str, count: int) -> bool:
    least, most = (len(re.findall(r"[\w|]+", part)) for part in (signature.partition("[")[0], signature))
    return least <= count and (count <= most or "..." in signature)


def _apply(overloads: list[_Overload], call: Call) -> Value:
    """Takes the first overload that needs no conversion, else the first that the arguments can be converted for."""
    values, context = call.values(), call.context
    counted = ((overload, overload.wanted(len(values))) for overload in overloads)
    paired = [(overload, list(zip(values, wanted, strict=True))) for overload, wanted in counted if wanted is not None]
    fitting = [fit for fit in paired if all(coerces(value, type, context) for value, type in fit[1] if type)]
    if not fitting:
        given = ", ".join(context.dialect.type_name(value.type) for value in values)
        raise SqlError(f"{call.name} does not take these arguments: ({given}). Check their number, or add a CAST.")
    overload, pairs = min(fitting, key=lambda fit: sum(v.type.kind is not t.kind for v, t in fit[1] if t))
    operands = [_argument(value, type, call) for value, type in pairs]
    missing = len(overload.parameters) - len(values)
    defaults = overload.defaults[-missing:] if missing > 0 else []
    return Value(fill(overload.template, *operands, *defaults), overload.result or operands[0].type)


def _argument(value: Value, type: Type | None, call: Call) -> Value:
    if type is None or (value.type.kind is type.kind is Kind.INTEGER):
        return value
    return coerce(value, type, call.context)
