"""The tree of a statement."""

from typing import NamedTuple

from tablemill.dialects.syntax.tree import Call, Name, Node, Query, Source
from tablemill.dialects.syntax.types import Type

Body = tuple[Node, ...]


class ColumnDefinition(Node, frozen=True):
    name: str
    type: Type | None
    required: bool = False
    default: Node | None = None
    identity: tuple[int, int] | None = None  # the first number and the step
    is_generated: bool = False  # then `default` computes it from the other columns
    mode: str = "IN"  # of a procedure's parameter: also INOUT, or OUT for one that starts as NULL


class Create(Node, frozen=True):
    name: Name
    if_exists: str  # FAIL, REPLACE or KEEP


class CreateTable(Create, frozen=True):
    columns: tuple[ColumnDefinition, ...] = ()
    query: Query | None = None
    model: Name | None = None  # LIKE, CLONE or COPY
    with_rows: bool = False
    is_temporary: bool = False
    has_foreign_key: bool = False  # one that is enforced


class CreateView(Create, frozen=True):
    columns: tuple[str, ...]
    query: Query


class CreateFunction(Create, frozen=True):
    parameters: tuple[ColumnDefinition, ...]  # without a type for ANY TYPE
    returns: Type | tuple[ColumnDefinition, ...] | None  # columns for a table function
    body: Node


class CreateProcedure(CreateFunction, frozen=True):
    """Its body is a `Block`."""

    needs_result: bool = False  # RETURNS ... NOT NULL
    skips_nulls: bool = False  # it does not run if an argument is NULL
    script: str = ""  # the text that it was read from, once it is created


class CallProcedure(Node, frozen=True):
    call: Call


class CreateSequence(Create, frozen=True):
    start: int
    step: int


class Drop(Node, frozen=True):
    kind: str
    name: Name
    if_exists: bool
    overload: tuple[Type, ...] | None = None  # the parameters of the function or procedure


class Alteration(Node, frozen=True):
    verb: str  # ADD, DROP, RENAME, TYPE, REQUIRED, DEFAULT, RENAME TO or SWAP
    subject: ColumnDefinition | Name
    new_name: str = ""
    optional: bool = False  # IF [NOT] EXISTS


class AlterTable(Node, frozen=True):
    name: Name
    if_exists: bool
    alterations: tuple[Alteration, ...]


class Truncate(Node, frozen=True):
    name: Name
    if_exists: bool


class Insert(Node, frozen=True):
    table: Name
    columns: tuple[Name, ...]
    rows: Node  # a Query or Values
    overwrite: bool = False
    by_name: bool = False
    on_conflict: tuple[Node, ...] | None = None  # the expressions of that clause, if there is one


class InsertTarget(NamedTuple):
    table: Name
    columns: tuple[Name, ...]
    values: tuple[Node, ...] | None  # None takes the query's columns as they are
    condition: Node


class InsertSeveral(Node, frozen=True):
    """Snowflake's INSERT ALL and INSERT FIRST."""

    targets: tuple[InsertTarget, ...]
    query: Query
    overwrite: bool


Assignments = tuple[tuple[Name, Node], ...]


class Update(Node, frozen=True):
    target: Source
    assignments: Assignments
    source: Node | None
    where: Node | None


class Delete(Node, frozen=True):
    target: Source
    source: Node | None
    where: Node | None


class MergeClause(Node, frozen=True):
    when: str  # MATCHED, NOT MATCHED or NOT MATCHED BY SOURCE
    condition: Node | None
    verb: str
    columns: tuple[Name, ...] = ()
    values: tuple[Node, ...] | None = None  # None for INSERT ROW
    by_name: bool = False  # every column takes the source's column of its name


class Merge(Node, frozen=True):
    target: Source
    source: Node
    on: Node
    clauses: tuple[MergeClause, ...]


class Returning(Node, frozen=True):
    change: Node
    values: tuple[Node, ...]


class Transaction(Node, frozen=True):
    verb: str  # BEGIN, COMMIT or ROLLBACK


class Configure(Node, frozen=True):
    settings: tuple[tuple[str, Node | None], ...]  # None restores the default


class NoEffect(Node, frozen=True):
    """A statement about comments, grants or where work runs."""


class Housekeeping(Node, frozen=True):
    """A statement about something beside the rows of tables, such as an index, a type or a schema."""

    table: Name | None = None
    values: tuple[Node, ...] = ()


class Unknown(Node, frozen=True):
    """A statement that is valid, but has no tree here. It may do anything."""

    # The tables that its words show, where a dialect looks for them.
    reads: tuple[Name, ...] = ()
    creates: tuple[Name, ...] = ()
    changes: tuple[Name, ...] = ()
    drops: tuple[Name, ...] = ()


class Invalid(Node, frozen=True):
    """A statement that does not parse. It can only fail."""

    creates: Name | None = None  # the table or view that its first words set out to make


class Declare(Node, frozen=True):
    names: tuple[str, ...]
    type: Type | None
    value: Node | None
    error_code: int | None = None  # of an exception, which is kept as a variable that holds its message


class Assign(Node, frozen=True):
    names: tuple[str, ...]
    value: Node | None  # None is UNSET


class Handler(NamedTuple):
    names: tuple[str, ...]  # of the exceptions that it catches; none for all
    body: Body


class Block(Node, frozen=True):
    body: Body
    handlers: tuple[Handler, ...] = ()
    label: str | None = None
    declarations: int = 0  # how many statements of the body stand before BEGIN, where its handlers do not reach


class Branch(NamedTuple):
    condition: Node | None
    body: Body


class If(Node, frozen=True):
    branches: tuple[Branch, ...]


class Loop(Node, frozen=True):
    body: Body
    label: str | None = None
    while_: Node | None = None
    until: Node | None = None


class For(Node, frozen=True):
    variable: str
    over: Node | tuple[Node, Node]  # a query, a cursor's name, or the ends of a range
    body: Body
    label: str | None = None
    reverse: bool = False


class DeclareCursor(Node, frozen=True):
    name: str
    query: Query | Name  # the name is that of a RESULTSET


class UseCursor(Node, frozen=True):
    verb: str  # OPEN, FETCH or CLOSE
    name: str
    using: tuple[Node, ...] = ()
    into: tuple[str, ...] = ()


class Capture(Node, frozen=True):
    """Gives the result of a statement to a RESULTSET, or its first value to a variable."""

    name: str
    statement: Node | None
    declares: bool = False  # a RESULTSET
    variable: Declare | None = None  # the one that it declares instead


class ShowVariables(Node, frozen=True):
    pattern: str


class Jump(Node, frozen=True):
    verb: str  # BREAK, CONTINUE or RETURN
    label: str | None = None
    value: Node | None = None
    rows_of: str | None = None  # the RESULTSET or the cursor of a RETURN TABLE


class Raise(Node, frozen=True):
    message: Node | None
    unless: Node | None = None  # the condition of ASSERT


class Execute(Node, frozen=True):
    text: Node
    into: tuple[str, ...] = ()
    using: tuple[tuple[Node, str | None], ...] = ()
    text_at: int | None = None  # where the SQL begins, if it stands in the code letter for letter
