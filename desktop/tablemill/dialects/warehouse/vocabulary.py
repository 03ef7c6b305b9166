"""Each warehouse's functions, for the editor and the manual. The rules are loaded only when they are asked for."""

import re
from functools import cache

from tablemill.model.languages import Language

_OPERATOR_WORDS = {"AND", "OR", "NOT", "IN", "BETWEEN"}


@cache
def functions_by_topic(language: Language) -> dict[str, list[str]]:
    from tablemill.dialects.warehouse.functions.rules import RULES
    from tablemill.dialects.warehouse.queries.table_functions import TABLE_FUNCTIONS

    topics: dict[str, list[str]] = {"Table functions": sorted(TABLE_FUNCTIONS[language])}
    for name, rule in sorted(RULES[language].items()):
        if re.fullmatch(r"\w[\w.]*", name) and name not in _OPERATOR_WORDS:
            topics.setdefault(rule.topic, []).append(name)
    return dict(sorted(topics.items()))


def function_names(language: Language) -> list[str]:
    """Those that are supported, in upper case."""
    return sorted(name for names in functions_by_topic(language).values() for name in names)


@cache
def signatures(language: Language) -> dict[str, str]:
    """For each function's name in lower case, its arguments, such as `(text, integer[, integer])`."""
    from tablemill.dialects.warehouse.functions.rules import RULES
    from tablemill.dialects.warehouse.queries.table_functions import TABLE_FUNCTIONS

    usages = {name: rule.usage for name, rule in RULES[language].items()}
    for name, (_, (first, *optional)) in TABLE_FUNCTIONS[language].items():
        usages[name] = f"({first}{''.join(f'[, {each}' for each in optional)}{']' * len(optional)})".lower()
    return {name.lower(): usages[name] for name in function_names(language)}
