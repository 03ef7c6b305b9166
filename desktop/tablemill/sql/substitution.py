"""Puts the values of variables into code. In quotes a value stays text, and nowhere can it add a statement."""

import re
from bisect import bisect_right
from typing import NamedTuple

from tablemill.dialects.syntax.tokens import Token, TokenKind, tokenize
from tablemill.model.errors import SqlError
from tablemill.model.languages import Language
from tablemill.model.variables import PLACEHOLDER, Values
from tablemill.sql.script_values import has_own_braces, in_script

_COMMENT_OPENERS = ("--", "/*", "//")
_BACKSLASHED = {"\\": "\\\\", "'": "\\'", '"': '\\"', "`": "\\`", "\n": "\\n", "\r": "\\r"}


class Unset(NamedTuple):
    name: str
    offset: int


class Substitution(NamedTuple):
    text: str
    edges: tuple[tuple[int, int], ...] = ()  # where each placeholder starts and ends, as written and in `text`
    unset: tuple[Unset, ...] = ()  # these stay as they were

    def as_written(self, offset: int) -> int:
        """For an offset in `text`. One inside a value becomes the start of its placeholder."""
        return _carried(offset, [(new, old) for old, new in self.edges])

    def as_run(self, offset: int) -> int:
        return _carried(offset, list(self.edges))


def substitute(script: str, values: Values, language: Language) -> Substitution:
    """Comments are left alone."""
    if "{{" not in script:
        return Substitution(script)
    tokens, text, done = list(tokenize(script, language)), "", 0
    starts, edges, unset = [token.start for token in tokens], [], []
    is_dynamic = any(token.word in ("IMMEDIATE", "FUNCTION") for token in tokens)
    for found in PLACEHOLDER.finditer(script):
        token = tokens[bisect_right(starts, found.start()) - 1]
        if token.kind is TokenKind.COMMENT:
            continue
        if found[1] not in values:
            unset += [] if has_own_braces(token, script, language) else [Unset(found[1], found.start())]
            continue
        text += script[done : found.start()]
        if language.is_sql:
            value = _spelled(values[found[1]], token, language, is_dynamic)
        else:
            value = in_script(values[found[1]], token, found.start(), language)
        if value is None:
            raise SqlError(f'The value of "{found[1]}" cannot stand here: {_reason(token, language)}', found.start())
        if token.kind is TokenKind.SYMBOL and language.is_sql:  # 1-{{ x }} must not become the comment 1--5
            value = " " * (text[-1:] + value[:1] in _COMMENT_OPENERS) + value
            value += " " * ((text + value)[-1:] + script[found.end() : found.end() + 1] in _COMMENT_OPENERS)
        edges += [(found.start(), len(text)), (found.end(), len(text) + len(value))]
        text, done = text + value, found.end()
    text += script[done:]
    if edges and _skeleton(text, language) != _skeleton(script, language):
        raise SqlError("The values of the variables would change where a statement or comment ends.", edges[0][0])
    return Substitution(text, tuple(edges), tuple(unset))


def _spelled(value: str, around: Token, language: Language, is_dynamic: bool) -> str | None:
    """The value as it must be written inside that token, or None if it cannot be."""
    if around.kind is TokenKind.SYMBOL:
        return value if _skeleton(f"{value}\n;", language) == [";"] else None
    if around.kind is TokenKind.STRING and is_dynamic and re.search(r"""[;'"`\\]""", value):
        return None  # the string is itself run as SQL
    opener = re.match(r"""\$\w*\$|(\w*)(['"`])""", around.text)
    prefix, quote = (opener[1], opener[2]) if opener else (None, None)
    if quote is None:
        return None if re.search(r"\$\w*(\$|\Z)", value) else value
    if language is Language.BIGQUERY and "r" in (prefix or "").lower():
        return None if quote in value or "\n" in value or value.endswith("\\") else value
    uses_backslash = language is Language.BIGQUERY or (
        quote == "'" and (language is Language.SNOWFLAKE or bool(prefix))
    )
    escapes = {key: escaped for key, escaped in _BACKSLASHED.items() if key in f"\\\n\r{quote}"}
    return value.translate(str.maketrans(escapes)) if uses_backslash else value.replace(quote, quote * 2)


def _reason(around: Token, language: Language) -> str:
    if around.kind is TokenKind.SYMBOL and not language.is_sql:
        return "it is no number, word or list. Put the placeholder in quotes to use it as text."
    if around.kind is TokenKind.SYMBOL:
        return "it holds a semicolon, a comment or an open quote. Put the placeholder in quotes to use it as text."
    return "this kind of string has no way to keep its quotes, backslashes or semicolons as text."


def _skeleton(sql: str, language: Language) -> list[str]:
    return [t.text for t in tokenize(sql, language) if t.word == ";" or t.kind is TokenKind.COMMENT]


def _carried(offset: int, edges: list[tuple[int, int]]) -> int:
    passed = bisect_right([origin for origin, _ in edges], offset)
    if passed == 0:
        return offset
    origin, target = edges[passed - 1]
    return target if passed % 2 else target + offset - origin
