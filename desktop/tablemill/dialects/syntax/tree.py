"""The syntax tree of an expression or a query, in any dialect.

Names are as the dialect stores them, and `at` is an offset into the code.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from tablemill.dialects.syntax.types import Kind, Type

CATALOG = "a look at the catalog"  # as the name of a call. It sees tables that no plan lists, so its result may change.


class Node(msgspec.Struct, frozen=True):
    """A Struct, since defining fifty dataclasses would add 30 ms to the start of every job."""

    at: int


class Literal(Node, frozen=True):
    kind: Kind  # every number is DECIMAL here; a BINARY is in hexadecimal
    text: str = ""


class Name(Node, frozen=True):
    parts: tuple[str, ...]
    computed: Node | None = None  # what gives the name when the script runs, such as the argument of IDENTIFIER()


class Variable(Node, frozen=True):
    name: str  # a session variable keeps its $


class Default(Node, frozen=True):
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


class Call(Node, frozen=True):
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


class Cast(Node, frozen=True):
    operand: Node
    type: Type
    safe: bool = False
    format: Node | None = None
    zone: Node | None = None


class Member(Node, frozen=True):
    operand: Node
    name: str


class Interval(Node, frozen=True):
    amount: Node
    unit: str | None  # Snowflake writes it inside the amount


Parameters = tuple[tuple[str, Type | None], ...]


class Lambda(Node, frozen=True):
    parameters: Parameters
    body: Node


class Subquery(Node, frozen=True):
    query: Query
    form: str = "SCALAR"  # or EXISTS, ARRAY, or a comparison such as "= ANY"
    operand: Node | None = None


class Item(NamedTuple):
    value: Node
    alias: str | None = None


class Struct(Node, frozen=True):
    fields: tuple[Item, ...]


class Star(Node, frozen=True):
    of: Node | None = None
    pattern: str | None = None
    excluded: tuple[str, ...] = ()
    replaced: tuple[Item, ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()


class Sample(NamedTuple):
    size: Node
    is_count: bool  # else a percentage


class Source(Node, frozen=True):
    of: Node  # a Name, a Query, Values, the Call of a table function, a Pivot, an Unpivot or a Hierarchy
    alias: str | None = None
    columns: tuple[str, ...] = ()
    offset_alias: str | None = None
    sample: Sample | None = None


class Join(Node, frozen=True):
    kind: str  # CROSS, INNER, LEFT, RIGHT, FULL, ASOF, SEMI or ANTI
    left: Node
    right: Node
    on: Node | None = None
    using: tuple[str, ...] = ()
    natural: bool = False
    nearest: Node | None = None  # the MATCH_CONDITION of ASOF


class Pivot(Node, frozen=True):
    source: Node
    aggregates: tuple[Item, ...]
    key: Node
    values: tuple[Item, ...] | Query | None  # None is ANY
    order: tuple[Ordering, ...] = ()
    default: Node | None = None


class Unpivot(Node, frozen=True):
    source: Node
    values: tuple[str, ...]
    label: str
    groups: tuple[tuple[tuple[str, ...], Node | None], ...]  # columns, and the label that they get
    keeps_nulls: bool


class Hierarchy(Node, frozen=True):
    """The rows of START WITH and CONNECT BY."""

    source: Node
    start: Node | None
    connect: Node


class Values(Node, frozen=True):
    rows: tuple[tuple[Node, ...], ...]


class Grouping(Node, frozen=True):
    kind: str  # ROLLUP, CUBE, GROUPING SETS, ALL, or empty for keys in parentheses
    keys: tuple[Node, ...] = ()


class Select(Node, frozen=True):
    items: tuple[Item, ...]
    distinct: bool = False
    packing: str | None = None  # STRUCT, VALUE, or UNCHANGED for a * that leaves a table of structs packed
    source: Node | None = None
    where: Node | None = None
    group: tuple[Node, ...] = ()
    having: Node | None = None
    qualify: Node | None = None
    windows: tuple[tuple[str, Window], ...] = ()
    top: Node | None = None
    distinct_on: tuple[Node, ...] = ()
    sample: Sample | None = None
    keeps_aliases: bool = False  # a pipe operator: the query that reads its rows sees the tables of its FROM too


class SetOperation(Node, frozen=True):
    operator: str  # UNION ALL, UNION, INTERSECT or EXCEPT
    operands: tuple[Node, ...]
    by_name: str = ""  # which columns are kept: FULL, LEFT, INNER, or STRICT for the same in every query
    columns: tuple[str, ...] = ()  # those to keep, if they are listed


class Cte(Node, frozen=True):
    name: str
    columns: tuple[str, ...]
    query: Query


class Query(Node, frozen=True):
    body: Node  # a Select, a SetOperation or a Query; in DuckDB also a statement that changes rows
    ctes: tuple[Cte, ...] = ()
    recursive: bool = False
    order: tuple[Ordering, ...] = ()
    limit: Node | None = None
    offset: Node | None = None
    is_piped: bool = False  # the query that reads its rows is a pipe operator, which may keep their order


def nodes_in(value: object) -> Iterator[Node]:
    """The nodes directly inside a node, or in a tuple at any depth."""
    for part in msgspec.structs.astuple(value) if isinstance(value, Node) else (value,):
        if isinstance(part, Node):
            yield part
        elif isinstance(part, tuple):
            for each in part:
                yield from (each,) if isinstance(each, Node) else nodes_in(each)


def walk(node: Node, into_queries: bool = True) -> Iterator[Node]:
    """The node and all that are inside it."""
    yield node
    for part in nodes_in(node):
        if into_queries or not isinstance(part, Query):
            yield from walk(part, into_queries)


def table_names(node: Node) -> Iterator[str]:
    """The plain names that the FROM clauses inside a node read, which may be those of CTEs."""
    names = (each.of for each in walk(node) if isinstance(each, Source))
    return (name.parts[0] for name in names if isinstance(name, Name) and len(name.parts) == 1)


def plain_keys(keys: Iterable[Node]) -> Iterator[Node]:
    """With ROLLUP, CUBE and GROUPING SETS opened up."""
    for key in keys:
        yield from plain_keys(key.keys) if isinstance(key, Grouping) and key.kind != "ALL" else (key,)


def new_names(select: Select) -> Iterator[str]:
    """The names that a select list gives to columns."""
    for value, alias in select.items:
        if isinstance(value, Star):
            yield from (*(item.alias or "" for item in value.replaced), *(new for _, new in value.renamed))
        elif alias:
            yield alias
