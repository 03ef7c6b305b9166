"""Keboola's warehouse transformations pass over every statement that begins with SELECT."""

import re
from functools import lru_cache

from tablemill.dialects import dialect_of
from tablemill.model.languages import Language
from tablemill.sql.plan.parsing import top_level_statements

_SELECT = re.compile(r"SELECT\b", re.IGNORECASE)


@lru_cache(maxsize=4096)
def without_selects(script: str, language: Language, span: tuple[int, int] | None = None) -> str:
    """Spaces take their place, so that every other character keeps its own. One that the span touches stays."""
    pieces, done = [], 0
    for start, text, *_ in top_level_statements(script, dialect_of(language)):
        end = start + len(text)
        if _SELECT.match(text) and not (span and span[0] <= end and start <= span[1]):
            pieces += [script[done:start], re.sub(r"[^\n]", " ", text)]
            done = end
    return "".join([*pieces, script[done:]])
