"""Splits a code into its statements."""

from dataclasses import dataclass
from itertools import groupby

from tablemill.dialects.syntax.tokens import Token, TokenKind, tokenize
from tablemill.model.languages import Language


@dataclass(frozen=True)
class Statement:
    text: str
    tokens: tuple[Token, ...]  # without comments; positions count from the start of the code

    @property
    def start(self) -> int:
        return self.tokens[0].start

    def word(self, index: int) -> str:
        return self.tokens[index].word if 0 <= index < len(self.tokens) else ""


def split_statements(script: str, language: Language = Language.DUCKDB) -> list[Statement]:
    """Splits at every semicolon, also at those inside a scripting block."""
    statements = []
    significant = (token for token in tokenize(script, language) if not _is_closed_comment(token, language))
    for is_separator, group in groupby(significant, lambda token: token.word == ";"):
        if not is_separator:
            tokens = tuple(group)
            statements.append(Statement(script[tokens[0].start : tokens[-1].end], tokens))
    return statements


def _is_closed_comment(token: Token, language: Language) -> bool:
    """An unclosed comment stays in, to fail as a syntax error instead of hiding the statements below it."""
    return token.kind is TokenKind.COMMENT and next(tokenize(f"{token.text}\n;", language)).text == token.text
