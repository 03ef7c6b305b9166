"""Reads CREATE, ALTER and DROP. Options that only concern how a warehouse stores a table are stepped over."""

from dataclasses import replace

from tablemill.dialects.syntax import commands
from tablemill.dialects.syntax.commands import Alteration, ColumnDefinition
from tablemill.dialects.syntax.tokens import TokenKind
from tablemill.dialects.syntax.tree import Node, Subquery
from tablemill.dialects.syntax.types import Type
from tablemill.dialects.warehouse.refusals import placed, unsupported
from tablemill.dialects.warehouse.syntax.queries import QueryReader

_VARIETIES = ("LOCAL", "GLOBAL", "TEMPORARY", "TEMP", "VOLATILE", "TRANSIENT", "SECURE", "MATERIALIZED", "SNAPSHOT")
_PROPERTIES = ("COMMENT", "DATA_RETENTION_TIME_IN_DAYS", "MAX_DATA_EXTENSION_TIME_IN_DAYS", "CHANGE_TRACKING")
_KEYS = ("PRIMARY KEY", "UNIQUE", "FOREIGN KEY")
_KEY_WORDS = ("NOT ENFORCED", "RELY", "NORELY", "NOT DEFERRABLE", "DISABLE", "NOVALIDATE")
_FUNCTION_TRAITS = ("LANGUAGE SQL", "IMMUTABLE", "VOLATILE", "MEMOIZABLE", "CALLED ON NULL INPUT", "NOT NULL", "NULL")
_USE_FUNCTIONS = "Write the statements as a script, or the logic as a SQL function."


