"""The tree of a statement."""

from dataclasses import dataclass
from typing import NamedTuple

from tablemill.dialects.syntax.tree import Name, Node, Query, Source
from tablemill.dialects.syntax.types import Type

Body = tuple[Node, ...]


@dataclass(frozen=True)
class ColumnDefinition(Node):
    name: str
    type: Type | None
    required: bool = False
    default: Node | None = None
    identity: tuple[int, int] | None = None  # the first number and the step


@dataclass(frozen=True)
class Create(Node):
    name: Name
    if_exists: str  # FAIL, REPLACE or KEEP


@dataclass(frozen=True)
class CreateTable(Create):
    columns: tuple[ColumnDefinition, ...] = ()
    query: Query | None = None
    model: Name | None = None  # LIKE, CLONE or COPY
    with_rows: bool = False
    is_temporary: bool = False


@dataclass(frozen=True)
class CreateView(Create):
    columns: tuple[str, ...]
    query: Query


@dataclass(frozen=True)
class CreateFunction(Create):
    parameters: tuple[ColumnDefinition, ...]  # without a type for ANY TYPE
    returns: Type | tuple[ColumnDefinition, ...] | None  # columns for a table function
    body: Node


@dataclass(frozen=True)
class CreateSequence(Create):
    start: int
    step: int


@dataclass(frozen=True)
class Drop(Node):
    kind: str
    name: Name
    if_exists: bool


@dataclass(frozen=True)
class Alteration(Node):
    verb: str  # ADD, DROP, RENAME, TYPE, REQUIRED, DEFAULT, RENAME TO or SWAP
    subject: ColumnDefinition | Name
    new_name: str = ""
    optional: bool = False  # IF [NOT] EXISTS


@dataclass(frozen=True)
class AlterTable(Node):
    name: Name
    if_exists: bool
    alterations: tuple[Alteration, ...]


@dataclass(frozen=True)
class Truncate(Node):
    name: Name
    if_exists: bool


@dataclass(frozen=True)
class Insert(Node):
    table: Name
    columns: tuple[Name, ...]
    rows: Node  # a Query or Values
    overwrite: bool = False


class InsertTarget(NamedTuple):
    table: Name
    columns: tuple[Name, ...]
    values: tuple[Node, ...] | None  # None takes the query's columns as they are
    condition: Node


@dataclass(frozen=True)
class InsertSeveral(Node):
    """Snowflake's INSERT ALL and INSERT FIRST."""

    targets: tuple[InsertTarget, ...]
    query: Query
    overwrite: bool


Assignments = tuple[tuple[Name, Node], ...]


@dataclass(frozen=True)
class Update(Node):
    target: Source
    assignments: Assignments
    source: Node | None
    where: Node | None


@dataclass(frozen=True)
class Delete(Node):
    target: Source
    source: Node | None
    where: Node | None


@dataclass(frozen=True)
class MergeClause(Node):
    when: str  # MATCHED, NOT MATCHED or NOT MATCHED BY SOURCE
    condition: Node | None
    verb: str
    columns: tuple[Name, ...] = ()
    values: tuple[Node, ...] | None = None  # None for INSERT ROW
    by_name: bool = False  # every column takes the source's column of its name


@dataclass(frozen=True)
class Merge(Node):
    target: Source
    source: Node
    on: Node
    clauses: tuple[MergeClause, ...]


@dataclass(frozen=True)
class Transaction(Node):
    verb: str  # BEGIN, COMMIT or ROLLBACK


@dataclass(frozen=True)
class Configure(Node):
    settings: tuple[tuple[str, Node | None], ...]  # None restores the default


@dataclass(frozen=True)
class NoEffect(Node):
    """A statement about comments, grants or where work runs."""


@dataclass(frozen=True)
class Declare(Node):
    names: tuple[str, ...]
    type: Type | None
    value: Node | None


@dataclass(frozen=True)
class Assign(Node):
    names: tuple[str, ...]
    value: Node | None  # None is UNSET


class Handler(NamedTuple):
    names: tuple[str, ...]  # of the exceptions that it catches; none for all
    body: Body


@dataclass(frozen=True)
class Block(Node):
    body: Body
    handlers: tuple[Handler, ...] = ()
    label: str | None = None


class Branch(NamedTuple):
    condition: Node | None
    body: Body


@dataclass(frozen=True)
class If(Node):
    branches: tuple[Branch, ...]


@dataclass(frozen=True)
class Loop(Node):
    body: Body
    label: str | None = None
    while_: Node | None = None
    until: Node | None = None


@dataclass(frozen=True)
class For(Node):
    variable: str
    over: Node | tuple[Node, Node]  # a query, a cursor's name, or the ends of a range
    body: Body
    label: str | None = None
    reverse: bool = False


@dataclass(frozen=True)
class DeclareCursor(Node):
    name: str
    query: Query


@dataclass(frozen=True)
class Jump(Node):
    verb: str  # BREAK, CONTINUE or RETURN
    label: str | None = None


@dataclass(frozen=True)
class Raise(Node):
    message: Node | None
    unless: Node | None = None  # the condition of ASSERT


@dataclass(frozen=True)
class Execute(Node):
    text: Node
    into: tuple[str, ...] = ()
    using: tuple[tuple[Node, str | None], ...] = ()
    text_at: int | None = None  # where the SQL begins, if it stands in the code letter for letter
