"""The text that a string literal stands for."""

import re
import sys

from tablemill.dialects.syntax.tokens import Token
from tablemill.dialects.syntax.tree import Literal
from tablemill.dialects.syntax.types import Kind
from tablemill.model.errors import SqlError

_SNOWFLAKE = re.compile(r"'((?:[^'\\]++|\\.|'')*+)'|\$\$(.*)\$\$", re.DOTALL)
_BIGQUERY = re.compile(r"""([rRbB]*)('{3}|"{3}|'|")((?:\\.|[^\\])*?)\2""", re.DOTALL)
_ESCAPE = r"\\(?:(?P<octal>[0-7]{3})|(?P<hex>x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}%s)|(?P<other>.))"
_SNOWFLAKE_ESCAPE = re.compile("''|" + _ESCAPE % "", re.DOTALL)
_BIGQUERY_ESCAPE = re.compile(_ESCAPE % "|X[0-9a-fA-F]{2}|U[0-9a-fA-F]{8}", re.DOTALL)
_CONTROLS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_BIGQUERY_ESCAPES = _CONTROLS | {"a": "\a", "v": "\v"} | {same: same for same in "\\?\"'`"}


def read_string(token: Token, snowflake: bool) -> Literal:
    match = (_SNOWFLAKE if snowflake else _BIGQUERY).fullmatch(token.text)
    if not match or (not snowflake and len(match[2]) == 1 and "\n" in match[3]):
        raise SqlError("This string is not closed.", token.start)
    try:
        kind, text = (Kind.TEXT, _snowflake_text(match)) if snowflake else _bigquery_text(match)
        return Literal(token.start, kind, text.encode("utf-16", "surrogatepass").decode("utf-16"))
    except (KeyError, UnicodeError) as error:
        raise SqlError(
            "This string has an illegal escape sequence. Write \\\\ for a backslash.", token.start
        ) from error


def _snowflake_text(match: re.Match[str]) -> str:
    def unescaped(escape: re.Match[str]) -> str:
        other = escape["other"] or "'"
        return _coded(escape) or (_CONTROLS | {"0": "\0"}).get(other, other)

    return match[2] if match[1] is None else _SNOWFLAKE_ESCAPE.sub(unescaped, match[1])


def _bigquery_text(match: re.Match[str]) -> tuple[Kind, str]:
    prefix = match[1].lower()
    text = match[3].encode().decode("latin-1") if "b" in prefix else match[3]
    if "r" not in prefix:
        text = _BIGQUERY_ESCAPE.sub(lambda escape: _coded(escape) or _BIGQUERY_ESCAPES[escape["other"]], text)
    return (Kind.BINARY, text.encode("latin-1").hex()) if "b" in prefix else (Kind.TEXT, text)


def _coded(escape: re.Match[str]) -> str | None:
    if escape["octal"]:
        return chr(int(escape["octal"], 8))
    return chr(code) if escape["hex"] and (code := int(escape["hex"][1:], 16)) <= sys.maxunicode else None
