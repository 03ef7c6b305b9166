"""`{{ name }}` in code and mappings, and the values that a run gives it."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import msgspec

from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.strict import Strict

NAME = r"[^\W\d][\w.-]*"
PLACEHOLDER = re.compile(rf"\{{\{{\s*({NAME})\s*\}}\}}")

Values = Mapping[str, str]
T = TypeVar("T", bound=Strict)


def check_names(names: Iterable[str]) -> None:
    for name in names:
        if not re.fullmatch(NAME, name):
            raise InvalidInput(f'"{name}" cannot name a variable. Start with a letter, and use letters, digits and _.')


def parse_assignments(assignments: Iterable[str]) -> dict[str, str]:
    """Reads texts such as `city=Brno` as values by name."""
    values = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InvalidInput(f'"{assignment}" has no value. Write NAME=VALUE.')
        values[name.strip()] = value
    check_names(values)
    return values


def overridden(defaults: Values, overrides: Values) -> dict[str, str]:
    """The defaults with the overrides on top. An unknown name is refused, since a typo would go unnoticed."""
    for name in overrides.keys() - defaults.keys():
        raise NotFound.among("variable", name, defaults)
    return {**defaults, **overrides}


def placeholders_in(mapping: Strict) -> list[str]:
    return PLACEHOLDER.findall(msgspec.json.encode(mapping).decode())


def filled(mapping: T, values: Values) -> T:
    """A mapping with the values in all its texts. A placeholder without a value stays."""

    def fill(part: Any) -> Any:
        if isinstance(part, str):
            return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), part)
        if isinstance(part, Strict):
            names = (name for name in part.__struct_fields__ if name not in part.verbatim)
            return msgspec.structs.replace(part, **{name: fill(getattr(part, name)) for name in names})
        return tuple(map(fill, part)) if isinstance(part, tuple) else part

    result: T = fill(mapping)
    return result
