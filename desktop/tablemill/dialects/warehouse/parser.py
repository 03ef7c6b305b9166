"""The grammar that the warehouses share. What a parser does not know is a syntax error, and is never skipped.

Each dialect has a subclass with its own grammar. It sets the class attributes, writes the abstract methods, and
extends those where it has more forms.
"""

import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from msgspec import structs

from tablemill.dialects.syntax import commands, tree, types
from tablemill.dialects.syntax.commands import Alteration, Body, Branch, ColumnDefinition
from tablemill.dialects.syntax.tokens import Token, TokenKind, tokenize
from tablemill.dialects.syntax.tree import (
    Call,
    Cast,
    Item,
    Join,
    Literal,
    Member,
    Name,
    Node,
    Ordering,
    Query,
    Source,
    Subquery,
)
from tablemill.dialects.syntax.types import Kind, Type
from tablemill.dialects.warehouse.dialect import WarehouseDialect
from tablemill.dialects.warehouse.refusals import TOO_DEEP, unsupported
from tablemill.model.errors import SqlError

T = TypeVar("T")

_PAIRS = {"<=", ">=", "<>", "!=", "||", "::", "=>", "->", ":=", "@@", "|>"}
_NOT, COMPARISON, _SIGN = 3, 4, 11  # how tightly these operators bind
_COMPARATORS = ("=", "<>", "!=", "<", "<=", ">", ">=")
OPERATORS = {"OR": 1, "AND": 2, "+": 9, "-": 9, "*": 10, "/": 10}
OPERATORS |= dict.fromkeys([*_COMPARATORS, "IS", "NOT", "IN", "BETWEEN", "LIKE"], COMPARISON)

_WITHOUT_PARENTHESES = {"CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "CURRENT_DATETIME"}
_WITHOUT_PARENTHESES |= {"LOCALTIME", "LOCALTIMESTAMP"}
_RESERVED_FUNCTIONS = {"IF", "LEFT", "RIGHT", "GROUPING", "INSERT", "LIKE", "ILIKE", "RLIKE", "COLLATE", "UNNEST"}
UNITS = ("YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND")

_VARIETIES = ("LOCAL", "GLOBAL", "TEMPORARY", "TEMP", "VOLATILE", "TRANSIENT", "SECURE", "MATERIALIZED", "SNAPSHOT")
_PROPERTIES = ("COMMENT", "DATA_RETENTION_TIME_IN_DAYS", "MAX_DATA_EXTENSION_TIME_IN_DAYS", "CHANGE_TRACKING")
_KEYS = ("PRIMARY KEY", "UNIQUE", "FOREIGN KEY")
_KEY_WORDS = ("NOT ENFORCED", "RELY", "NORELY", "NOT DEFERRABLE", "DISABLE", "NOVALIDATE")
_FUNCTION_TRAITS = ("LANGUAGE SQL", "IMMUTABLE", "VOLATILE", "MEMOIZABLE", "CALLED ON NULL INPUT", "NOT NULL", "NULL")

_ENDS_OF_BODY = {"END", "ELSE", "ELSEIF", "WHEN", "EXCEPTION", "UNTIL"}
_JUMPS = {"BREAK": "BREAK", "LEAVE": "BREAK", "EXIT": "BREAK", "CONTINUE": "CONTINUE", "ITERATE": "CONTINUE"}
_USE_FILES = "Import a file into Storage, or export an output table."
REFUSED_STATEMENTS = {
    **dict.fromkeys(["COPY", "PUT", "GET", "LOAD", "EXPORT"], _USE_FILES),
    **dict.fromkeys(["SHOW", "DESCRIBE", "DESC", "EXPLAIN"], "Query INFORMATION_SCHEMA, or look in the window."),
    "USE": "Map a table as an input, or read it by its full name.",
    "UNDROP": "Create the table again.",
}
_TIME_TRAVEL = ("Time travel", "Read the table as it is now.")
REFUSED_CLAUSES = {
    **dict.fromkeys(["SEED (", "REPEATABLE ("], ("A sample with a seed", "Leave the seed out, or filter by MD5.")),
    **dict.fromkeys(["AT (", "BEFORE (", "CHANGES (", "FOR SYSTEM_TIME"], _TIME_TRAVEL),
    "MATCH_RECOGNIZE": ("MATCH_RECOGNIZE", "Use window functions such as LAG and LEAD."),
}

# A pattern for a backslash and what follows it in a string. A dialect puts its further forms of codes in place of %s.
ESCAPE = r"\\(?:(?P<octal>[0-7]{3})|(?P<hex>x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}%s)|(?P<other>.))"
CONTROLS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}


