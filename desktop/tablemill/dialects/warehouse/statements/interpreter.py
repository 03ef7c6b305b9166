"""Runs a code: statement by statement, through blocks, branches, loops, procedures and transactions."""

import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from msgspec import structs

from tablemill.dialects.abort import ABORT_VARIABLE, aborted
from tablemill.dialects.syntax import commands, tree
from tablemill.dialects.syntax.types import BOOLEAN, INT64, TEXT, Type
from tablemill.dialects.warehouse.refusals import TOO_DEEP, Place, WarehouseError, placed
from tablemill.dialects.warehouse.scope import spread
from tablemill.dialects.warehouse.session import Result
from tablemill.dialects.warehouse.statements import changes, cursors, definitions, variables
from tablemill.dialects.warehouse.statements.procedures import MAX_DEPTH, ProcedureCall, one_row
from tablemill.dialects.warehouse.statements.variables import local_variables
from tablemill.dialects.warehouse.statements.warehouse import RunStatement, Warehouse
from tablemill.dialects.warehouse.values import Value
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
    commands.DeclareCursor: cursors.declare,
    commands.UseCursor: cursors.use,
}


class _Jumped(Exception):
    def __init__(self, jump: commands.Jump, returned: Value | Result | None) -> None:
        self.jump, self.returned = jump, returned

    def as_return(self) -> Value | Result | None:
        """What it gives, where no loop is left to catch it."""
        if self.jump.verb != "RETURN":
            raise SqlError(f"{self.jump.verb} has no loop to act on.", self.jump.at) from None
        return self.returned


