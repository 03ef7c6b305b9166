"""The functions that each language's SQL can call."""

from functools import cache

from tablemill.dialects import dialect_of
from tablemill.model.languages import Language


@cache
def functions_of(language: Language) -> dict[str, str]:
    """Each name, in lower case, with its signature. The first call for a language is slow."""
    return dialect_of(language).functions() if language.is_sql else {}