class Parser(ABC):
    operators: Mapping[str, int]  # each with how tightly it binds
    never_bare_aliases = frozenset(["PIVOT", "UNPIVOT"])  # these are not reserved, but need AS to be an alias
    refused_types: Mapping[str, str] = {}  # each with what to write instead
    safe_cast: str  # the CAST that gives NULL for a bad value
    has_natural_joins = False
    mixes_set_operations = False  # without parentheses
    merge_cases: tuple[str, ...] = ("MATCHED", "NOT MATCHED")  # what may follow WHEN
    enclosed_options: tuple[str, ...] = ("OPTIONS",)  # of a table, each followed by parentheses
    table_type_brackets = "()"  # around the columns after RETURNS TABLE

    def __init__(self, sql: str, dialect: WarehouseDialect) -> None:
        self.dialect = dialect
        self._tokens, self._index = _significant_tokens(sql, dialect), 0
        self._words = [token.word for token in self._tokens]
        self._end = Token(TokenKind.COMMENT, "", len(sql.rstrip()))

    # Stepping through tokens

    def peek(self, ahead: int = 0) -> Token:
        return self._tokens[at] if (at := self._index + ahead) < len(self._tokens) else self._end

    def word(self, ahead: int = 0) -> str:
        return self._words[at] if (at := self._index + ahead) < len(self._words) else ""

    @property
    def at(self) -> int:
        return self.peek().start

    @property
    def done(self) -> bool:
        return self._index >= len(self._tokens)

    def take(self) -> Token:
        if self.done:
            raise self.unexpected("more")
        self._index += 1
        return self._tokens[self._index - 1]

    def sees(self, phrase: str) -> bool:
        return all(self.word(ahead) == word for ahead, word in enumerate(phrase.split()))

    def accept(self, *phrases: str) -> str:
        """Steps over the first of `phrases` that comes next, and returns it; else an empty text."""
        word = self.word()
        for phrase in phrases if word else ():
            if phrase.startswith(word) and self.sees(phrase):
                self._index += phrase.count(" ") + 1
                return phrase
        return ""

    def expect(self, *phrases: str) -> str:
        if found := self.accept(*phrases):
            return found
        raise self.unexpected(" or ".join(phrases))

    def attempt(self, read: Callable[[], T]) -> T | None:
        """What `read` gives, or None with no token taken if it fails."""
        start = self._index
        try:
            return read()
        except SqlError:
            self._index = start
            return None

    def unexpected(self, wanted: str) -> SqlError:
        found = "the end of the code" if self.done else self.peek().text[:40]
        label = self.dialect.language.label
        return SqlError(
            f"Syntax error, or {label} SQL that is not supported: expected {wanted}, found {found}", self.at
        )

    def listed(self, read: Callable[[], T]) -> tuple[T, ...]:
        items = [read()]
        while self.accept(","):
            items.append(read())
        return tuple(items)

    def enclosed(self, read: Callable[[], T]) -> T:
        self.expect("(")
        inside = read()
        self.expect(")")
        return inside

    def enclosed_list(self, read: Callable[[], T], brackets: str = "()") -> tuple[T, ...]:
        self.expect(brackets[0])
        items = () if self.word() == brackets[1] else self.listed(read)
        self.expect(brackets[1])
        return items

    def one_or_list(self, read: Callable[[], T]) -> tuple[T, ...]:
        return self.enclosed_list(read) if self.word() == "(" else (read(),)

    def skip_group(self) -> None:
        """Steps over one token, or over a pair of parentheses and all that they hold."""
        depth = 0
        while depth := depth + {"(": 1, ")": -1}.get(self.take().word, 0):
            pass

    def skip_settings(self) -> None:
        """Steps over a group of options, unless one of them would change the values that are stored."""
        start = self._index
        self.skip_group()
        for token in self._tokens[start : self._index]:
            if token.text.strip("'\"").upper() == "ROUND_HALF_EVEN":
                raise unsupported("A column's own rounding mode", "Use ROUND with that mode.", token.start)

    # Names, literals and types

    def sees_name(self, ahead: int = 0) -> bool:
        return self.peek(ahead).name is not None and self.word(ahead) not in self.dialect.reserved

    def name(self, any_word: bool = False) -> str:
        if not (self.sees_name() or (any_word and self.peek().name)):
            raise self.unexpected("a name")
        token = self.take()
        if token.kind is TokenKind.QUOTED_NAME and (not token.name or token.text[-1] != token.text[0]):
            raise SqlError("This quoted name is empty or not closed.", token.start)
        return self.dialect.stored_name(str(token.name), is_quoted=token.kind is TokenKind.QUOTED_NAME)

    def path(self) -> tuple[str, ...]:
        """A dotted name. It stops before `.*`."""
        parts: list[str] = []
        while not parts or (self.word() == "." and self.peek(1).name is not None and self.accept(".")):
            parts.append(self.name(any_word=bool(parts)))
        return tuple(parts)

    def table_name(self) -> Name:
        return Name(self.at, self.path())

    def alias(self) -> str | None:
        is_bare = self.sees_name() and self.word() not in self.never_bare_aliases
        return self.name() if self.accept("AS") or is_bare else None

    def integer(self) -> int:
        sign = -1 if self.accept("-") else 1
        if not re.fullmatch(r"[0-9]{1,38}", self.peek().text):
            raise self.unexpected("a whole number")
        return sign * int(self.take().text)

    def string(self) -> Literal:
        if self.peek().kind is not TokenKind.STRING:
            raise self.unexpected("a string")
        token = self.take()
        try:
            if (content := self.unquote(token.text)) is None:
                raise SqlError("This string is not closed.", token.start)
            return Literal(token.start, content[0], content[1].encode("utf-16", "surrogatepass").decode("utf-16"))
        except (KeyError, UnicodeError) as error:
            message = "This string has an illegal escape sequence. Write \\\\ for a backslash."
            raise SqlError(message, token.start) from error

    @abstractmethod
    def unquote(self, string: str) -> tuple[Kind, str] | None:
        """What a string stands for, or None if it is not closed. An unknown escape raises `KeyError`."""

    def type(self) -> Type:
        at = self.at
        if not (name := self.accept(*sorted(self.dialect.types, key=len, reverse=True))):
            if self.peek().kind is not TokenKind.WORD:
                raise self.unexpected("a type")
            advice = self.refused_types.get(self.word(), f"The types are {self._type_names()}.")
            raise unsupported(f"The type {self.word()}", advice, at)
        return self._sized(self.dialect.types[name]) if self.word() == "(" else self.dialect.types[name]

    def _sized(self, type: Type) -> Type:
        at = self.at
        size, scale, *_ = (*self.enclosed(lambda: self.listed(self.integer)), 0)
        is_decimal = type.kind is Kind.DECIMAL and 0 <= scale <= size and 0 < size <= types.MAX_PRECISION
        if is_decimal and (decimal := self.decimal_type(size, scale)):
            return decimal
        if size >= 0 and (type.kind in (Kind.TEXT, Kind.BINARY, Kind.TIME) or type.is_timestamp):
            return replace(type, limit=size)
        raise SqlError(f"{self.dialect.type_name(type).partition('(')[0]} cannot have this size.", at)

    @abstractmethod
    def decimal_type(self, precision: int, scale: int) -> Type | None:
        """None if the dialect has no such type."""

    def _type_names(self) -> str:
        return ", ".join(dict.fromkeys(self.dialect.type_name(type) for type in self.dialect.types.values()))

    # Operators. Each becomes a call that is named after it.

    def expression(self, above: int = 0) -> Node:
        """Reads on while operators bind more tightly than `above`."""
        if self.word(1) in (",", ")") and self.peek().kind in (TokenKind.NUMBER, TokenKind.STRING):
            return self.operand()  # as in long lists, for which this saves half of the time
        left = self._prefixed()
        while (power := self.operators.get(operator := self._operator(), 0)) > above and not self.sees("NOT NULL"):
            at = self.at
            if power == COMPARISON:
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
        return self.expression(COMPARISON)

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
        node = self.operand()
        while longer := self.suffix(self.at, node):
            node = longer
        return node

    def suffix(self, at: int, node: Node) -> Node | None:
        """`node` with the field or the subscript that follows it, if one does."""
        if self.peek(1).name is not None and self.accept("."):
            return Member(self.at, node, str(self.take().name))
        if self.word() == "COLLATE":
            raise unsupported("COLLATE", "Compare LOWER() of both sides instead.", at)
        return self.subscript(at, node) if self.accept("[") else None

    def subscript(self, at: int, node: Node, way: str = "") -> Node:
        index = self.expression()
        self.expect("]")
        return Call(at, f"[{way}]", (node, index))

    def _comparison(self, left: Node) -> Node:
        at = self.at
        if comparator := self.accept(*_COMPARATORS).replace("!=", "<>"):
            return self.compared(at, left, comparator)
        negated = self.accept("IS NOT", "NOT")
        node = self._test(at, left) if negated == "IS NOT" or self.accept("IS") else self.predicate(at, left)
        if negated and isinstance(node, Call) and node.name.endswith((" ANY", " ALL")):
            return Call(at, f"NOT {node.name}", node.arguments)
        return Call(at, "NOT", (node,)) if negated else node

    def compared(self, at: int, left: Node, comparator: str) -> Node:
        return Call(at, comparator, (left, self.term()))

    def _test(self, at: int, left: Node) -> Node:
        test = self.expect("NULL", "TRUE", "FALSE", "UNKNOWN", "DISTINCT FROM")
        return Call(at, f"IS {test}", (left, self.term()) if test == "DISTINCT FROM" else (left,))

    def predicate(self, at: int, left: Node) -> Node:
        word = self.expect("BETWEEN", "IN", "LIKE")
        if word == "BETWEEN":
            low = self.term()
            self.expect("AND")
            return Call(at, word, (left, low, self.term()))
        if word == "LIKE":
            return self.like(at, left, word, self.quantifier())
        if query := self.enclosed_query():
            return Subquery(at, query, "= ANY", left)
        return Call(at, word, (left, *self.enclosed(lambda: self.listed(self.expression))))

    def quantifier(self) -> str:
        return self.accept("ANY", "SOME", "ALL").replace("SOME", "ANY")

    def like(self, at: int, left: Node, word: str, quantifier: str) -> Node:
        patterns = self.enclosed(lambda: self.listed(self.expression)) if quantifier else (self.term(),)
        escape = self.like_escape()
        if quantifier:
            return Call(at, f"{word} {quantifier}", (left, escape or Literal(at, Kind.NULL), *patterns))
        return Call(at, word, (left, *patterns, *filter(None, [escape])))

    def like_escape(self) -> Node | None:
        return None

    # What operators work on: literals, names, calls and the forms that look like calls

    def operand(self) -> Node:
        at, token = self.at, self.peek()
        if token.kind is TokenKind.NUMBER:
            return Literal(at, Kind.DECIMAL, self.take().text)
        if token.kind is TokenKind.STRING:
            return self.string()
        if own := self.own_operand(at):
            return own
        if token.kind is TokenKind.SYMBOL:
            return self._symbolic(at)
        if special := self._keyword_form(at) or self._typed_literal(at):
            return special
        if token.word in _RESERVED_FUNCTIONS and self.word(1) == "(":
            return self._call(at, self.take().word)
        if not self.sees_name():
            raise self.unexpected("an expression")
        parts = self.path()
        if self.word() == "(" and not self.sees("( + )"):
            return self._call(at, ".".join(parts).upper())
        return Call(at, token.word) if token.word in _WITHOUT_PARENTHESES and len(parts) == 1 else Name(at, parts)

    @abstractmethod
    def own_operand(self, at: int) -> Node | None:
        """An operand in a form that only this dialect has, if one comes next."""

    def _symbolic(self, at: int) -> Node:
        if query := self.enclosed_query():
            return tree.Subquery(at, query)
        if self.word() == "(":
            values = self.enclosed(lambda: self.listed(self.expression))
            return values[0] if len(values) == 1 else tree.Struct(at, tuple(map(Item, values)))
        if self.word() == "[":
            return Call(at, "[...]", self.enclosed_list(self.expression, "[]"))
        if sign := self.accept("@@", "@"):
            return tree.Variable(at, sign + ".".join(self.path()))
        if self.accept("?"):
            return tree.Variable(at, f"?{sum(token.word == '?' for token in self._tokens[: self._index])}")
        raise self.unexpected("an expression")

    def _keyword_form(self, at: int) -> Node | None:
        if word := self.accept("NULL", "TRUE", "FALSE"):
            return Literal(at, Kind.NULL if word == "NULL" else Kind.BOOLEAN, word)
        if self.accept("CASE"):
            return self._case(at)
        if word := self.accept("CAST (", f"{self.safe_cast} ("):
            return self._cast(at, safe=word != "CAST (")
        if self.accept("EXISTS"):
            return tree.Subquery(at, self.enclosed(self.query), "EXISTS")
        return self._extract(at) if self.accept("EXTRACT (") else None

    def _typed_literal(self, at: int) -> Node | None:
        is_type = self.word() in self.dialect.types or self.word() in self.refused_types
        if not (is_type and self.peek(1).kind is TokenKind.STRING):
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
        return self.end_cast(Cast(at, operand, self.type(), safe))

    def end_cast(self, cast: Cast) -> Cast:
        """Reads what follows the type, with the closing parenthesis."""
        self.expect(")")
        return cast

    def _extract(self, at: int) -> Node:
        arguments = [self.expression()]
        self.expect("FROM", ",")
        arguments.append(self.expression())
        if self.accept("AT TIME ZONE"):
            arguments.append(self.expression())
        self.expect(")")
        return Call(at, "EXTRACT", tuple(arguments))

    def _call(self, at: int, name: str) -> Call:
        self.expect("(")
        call = Call(at, name, distinct=self.accept("DISTINCT", "ALL") == "DISTINCT")
        if name == "POSITION" and (sought := self.attempt(self._sought)):
            call = structs.replace(call, arguments=(sought, self.expression()))
        elif self.word() != ")":
            arguments = self.listed(self._argument)
            positional = tuple(value for value, label in arguments if label is None)
            call = structs.replace(
                call, arguments=positional, named=tuple((k, v) for v, k in arguments if k is not None)
            )
        call = self.end_call(self.null_treatment(call))
        return structs.replace(call, window=self.window()) if self.accept("OVER") else call

    @abstractmethod
    def end_call(self, call: Call) -> Call:
        """Reads from after the arguments up to any OVER, and so also the closing parenthesis."""

    def _sought(self) -> Node:
        sought = self.term()
        self.expect("IN")
        return sought

    def null_treatment(self, call: Call) -> Call:
        treatment = self.accept("IGNORE NULLS", "RESPECT NULLS")
        return structs.replace(call, ignore_nulls=treatment == "IGNORE NULLS") if treatment else call

    def _argument(self) -> Item:
        at, label = self.at, None
        if self.word(1) == "=>":
            label = self.name(any_word=True).upper()
            self.take()
        if self.accept("*"):
            return Item(self.star(at, None))
        if self.sees_query():
            return Item(tree.Subquery(at, self.query()), label)
        if function := self.lambda_function(at):
            return Item(function)
        value = self.expression()
        return Item(self.star(at, value) if self.accept(". *") else value, label)

    def lambda_function(self, at: int) -> tree.Lambda | None:
        return None

    def item(self) -> Item:
        """An entry of a select list, or of anything written like one."""
        at = self.at
        if self.accept("*"):
            return Item(self.star(at, None))
        value = self.expression()
        return Item(self.star(at, value)) if self.accept(". *") else Item(value, self.alias())

    @abstractmethod
    def star(self, at: int, of: Node | None) -> tree.Star:
        """Reads the modifiers after a *."""

    def order_by(self) -> tuple[Ordering, ...]:
        return self.listed(lambda: self.ordering(self.order_key())) if self.accept("ORDER BY") else ()

    def order_key(self) -> Node:
        return self.expression()

    def ordering(self, key: Node) -> Ordering:
        descending = self.accept("ASC", "DESC") == "DESC"
        nulls = self.accept("NULLS FIRST", "NULLS LAST")
        return Ordering(key, descending, nulls == "NULLS FIRST" if nulls else None)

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

    def _bound(self) -> tree.Bound:
        if side := self.accept("UNBOUNDED PRECEDING", "UNBOUNDED FOLLOWING", "CURRENT ROW"):
            return tree.Bound(side)
        distance = self.term()
        return tree.Bound(self.expect("PRECEDING", "FOLLOWING"), distance)

    # Queries

    def sees_query(self, ahead: int = 0) -> bool:
        return self.word(ahead) in ("SELECT", "WITH")

    def query(self) -> Query:
        at, opening = self.at, self.accept("WITH RECURSIVE", "WITH")
        ctes = self.listed(self.cte) if opening else ()
        body, order = self._set_operation(), self.order_by()
        return Query(at, body, ctes, opening == "WITH RECURSIVE", order, *self.limit_and_offset())

    def limit_and_offset(self) -> tuple[Node | None, Node | None]:
        limit = self.expression() if self.accept("LIMIT") else None
        return limit, self.expression() if self.accept("OFFSET") else None

    def enclosed_query(self) -> Query | None:
        """A query in parentheses, if one comes next."""
        depth = 0
        while self.word(depth) == "(":
            depth += 1
        if depth == 0 or not self.sees_query(depth):
            return None
        return self.enclosed(self.query) if depth == 1 else self.attempt(lambda: self.enclosed(self.query))

    def cte(self) -> tree.Cte:
        at, name = self.at, self.name()
        columns = self.enclosed_list(self.name) if self.word() == "(" else ()
        self.expect("AS")
        return tree.Cte(at, name, columns, self.enclosed(self.query))

    def _set_operation(self, tight: bool = False) -> Node:
        """INTERSECT binds more tightly than the others."""
        left, previous = self.query_term() if tight else self._set_operation(tight=True), None
        while self.set_verb() in (("INTERSECT",) if tight else ("UNION", "EXCEPT", "MINUS")):
            operation = self.set_operation()
            kind = structs.replace(operation, at=0)
            right = self.query_term() if tight else self._set_operation(tight=True)
            if isinstance(left, tree.SetOperation) and previous == kind:
                left = structs.replace(left, operands=(*left.operands, right))
            elif not self.mixes_set_operations and any(isinstance(side, tree.SetOperation) for side in (left, right)):
                raise SqlError("Different set operations need parentheses.", operation.at)
            else:
                left = structs.replace(operation, operands=(left, right))
            previous = kind
        return left

    def set_operation(self) -> tree.SetOperation:
        """Reads an operator. The operands are left to the caller."""
        at, operator, by_name = self.set_operator()
        return tree.SetOperation(at, operator, (), by_name)

    def set_verb(self) -> str:
        """The word that tells whether a set operator comes next, and which."""
        return self.word()

    @abstractmethod
    def set_operator(self) -> tuple[int, str, str]:
        """Its place, and the `operator` and `by_name` of its `tree.SetOperation`."""

    def query_term(self) -> Node:
        return self.enclosed(self.query) if self.word() == "(" else self._select()

    def _select(self) -> tree.Select:
        at = self.at
        self.expect("SELECT")
        distinct = self.accept("DISTINCT", "ALL") == "DISTINCT"
        top = self.operand() if self.peek(1).kind is TokenKind.NUMBER and self.accept("TOP") else None
        packing = self.packing()
        items = [self.item()]
        while self.accept(",") and not (self.done or self.word() in ("FROM", ")", ";", "UNION", "|>")):
            items.append(self.item())
        self.after_select_list()
        source = self.sources() if self.accept("FROM") else None
        source, where = self.filtered(source)
        self._refuse_clauses()
        group = self.listed(self.grouping) if self.accept("GROUP BY") else ()
        having = self.expression() if self.accept("HAVING") else None
        windows = self.windows()
        qualify = self.expression() if self.accept("QUALIFY") else None
        windows += self.windows()
        return tree.Select(at, tuple(items), distinct, packing, source, where, group, having, qualify, windows, top)

    def packing(self) -> str | None:
        """Reads the words that make one value of each row."""
        return None

    def filtered(self, source: Node | None) -> tuple[Node | None, Node | None]:
        """Reads on from the end of a FROM clause. Returns that clause, and the condition of WHERE."""
        return source, self.expression() if self.accept("WHERE") else None

    def after_select_list(self) -> None:
        return None

    def windows(self) -> tuple[tuple[str, tree.Window], ...]:
        if not self.accept("WINDOW"):
            return ()
        return self.listed(lambda: (self.name(), (self.expect("AS"), self.window())[1]))

    def grouping(self, in_sets: bool = False) -> Node:
        at = self.at
        if self.accept("ALL"):
            return tree.Grouping(at, "ALL")
        if (self.word(1) in ("(", "SETS")) and (kind := self.accept("ROLLUP", "CUBE", "GROUPING SETS")):
            return tree.Grouping(at, kind, self.enclosed_list(lambda: self.grouping(in_sets=True)))
        if self.accept("( )"):
            return tree.Grouping(at, "")
        key = self.expression()
        if isinstance(key, tree.Struct) and in_sets:
            return tree.Grouping(at, "", tuple(field.value for field in key.fields))
        return key

    def _refuse_clauses(self) -> None:
        for phrase, (what, instead) in REFUSED_CLAUSES.items():
            if self.sees(phrase):
                raise unsupported(what, instead, self.at)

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

    # FROM

    def sources(self) -> Node:
        left = self.source()
        while True:
            at = self.at
            if self.accept(","):
                left = Join(at, "CROSS", left, self.source())
            elif join := self.join(left):
                left = join
            else:
                return left

    def source(self) -> Node:
        at = self.at
        self.accept("LATERAL")
        if rows := self.enclosed_query() or self.own_source(at):
            node = self._aliased(at, rows)
        elif self.word() == "(":
            return self.enclosed(self.sources)
        elif self.word(1) == "(" and self.word() != "IDENTIFIER":
            node = self._aliased(at, self.operand())
        else:
            node = self._aliased(at, self.table_name())
        while pivoted := self.pivoted(at, node):
            node = pivoted
        return node

    def pivoted(self, at: int, source: Node) -> Source | None:
        word = self.accept("PIVOT", "UNPIVOT")
        return self._aliased(at, self._pivot(source) if word == "PIVOT" else self._unpivot(source)) if word else None

    def own_source(self, at: int) -> Node | None:
        """Rows in a form that only this dialect has, if they come next."""
        return None

    def _aliased(self, at: int, of: Node) -> Source:
        self._refuse_clauses()
        source = self.after_alias(Source(at, of, self.alias()))
        self._refuse_clauses()
        return source

    @abstractmethod
    def after_alias(self, source: Source) -> Source:
        """Reads what may follow a table and its alias, such as a sample."""

    def sample_size(self) -> Node:
        """Reads a sample up to its unit."""
        self.accept("BERNOULLI", "ROW", "SYSTEM", "BLOCK")
        self.expect("(")
        return self.expression()

    def join(self, left: Node) -> Join | None:
        if self.set_verb() in ("UNION", "EXCEPT", "INTERSECT"):
            return None
        at, natural = self.at, bool(self.has_natural_joins and self.accept("NATURAL"))
        kind = self.accept("INNER", "CROSS", "LEFT", "RIGHT", "FULL", "ASOF")
        if not (kind or natural or self.word() == "JOIN"):
            return None
        self.expect("OUTER JOIN", "JOIN")
        join = Join(at, kind or "INNER", left, self.source(), natural=natural)
        if kind == "ASOF":
            self.expect("MATCH_CONDITION")
            join = structs.replace(join, nearest=self.enclosed(self.expression))
        if self.accept("ON"):
            return structs.replace(join, on=self.expression())
        return structs.replace(join, using=self.enclosed_list(self.name)) if self.accept("USING") else join

    def _pivot(self, source: Node) -> tree.Pivot:
        at = self.at
        self.expect("(")
        aggregates = self.listed(self.item)
        self.expect("FOR")
        pivot = tree.Pivot(at, source, aggregates, self.term(), None)
        self.expect("IN")
        pivot = self.pivot_values(pivot)
        if self.accept("DEFAULT ON NULL"):
            pivot = structs.replace(pivot, default=self.enclosed(self.expression))
        self.expect(")")
        return pivot

    def pivot_values(self, pivot: tree.Pivot) -> tree.Pivot:
        return structs.replace(pivot, values=self.enclosed_query() or self.enclosed_list(self.item))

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

    # CREATE, ALTER and DROP. Options that only concern how a warehouse stores a table are stepped over.

    def create(self, at: int) -> Node:
        replaces = self.accept("OR REPLACE", "OR ALTER")
        is_temporary = bool({"TEMPORARY", "TEMP", "VOLATILE"} & set(iter(lambda: self.accept(*_VARIETIES), "")))
        if not (kind := self.accept("TABLE FUNCTION", "TABLE", "VIEW", "FUNCTION", "PROCEDURE", "SEQUENCE")):
            advice = "Tables, views, and functions and procedures in SQL can be created."
            raise unsupported(f"CREATE {self.word()}", advice, at)
        if replaces == "OR ALTER" and kind in ("TABLE", "SEQUENCE"):  # these would keep what they hold
            raise unsupported(f"CREATE OR ALTER {kind}", "Write CREATE ... IF NOT EXISTS, and ALTER.", at)
        if_exists = "KEEP" if self.accept("IF NOT EXISTS") else "REPLACE" if replaces else "FAIL"
        head = commands.Create(at, self.table_name(), if_exists)
        if kind == "SEQUENCE":
            self.accept("WITH")
            return commands.CreateSequence(at, head.name, if_exists, *self.numbering())
        if kind.endswith("FUNCTION"):
            return self._function(head, is_table=kind != "FUNCTION")
        if kind == "PROCEDURE":
            return self.procedure(head, self.enclosed_list(self.parameter))
        self._skip_options()
        columns = self._columns() if self.word() == "(" and not self.sees_query(1) else ()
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
        kind = self.expect("TABLE FUNCTION", "TABLE", "VIEW", "FUNCTION", "PROCEDURE", "SEQUENCE").split()[-1]
        if_exists, name = bool(self.accept("IF EXISTS")), self.table_name()
        overload = self.enclosed_list(self.type) if kind in ("FUNCTION", "PROCEDURE") and self.word() == "(" else None
        self.accept("CASCADE", "RESTRICT")
        return commands.Drop(at, kind, name, if_exists, overload)

    def alter(self, at: int) -> Node:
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
            return [Alteration(at, verb, column, optional=optional) for column in self.one_or_list(self.column)]
        if verb in ("ALTER", "MODIFY"):
            return [structs.replace(each, optional=optional) for each in self.one_or_list(self._column_change) if each]
        columns = self.one_or_list(lambda: ColumnDefinition(self.at, self.name(), None))
        new_name = self.name() if verb == "RENAME" and self.expect("TO") else ""
        return [Alteration(at, verb, column, new_name, optional) for column in columns]

    def _column_change(self) -> Alteration | None:
        self.accept("COLUMN")
        column = ColumnDefinition(at := self.at, self.name(), None)
        if change := self.accept("SET NOT NULL", "NOT NULL", "DROP NOT NULL"):
            return Alteration(at, "REQUIRED", structs.replace(column, required=change != "DROP NOT NULL"))
        if change := self.accept("SET DEFAULT", "DROP DEFAULT"):
            default = self.expression() if change == "SET DEFAULT" else None
            return Alteration(at, "DEFAULT", structs.replace(column, default=default))
        if self.accept("COMMENT", "SET OPTIONS"):
            self.skip_settings()
            return None
        self.accept("SET DATA TYPE", "TYPE")
        return Alteration(at, "TYPE", structs.replace(column, type=self.type()))

    def _columns(self) -> tuple[ColumnDefinition, ...]:
        return tuple(filter(None, self.enclosed_list(self._column_or_key)))

    def _column_or_key(self) -> ColumnDefinition | None:
        return None if self._skip_key() or self.word() == ")" else self.column()

    def column(self) -> ColumnDefinition:
        at, name = self.at, self.name()
        is_untyped = self.word() in (",", ")", "COMMENT", "OPTIONS") or self.accept("ANY TYPE")
        column = ColumnDefinition(at, name, None if is_untyped else self.type())
        while True:
            if nullity := self.accept("NOT NULL", "NULL"):
                column = structs.replace(column, required=nullity == "NOT NULL")
            elif self.accept("DEFAULT"):
                column = structs.replace(column, default=self.expression())
            elif identity := self.identity():
                column = structs.replace(column, identity=identity)
            elif self.accept("COMMENT", "OPTIONS"):
                self.skip_settings()
            elif self.word() == "COLLATE":
                raise unsupported("COLLATE", "Compare LOWER() of both sides instead.", self.at)
            elif not self._skip_key():
                return column

    def identity(self) -> tuple[int, int] | None:
        """The first number and the step, if the column numbers itself."""
        return None

    def numbering(self) -> tuple[int, int]:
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
        """No warehouse enforces a key."""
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
            elif self.accept(*self.enclosed_options):
                self.skip_settings()
            elif self.accept("PARTITION BY", "CLUSTER BY"):
                self.listed(self.expression)
            elif not self.accept("COPY GRANTS"):
                return

    def _function(self, head: commands.Create, is_table: bool) -> Node:
        parameters = self.enclosed_list(self.column)
        returns: Type | tuple[ColumnDefinition, ...] | None = () if is_table else None
        if self.accept("RETURNS TABLE"):
            returns = self.enclosed_list(self.column, self.table_type_brackets)
        elif self.accept("RETURNS"):
            returns = self.type()
        while self.accept(*_FUNCTION_TRAITS, "DETERMINISTIC", "NOT DETERMINISTIC"):
            pass
        self.refuse_language("function")
        self._skip_options()
        self.expect("AS")
        body = self.function_body(is_table)
        self._skip_options()
        if isinstance(returns, tuple) and isinstance(body, Subquery):
            body = body.query
        return commands.CreateFunction(head.at, head.name, head.if_exists, parameters, returns, body)

    @abstractmethod
    def function_body(self, is_table: bool) -> Node: ...

    def refuse_language(self, kind: str) -> None:
        if self.accept("LANGUAGE"):
            written_in = "JAVASCRIPT" if self.word() == "JS" else self.word()
            raise unsupported(f"A {kind} in LANGUAGE {written_in}", f"Write it as a SQL {kind}.", self.at)

    @abstractmethod
    def parameter(self) -> ColumnDefinition:
        """Of a procedure."""

    @abstractmethod
    def procedure(self, head: commands.Create, parameters: tuple[ColumnDefinition, ...]) -> Node:
        """Reads what follows the parameters."""

    # The statements that change rows

    def insert(self, at: int, overwrite: bool = False) -> Node:
        self.accept("INTO")
        table, columns = self.table_name(), self.column_names()
        return commands.Insert(at, table, columns, self.values() if self.sees("VALUES") else self.query(), overwrite)

    def update(self, at: int) -> Node:
        target = self._target()
        self.expect("SET")
        assignments = self.listed(self._assignment)
        return commands.Update(at, target, assignments, self.sources() if self.accept("FROM") else None, self.where())

    def delete(self, at: int) -> Node:
        self.accept("FROM")
        target = self._target()
        return commands.Delete(at, target, self.sources() if self.accept("USING") else None, self.where())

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

    def _target(self) -> Source:
        return Source(self.at, self.table_name(), self.alias())

    def column_names(self) -> tuple[Name, ...]:
        return self.enclosed_list(self._column_name) if self.word() == "(" and self.sees_name(1) else ()

    def _column_name(self) -> Name:
        return Name(self.at, self.path())

    def _assignment(self) -> tuple[Name, Node]:
        column = self._column_name()
        self.expect("=")
        return column, self.value_or_default()

    def where(self) -> Node | None:
        """The condition of an UPDATE or a DELETE."""
        return self.expression() if self.accept("WHERE") else None

    def _merge_clause(self) -> commands.MergeClause:
        at = self.at
        self.expect("WHEN")
        when = self.expect(*self.merge_cases).removesuffix(" BY TARGET")
        condition = self.expression() if self.accept("AND") else None
        self.expect("THEN")
        return self.merge_action(at, when, condition)

    def merge_action(self, at: int, when: str, condition: Node | None) -> commands.MergeClause:
        verb = self.expect("INSERT") if when == "NOT MATCHED" else self.expect("UPDATE SET", "DELETE")
        if verb == "UPDATE SET":
            columns, values = zip(*self.listed(self._assignment), strict=True)
            return commands.MergeClause(at, when, condition, "UPDATE", columns, values)
        if verb == "DELETE":
            return commands.MergeClause(at, when, condition, verb)
        return commands.MergeClause(at, when, condition, verb, self.column_names(), self.merged_row())

    def merged_row(self) -> tuple[Node, ...] | None:
        return self.values().rows[0]

    # Scripts: statements, blocks, branches and loops

    def statements(self) -> Iterator[tuple[int, int, Node]]:
        """Each with its start, and its end before the semicolon. It is read only when it is asked for."""
        while not self.done:
            if self.accept(";"):
                continue
            start = self.at
            try:
                statement = self.statement(start)
            except RecursionError:
                raise SqlError(TOO_DEEP, start) from None
            end = self.peek(-1).end
            self._end_statement()
            yield start, end, statement

    def _end_statement(self) -> None:
        if not self.done and not self.accept(";"):
            raise self.unexpected("the end of the statement")

    def body(self) -> Body:
        body = []
        while self.word() not in _ENDS_OF_BODY:
            body.append(self.statement(self.at))
            self._end_statement()
        return tuple(body)

    def statement(self, at: int, label: str | None = None) -> Node:
        if self.sees_query() or self.word() == "(":
            return self.query()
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
            **{"SET": self._set, "DECLARE": self.declare, "EXECUTE IMMEDIATE": self._execute, "RAISE": self._raise},
            "CALL": self.call_procedure,
        }
        if verb := self.accept(*readers):
            return readers[verb](at)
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
                return self.block(at, (), label)
            case "IF":
                return self._branches(at, None, "ELSEIF")
            case "CASE":
                subject = None if self.word() == "WHEN" else self.expression()
                self.expect("WHEN")
                return self._branches(at, subject, "WHEN")
            case "LOOP":
                return commands.Loop(at, self.body(), self._closing(label, "END LOOP"))
            case "WHILE":
                condition, _ = self.expression(), self.expect("DO", "LOOP")
                return commands.Loop(at, self.body(), self._closing(label, "END WHILE", "END LOOP"), while_=condition)
            case "REPEAT":
                body, _, condition = self.body(), self.expect("UNTIL"), self.expression()
                return commands.Loop(at, body, self._closing(label, "END REPEAT"), until=condition)
            case "FOR":
                return self._for(at, label)
        return None

    def _closing(self, label: str | None, *phrases: str) -> str | None:
        """Reads the end of a loop or block, and returns its label, which may be written only there."""
        self.expect(*phrases)
        return self.name().upper() if self.sees_name() else label

    def block(self, at: int, declarations: Body, label: str | None = None) -> Node:
        body, handlers = self.body(), self.handlers() if self.accept("EXCEPTION") else ()
        return commands.Block(at, (*declarations, *body), handlers, self._closing(label, "END"), len(declarations))

    @abstractmethod
    def handlers(self) -> tuple[commands.Handler, ...]: ...

    def handler(self, names: tuple[str, ...]) -> commands.Handler:
        if self.word() == "CONTINUE":
            raise unsupported("A CONTINUE handler", "Give the statement that may fail a block of its own.", self.at)
        self.expect("THEN", "EXIT THEN")
        return commands.Handler(names, self.body())

    def _branches(self, at: int, subject: Node | None, next_word: str) -> Node:
        branches: list[Branch] = []
        while not branches or self.accept(next_word):
            test, _ = self.expression(), self.expect("THEN")
            branches.append(Branch(Call(test.at, "=", (subject, test)) if subject else test, self.body()))
        if self.accept("ELSE"):
            branches.append(Branch(None, self.body()))
        self.expect(*(("END IF",) if next_word == "ELSEIF" else ("END CASE", "END")))
        return commands.If(at, tuple(branches))

    def _for(self, at: int, label: str | None) -> Node:
        variable, _, reverse = self.name(), self.expect("IN"), bool(self.accept("REVERSE"))
        over = self.loop_items(self.enclosed_query() or self.expression())
        self.expect("DO", "LOOP")
        return commands.For(at, variable, over, self.body(), self._closing(label, "END FOR", "END LOOP"), reverse)

    def loop_items(self, first: Node) -> Node | tuple[Node, Node]:
        """What a FOR loop runs over, given what stands first after IN."""
        return first

    def _jump(self, at: int) -> Node | None:
        if self.accept("RETURN"):
            return commands.Jump(at, "RETURN")
        if verb := self.accept(*_JUMPS):
            return commands.Jump(at, _JUMPS[verb], self.name().upper() if self.sees_name() else None)
        return None

    def _set(self, at: int) -> Node:
        if self.accept("@@"):
            name, _ = self.name().upper(), self.expect("=")
            return commands.Configure(at, ((name, self.expression()),))
        names, _ = self.one_or_list(self.variable), self.expect("=")
        return commands.Assign(at, names, self.expression())

    def variable(self) -> str:
        """The name after SET."""
        return self.name()

    def declare(self, at: int) -> Node:
        return self.declaration(at, self.listed(self.name))

    def declaration(self, at: int, names: tuple[str, ...]) -> Node:
        type = None if self.word() in ("DEFAULT", ":=") else self.type()
        return commands.Declare(at, names, type, self.expression() if self.accept("DEFAULT", ":=") else None)

    def call_procedure(self, at: int) -> Node:
        return commands.CallProcedure(at, self._call(self.at, ".".join(self.path()).upper()))

    def _raise(self, at: int) -> Node:
        return commands.Raise(at, self.raised())

    @abstractmethod
    def raised(self) -> Node | None:
        """What follows RAISE. None raises the exception that is being handled."""

    def _execute(self, at: int) -> Node:
        token, text = self.peek(), self.expression()
        place = token.text.find(text.text) if isinstance(text, Literal) and token.kind is TokenKind.STRING else -1
        text_at = token.start + place if place >= 0 else None
        into = self.listed(self.name) if self.accept("INTO") else ()
        return commands.Execute(at, text, into, self.bound_values() if self.accept("USING") else (), text_at)

    @abstractmethod
    def bound_values(self) -> tuple[Item, ...]:
        """What follows the USING of EXECUTE IMMEDIATE."""


def coded_character(escape: re.Match[str]) -> str | None:
    """The character that a match of `ESCAPE` gives by its number."""
    if escape["octal"]:
        return chr(int(escape["octal"], 8))
    return chr(code) if escape["hex"] and (code := int(escape["hex"][1:], 16)) <= sys.maxunicode else None


def _significant_tokens(sql: str, dialect: WarehouseDialect) -> list[Token]:
    """Without comments, and with operators of two symbols joined. An unclosed comment stays in, to be an error."""
    tokens: list[Token] = []
    for token in tokenize(sql, dialect.language):
        if tokens and tokens[-1].end == token.start and tokens[-1].text + token.text in _PAIRS:
            tokens[-1] = tokens[-1]._replace(text=tokens[-1].text + token.text)
        elif token.kind is not TokenKind.COMMENT or (token.text[:2] == "/*" and token.text[2:][-2:] != "*/"):
            tokens.append(token)
    return tokens
