"""Reads the statements that change rows."""

from tablemill.dialects.syntax import commands
from tablemill.dialects.syntax.tree import Call, Literal, Name, Node, Source
from tablemill.dialects.syntax.types import Kind
from tablemill.dialects.warehouse.syntax.definitions import DefinitionReader
from tablemill.model.errors import SqlError


class ChangeReader(DefinitionReader):
    def insert(self, at: int) -> Node:
        overwrite = bool(self.snowflake and self.accept("OVERWRITE"))
        if self.snowflake and (mode := self.accept("ALL", "FIRST")):
            return commands.InsertSeveral(at, self._insert_targets(at, mode == "FIRST"), self.query(), overwrite)
        self.accept("INTO")
        table, columns = self.table_name(), self._column_names()
        return commands.Insert(at, table, columns, self.values() if self.sees("VALUES") else self.query(), overwrite)

    def update(self, at: int) -> Node:
        target = self._target()
        self.expect("SET")
        assignments = self.listed(self._assignment)
        return commands.Update(at, target, assignments, self.sources() if self.accept("FROM") else None, self._where())

    def delete(self, at: int) -> Node:
        self.accept("FROM")
        target = self._target()
        return commands.Delete(at, target, self.sources() if self.accept("USING") else None, self._where())

    def truncate(self, at: int) -> Node:
        self.accept("TABLE")
        if_exists = bool(self.accept("IF EXISTS"))
        return commands.Truncate(at, self.table_name(), if_exists)

    def merge(self, at: int) -> Node:
        self.accept("INTO")
        target = self._target()
        self.expect("USING")
        source = self.source()
        self.expect("ON")
        on, clauses = self.expression(), [self._merge_clause()]
        while self.word() == "WHEN":
            clauses.append(self._merge_clause())
        return commands.Merge(at, target, source, on, tuple(clauses))

    def _insert_targets(self, at: int, only_first: bool) -> tuple[commands.InsertTarget, ...]:
        """Each gets the whole condition under which a row goes to it."""
        targets: list[commands.InsertTarget] = []
        always = Literal(at, Kind.BOOLEAN, "TRUE")
        condition: Node = always
        missed: list[Node] = []
        while not targets or self.word() in ("WHEN", "ELSE", "INTO"):
            if self.accept("WHEN"):
                test, _ = self.expression(), self.expect("THEN")
                condition = Call(at, "AND", (always, test, *missed * only_first))
                missed.append(Call(at, "NOT", (Call(at, "IS TRUE", (test,)),)))
            elif self.accept("ELSE"):
                condition = Call(at, "AND", (always, always, *missed))
            self.expect("INTO")
            table, columns = self.table_name(), self._column_names()
            values = self.enclosed_list(self.value_or_default) if self.accept("VALUES") else None
            targets.append(commands.InsertTarget(table, columns, values, condition))
        return tuple(targets)

    def _target(self) -> Source:
        return Source(self.at, self.table_name(), self.alias())

    def _column_names(self) -> tuple[Name, ...]:
        return self.enclosed_list(self._column_name) if self.word() == "(" and self.sees_name(1) else ()

    def _column_name(self) -> Name:
        return Name(self.at, self.path())

    def _assignment(self) -> tuple[Name, Node]:
        column = self._column_name()
        self.expect("=")
        return column, self.value_or_default()

    def _where(self) -> Node | None:
        if self.accept("WHERE"):
            return self.expression()
        if not self.snowflake:
            raise SqlError("BigQuery needs a WHERE clause here. Write WHERE TRUE for all rows.", self.at)
        return None

    def _merge_clause(self) -> commands.MergeClause:
        at = self.at
        self.expect("WHEN")
        sides = () if self.snowflake else ("NOT MATCHED BY SOURCE", "NOT MATCHED BY TARGET")
        when = self.expect("MATCHED", *sides, "NOT MATCHED").removesuffix(" BY TARGET")
        condition = self.expression() if self.accept("AND") else None
        self.expect("THEN")
        if self.snowflake and (verb := self.accept(f"{'UPDATE' if when == 'MATCHED' else 'INSERT'} ALL BY NAME")):
            return commands.MergeClause(at, when, condition, verb.split()[0], by_name=True)
        verb = self.expect("INSERT") if when == "NOT MATCHED" else self.expect("UPDATE SET", "DELETE")
        if verb == "UPDATE SET":
            columns, values = zip(*self.listed(self._assignment), strict=True)
            return commands.MergeClause(at, when, condition, "UPDATE", columns, values)
        if verb == "DELETE":
            return commands.MergeClause(at, when, condition, verb)
        columns = self._column_names()
        whole_row = not self.snowflake and self.accept("ROW")
        return commands.MergeClause(at, when, condition, verb, columns, None if whole_row else self.values().rows[0])
