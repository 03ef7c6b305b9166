"""Runs a code: statement by statement, through blocks, branches, loops and transactions."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from tablemill.dialects.abort import ABORT_VARIABLE, aborted
from tablemill.dialects.syntax import commands, tree
from tablemill.dialects.syntax.types import BOOLEAN, INT64, TEXT, Type
from tablemill.dialects.warehouse.refusals import TOO_DEEP, WarehouseError, placed
from tablemill.dialects.warehouse.scope import TranslatedQuery, packed, spread
from tablemill.dialects.warehouse.statements import changes, definitions, variables
from tablemill.dialects.warehouse.statements.warehouse import RunStatement, Warehouse
from tablemill.dialects.warehouse.values import Value, text_value
from tablemill.model.errors import SqlError, TimedOut

_SIMPLE: dict[type, RunStatement] = {  # the statements that hold no others
    commands.CreateTable: definitions.create_table,
    commands.CreateView: definitions.create_view,
    commands.CreateFunction: definitions.create_function,
    commands.CreateSequence: definitions.create_sequence,
    commands.Drop: definitions.drop,
    commands.AlterTable: definitions.alter_table,
    commands.Insert: changes.insert,
    commands.Update: changes.update,
    commands.Delete: changes.delete,
    commands.Merge: changes.merge,
    commands.Truncate: changes.truncate,
    commands.Configure: variables.configure,
    commands.Declare: variables.declare,
    commands.Assign: variables.assign,
}


class _Jumped(Exception):
    def __init__(self, jump: commands.Jump) -> None:
        self.jump = jump


class Interpreter:
    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse, self._engine, self._key = warehouse, warehouse.engine, warehouse.dialect.column_key
        self._simple = {**_SIMPLE, **warehouse.own_statements}
        self.written: str | None = None  # the last table that the code made or changed
        self.result: tuple[TranslatedQuery, int] | None = None  # its last bare query, and the number of rows
        self._handled: WarehouseError | None = None
        self._started = 0.0

    def run(self, script: str) -> None:
        self.written = self.result = None
        parser = self._warehouse.parser_class(script, self._warehouse.context.dialect)
        at = parser.at
        try:
            for _, _, statement in parser.statements():
                at, self._started = statement.at, time.monotonic()
                goes_on = self._run_whole(statement)
                self._stop_if_aborted(at)
                if not goes_on:
                    return
                at, parser.dialect = parser.at, self._warehouse.context.dialect
        except TimedOut as error:
            raise SqlError(str(error), at) from error
        except RecursionError:
            raise SqlError(TOO_DEEP, at) from None

    def _run_whole(self, statement: tree.Node) -> bool:
        """Runs a top-level statement. Returns False after a RETURN that ends the code."""
        try:
            self._execute(statement)
        except _Jumped as jumped:
            if jumped.jump.verb != "RETURN":
                raise SqlError(f"{jumped.jump.verb} has no loop to act on.", jumped.jump.at) from None
            return not self._warehouse.return_ends_code
        return True

    def _stop_if_aborted(self, at: int) -> None:
        message = self._warehouse.session.variables.get(self._warehouse.session_variable(ABORT_VARIABLE))
        if message and message.constant != "" and not self._engine.binds_only:
            raise aborted(message.constant, at)

    def _run_all(self, body: Iterable[tree.Node]) -> None:
        for statement in body:
            self._execute(statement)

    def _execute(self, node: tree.Node) -> None:
        self._engine.check(self._started)
        with placed(node.at), self._named_by_origin(node):
            self._warehouse.before_statement(node)
            if simple := self._simple.get(type(node)):
                self.written = simple(self._warehouse, node) or self.written
            else:
                self._control(node)

    @contextmanager
    def _named_by_origin(self, node: tree.Node) -> Iterator[None]:
        """A handler can tell the failure of a SQL statement from that of an expression in the script."""
        try:
            yield
        except WarehouseError as failure:
            is_sql = isinstance(node, (tree.Query, *self._simple))
            if isinstance(node, commands.Assign | commands.Declare):
                is_sql = isinstance(node.value, tree.Subquery)
            if is_sql:
                failure.exception = "STATEMENT_ERROR"
            raise

    def _control(self, node: tree.Node) -> None:
        match node:
            case tree.Query():
                relation = spread(self._warehouse.translator.query(node))
                self.result = relation, self._engine.make(None, relation.sql)
            case commands.Transaction(verb="BEGIN"):
                self._warehouse.begin()
            case commands.Transaction():
                self._warehouse.end(commit=node.verb == "COMMIT")
            case commands.Block():
                self._block(node)
            case commands.If():
                self._run_all(next((body for test, body in node.branches if test is None or self._holds(test)), ()))
            case commands.Loop():
                while (not node.while_ or self._holds(node.while_)) and self._round(node.body, node.label):
                    if node.until and self._holds(node.until):
                        break
            case commands.For():
                for item in self._items(node):
                    with self._locals({self._key(node.variable): item}):
                        if not self._round(node.body, node.label):
                            break
            case commands.DeclareCursor():
                self._warehouse.set_entry("cursors", node.name, node.query)
            case commands.Jump():
                raise _Jumped(node)
            case commands.Raise() if not (node.unless and self._holds(node.unless)) and not self._engine.binds_only:
                raise self._raised(node)
            case commands.Execute():
                self._execute_text(node)

    def _constant(self, node: tree.Node, type: Type) -> str | None:
        return self._warehouse.constant_of(tree.Cast(node.at, node, type)).constant

    def _holds(self, condition: tree.Node) -> bool:
        truth = Value(self._warehouse.translator.condition(condition), BOOLEAN)
        return self._warehouse.evaluate(truth).constant == "true"

    def _block(self, node: commands.Block) -> None:
        declared = (name for each in node.body if isinstance(each, commands.Declare) for name in each.names)
        with self._locals(dict.fromkeys(map(self._key, declared))):
            try:
                self._run_all(node.body)
            except WarehouseError as error:
                fitting = (body for names, body in node.handlers if not names or error.exception in names)
                if (handler := next(fitting, None)) is None:
                    raise
                self._handle(error, handler)
            except _Jumped as jumped:
                if not (node.label and (jumped.jump.verb, jumped.jump.label) == ("BREAK", node.label)):
                    raise

    def _handle(self, error: WarehouseError, handler: commands.Body) -> None:
        outer, self._handled = self._handled, error
        try:
            with self._locals({self._warehouse.error_variable: text_value(str(error))}):
                self._run_all(handler)
        finally:
            self._handled = outer

    def _raised(self, node: commands.Raise) -> WarehouseError:
        if node.message is None:
            if self._handled is None:
                raise SqlError("RAISE alone belongs in an exception handler.")
            return self._handled
        failure = WarehouseError(self._constant(node.message, TEXT) or "", node.at)
        if isinstance(node.message, tree.Name):
            failure.exception = node.message.parts[0]
        return failure

    @contextmanager
    def _locals(self, values: Mapping[str, Value | None]) -> Iterator[None]:
        """Afterwards these variables are as they were. Inside, they have the values that are given."""
        before = self._warehouse.session.variables
        for name, value in values.items():
            self._warehouse.set_entry("variables", name, value or before.get(name))
        try:
            yield
        finally:
            for name in values:
                self._warehouse.set_entry("variables", name, before.get(name))

    def _round(self, body: commands.Body, label: str | None) -> bool:
        """Runs a loop's body once, and tells whether the loop goes on. It never does in a check without rows."""
        self._engine.check(self._started)
        try:
            self._run_all(body)
        except _Jumped as jumped:
            if jumped.jump.verb == "RETURN" or jumped.jump.label not in (None, label):
                raise
            return jumped.jump.verb == "CONTINUE" and not self._engine.binds_only
        return not self._engine.binds_only

    def _items(self, node: commands.For) -> Iterable[Value]:
        if isinstance(node.over, tuple):
            first, last = (self._constant(end, INT64) for end in node.over)
            if first is None or last is None:
                raise WarehouseError("The ends of a FOR loop cannot be NULL.")
            numbers = range(int(first), int(last) + 1)[:: -1 if node.reverse else 1]
            return (Value(f"({number})", INT64, str(number)) for number in numbers)
        cursors = self._warehouse.session.cursors
        query = cursors.get("".join(node.over.parts)) if isinstance(node.over, tree.Name) else node.over
        if not isinstance(query, tree.Query):
            raise SqlError("FOR needs a query, a cursor or a range.", node.over.at)
        return map(packed, variables.rows_of(self._warehouse, self._warehouse.translator.query(query)))

    def _execute_text(self, node: commands.Execute) -> None:
        script = self._constant(node.text, TEXT) or ""
        given = {
            self._key(f"@{name}") if name else f"?{at + 1}": self._warehouse.constant_of(value)
            for at, (value, name) in enumerate(node.using)
        }
        try:
            with self._locals(given):
                for _, _, statement in self._warehouse.context.dialect.parse(script):
                    if node.into and isinstance(statement, tree.Query):
                        row = variables.only_row(self._warehouse, self._warehouse.translator.query(statement))
                        variables.assign_each(self._warehouse, node.into, row)
                    else:
                        self._run_whole(statement)
        except SqlError as error:
            error.offset = node.at if node.text_at is None else node.text_at + (error.offset or 0)
            raise
