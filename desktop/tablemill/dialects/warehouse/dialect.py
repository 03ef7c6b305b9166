"""What is known about a warehouse's SQL without loading the rules that translate it."""

import re
from collections.abc import Collection, Mapping
from typing import Self

from tablemill.dialects.dialect import Dialect
from tablemill.dialects.functions import functions_of
from tablemill.dialects.syntax.types import Kind, Type

_WORDS = ("part", "form")  # as signatures name such arguments


class WarehouseDialect(Dialect):
    types: Mapping[str, Type]  # the first name of a kind is the one that messages use
    time_zone: str  # of a new session

    def under(self, settings: Mapping[str, str]) -> Self:
        """The dialect as it is read after a script has changed these settings of its session."""
        return self

    def word_arguments(self, function: str) -> Collection[int]:
        usages = re.findall(r"\((.*?)\)", functions_of(self.language).get(function.lower(), ""))
        return {at for usage in usages for at, name in enumerate(usage.split(",")) if name.strip(" []") in _WORDS}

    def table_key(self, name: str) -> str:
        return name

    def type_names(self) -> Collection[str]:
        return self.types.keys()

    def type_name(self, type: Type) -> str:
        """The type as this dialect's messages name it."""
        if type.kind is Kind.LIST:
            return f"ARRAY<{self.type_name(type.element)}>"
        names = (name for name, named in self.types.items() if named.kind is type.kind)
        return next(names, type.sql if type.kind is Kind.FOREIGN else type.kind.name)


def types_by_name(*groups: tuple[str, Type]) -> dict[str, Type]:
    """Each group has the names of one type, separated by commas."""
    return {name: type for names, type in groups for name in re.split(r",\s*", names)}
