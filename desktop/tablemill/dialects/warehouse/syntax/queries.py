"""Reads queries and what stands in their FROM clauses."""

from dataclasses import replace

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.tokens import TokenKind
from tablemill.dialects.syntax.tree import Join, Name, Node, Query, Source
from tablemill.dialects.syntax.types import Kind
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.syntax.operands import OperandReader
from tablemill.model.errors import SqlError

_NAME_MODES = ("FULL OUTER", "LEFT OUTER", "FULL", "LEFT", "OUTER", "INNER")
_HIERARCHY = ("CONNECT BY", "Write a recursive CTE.")
_TIME_TRAVEL = ("Time travel", "Read the table as it is now.")
REFUSED_CLAUSES = {
    **dict.fromkeys(["SEED (", "REPEATABLE ("], ("A sample with a seed", "Leave the seed out, or filter by MD5.")),
    **dict.fromkeys(["START WITH", "CONNECT BY"], _HIERARCHY),
    **dict.fromkeys(["AT (", "BEFORE (", "CHANGES (", "FOR SYSTEM_TIME"], _TIME_TRAVEL),
    "MATCH_RECOGNIZE": ("MATCH_RECOGNIZE", "Use window functions such as LAG and LEAD."),
    "|>": ("Pipe syntax", "Write a SELECT."),
}