class Interpreter:
    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse, self._engine, self._key = warehouse, warehouse.engine, warehouse.dialect.column_key
        self._simple = {**_SIMPLE, **warehouse.own_statements}
        self.written: str | None = None  # the last table that the code made or changed
        self.result: Result | None = None  # of its last bare query, or what it returned
        self._handled: WarehouseError | None = None
        self._started = 0.0
        self._script = ""  # the text that the running statement was read from
        self._calls: list[commands.CreateProcedure] = []  # those under way

    def run(self, script: str) -> None:
        self.written, self.result, self._script = None, None, script
        self._warehouse.session = replace(self._warehouse.session, history=())
        parser = self._warehouse.parser_class(script, self._warehouse.context.dialect)
        at = parser.at
        try:
            for _, _, statement in parser.statements():
                at, self._started = statement.at, time.monotonic()
                _, goes_on = self._run_whole(statement)
                self._stop_if_aborted(at)
                if not goes_on:
                    return
                at, parser.dialect = parser.at, self._warehouse.context.dialect
        except TimedOut as error:
            raise SqlError(str(error), at) from error
        except RecursionError:
            raise SqlError(TOO_DEEP, at) from None
        except SqlError as error:  # no handler has seen where it came from
            error.args = (" ".join([str(error), *getattr(error, "__notes__", ())[:1]]),)
            raise

    def _run_whole(self, statement: tree.Node) -> tuple[Result | None, bool]:
        """Runs a top-level statement. Returns its result, and False after a RETURN that ends the code."""
        try:
            return self._execute(statement), True
        except _Jumped as jumped:
            returned = jumped.as_return()
        result = one_row([("anonymous block", returned)]) if isinstance(returned, Value) else returned
        self.result = result or self.result
        return self._warehouse.after_statement(statement, self._script, result), not self._warehouse.return_ends_code

    def _stop_if_aborted(self, at: int) -> None:
        message = self._warehouse.session.variables.get(self._warehouse.session_variable(ABORT_VARIABLE))
        if message and message.constant != "" and not self._engine.binds_only:
            raise aborted(message.constant, at)

    def _run_all(self, body: Iterable[tree.Node]) -> None:
        for statement in body:
            self._execute(statement)

    def _execute(self, node: tree.Node) -> Result | None:
        self._engine.check(self._started)
        with placed(node.at), self._named_by_origin(node):
            self._warehouse.before_statement(node)
            if simple := self._simple.get(type(node)):
                self.written, result = simple(self._warehouse, node) or self.written, None
            else:
                result = self._control(node)
            result = self._warehouse.after_statement(node, self._script, result)
        if result and isinstance(node, tree.Query | commands.CallProcedure | commands.ShowVariables):
            self.result = result
        return result

    @contextmanager
    def _named_by_origin(self, node: tree.Node) -> Iterator[None]:
        """A handler can tell the failure of a SQL statement from that of an expression in the script."""
        try:
            yield
        except WarehouseError as failure:
            is_sql = isinstance(node, (tree.Query, commands.CallProcedure, *self._simple))
            if isinstance(node, commands.Assign | commands.Declare):
                is_sql = isinstance(node.value, tree.Subquery)
            if is_sql:
                failure.exception = "STATEMENT_ERROR"
            failure.statement = failure.statement or Place(self._script, node.at)
            raise

    def _control(self, node: tree.Node) -> Result | None:
        match node:
            case tree.Query():
                return self._warehouse.keep(spread(self._warehouse.translator.query(node)))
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
                self._for(node)
            case commands.Jump():
                raise _Jumped(node, self._returned(node))
            case commands.Raise() if not (node.unless and self._holds(node.unless)) and not self._engine.binds_only:
                raise self._raised(node)
            case commands.Execute():
                return self._execute_text(node)
            case commands.CreateProcedure():
                definitions.create_function(self._warehouse, structs.replace(node, script=self._script))
            case commands.CallProcedure():
                return self._call(node)
            case commands.Capture():
                cursors.capture(self._warehouse, node, self._execute(node.statement) if node.statement else None)
        return None

    def _constant(self, node: tree.Node, type: Type) -> str | None:
        return self._warehouse.constant_of(tree.Cast(node.at, node, type)).constant

    def _holds(self, condition: tree.Node) -> bool:
        truth = Value(self._warehouse.translator.condition(condition), BOOLEAN)
        return self._warehouse.evaluate(truth).constant == "true"

    def _block(self, node: commands.Block) -> None:
        own = (each.variable if isinstance(each, commands.Capture) else each for each in node.body)
        declared = (name for each in own if isinstance(each, commands.Declare) for name in each.names)
        with local_variables(self._warehouse, dict.fromkeys(map(self._key, declared))):
            self._run_all(node.body[: node.declarations])
            try:
                self._run_all(node.body[node.declarations :])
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
            with local_variables(self._warehouse, self._warehouse.error_variables(error)):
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
            code = self._warehouse.session.variables.get(variables.error_code_of(failure.exception))
            failure.number = int(code.constant) if code and code.constant else None
        return failure

    def _returned(self, node: commands.Jump) -> Value | Result | None:
        """Outside a procedure the value is only shown, so one that Tablemill cannot work out does not stop the code."""
        if node.rows_of:
            return cursors.result_in(self._warehouse, node.rows_of)
        try:
            return self._warehouse.constant_of(node.value) if node.value else None
        except SqlError as error:
            if self._calls or isinstance(error, WarehouseError):
                raise
            return None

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

    def _for(self, node: commands.For) -> None:
        over, warehouse = node.over, self._warehouse
        items = self._numbers(over, node.reverse) if isinstance(over, tuple) else cursors.loop_rows(warehouse, over)
        with closing(items):
            for item in items:
                with local_variables(warehouse, {self._key(node.variable): item}):
                    if not self._round(node.body, node.label):
                        break

    def _numbers(self, ends: tuple[tree.Node, tree.Node], reverse: bool) -> Generator[Value, None, None]:
        first, last = (self._constant(end, INT64) for end in ends)
        if first is not None and last is not None:
            numbers = range(int(first), int(last) + 1)[:: -1 if reverse else 1]
            yield from (Value(f"({number})", INT64, str(number)) for number in numbers)
        elif not self._engine.binds_only:
            raise WarehouseError("The ends of a FOR loop cannot be NULL.")

    def _call(self, node: commands.CallProcedure) -> Result | None:
        call, returned = ProcedureCall(self._warehouse, node.call), None
        # In a check without rows, nothing might end a recursion.
        if call.is_skipped or (self._engine.binds_only and any(each is call.procedure for each in self._calls)):
            return call.result(None)
        if len(self._calls) == MAX_DEPTH:
            raise SqlError(f"Procedures can call each other at most {MAX_DEPTH} deep. {node.call.name} goes deeper.")
        with self._inside(call.procedure, node), call.own_variables():
            try:
                self._execute(call.procedure.body)
            except _Jumped as jumped:
                returned = jumped.as_return()
        return call.result(returned)

    @contextmanager
    def _inside(self, procedure: commands.CreateProcedure, node: commands.CallProcedure) -> Iterator[None]:
        """An error stays at its own line if the procedure is in the caller's code. Otherwise it names that line."""
        script, handled = self._script, self._handled
        self._script, self._handled = procedure.script, None
        self._calls.append(procedure)
        try:
            yield
        except SqlError as error:
            if procedure.script != script:
                line = procedure.script.count("\n", 0, error.offset) + 1
                error.add_note(f"This happened in the procedure {node.call.name}, at line {line} of its code.")
                error.offset = node.at
            raise
        finally:
            self._script, self._handled = script, handled
            self._calls.pop()

    def _execute_text(self, node: commands.Execute) -> Result | None:
        script, outer, result = self._constant(node.text, TEXT) or "", self._script, None
        given = {
            self._key(f"@{name}") if name else f"?{at + 1}": self._warehouse.constant_of(value)
            for at, (value, name) in enumerate(node.using)
        }
        self._script = script
        try:
            with local_variables(self._warehouse, given):
                for _, _, statement in self._warehouse.context.dialect.parse(script):
                    if node.into and isinstance(statement, tree.Query):
                        row = variables.only_row(self._warehouse, self._warehouse.translator.query(statement))
                        variables.assign_each(self._warehouse, node.into, row)
                    else:
                        result, _ = self._run_whole(statement)
        except SqlError as error:
            if self._engine.binds_only and not isinstance(node.text, tree.Literal):  # its text may come from rows
                raise SqlError("Only a run can tell what this statement does.", node.at) from None
            error.offset = node.at if node.text_at is None else node.text_at + (error.offset or 0)
            raise
        finally:
            self._script = outer
        return result
