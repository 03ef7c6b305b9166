"""Steps through the tokens of a code, and reads its smallest parts: names, strings and types."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.tokens import Token, TokenKind, tokenize
from tablemill.dialects.syntax.tree import Literal
from tablemill.dialects.syntax.types import Kind, Type
from tablemill.dialects.warehouse.dialects import Dialect
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.syntax.strings import read_string
from tablemill.model.errors import SqlError

T = TypeVar("T")

_PAIRS = {"<=", ">=", "<>", "!=", "||", "::", "=>", "->", ":=", "@@", "|>"}
# Not reserved, but never an alias without AS.
_PIVOTS = {"PIVOT", "UNPIVOT"}
_CLAUSE_WORDS = _PIVOTS | set(
    """ASOF CROSS FULL INNER JOIN LATERAL LEFT NATURAL RIGHT USING EXCEPT LIMIT OFFSET FETCH WINDOW WHEN
    MATCH_CONDITION MATCH_RECOGNIZE CASE""".split()
)
_TYPE_ADVICE = dict.fromkeys(["BIGNUMERIC", "BIGDECIMAL"], "DuckDB holds at most 38 digits. Use NUMERIC.")


class Reader:
    def __init__(self, sql: str, dialect: Dialect) -> None:
        self.dialect, self.snowflake = dialect, dialect.is_snowflake
        self._tokens, self._index = _significant_tokens(sql, dialect), 0
        self._end = Token(TokenKind.COMMENT, "", len(sql.rstrip()))

    def peek(self, ahead: int = 0) -> Token:
        return self._tokens[at] if (at := self._index + ahead) < len(self._tokens) else self._end

    def word(self, ahead: int = 0) -> str:
        return self.peek(ahead).word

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
        for phrase in phrases:
            if phrase.startswith(self.word()) and self.sees(phrase):
                self._index += phrase.count(" ") + 1
                return phrase
        return ""

    def expect(self, *phrases: str) -> str:
        if found := self.accept(*phrases):
            return found
        raise self.unexpected(" or ".join(phrases))

    def attempt(self, read: Callable[[], T]) -> T | None:
        """Steps back when `read` fails."""
        start = self._index
        try:
            return read()
        except SqlError:
            self._index = start
            return None

    def count_seen(self, word: str) -> int:
        return sum(token.word == word for token in self._tokens[: self._index])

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

    def sees_name(self, ahead: int = 0) -> bool:
        return self.peek(ahead).name is not None and self.word(ahead) not in self.dialect.reserved

    def name(self, any_word: bool = False) -> str:
        if not (self.sees_name() or (any_word and self.peek().name)):
            raise self.unexpected("a name")
        token = self.take()
        if token.kind is TokenKind.QUOTED_NAME and (not token.name or token.text[-1] != token.text[0]):
            raise SqlError("This quoted name is empty or not closed.", token.start)
        folds = self.snowflake and (token.kind is TokenKind.WORD or self.dialect.folds_quoted_names)
        return str(token.name).upper() if folds else str(token.name)

    def path(self) -> tuple[str, ...]:
        """A dotted name. It stops before `.*`."""
        parts: list[str] = []
        while not parts or (self.word() == "." and self.peek(1).name is not None and self.accept(".")):
            name = self.name(any_word=bool(parts))
            parts += [name] if self.snowflake else name.split(".")
        return tuple(parts)

    def alias(self) -> str | None:
        is_bare = self.sees_name() and self.word() not in (_CLAUSE_WORDS if self.snowflake else _PIVOTS)
        return self.name() if self.accept("AS") or is_bare else None

    def integer(self) -> int:
        sign = -1 if self.accept("-") else 1
        if not re.fullmatch(r"[0-9]{1,38}", self.peek().text):
            raise self.unexpected("a whole number")
        return sign * int(self.take().text)

    def string(self) -> Literal:
        if self.peek().kind is not TokenKind.STRING:
            raise self.unexpected("a string")
        return read_string(self.take(), self.snowflake)

    def type(self) -> Type:
        at = self.at
        if not self.snowflake and self.accept("ARRAY <"):
            element = self.type()
            self.expect(">")
            return types.list_of(element)
        if not self.snowflake and self.accept("STRUCT"):
            return Type(Kind.STRUCT, members=self.enclosed_list(self._field, "<>"))
        if not (name := self.accept(*sorted(self.dialect.types, key=len, reverse=True))):
            if self.peek().kind is not TokenKind.WORD:
                raise self.unexpected("a type")
            advice = _TYPE_ADVICE.get(self.word(), f"The types are {self._type_names()}.")
            raise unsupported(f"The type {self.word()}", advice, at)
        return self._sized(self.dialect.types[name]) if self.word() == "(" else self.dialect.types[name]

    def _field(self) -> tuple[str, Type]:
        is_named = self.peek(1).kind is TokenKind.WORD
        field = (self.name() if is_named else "", self.type())
        self.accept("NOT NULL")
        if self.accept("OPTIONS"):
            self.skip_settings()
        return field

    def _sized(self, type: Type) -> Type:
        at = self.at
        size, scale, *_ = (*self.enclosed(lambda: self.listed(self.integer)), 0)
        most_places = size if self.snowflake else min(size, type.scale)
        if type.kind is Kind.DECIMAL and 0 <= scale <= most_places and 0 < size <= types.MAX_PRECISION:
            return types.number(size, scale) if self.snowflake else Type(Kind.DECIMAL, size, scale)
        if size >= 0 and (type.kind in (Kind.TEXT, Kind.BINARY, Kind.TIME) or type.is_timestamp):
            return replace(type, limit=size)
        raise SqlError(f"{self.dialect.type_name(type).partition('(')[0]} cannot have this size.", at)

    def _type_names(self) -> str:
        return ", ".join(dict.fromkeys(self.dialect.type_name(type) for type in self.dialect.types.values()))


def _significant_tokens(sql: str, dialect: Dialect) -> list[Token]:
    """Without comments, and with operators of two symbols joined. An unclosed comment stays in, to be an error."""
    tokens: list[Token] = []
    for token in tokenize(sql, dialect.language):
        if tokens and tokens[-1].end == token.start and tokens[-1].text + token.text in _PAIRS:
            tokens[-1] = tokens[-1]._replace(text=tokens[-1].text + token.text)
        elif token.kind is not TokenKind.COMMENT or (token.text[:2] == "/*" and token.text[2:][-2:] != "*/"):
            tokens.append(token)
    return tokens