class QueryReader(OperandReader):
    into: tuple[str, ...] = ()  # the variables that the last SELECT ... INTO named

    def query(self) -> Query:
        at, opening = self.at, self.accept("WITH RECURSIVE", "WITH")
        ctes = self.listed(self._cte) if opening else ()
        body, order = self._set_operation(), self.order_by()
        limit = self.expression() if self.accept("LIMIT") else None
        offset = self.expression() if self.accept("OFFSET") else None
        if self.snowflake:
            self.accept("ROWS", "ROW")
            if self.accept("FETCH FIRST", "FETCH NEXT", "FETCH"):
                limit = self.expression()
                self.accept("ROWS ONLY", "ROW ONLY", "ROWS", "ROW", "ONLY")
        return Query(at, body, ctes, opening == "WITH RECURSIVE", order, limit, offset)

    def sources(self) -> Node:
        left = self.source()
        while True:
            at = self.at
            if self.accept(","):
                left = Join(at, "CROSS", left, self.source())
            elif join := self._join(left):
                left = join
            else:
                return left

    def table_name(self) -> Name:
        at = self.at
        if self.snowflake and self.word(1) == "(" and self.accept("IDENTIFIER"):
            return Name(at, (), self.enclosed(self.expression))
        while not self.snowflake and self.word(1) == "-":  # a project's name, which Storage does not have
            self.take()
            self.take()
            if self.peek().kind is TokenKind.NUMBER and self.peek().text.endswith("."):
                self.take()
        return Name(at, self.path())

    def values(self) -> tree.Values:
        at = self.at
        self.expect("VALUES")
        rows = [self.enclosed_list(self.value_or_default)]
        while self.accept(", ("):
            rows.append(self.listed(self.value_or_default))
            self.expect(")")
        return tree.Values(at, tuple(rows))

    def value_or_default(self) -> Node:
        at = self.at
        return tree.Default(at) if self.accept("DEFAULT") else self.expression()

    def source(self) -> Node:
        at = self.at
        self.accept("LATERAL")
        if query := self.enclosed_query():
            node = self._aliased(at, query)
        elif self.snowflake and (self.sees("( VALUES") or self.sees("VALUES")):
            node = self._aliased(at, self.enclosed(self.values) if self.word() == "(" else self.values())
        elif self.word() == "(":
            return self.enclosed(self.sources)
        elif self.snowflake and self.accept("TABLE"):
            inside = self.enclosed(self.expression)
            node = self._aliased(at, inside if isinstance(inside, tree.Call) else Name(at, (), inside))
        elif self.word(1) == "(" and self.word() != "IDENTIFIER":
            node = self._aliased(at, self.operand())
        else:
            node = self._aliased(at, self.table_name())
        while word := self.accept("PIVOT", "UNPIVOT"):
            node = self._aliased(at, self._pivot(node) if word == "PIVOT" else self._unpivot(node))
        return node

    def _refuse_clauses(self) -> None:
        for phrase, (what, instead) in REFUSED_CLAUSES.items():
            if self.sees(phrase):
                raise unsupported(what, instead, self.at)

    def _cte(self) -> tree.Cte:
        at, name = self.at, self.name()
        columns = self.enclosed_list(self.name) if self.word() == "(" else ()
        self.expect("AS")
        return tree.Cte(at, name, columns, self.enclosed(self.query))

    def _set_operation(self, tight: bool = False) -> Node:
        """In Snowflake INTERSECT binds more tightly than the others. BigQuery does not let them mix."""
        left, previous = self._query_term() if tight else self._set_operation(tight=True), None
        while self._set_verb() in (("INTERSECT",) if tight else ("UNION", "EXCEPT", "MINUS")):
            mode = self.accept(*_NAME_MODES).replace("OUTER", "FULL").partition(" ")[0]
            at, verb = self.at, self.take().word.replace("MINUS", "EXCEPT")
            quantifier = (self.accept if self.snowflake else self.expect)("DISTINCT", *["ALL"] * (verb == "UNION"))
            operator, by_name = "UNION ALL" if quantifier == "ALL" else verb, self._name_matching(mode)
            right = self._query_term() if tight else self._set_operation(tight=True)
            if isinstance(left, tree.SetOperation) and previous == (operator, by_name):
                left = replace(left, operands=(*left.operands, right))
            elif not self.snowflake and any(isinstance(side, tree.SetOperation) for side in (left, right)):
                raise SqlError("Different set operations need parentheses.", at)
            else:
                left = tree.SetOperation(at, operator, (left, right), by_name)
            previous = operator, by_name
        return left

    def _set_verb(self) -> str:
        """The next word, after any that say which columns BY NAME keeps."""
        mode = next((mode for mode in _NAME_MODES if not self.snowflake and self.sees(mode)), "")
        return self.word(len(mode.split()))

    def _name_matching(self, mode: str) -> str:
        if self.snowflake:
            return self.accept("BY NAME") and "FULL"
        matching = (self.expect if mode else self.accept)("BY NAME", "STRICT CORRESPONDING", "CORRESPONDING")
        return matching and (mode or ("INNER" if matching == "CORRESPONDING" else "STRICT"))

    def _query_term(self) -> Node:
        return self.enclosed(self.query) if self.word() == "(" else self._select()

    def _select(self) -> tree.Select:
        at = self.at
        self.expect("SELECT")
        distinct = self.accept("DISTINCT", "ALL") == "DISTINCT"
        top = self.operand() if self.peek(1).kind is TokenKind.NUMBER and self.accept("TOP") else None
        packing = self.expect("STRUCT", "VALUE") if not self.snowflake and self.accept("AS") else None
        items = [self.item()]
        while self.accept(",") and not (self.done or self.word() in ("FROM", ")", ";", "UNION")):
            items.append(self.item())
        if self.snowflake and self.accept("INTO"):
            self.into = self.listed(lambda: (self.accept(":"), self.name())[1])
        source = self.sources() if self.accept("FROM") else None
        where = self.expression() if self.accept("WHERE") else None
        self._refuse_clauses()
        group = self.listed(self._grouping) if self.accept("GROUP BY") else ()
        having = self.expression() if self.accept("HAVING") else None
        windows = self._windows()
        qualify = self.expression() if self.accept("QUALIFY") else None
        windows += self._windows()
        return tree.Select(at, tuple(items), distinct, packing, source, where, group, having, qualify, windows, top)

    def _windows(self) -> tuple[tuple[str, tree.Window], ...]:
        if not self.accept("WINDOW"):
            return ()
        return self.listed(lambda: (self.name(), (self.expect("AS"), self.window())[1]))

    def _grouping(self, in_sets: bool = False) -> Node:
        at = self.at
        if self.accept("ALL"):
            return tree.Grouping(at, "ALL")
        if (self.word(1) in ("(", "SETS")) and (kind := self.accept("ROLLUP", "CUBE", "GROUPING SETS")):
            return tree.Grouping(at, kind, self.enclosed_list(lambda: self._grouping(in_sets=True)))
        if self.accept("( )"):
            return tree.Grouping(at, "")
        key = self.expression()
        if isinstance(key, tree.Struct) and (in_sets or self.snowflake):
            return tree.Grouping(at, "", tuple(field.value for field in key.fields))
        return key

    def _aliased(self, at: int, of: Node) -> Source:
        self._refuse_clauses()
        alias = self.alias()
        columns = self.enclosed_list(self.name) if alias and self.snowflake and self.word() == "(" else ()
        offset_alias = (self.alias() or "offset") if self.accept("WITH OFFSET") else None
        sample = self._sample() if self.accept("TABLESAMPLE", *["SAMPLE"] * self.snowflake) else None
        self._refuse_clauses()
        return Source(at, of, alias, columns, offset_alias, sample)

    def _sample(self) -> tree.Sample:
        self.accept("BERNOULLI", "ROW", "SYSTEM", "BLOCK")
        self.expect("(")
        size, unit = self.expression(), self.accept("ROWS") if self.snowflake else self.expect("PERCENT")
        self.expect(")")
        return tree.Sample(size, unit == "ROWS")

    def _join(self, left: Node) -> Join | None:
        if self._set_verb() in ("UNION", "EXCEPT", "INTERSECT"):
            return None
        at, natural = self.at, bool(self.snowflake and self.accept("NATURAL"))
        kind = self.accept("INNER", "CROSS", "LEFT", "RIGHT", "FULL", "ASOF")
        if not (kind or natural or self.word() == "JOIN"):
            return None
        self.expect("OUTER JOIN", "JOIN")
        join = Join(at, kind or "INNER", left, self.source(), natural=natural)
        if kind == "ASOF":
            self.expect("MATCH_CONDITION")
            join = replace(join, nearest=self.enclosed(self.expression))
        if self.accept("ON"):
            return replace(join, on=self.expression())
        return replace(join, using=self.enclosed_list(self.name)) if self.accept("USING") else join

    def _pivot(self, source: Node) -> tree.Pivot:
        at = self.at
        self.expect("(")
        aggregates = self.listed(self.item)
        self.expect("FOR")
        pivot = tree.Pivot(at, source, aggregates, self.term(), None)
        self.expect("IN")
        if self.snowflake and self.accept("( ANY"):
            pivot = replace(pivot, order=self.order_by())
            self.expect(")")
        else:
            pivot = replace(pivot, values=self.enclosed_query() or self.enclosed_list(self.item))
        if self.accept("DEFAULT ON NULL"):
            pivot = replace(pivot, default=self.enclosed(self.expression))
        self.expect(")")
        return pivot

    def _unpivot(self, source: Node) -> tree.Unpivot:
        at, keeps_nulls = self.at, self.accept("INCLUDE NULLS", "EXCLUDE NULLS") == "INCLUDE NULLS"
        self.expect("(")
        values = self.one_or_list(self.name)
        self.expect("FOR")
        label = self.name()
        self.expect("IN")
        groups = self.enclosed_list(lambda: (self.one_or_list(self.name), self._unpivot_label()))
        self.expect(")")
        return tree.Unpivot(at, source, values, label, groups, keeps_nulls)

    def _unpivot_label(self) -> Node | None:
        self.accept("AS")
        if self.word() in (",", ")"):
            return None
        return tree.Literal(self.at, Kind.TEXT, self.name()) if self.sees_name() else self.expression()
