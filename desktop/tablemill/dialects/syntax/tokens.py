"""A forgiving lexer for each language. Any text has tokens, so it also serves half-written statements."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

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
            return re.sub(r"\\(.)", r"\1", self.text[1:].removesuffix("`"))
        if self.kind is TokenKind.QUOTED_NAME:
            return self.text[1:].removesuffix('"').replace('""', '"')
        return self.text if self.kind is TokenKind.WORD else None


# DuckDB takes these invisible characters for spaces, and any other non-ASCII character for a letter.
_SPACE = r"\s\u200b-\u200f\u2060\ufeff"
_LETTER = rf"(?:[A-Za-z_]|[^\x00-\x7f{_SPACE}])"
_DUCKDB = rf"""
      (?P<COMMENT>     --[^\n\r]* | /\* )
    | (?P<STRING>      [eE]'(?:[^'\\]++|\\.?|'')*+'? | '(?:[^']++|'')*+'?
                     | (?P<tag>\$(?:{_LETTER}(?:{_LETTER}|[0-9])*+)?\$) .*? (?:(?P=tag)|\Z) )
    | (?P<QUOTED_NAME> "(?:[^"]++|"")*+"? )
    | (?P<NUMBER>      (?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9]+) (?:[eE][-+]?[0-9]+)? )
    | (?P<WORD>        {_LETTER}(?:{_LETTER}|[0-9$])*+ )
"""
_SNOWFLAKE = rf"""
      (?P<COMMENT>     (?:--|//)[^\n\r]* | /\* .*? (?:\*/|\Z) )
    | (?P<STRING>      '(?:[^'\\]++|\\.?|'')*+'? | \$\$ .*? (?:\$\$|\Z) )
    | (?P<QUOTED_NAME> "(?:[^"]++|"")*+"? )
    | (?P<NUMBER>      (?:[0-9]+\.?[0-9]*|\.[0-9]+) (?:[eE][-+]?[0-9]+)? )
    | (?P<WORD>        {_LETTER}(?:{_LETTER}|[0-9$])*+ )
"""
_BIGQUERY = rf"""
      (?P<COMMENT>     (?:--|\#)[^\n\r]* | /\* .*? (?:\*/|\Z) )
    | (?P<STRING>      (?i:rb|br|r|b)? (?P<quote>'{{3}}|"{{3}}|'|") (?:\\.?|(?!(?P=quote)).)*+ (?P=quote)? )
    | (?P<QUOTED_NAME> `(?:[^`\\]++|\\.?)*+`? )
    | (?P<NUMBER>      0[xX][0-9a-fA-F]+ | (?:[0-9]+\.?[0-9]*|\.[0-9]+) (?:[eE][-+]?[0-9]+)? )
    | (?P<WORD>        {_LETTER}(?:{_LETTER}|[0-9])*+ )
"""
_SCRIPT = r"""
    | (?P<COMMENT>     \#[^\n\r]* )
    | (?P<NUMBER>      0[xX][0-9a-fA-F_]+ | (?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9]+) (?:[eE][-+]?[0-9]+)? [jiL]? )
    | (?P<SPACE>       \s+ )
"""
_PYTHON = rf"""
      (?P<STRING>      (?i:[rbuft]{{0,2}}) (?: (?P<long>'{{3}}|"{{3}}) (?:\\.?|(?!(?P=long)).)*+ (?P=long)?
                                             | (?P<quote>['"]) (?:\\.?|(?!(?P=quote))[^\n])*+ (?P=quote)? ) )
    {_SCRIPT}
    | (?P<NAME>        \w+ )
"""
_R = rf"""
      (?P<STRING>      [rR] (?P<raw>['"]) (?P<dashes>-*+) [(\[{{] .*? (?:[)\]}}] (?P=dashes) (?P=raw) | \Z)
                     | (?P<quote>['"]) (?:\\.?|(?!(?P=quote)).)*+ (?P=quote)? )
    | (?P<QUOTED_NAME> `(?:[^`\\]++|\\.?)*+`? )
    {_SCRIPT}
    | (?P<NAME>        [\w.]+ )
"""
_GRAMMARS = {
    Language.DUCKDB: _DUCKDB,
    Language.SNOWFLAKE: _SNOWFLAKE,
    Language.BIGQUERY: _BIGQUERY,
    Language.PYTHON: _PYTHON,
    Language.R: _R,
}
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
    return re.compile(rf"{_GRAMMARS[language]} | (?P<SYMBOL> [^{_SPACE}] )", re.VERBOSE | re.DOTALL)


def _comment_end(sql: str, start: int) -> int:
    depth = 0  # DuckDB's block comments nest
    for edge in _COMMENT_EDGE.finditer(sql, start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    return len(sql)
