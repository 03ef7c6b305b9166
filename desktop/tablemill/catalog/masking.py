"""Lets a macro write `{{ column }}` and `'{{ keyword }}'`, whatever the name or the keyword holds.

A value enters the macro with its troublesome characters moved into a private plane of Unicode, where SQL sees only
letters. Afterwards each token shows how they must be spelled: as a name, inside a string, or as they were.
"""

import re
from collections.abc import Collection, Container
from functools import lru_cache

from tablemill.dialects import dialect_of
from tablemill.dialects.syntax.tokens import Token, TokenKind, tokenize
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.variables import PLACEHOLDER

_PLANE = 0x100000
_NAME = chr(_PLANE + 0xFFFD)  # stands before every name
_MASKED = re.compile(f"[{chr(_PLANE)}-{_NAME}]")
_PRINTED = re.compile(r"\\U(0010[0-9a-f]{4})")  # a masked character in a list that a macro printed whole


def masked_name(name: str) -> str:
    return _NAME + _masked(r"[^\w\uFFFD-\U0010FFFF]", name)


def masked_text(text: str, variables: Container[str]) -> str:
    """`{{ name }}` stays a placeholder only if there is such a variable."""
    masked = _masked(r"""['"`\\\n\r]""", text)
    return PLACEHOLDER.sub(lambda found: found[0] if found[1] in variables else _masked("{", found[0]), masked)


def masked_sql(sql: str) -> str:
    """A piece of SQL that comes out exactly as it went in."""
    return _masked(r"[^\w\uFFFD-\U0010FFFF]", sql)


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    """A masked name or text as it was given."""
    return _MASKED.sub(lambda found: "" if found[0] == _NAME else chr(ord(found[0]) - _PLANE), text)


def with_names_requoted(sql: str, language: Language, columns: Collection[str], texts: Container[str]) -> str:
    """Rewrites the names that a macro put between another dialect's quotes. BigQuery would read "cups" as a text.

    `columns` are those of the inputs, and `texts` the values of the text parameters.
    """
    dialect, known = dialect_of(language), {name.lower() for name in columns}
    if dialect.name_quote != "`":
        return re.sub(f"`({_NAME}[^`]*)`", r"\1", sql)
    parts, done, word_before = [], 0, ""
    for token in tokenize(sql, language):
        if found := re.fullmatch(r'"([^"\\]+)"', token.text):
            name = plain(found[1])
            if _NAME in found[1] or word_before in ("AS", ".") or (name.lower() in known and name not in texts):
                parts += [sql[done : token.start], f" {masked_name(name)} "]
                done = token.end
                known.add(name.lower())
            elif name.lower() in known:
                raise InvalidInput(
                    f'The macro writes "{name}" between double quotes, which in {language.label} could be the column '
                    "or a text. Write a text between single quotes, and give a column's parameter the type column."
                )
        word_before = token.word
    return "".join(parts) + sql[done:]


def unmasked(sql: str, language: Language) -> str:
    """Spells each masked value as its place in the SQL needs."""
    sql = _PRINTED.sub(lambda found: chr(int(found[1], 16)), sql)
    parts, done = [], 0
    for token in tokenize(sql, language):
        if _MASKED.search(token.text):
            parts += [sql[done : token.start], _spelled(token, language)]
            done = token.end
    return "".join(parts) + sql[done:]


def _masked(pattern: str, text: str) -> str:
    if _MASKED.search(text) or "\0" in text:
        raise InvalidInput(f"{text!r} holds a character that SQL cannot.")
    return re.sub(pattern, lambda found: chr(_PLANE + ord(found[0])), text)


def _spelled(token: Token, language: Language) -> str:
    if token.kind is TokenKind.WORD and _NAME in token.text:
        return dialect_of(language).quoted(plain(token.text))
    if token.kind is TokenKind.COMMENT:
        return _MASKED.sub(" ", token.text.replace(_NAME, ""))
    if token.kind is TokenKind.WORD:
        return plain(token.text)
    quote = token.text[-1]
    if quote not in "'\"`":
        raise InvalidInput("Write a parameter between plain quotes, where any value is safe.")
    dialect, (prefix, _, _) = dialect_of(language), token.text.partition(quote)
    if (escapes := dialect.escapes(quote, prefix)) is None:  # a raw string cannot hold its own quote, so it turns plain
        token = token._replace(text=re.sub("[rR]", "", token.text, count=1).replace("\\", "\\\\"))
        escapes = dialect.escapes(quote) or {}
    if "\\" in escapes or quote == "'":  # a brace must not open a placeholder
        escapes["{"] = "\\x7b" if "\\" in escapes else "{' || '"
    text = _MASKED.sub(lambda found: escapes.get(plain(found[0]), plain(found[0])), token.text)
    return f"({text})" if "||" in escapes.get("{", "") and chr(_PLANE + ord("{")) in token.text else text
