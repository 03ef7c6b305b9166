"""The tree of an expression or a query. Names are as the warehouse stores them; `at` is an offset into the code."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from tablemill.dialects.syntax.types import Kind, Type


@dataclass(frozen=True)
class Node:
    at: int


@dataclass(frozen=True)
class Literal(Node):
    kind: Kind  # every number is DECIMAL here; a BINARY is in hexadecimal
    text: str = ""


@dataclass(frozen=True)
class Name(Node):
    parts: tuple[str, ...]
    computed: Node | None = None  # the argument of IDENTIFIER(), which stands in for the parts


@dataclass(frozen=True)
class Variable(Node):
    name: str  # a session variable keeps its $


@dataclass(frozen=True)
class Default(Node):
    """The word DEFAULT in place of a column's value."""


class Ordering(NamedTuple):
    key: Node
    descending: bool = False
    nulls_first: bool | None = None


class Bound(NamedTuple):
    side: str  # PRECEDING, FOLLOWING, UNBOUNDED PRECEDING, UNBOUNDED FOLLOWING or CURRENT ROW
    distance: Node | None = None


class Window(NamedTuple):
    base: str | None = None
    partition: tuple[Node, ...] = ()
    order: tuple[Ordering, ...] = ()
    frame: tuple[str, Bound, Bound] | None = None


@dataclass(frozen=True)
class Call(Node):
    """A function or an operator."""

    name: str
    arguments: tuple[Node, ...] = ()
    named: tuple[tuple[str, Node], ...] = ()
    safe: bool = False
    distinct: bool = False
    ignore_nulls: bool | None = None
    having: Ordering | None = None  # HAVING MAX or MIN
    order: tuple[Ordering, ...] = ()
    limit: Node | None = None
    window: Window | None = None


@dataclass(frozen=True)
class Cast(Node):
    operand: Node
    type: Type
    safe: bool = False
    format: Node | None = None
    zone: Node | None = None


@dataclass(frozen=True)
class Member(Node):
    operand: Node
    name: str


@dataclass(frozen=True)
class Interval(Node):
    amount: Node
    unit: str | None  # Snowflake writes it inside the amount


Parameters = tuple[tuple[str, Type | None], ...]


@dataclass(frozen=True)
class Lambda(Node):
    parameters: Parameters
    body: Node


@dataclass(frozen=True)
class Subquery(Node):
    query: Query
    form: str = "SCALAR"  # or EXISTS, ARRAY, or a comparison such as "= ANY"
    operand: Node | None = None


class Item(NamedTuple):
    value: Node
    alias: str | None = None


@dataclass(frozen=True)
class Struct(Node):
    fields: tuple[Item, ...]


@dataclass(frozen=True)
class Star(Node):
    of: Node | None = None
    pattern: str | None = None
    excluded: tuple[str, ...] = ()
    replaced: tuple[Item, ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()


class Sample(NamedTuple):
    size: Node
    is_count: bool  # else a percentage


@dataclass(frozen=True)
class Source(Node):
    of: Node  # a Name, a Query, Values, the Call of a table function, a Pivot or an Unpivot
    alias: str | None = None
    columns: tuple[str, ...] = ()
    offset_alias: str | None = None
    sample: Sample | None = None


@dataclass(frozen=True)
class Join(Node):
    kind: str  # CROSS, INNER, LEFT, RIGHT, FULL or ASOF
    left: Node
    right: Node
    on: Node | None = None
    using: tuple[str, ...] = ()
    natural: bool = False
    nearest: Node | None = None  # the MATCH_CONDITION of ASOF


@dataclass(frozen=True)
class Pivot(Node):
    source: Node
    aggregates: tuple[Item, ...]
    key: Node
    values: tuple[Item, ...] | Query | None  # None is ANY
    order: tuple[Ordering, ...] = ()
    default: Node | None = None


@dataclass(frozen=True)
class Unpivot(Node):
    source: Node
    values: tuple[str, ...]
    label: str
    groups: tuple[tuple[tuple[str, ...], Node | None], ...]  # columns, and the label that they get
    keeps_nulls: bool


@dataclass(frozen=True)
class Values(Node):
    rows: tuple[tuple[Node, ...], ...]


@dataclass(frozen=True)
class Grouping(Node):
    kind: str  # ROLLUP, CUBE, GROUPING SETS, ALL, or empty for keys in parentheses
    keys: tuple[Node, ...] = ()


@dataclass(frozen=True)
class Select(Node):
    items: tuple[Item, ...]
    distinct: bool = False
    packing: str | None = None  # STRUCT or VALUE
    source: Node | None = None
    where: Node | None = None
    group: tuple[Node, ...] = ()
    having: Node | None = None
    qualify: Node | None = None
    windows: tuple[tuple[str, Window], ...] = ()
    top: Node | None = None


@dataclass(frozen=True)
class SetOperation(Node):
    operator: str  # UNION ALL, UNION, INTERSECT or EXCEPT
    operands: tuple[Node, ...]
    by_name: str = ""  # which columns are kept: FULL, LEFT, INNER, or STRICT for the same in every query


@dataclass(frozen=True)
class Cte(Node):
    name: str
    columns: tuple[str, ...]
    query: Query


@dataclass(frozen=True)
class Query(Node):
    body: Node  # a Select, a SetOperation or a Query
    ctes: tuple[Cte, ...] = ()
    recursive: bool = False
    order: tuple[Ordering, ...] = ()
    limit: Node | None = None
    offset: Node | None = None
