"""A forgiving lexer for each language. Any text has tokens, so it also serves half-written statements."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from tablemill.dialects import dialect_of
from tablemill.dialects.dialect import SPACE
from tablemill.dialects.script_languages import SCRIPT_LANGUAGES
from tablemill.model.languages import Language


class TokenKind(Enum):
    COMMENT = auto()
    STRING = auto()
    QUOTED_NAME = auto()
    NUMBER = auto()
    WORD = auto()
    SYMBOL = auto()
    # Python and R give meaning to letter case and spacing. So nothing that reads or tidies SQL finds words in them.
    NAME = auto()
    SPACE = auto()


class Token(NamedTuple):
    kind: TokenKind
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def word(self) -> str:
        """A keyword in upper case, or a symbol. Empty for anything quoted."""
        return self.text.upper() if self.kind in (TokenKind.WORD, TokenKind.SYMBOL) else ""

    @property
    def name(self) -> str | None:
        """The identifier that this token spells, if it can be one."""
        if self.kind is TokenKind.QUOTED_NAME and self.text[0] == "`":
            return re.sub(r"\\(.)", r"\1", self.text[1:].removesuffix("`").replace("``", "`"))
        if self.kind is TokenKind.QUOTED_NAME:
            closer = "]" if self.text[0] == "[" else '"'
            return self.text[1:].removesuffix(closer).replace(closer * 2, closer)
        return self.text if self.kind is TokenKind.WORD else None


_COMMENT_EDGE = re.compile(r"/\*|\*/")


def tokenize(sql: str, language: Language = Language.DUCKDB) -> Iterator[Token]:
    """An unclosed string, name or comment runs to the end of the text."""
    position, pattern = 0, _pattern(language)
    while match := pattern.search(sql, position):
        position = _comment_end(sql, match.start()) if match[0] == "/*" else match.end()
        yield Token(TokenKind[str(match.lastgroup)], sql[match.start() : position], match.start())


def code_tokens(sql: str, language: Language = Language.DUCKDB) -> list[Token]:
    return [token for token in tokenize(sql, language) if token.kind not in (TokenKind.COMMENT, TokenKind.SPACE)]


@cache
def _pattern(language: Language) -> re.Pattern[str]:
    pattern = (dialect_of(language) if language.is_sql else SCRIPT_LANGUAGES[language]).token_pattern
    return re.compile(rf"{pattern} | (?P<SYMBOL> [^{SPACE}] )", re.VERBOSE | re.DOTALL)


def _comment_end(sql: str, start: int) -> int:
    """For a dialect whose block comments nest, and whose pattern therefore matches only their opening."""
    depth = 0
    for edge in _COMMENT_EDGE.finditer(sql, start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    return len(sql)
