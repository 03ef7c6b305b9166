"""Runs a code: statement by statement, through blocks, branches, loops and transactions."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from tablemill.dialects.abort import ABORT_VARIABLE, aborted
from tablemill.dialects.syntax import commands, tree
from tablemill.dialects.syntax.types import BOOLEAN, INT64, TEXT, Type
from tablemill.dialects.warehouse.casts.explicit import cast
from tablemill.dialects.warehouse.dialect import WarehouseDialect
from tablemill.dialects.warehouse.queries.scope import Relation, packed
from tablemill.dialects.warehouse.refusals import TOO_DEEP, Failure, placed
from tablemill.dialects.warehouse.session import Session
from tablemill.dialects.warehouse.statements import alterations, changes, definitions, merge, settings, variables
from tablemill.dialects.warehouse.statements.workbench import Engine, Workbench
from tablemill.dialects.warehouse.values import Value, text_value
from tablemill.model.errors import SqlError, TimedOut

Simple = Callable[[Workbench, Any], str | None]  # returns the table that it wrote
_DEFINITIONS: dict[type, Simple] = {
    commands.CreateTable: definitions.create_table,
    commands.CreateView: definitions.create_view,
    commands.CreateFunction: definitions.create_function,
    commands.CreateSequence: definitions.create_sequence,
    commands.Drop: definitions.drop,
    commands.AlterTable: alterations.alter_table,
}
_SIMPLE: dict[type, Simple] = _DEFINITIONS | {
    commands.Insert: changes.insert,
    commands.InsertSeveral: changes.insert_several,
    commands.Update: changes.update,
    commands.Delete: changes.delete,
    commands.Merge: merge.merge,
    commands.Truncate: changes.truncate,
    commands.Configure: settings.configure,
    commands.Declare: variables.declare,
    commands.Assign: variables.assign,
}


class _Jumped(Exception):
    def __init__(self, jump: commands.Jump) -> None:
        self.jump = jump


@contextmanager
def _named_by_origin(node: tree.Node) -> Iterator[None]:
    """Snowflake tells the failure of a SQL statement from that of an expression in the script."""
    try:
        yield
    except Failure as failure:
        is_sql = isinstance(node, (tree.Query, *_SIMPLE)) and not isinstance(node, commands.Assign | commands.Declare)
        if is_sql or isinstance(getattr(node, "value", None), tree.Subquery):
            failure.exception = "STATEMENT_ERROR"
        raise


class Interpreter(Workbench):
    def __init__(self, dialect: WarehouseDialect, engine: Engine) -> None:
        declared = {} if dialect.is_snowflake else {dialect.column_key(ABORT_VARIABLE): text_value("")}
        super().__init__(dialect, Session(variables=declared | variables.preset(dialect)), engine)
        self.written: str | None = None  # the last table that the code made or changed
        self.result: tuple[Relation, int] | None = None  # its last bare query, and the number of rows
        self._at_begin: Session | None = None
        self._handled: Failure | None = None
        self._started = 0.0

    def run(self, script: str) -> None:
        self.written = self.result = None
        reader = self.dialect.parser(script, self.context.dialect)
        at = reader.at
        try:
            for _, _, statement in reader.statements():
                at, self._started = statement.at, time.monotonic()
                goes_on = self._run_whole(statement)
                self._stop_if_aborted(at)
                if not goes_on:
                    return
                at, reader.dialect = reader.at, self.context.dialect
        except TimedOut as error:
            raise SqlError(str(error), at) from error
        except RecursionError:
            raise SqlError(TOO_DEEP, at) from None

    def _run_whole(self, statement: tree.Node) -> bool:
        """False after a RETURN that ends the code."""
        try:
            self._execute(statement)
        except _Jumped as jumped:
            if jumped.jump.verb != "RETURN":
                raise SqlError(f"{jumped.jump.verb} has no loop to act on.", jumped.jump.at) from None
            return self.dialect.is_snowflake  # there it ends only its block
        return True

    def _stop_if_aborted(self, at: int) -> None:
        name = f"${ABORT_VARIABLE}" if self.dialect.is_snowflake else self.dialect.column_key(ABORT_VARIABLE)
        if (message := self.session.variables.get(name)) and message.constant != "" and not self.engine.binds_only:
            raise aborted(message.constant, at)

    def _run_all(self, body: Iterable[tree.Node]) -> None:
        for statement in body:
            self._execute(statement)

    def _execute(self, node: tree.Node) -> None:
        self.engine.check(self._started)
        with placed(node.at), _named_by_origin(node):
            if type(node) in _DEFINITIONS and self.dialect.is_snowflake:
                self._transact("COMMIT")  # as Snowflake does before any definition
            elif self._at_begin and isinstance(node, commands.CreateTable) and not node.is_temporary:
                raise Failure("Inside a transaction BigQuery creates only temporary tables.")
            if simple := _SIMPLE.get(type(node)):
                self.written = simple(self, node) or self.written
            else:
                self._control(node)

    def _control(self, node: tree.Node) -> None:
        match node:
            case tree.Query():
                relation = self.expressions.query(node)
                self.result = relation, self.engine.make(None, relation.sql)
            case commands.Transaction():
                self._transact(node.verb)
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
                    with self._locals({self.dialect.column_key(node.variable): item}):
                        if not self._round(node.body, node.label):
                            break
            case commands.DeclareCursor():
                self.put("cursors", node.name, node.query)
            case commands.Jump():
                raise _Jumped(node)
            case commands.Raise() if not (node.unless and self._holds(node.unless)) and not self.engine.binds_only:
                raise self._raised(node)
            case commands.Execute():
                self._execute_text(node)

    @property
    def _error_variable(self) -> str:
        return "SQLERRM" if self.dialect.is_snowflake else "@@error.message"

    def _constant(self, node: tree.Node, type: Type) -> str | None:
        return self.settle(cast(self.expressions.value(node), type, self.context)).constant

    def _holds(self, condition: tree.Node) -> bool:
        return self.settle(Value(self.expressions.condition(condition), BOOLEAN)).constant == "true"

    def _transact(self, verb: str) -> None:
        if verb == "BEGIN" and not (self._at_begin and self.dialect.is_snowflake):
            self.engine.begin()
            self._at_begin = self.session
        elif verb != "BEGIN" and self._at_begin:
            if self.engine.in_transaction or verb == "COMMIT":
                self.engine.end(commit=verb == "COMMIT")
            if verb == "ROLLBACK":
                self.session = replace(self.session, tables=self._at_begin.tables, storage=self._at_begin.storage)
            self._at_begin = None
        elif verb != "BEGIN" and not self.dialect.is_snowflake:
            raise Failure("No transaction is open.")

    def _block(self, node: commands.Block) -> None:
        declared = (name for each in node.body if isinstance(each, commands.Declare) for name in each.names)
        with self._locals(dict.fromkeys(map(self.dialect.column_key, declared))):
            try:
                self._run_all(node.body)
            except Failure as error:
                fitting = (body for names, body in node.handlers if not names or error.exception in names)
                if (handler := next(fitting, None)) is None:
                    raise
                self._handle(error, handler)
            except _Jumped as jumped:
                if not (node.label and (jumped.jump.verb, jumped.jump.label) == ("BREAK", node.label)):
                    raise

    def _handle(self, error: Failure, handler: commands.Body) -> None:
        outer, self._handled = self._handled, error
        try:
            with self._locals({self._error_variable: text_value(str(error))}):
                self._run_all(handler)
        finally:
            self._handled = outer

    def _raised(self, node: commands.Raise) -> Failure:
        if node.message is None:
            if self._handled is None:
                raise SqlError("RAISE alone belongs in an exception handler.")
            return self._handled
        failure = Failure(self._constant(node.message, TEXT) or "", node.at)
        if isinstance(node.message, tree.Name):
            failure.exception = node.message.parts[0]
        return failure

    @contextmanager
    def _locals(self, values: Mapping[str, Value | None]) -> Iterator[None]:
        """Afterwards these variables are as they were. Inside, they have the values that are given."""
        before = self.session.variables
        self.session = replace(self.session, variables={**before, **{k: v for k, v in values.items() if v}})
        try:
            yield
        finally:
            for name in values:
                self.put("variables", name, before.get(name))

    def _round(self, body: commands.Body, label: str | None) -> bool:
        """Runs a loop's body once, and tells whether the loop goes on. In a rehearsal it never does."""
        self.engine.check(self._started)
        try:
            self._run_all(body)
        except _Jumped as jumped:
            if jumped.jump.verb == "RETURN" or jumped.jump.label not in (None, label):
                raise
            return jumped.jump.verb == "CONTINUE" and not self.engine.binds_only
        return not self.engine.binds_only

    def _items(self, node: commands.For) -> Iterable[Value]:
        if isinstance(node.over, tuple):
            first, last = (self._constant(end, INT64) for end in node.over)
            if first is None or last is None:
                raise Failure("The ends of a FOR loop cannot be NULL.")
            numbers = range(int(first), int(last) + 1)[:: -1 if node.reverse else 1]
            return (Value(f"({number})", INT64, str(number)) for number in numbers)
        query = self.session.cursors.get("".join(node.over.parts)) if isinstance(node.over, tree.Name) else node.over
        if not isinstance(query, tree.Query):
            raise SqlError("FOR needs a query, a cursor or a range.", node.over.at)
        return map(packed, variables.rows_of(self, self.expressions.query(query)))

    def _execute_text(self, node: commands.Execute) -> None:
        script = self._constant(node.text, TEXT) or ""
        given = {
            self.dialect.column_key(f"@{name}") if name else f"?{at + 1}": self.settle(self.expressions.value(value))
            for at, (value, name) in enumerate(node.using)
        }
        try:
            with self._locals(given):
                for _, _, statement in self.context.dialect.parse(script):
                    if node.into and isinstance(statement, tree.Query):
                        variables.assign_each(
                            self, node.into, variables.only_row(self, self.expressions.query(statement))
                        )
                    else:
                        self._run_whole(statement)
        except SqlError as error:
            error.offset = node.at if node.text_at is None else node.text_at + (error.offset or 0)
            raise