class DefinitionReader(QueryReader):
    def create(self, at: int) -> Node:
        replaces = self.accept("OR REPLACE")
        is_temporary = bool({"TEMPORARY", "TEMP", "VOLATILE"} & set(iter(lambda: self.accept(*_VARIETIES), "")))
        if not (kind := self.accept("TABLE FUNCTION", "TABLE", "VIEW", "FUNCTION", "SEQUENCE")):
            advice = _USE_FUNCTIONS if self.word() == "PROCEDURE" else "Tables, views and SQL functions can be created."
            raise unsupported(f"CREATE {self.word()}", advice, at)
        if_exists = "KEEP" if self.accept("IF NOT EXISTS") else "REPLACE" if replaces else "FAIL"
        head = commands.Create(at, self.table_name(), if_exists)
        if kind == "SEQUENCE":
            self.accept("WITH")
            return commands.CreateSequence(at, head.name, if_exists, *self._numbering())
        if kind.endswith("FUNCTION"):
            return self._function(head, is_table=kind != "FUNCTION")
        self._skip_options()
        columns = self._columns() if self.word() == "(" and self.word(1) not in ("SELECT", "WITH") else ()
        self._skip_options()
        if kind == "VIEW":
            self.expect("AS")
            return commands.CreateView(at, head.name, if_exists, tuple(c.name for c in columns), self.query())
        copying = self.accept("LIKE", "CLONE", "COPY")
        model = self.table_name() if copying else None
        self._skip_options()
        query = self.query() if self.accept("AS") or self.word() in ("(", "SELECT") else None
        return commands.CreateTable(at, head.name, if_exists, columns, query, model, copying != "LIKE", is_temporary)

    def drop(self, at: int) -> Node:
        self.accept("MATERIALIZED", "SNAPSHOT")
        kind = self.expect("TABLE FUNCTION", "TABLE", "VIEW", "FUNCTION", "SEQUENCE").split()[-1]
        if_exists, name = bool(self.accept("IF EXISTS")), self.table_name()
        if kind == "FUNCTION" and self.word() == "(":
            self.skip_group()
        self.accept("CASCADE", "RESTRICT")
        return commands.Drop(at, kind, name, if_exists)

    def alter(self, at: int) -> Node:
        if self.snowflake and (verb := self.accept("SESSION SET", "SESSION UNSET")):
            settings: list[tuple[str, Node | None]] = []
            while not settings or self.accept(",") or self.peek().kind is TokenKind.WORD:
                name = self.name()
                settings.append((name, self.term() if verb == "SESSION SET" and self.expect("=") else None))
            return commands.Configure(at, tuple(settings))
        if not self.accept("TABLE", "VIEW"):
            raise unsupported(f"ALTER {self.word()}", "Tables, views and the session can be altered.", at)
        if_exists, table = bool(self.accept("IF EXISTS")), self.table_name()
        alterations, verb = [], ""
        while not verb or self.accept(","):
            verb = self.accept("ADD", "DROP", "RENAME", "ALTER", "MODIFY", "SWAP WITH", "SET") or verb or "SET"
            alterations += self._alterations(verb)
        return commands.AlterTable(at, table, if_exists, tuple(alterations))

    def _alterations(self, verb: str) -> list[Alteration]:
        at = self.at
        if verb == "SWAP WITH" or (verb == "RENAME" and self.accept("TO")):
            return [Alteration(at, "SWAP" if verb == "SWAP WITH" else "RENAME TO", self.table_name())]
        if verb == "SET":
            self._skip_options()
            return []
        if self._skip_key() or self.accept("CLUSTERING KEY"):
            return []
        self.accept("COLUMN")
        optional = bool(self.accept("IF NOT EXISTS", "IF EXISTS"))
        if verb == "ADD":
            return [Alteration(at, verb, column, optional=optional) for column in self.one_or_list(self._column)]
        if verb in ("ALTER", "MODIFY"):
            return [replace(each, optional=optional) for each in self.one_or_list(self._column_change) if each]
        columns = self.one_or_list(lambda: ColumnDefinition(self.at, self.name(), None))
        new_name = self.name() if verb == "RENAME" and self.expect("TO") else ""
        return [Alteration(at, verb, column, new_name, optional) for column in columns]

    def _column_change(self) -> Alteration | None:
        self.accept("COLUMN")
        column = ColumnDefinition(at := self.at, self.name(), None)
        if change := self.accept("SET NOT NULL", "NOT NULL", "DROP NOT NULL"):
            return Alteration(at, "REQUIRED", replace(column, required=change != "DROP NOT NULL"))
        if change := self.accept("SET DEFAULT", "DROP DEFAULT"):
            default = self.expression() if change == "SET DEFAULT" else None
            return Alteration(at, "DEFAULT", replace(column, default=default))
        if self.accept("COMMENT", "SET OPTIONS"):
            self.skip_settings()
            return None
        self.accept("SET DATA TYPE", "TYPE")
        return Alteration(at, "TYPE", replace(column, type=self.type()))

    def _columns(self) -> tuple[ColumnDefinition, ...]:
        return tuple(filter(None, self.enclosed_list(self._column_or_key)))

    def _column_or_key(self) -> ColumnDefinition | None:
        return None if self._skip_key() or self.word() == ")" else self._column()

    def _column(self) -> ColumnDefinition:
        at, name = self.at, self.name()
        is_untyped = self.word() in (",", ")", "COMMENT", "OPTIONS") or self.accept("ANY TYPE")
        column = ColumnDefinition(at, name, None if is_untyped else self.type())
        while True:
            if nullity := self.accept("NOT NULL", "NULL"):
                column = replace(column, required=nullity == "NOT NULL")
            elif self.accept("DEFAULT"):
                column = replace(column, default=self.expression())
            elif self.snowflake and self.accept("AUTOINCREMENT", "IDENTITY"):
                column = replace(column, identity=self._numbering())
            elif self.accept("COMMENT", "OPTIONS"):
                self.skip_settings()
            elif self.word() == "COLLATE":
                raise unsupported("COLLATE", "Compare LOWER() of both sides instead.", self.at)
            elif not self._skip_key():
                return column

    def _numbering(self) -> tuple[int, int]:
        start = step = 1
        if self.accept("("):
            start, _, step, _ = self.integer(), self.expect(","), self.integer(), self.expect(")")
        if self.accept("START WITH", "START"):
            self.accept("=")
            start = self.integer()
        if self.accept("INCREMENT BY", "INCREMENT"):
            self.accept("=")
            step = self.integer()
        self.accept("ORDER", "NOORDER")
        return start, step

    def _skip_key(self) -> bool:
        """Neither warehouse enforces a key."""
        start = self.at
        if self.accept("CONSTRAINT"):
            self.name()
        if self.accept(*_KEYS) and self.word() == "(":
            self.skip_group()
        if self.accept("REFERENCES"):
            self.table_name()
            if self.word() == "(":
                self.skip_group()
        while self.accept(*_KEY_WORDS):
            pass
        return self.at != start

    def _skip_options(self) -> None:
        while True:
            if self.accept(*_PROPERTIES):
                self.accept("=")
                self.take()
            elif self.accept("OPTIONS") or (self.snowflake and self.accept("CLUSTER BY LINEAR", "CLUSTER BY")):
                self.skip_settings()
            elif self.accept("PARTITION BY", "CLUSTER BY"):
                self.listed(self.expression)
            elif not self.accept("COPY GRANTS"):
                return

    def _function(self, head: commands.Create, is_table: bool) -> Node:
        parameters = self.enclosed_list(self._column)
        returns: Type | tuple[ColumnDefinition, ...] | None = () if is_table else None
        if self.accept("RETURNS TABLE"):
            returns = self.enclosed_list(self._column, "()" if self.snowflake else "<>")
        elif self.accept("RETURNS"):
            returns = self.type()
        while self.accept(*_FUNCTION_TRAITS, "DETERMINISTIC", "NOT DETERMINISTIC"):
            pass
        if self.accept("LANGUAGE"):
            written_in = "JAVASCRIPT" if self.word() == "JS" else self.word()
            raise unsupported(f"A function in LANGUAGE {written_in}", "Write it as a SQL function.", self.at)
        self._skip_options()
        self.expect("AS")
        if self.snowflake:
            with placed(self.at, always=True):
                inner = type(self)(f"({self.string().text.strip().removesuffix(';')}\n)", self.dialect)
                body = inner.expression()
                if not inner.done:
                    raise inner.unexpected("the end of the function")
        else:
            body = self.query() if is_table else self.enclosed(self.expression)
        self._skip_options()
        if isinstance(returns, tuple) and isinstance(body, Subquery):
            body = body.query
        return commands.CreateFunction(head.at, head.name, head.if_exists, parameters, returns, body)
