"""Reads a code statement by statement, with the blocks, branches and loops of each scripting language."""

from collections.abc import Iterator

from tablemill.dialects.syntax import commands
from tablemill.dialects.syntax.commands import Body, Branch
from tablemill.dialects.syntax.tokens import TokenKind
from tablemill.dialects.syntax.tree import Call, Literal, Name, Node, Subquery
from tablemill.dialects.syntax.types import TEXT, Kind
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.syntax.changes import ChangeReader

_ENDS_OF_BODY = {"END", "ELSE", "ELSEIF", "WHEN", "EXCEPTION", "UNTIL"}
_JUMPS = {"BREAK": "BREAK", "LEAVE": "BREAK", "EXIT": "BREAK", "CONTINUE": "CONTINUE", "ITERATE": "CONTINUE"}
_USE_FILES = "Import a file into Storage, or export an output table."
REFUSED_STATEMENTS = {
    "CALL": "Write the procedure's statements as a script.",
    **dict.fromkeys(["COPY", "PUT", "GET", "LOAD", "EXPORT"], _USE_FILES),
    **dict.fromkeys(["SHOW", "DESCRIBE", "DESC", "EXPLAIN"], "The window shows the tables and their columns."),
    "USE": "Map a table as an input, or read it by its full name.",
    "FROM": "Pipe syntax is not read. Write a SELECT.",
    "UNDROP": "Create the table again.",
    **dict.fromkeys(["OPEN", "FETCH", "CLOSE"], "Read a cursor with a FOR loop."),
}


