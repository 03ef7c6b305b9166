"""Reads what operators work on: literals, names, calls and the forms that look like calls."""

from dataclasses import replace

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.tokens import TokenKind
from tablemill.dialects.syntax.tree import Call, Cast, Item, Literal, Name, Node, Ordering
from tablemill.dialects.syntax.types import Kind
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.syntax.operators import OperatorReader
from tablemill.model.errors import SqlError

_WITHOUT_PARENTHESES = {"CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "CURRENT_DATETIME"}
_WITHOUT_PARENTHESES |= {"LOCALTIME", "LOCALTIMESTAMP"}
_RESERVED_FUNCTIONS = {"IF", "LEFT", "RIGHT", "GROUPING", "INSERT", "LIKE", "ILIKE", "RLIKE", "COLLATE", "UNNEST"}
_UNITS = ("YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND")


class OperandReader(OperatorReader):
    def operand(self) -> Node:
        at, token = self.at, self.peek()
        if token.kind is TokenKind.NUMBER:
            return Literal(at, Kind.DECIMAL, self.take().text)
        if token.kind is TokenKind.STRING:
            return self.string()
        if token.kind is TokenKind.SYMBOL:
            return self._symbolic(at)
        if special := self._keyword_form(at) or self._typed_literal(at):
            return special
        if token.word in _RESERVED_FUNCTIONS and self.word(1) == "(":
            return self._call(at, self.take().word)
        if not self.sees_name():
            raise self.unexpected("an expression")
        parts = self.path()
        if self.sees("( + )"):
            raise unsupported("An outer join with (+)", "Write a LEFT JOIN.", self.at)
        if self.word() == "(":
            return self._call(at, ".".join(parts).upper())
        return Call(at, token.word) if token.word in _WITHOUT_PARENTHESES and len(parts) == 1 else Name(at, parts)

    def item(self) -> Item:
        """An entry of a select list, or of anything written like one."""
        at = self.at
        if self.accept("*"):
            return Item(self._star(at, None))
        value = self.expression()
        return Item(self._star(at, value)) if self.accept(". *") else Item(value, self.alias())

    def order_by(self) -> tuple[Ordering, ...]:
        return self.listed(self._ordering) if self.accept("ORDER BY") else ()

    def window(self) -> tree.Window:
        if not self.accept("("):
            return tree.Window(self.name())
        base = self.name() if self.sees_name() and self.word() not in ("PARTITION", "RANGE") else None
        partition = self.listed(self.expression) if self.accept("PARTITION BY") else ()
        order, frame = self.order_by(), None
        if unit := self.accept("ROWS", "RANGE"):
            is_span = self.accept("BETWEEN")
            start = self._bound()
            frame = (unit, start, self._bound() if is_span and self.expect("AND") else tree.Bound("CURRENT ROW"))
        self.expect(")")
        return tree.Window(base, partition, order, frame)

    def _symbolic(self, at: int) -> Node:
        if query := self.enclosed_query():
            return tree.Subquery(at, query)
        if self.word() == "(":
            values = self.enclosed(lambda: self.listed(self.expression))
            return values[0] if len(values) == 1 else tree.Struct(at, tuple(map(Item, values)))
        if self.word() == "[":
            return Call(at, "[...]", self.enclosed_list(self.expression, "[]"))
        if self.snowflake and self.word() == "{":
            pairs = self.enclosed_list(self._pair, "{}")
            return Call(at, "OBJECT_CONSTRUCT", tuple(node for pair in pairs for node in pair))
        if self.snowflake and self.accept("$"):
            is_position = self.peek().kind is TokenKind.NUMBER
            return Name(at, (f"${self.integer()}",)) if is_position else tree.Variable(at, f"${self.name(True)}")
        if self.snowflake and self.accept(":"):
            return tree.Variable(at, f"?{self.integer()}" if self.peek().kind is TokenKind.NUMBER else self.name())
        if sign := self.accept("@@", "@"):
            return tree.Variable(at, sign + ".".join(self.path()))
        if self.word() == "?":
            return tree.Variable(at, f"?{self.count_seen(self.take().word)}")
        raise self.unexpected("an expression")

    def _pair(self) -> tuple[Node, ...]:
        if self.peek().kind is not TokenKind.STRING:
            return (self.item().value,)
        key = self.string()
        self.expect(":")
        return key, self.expression()

    def _keyword_form(self, at: int) -> Node | None:
        if word := self.accept("NULL", "TRUE", "FALSE"):
            return Literal(at, Kind.NULL if word == "NULL" else Kind.BOOLEAN, word)
        if self.accept("CASE"):
            return self._case(at)
        if word := self.accept("CAST (", "TRY_CAST (" if self.snowflake else "SAFE_CAST ("):
            return self._cast(at, safe=word != "CAST (")
        if self.accept("EXISTS"):
            return tree.Subquery(at, self.enclosed(self.query), "EXISTS")
        if self.accept("EXTRACT ("):
            return self._extract(at)
        if (not self.snowflake or self.peek(1).kind is TokenKind.STRING) and self.accept("INTERVAL"):
            amount = self.string() if self.snowflake else self.expression()
            unit = self.accept(*_UNITS, *(f"{unit}S" for unit in _UNITS if self.snowflake))
            if self.accept("TO"):
                if self.snowflake:
                    raise unsupported("An INTERVAL with several parts", "Add the parts one by one.", at)
                unit += f" TO {self.expect(*_UNITS)}"
            return tree.Interval(at, amount, unit or None)
        if self.snowflake and self.accept("IDENTIFIER"):
            return Name(at, (), self.enclosed(self.expression))
        return None if self.snowflake else self._constructor(at)

    def _constructor(self, at: int) -> Node | None:
        if self.word() not in ("ARRAY", "STRUCT"):
            return None
        type = self.type() if self.word(1) == "<" else None
        kind = type.kind if type else Kind.STRUCT if self.take().word == "STRUCT" else Kind.LIST
        if kind is Kind.STRUCT:
            node: Node = tree.Struct(at, self.enclosed_list(self.item))
        elif self.word() == "(":
            node = tree.Subquery(at, self.enclosed(self.query), "ARRAY")
        else:
            node = Call(at, "[...]", self.enclosed_list(self.expression, "[]"))
        return Cast(at, node, type) if type else node

    def _typed_literal(self, at: int) -> Node | None:
        if self.peek(1).kind is not TokenKind.STRING:
            return None
        if not self.snowflake and self.accept("JSON"):
            return Call(at, "PARSE_JSON", (self.string(),))
        if self.snowflake and self.accept("X"):
            return Call(at, "TO_BINARY", (self.string(),))
        if self.word() not in self.dialect.types and self.word() != "BIGNUMERIC":
            return None
        type = self.type()
        return Cast(at, self.string(), type)

    def _case(self, at: int) -> Node:
        subject = [] if self.word() == "WHEN" else [self.expression()]
        branches: list[Node] = []
        while self.accept("WHEN") if branches else self.expect("WHEN"):
            branches.append(self.expression())
            self.expect("THEN")
            branches.append(self.expression())
        otherwise = self.expression() if self.accept("ELSE") else Literal(at, Kind.NULL)
        self.expect("END")
        return Call(at, "CASE OF" if subject else "CASE WHEN", (*subject, *branches, otherwise))

    def _cast(self, at: int, safe: bool) -> Node:
        operand = self.expression()
        self.expect("AS")
        type = self.type()
        if not self.snowflake and self.peek(-1).text == ")":
            raise SqlError("BigQuery's CAST takes a type without a size. Use ROUND or LEFT.", at)
        format = self.expression() if not self.snowflake and self.accept("FORMAT") else None
        zone = self.expression() if format and self.accept("AT TIME ZONE") else None
        self.expect(")")
        return Cast(at, operand, type, safe, format, zone)

    def _extract(self, at: int) -> Node:
        arguments = [self.expression()]
        self.expect("FROM", ",")
        arguments.append(self.expression())
        if self.accept("AT TIME ZONE"):
            arguments.append(self.expression())
        self.expect(")")
        return Call(at, "EXTRACT", tuple(arguments))

    def _call(self, at: int, name: str) -> Call:
        safe = not self.snowflake and name.startswith("SAFE.")
        self.expect("(")
        call = Call(at, name[5:] if safe else name, safe=safe, distinct=self.accept("DISTINCT", "ALL") == "DISTINCT")
        if name == "POSITION" and (sought := self.attempt(self._sought)):
            call = replace(call, arguments=(sought, self.expression()))
        elif self.word() != ")":
            arguments = self.listed(self._argument)
            positional = tuple(value for value, label in arguments if label is None)
            call = replace(call, arguments=positional, named=tuple((k, v) for v, k in arguments if k is not None))
        call = self._null_treatment(call)
        if not self.snowflake:
            extreme = self.accept("HAVING MAX", "HAVING MIN")
            having = Ordering(self.expression(), extreme == "HAVING MAX", False) if extreme else None
            order = self.order_by()
            call = replace(call, having=having, order=order, limit=self.expression() if self.accept("LIMIT") else None)
        self.expect(")")
        if self.snowflake:
            if self.accept("WITHIN GROUP"):
                call = replace(call, order=self.enclosed(self.order_by))
            if name == "NTH_VALUE" and self.accept("FROM FIRST", "FROM LAST") == "FROM LAST":
                call = replace(call, name="NTH_VALUE FROM LAST")
            call = self._null_treatment(call)
        return replace(call, window=self.window()) if self.accept("OVER") else call

    def _sought(self) -> Node:
        sought = self.term()
        self.expect("IN")
        return sought

    def _null_treatment(self, call: Call) -> Call:
        treatment = self.accept("IGNORE NULLS", "RESPECT NULLS")
        return replace(call, ignore_nulls=treatment == "IGNORE NULLS") if treatment else call

    def _argument(self) -> Item:
        at, label = self.at, None
        if self.word(1) == "=>":
            label = self.name(any_word=True).upper()
            self.take()
        if self.accept("*"):
            return Item(self._star(at, None))
        if self.word() in ("SELECT", "WITH"):
            return Item(tree.Subquery(at, self.query()), label)
        if self.snowflake and any(self.word(ahead) == "->" for ahead in range(1, 9)):
            parameters = self.attempt(self._lambda_head)
            if parameters:
                return Item(tree.Lambda(at, parameters, self.expression()))
        value = self.expression()
        return Item(self._star(at, value) if self.accept(". *") else value, label)

    def _lambda_head(self) -> tree.Parameters:
        parameters = self.one_or_list(lambda: (self.name(), self.type() if self.peek().name else None))
        self.expect("->")
        return parameters

    def _star(self, at: int, of: Node | None) -> tree.Star:
        pattern = self.string().text if self.snowflake and self.accept("ILIKE") else None
        excludes = self.accept("EXCLUDE") if self.snowflake else self.word(1) == "(" and self.accept("EXCEPT")
        excluded = self.one_or_list(self.name) if excludes else ()
        replaced = self.enclosed_list(self.item) if self.accept("REPLACE") else ()
        renames = self.snowflake and self.accept("RENAME")
        renamed = self.one_or_list(lambda: (self.name(), self.alias() or self.name())) if renames else ()
        return tree.Star(at, of, pattern, excluded, replaced, renamed)

    def _ordering(self) -> Ordering:
        at = self.at
        key = tree.Grouping(at, "ALL") if self.snowflake and self.accept("ALL") else self.expression()
        descending = self.accept("ASC", "DESC") == "DESC"
        nulls = self.accept("NULLS FIRST", "NULLS LAST")
        return Ordering(key, descending, nulls == "NULLS FIRST" if nulls else None)

    def _bound(self) -> tree.Bound:
        if side := self.accept("UNBOUNDED PRECEDING", "UNBOUNDED FOLLOWING", "CURRENT ROW"):
            return tree.Bound(side)
        distance = self.term()
        return tree.Bound(self.expect("PRECEDING", "FOLLOWING"), distance)
