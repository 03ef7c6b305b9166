"""Reads operators by their precedence. Each becomes a call that is named after it."""

from abc import ABC, abstractmethod

from tablemill.dialects.syntax.tree import Call, Cast, Literal, Member, Node, Query, Subquery
from tablemill.dialects.syntax.types import Kind
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.syntax.reader import Reader

_NOT, _COMPARISON, _SIGN = 3, 4, 11
_COMPARATORS = ("=", "<>", "!=", "<", "<=", ">", ">=")
_SHARED = {"OR": 1, "AND": 2, "+": 9, "-": 9, "*": 10, "/": 10}
_SHARED |= dict.fromkeys([*_COMPARATORS, "IS", "NOT", "IN", "BETWEEN", "LIKE"], _COMPARISON)
_SNOWFLAKE = _SHARED | {"||": 9, "%": 10} | dict.fromkeys(["ILIKE", "RLIKE", "REGEXP"], _COMPARISON)
_BIGQUERY = _SHARED | {"|": 5, "^": 6, "&": 7, "<<": 8, ">>": 8, "||": 10}


class OperatorReader(Reader, ABC):
    @abstractmethod
    def operand(self) -> Node: ...

    @abstractmethod
    def query(self) -> Query: ...

    def expression(self, above: int = 0) -> Node:
        """Reads on while operators bind more tightly than `above`."""
        left, powers = self._prefixed(), _SNOWFLAKE if self.snowflake else _BIGQUERY
        while (power := powers.get(operator := self._operator(), 0)) > above and not self.sees("NOT NULL"):
            at = self.at
            if power == _COMPARISON:
                left = self._comparison(left)
                continue
            self.expect(" ".join(operator) if operator in ("<<", ">>") else operator)
            earlier: tuple[Node, ...] = (left,)
            if isinstance(left, Call) and left.name == operator and operator in ("AND", "OR", "||"):
                earlier = left.arguments  # a long chain stays flat
            left = Call(at, operator, (*earlier, self.expression(power)))
        return left

    def term(self) -> Node:
        """An expression that stops before a comparison, such as IN."""
        return self.expression(_COMPARISON)

    def enclosed_query(self) -> Query | None:
        """A query in parentheses, if one comes next."""
        depth = 0
        while self.word(depth) == "(":
            depth += 1
        if depth == 0 or self.word(depth) not in ("SELECT", "WITH"):
            return None
        return self.enclosed(self.query) if depth == 1 else self.attempt(lambda: self.enclosed(self.query))

    def _operator(self) -> str:
        is_shift = self.word() in ("<", ">") and self.word(1) == self.word()
        return self.word() * 2 if is_shift else self.word()

    def _prefixed(self) -> Node:
        at = self.at
        if self.accept("NOT"):
            return Call(at, "NOT", (self.expression(_NOT),))
        if sign := self.accept("-", "+", "~"):
            operand = self.expression(_SIGN)
            if sign == "-" and isinstance(operand, Literal) and operand.kind is Kind.DECIMAL and operand.text[0] != "-":
                return Literal(at, Kind.DECIMAL, f"-{operand.text}")
            return Call(at, f"UNARY {sign}", (operand,))
        return self._suffixed(self.operand())

    def _suffixed(self, node: Node) -> Node:
        while True:
            at = self.at
            if self.snowflake and self.accept("::"):
                node = Cast(at, node, self.type())
            elif self.peek(1).name is not None and self.accept(".", *[":"] * self.snowflake):
                node = Member(self.at, node, str(self.take().name))
            elif self.accept("["):
                node = self._subscript(at, node)
            elif self.word() == "COLLATE":
                raise unsupported("COLLATE", "Compare LOWER() of both sides instead.", at)
            else:
                return node

    def _subscript(self, at: int, node: Node) -> Node:
        way = "" if self.word(1) != "(" else self.accept("OFFSET", "ORDINAL", "SAFE_OFFSET", "SAFE_ORDINAL")
        index = self.expression()
        self.expect("]")
        return Call(at, f"[{way}]", (node, index))

    def _comparison(self, left: Node) -> Node:
        at = self.at
        if comparator := self.accept(*_COMPARATORS).replace("!=", "<>"):
            if self.snowflake and (quantifier := self.accept("ANY", "SOME", "ALL")):
                form = f"{comparator} {quantifier.replace('SOME', 'ANY')}"
                return Subquery(at, self.enclosed(self.query), form, left)
            return Call(at, comparator, (left, self.term()))
        negated = self.accept("IS NOT", "NOT")
        node = self._test(at, left) if negated == "IS NOT" or self.accept("IS") else self._predicate(at, left)
        if negated and isinstance(node, Call) and node.name.endswith((" ANY", " ALL")):
            return Call(at, f"NOT {node.name}", node.arguments)
        return Call(at, "NOT", (node,)) if negated else node

    def _test(self, at: int, left: Node) -> Node:
        test = self.expect("NULL", "TRUE", "FALSE", "UNKNOWN", "DISTINCT FROM")
        return Call(at, f"IS {test}", (left, self.term()) if test == "DISTINCT FROM" else (left,))

    def _predicate(self, at: int, left: Node) -> Node:
        word = self.expect("BETWEEN", "IN", "LIKE", "ILIKE", "RLIKE", "REGEXP")
        if word == "BETWEEN":
            low = self.term()
            self.expect("AND")
            return Call(at, word, (left, low, self.term()))
        if word == "IN":
            if self.accept("UNNEST"):
                return Call(at, "IN UNNEST", (left, self.enclosed(self.expression)))
            if query := self.enclosed_query():
                return Subquery(at, query, "= ANY", left)
            return Call(at, word, (left, *self.enclosed(lambda: self.listed(self.expression))))
        if word in ("RLIKE", "REGEXP"):
            return Call(at, "RLIKE", (left, self.term()))
        quantifier = self.accept("ANY", "SOME", "ALL").replace("SOME", "ANY")
        if quantifier and self.accept("UNNEST"):
            return Call(at, f"{word} UNNEST {quantifier}", (left, self.enclosed(self.expression)))
        patterns = self.enclosed(lambda: self.listed(self.expression)) if quantifier else (self.term(),)
        escape = self.term() if self.snowflake and self.accept("ESCAPE") else None
        if quantifier:
            return Call(at, f"{word} {quantifier}", (left, escape or Literal(at, Kind.NULL), *patterns))
        return Call(at, word, (left, *patterns, *filter(None, [escape])))