class ScriptReader(ChangeReader):
    def statements(self) -> Iterator[Node]:
        """Each is read only when the one before has been dealt with."""
        while not self.done:
            if not self.accept(";"):
                yield self._terminated()

    def _terminated(self) -> Node:
        statement = self._statement()
        if not self.done and not self.accept(";"):
            raise self.unexpected("the end of the statement")
        return statement

    def _body(self) -> Body:
        body = []
        while self.word() not in _ENDS_OF_BODY:
            body.append(self._terminated())
        return tuple(body)

    def _statement(self) -> Node:
        at, label = self.at, None
        if self.snowflake and self.word(1) == ":=":
            name, _ = self.name(), self.take()
            return commands.Assign(at, (name,), self.expression())
        if not self.snowflake and self.word(1) == ":":
            label, _ = self.name().upper(), self.take()
        if self.word() in ("SELECT", "WITH", "("):
            self.into = ()
            query = self.query()
            return commands.Assign(at, self.into, Subquery(at, query)) if self.into else query
        if self.word() in REFUSED_STATEMENTS and self.word(1) not in ("WAREHOUSE", "ROLE"):
            raise unsupported(self.word(), REFUSED_STATEMENTS[self.word()], at)
        if self.accept("COMMENT", "GRANT", "REVOKE", "USE"):
            while not self.done and self.word() != ";":
                self.take()
            return commands.NoEffect(at)
        if statement := self._transaction(at) or self._compound(at, label) or self._jump(at):
            return statement
        readers = {
            **{"CREATE": self.create, "ALTER": self.alter, "DROP": self.drop, "TRUNCATE": self.truncate},
            **{"INSERT": self.insert, "UPDATE": self.update, "DELETE": self.delete, "MERGE": self.merge},
            **{"SET": self._set, "DECLARE": self._declare, "EXECUTE IMMEDIATE": self._execute, "RAISE": self._raise},
            **({"UNSET": self._unset, "LET": self._declaration} if self.snowflake else {"ASSERT": self._assert}),
        }
        if verb := self.accept(*readers):
            return readers[verb](at)
        if self.snowflake and self.accept("NULL"):
            return commands.NoEffect(at)
        raise self.unexpected("a statement")

    def _transaction(self, at: int) -> Node | None:
        if self.word(1) not in ("TRANSACTION", "WORK", "NAME", ";") and self.peek(1).text:
            return None
        if not (verb := self.accept("BEGIN", "START", "COMMIT", "ROLLBACK")):
            return None
        self.accept("TRANSACTION", "WORK")
        if self.accept("NAME"):
            self.name()
        return commands.Transaction(at, verb.replace("START", "BEGIN"))

    def _compound(self, at: int, label: str | None) -> Node | None:
        match self.accept("BEGIN", "IF", "CASE", "LOOP", "WHILE", "REPEAT", "FOR"):
            case "BEGIN":
                return self._block(at, (), label)
            case "IF":
                return self._branches(at, None, "ELSEIF")
            case "CASE":
                subject = None if self.word() == "WHEN" else self.expression()
                self.expect("WHEN")
                return self._branches(at, subject, "WHEN")
            case "LOOP":
                return commands.Loop(at, self._body(), self._closing(label, "END LOOP"))
            case "WHILE":
                condition, _ = self.expression(), self.expect("DO", "LOOP")
                return commands.Loop(at, self._body(), self._closing(label, "END WHILE", "END LOOP"), while_=condition)
            case "REPEAT":
                body, _, condition = self._body(), self.expect("UNTIL"), self.expression()
                return commands.Loop(at, body, self._closing(label, "END REPEAT"), until=condition)
            case "FOR":
                return self._for(at, label)
        return None

    def _closing(self, label: str | None, *phrases: str) -> str | None:
        """Reads the end of a loop or block, and returns its label: Snowflake writes that only here."""
        self.expect(*phrases)
        return self.name().upper() if self.sees_name() else label

    def _block(self, at: int, declarations: Body, label: str | None = None) -> Node:
        body, handlers = self._body(), []
        if self.accept("EXCEPTION"):
            self.expect("WHEN")
            handlers.append(self._handler())
            while self.snowflake and self.accept("WHEN"):
                handlers.append(self._handler())
        return commands.Block(at, (*declarations, *body), tuple(handlers), self._closing(label, "END"))

    def _handler(self) -> commands.Handler:
        names: list[str] = []
        if not (self.accept("OTHER") if self.snowflake else self.expect("ERROR")):
            while not names or self.accept("OR"):
                names.append(self.name())
        self.expect("THEN", "EXIT THEN")
        return commands.Handler(tuple(names), self._body())

    def _branches(self, at: int, subject: Node | None, next_word: str) -> Node:
        branches: list[Branch] = []
        while not branches or self.accept(next_word):
            test, _ = self.expression(), self.expect("THEN")
            branches.append(Branch(Call(test.at, "=", (subject, test)) if subject else test, self._body()))
        if self.accept("ELSE"):
            branches.append(Branch(None, self._body()))
        self.expect(*(("END IF",) if next_word == "ELSEIF" else ("END CASE", "END")))
        return commands.If(at, tuple(branches))

    def _for(self, at: int, label: str | None) -> Node:
        variable, _, reverse = self.name(), self.expect("IN"), bool(self.accept("REVERSE"))
        first = self.enclosed_query() or self.expression()
        over = (first, self.expression()) if self.snowflake and self.accept("TO") else first
        self.expect("DO", "LOOP")
        return commands.For(at, variable, over, self._body(), self._closing(label, "END FOR", "END LOOP"), reverse)

    def _jump(self, at: int) -> Node | None:
        if self.accept("RETURN"):
            if self.snowflake and self.word() != ";":
                self.skip_group() if self.accept("TABLE") else self.expression()  # nothing reads what a script returns
            return commands.Jump(at, "RETURN")
        if verb := self.accept(*_JUMPS):
            return commands.Jump(at, _JUMPS[verb], self.name().upper() if self.sees_name() else None)
        return None

    def _set(self, at: int) -> Node:
        if self.accept("@@"):
            name, _ = self.name().upper(), self.expect("=")
            return commands.Configure(at, ((name, self.expression()),))
        names, _ = self.one_or_list(self._variable), self.expect("=")
        return commands.Assign(at, names, self.expression())

    def _unset(self, at: int) -> Node:
        return commands.Assign(at, self.one_or_list(self._variable), None)

    def _variable(self) -> str:
        return f"${self.name().upper()}" if self.snowflake else self.name()

    def _declare(self, at: int) -> Node:
        if not self.snowflake:
            return self._declaration(at)
        declarations = []
        while not self.accept("BEGIN"):
            declarations.append(self._declaration(self.at))
            self.expect(";")
        return self._block(at, tuple(declarations))

    def _declaration(self, at: int) -> Node:
        names = self.listed(self.name)
        if self.snowflake and (kind := self.accept("CURSOR FOR", "RESULTSET DEFAULT", "RESULTSET :=")):
            query = self.query() if kind == "CURSOR FOR" else self.enclosed(self.query)
            return commands.DeclareCursor(at, names[0], query)
        if self.snowflake and self.accept("EXCEPTION"):  # kept as a variable that holds its message
            details = self.enclosed_list(self.expression) if self.word() == "(" else ()
            return commands.Declare(at, names, TEXT, details[-1] if details else Literal(at, Kind.TEXT, names[0]))
        type = None if self.word() in ("DEFAULT", ":=") else self.type()
        return commands.Declare(at, names, type, self.expression() if self.accept("DEFAULT", ":=") else None)

    def _assert(self, at: int) -> Node:
        condition = self.expression()
        message = self.string() if self.accept("AS") else Literal(at, Kind.TEXT, "Assertion failed.")
        return commands.Raise(at, message, condition)

    def _raise(self, at: int) -> Node:
        if self.snowflake:
            return commands.Raise(at, Name(self.at, (self.name(),)) if self.sees_name() else None)
        return commands.Raise(at, self.expression() if self.accept("USING MESSAGE =") else None)

    def _execute(self, at: int) -> Node:
        token, text = self.peek(), self.expression()
        place = token.text.find(text.text) if isinstance(text, Literal) and token.kind is TokenKind.STRING else -1
        text_at = token.start + place if place >= 0 else None
        into = self.listed(self.name) if self.accept("INTO") else ()
        read = self.enclosed_list if self.snowflake else self.listed
        return commands.Execute(at, text, into, read(self.item) if self.accept("USING") else (), text_at)
