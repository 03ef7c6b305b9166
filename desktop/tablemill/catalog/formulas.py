"""What could be typed at a place in a step's formula."""

import re
from collections.abc import Sequence

from tablemill.dialects.syntax.tokens import TokenKind, tokenize
from tablemill.model.tables import Column
from tablemill.sql.editor.completion import Completions, Known, Suggestion, complete, complete_variable, ranked

_LEAD = "SELECT "


def complete_formula(formula: str, offset: int, columns: Sequence[Column], known: Known) -> Completions:
    """Offers the input's columns, each in brackets, and then the language's words and functions."""
    if variables := complete_variable(formula, offset, known):
        return variables
    dialect = known.dialect
    names = [
        Suggestion(c.name, dialect.quoted(c.name) if "]" in c.name else f"[{c.name}]", c.type_label) for c in columns
    ]
    # Whole names are blanked out, since a quote in one opens no text.
    before = re.sub(r"\[[^\[\]]*\]", lambda found: " " * len(found[0]), formula[:offset])
    tokens = list(tokenize(before, known.language))
    if opened := next((token for token in reversed(tokens) if token.word == "["), None):
        rest = re.match(r"[^\[\]]*\]|\w*", formula[offset:])
        end = offset + (rest.end() if rest else 0)
        return Completions(opened.start, end, ranked(iter(names), formula[opened.end : offset].lower()))
    if tokens and tokens[-1].end == offset and tokens[-1].kind not in (TokenKind.WORD, TokenKind.SYMBOL):
        return Completions(offset, offset)
    start, end, others = complete(_LEAD + before + formula[offset:], len(_LEAD) + offset, known._replace(tables={}))
    start, end = start - len(_LEAD), end - len(_LEAD)
    return Completions(start, end, [*ranked(iter(names), formula[start:offset].lower()), *others])
