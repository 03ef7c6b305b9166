"""What is known about a warehouse's SQL without loading the rules that translate it."""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping
from typing import Self

from tablemill.dialects.dialect import Dialect
from tablemill.dialects.syntax.tree import Node
from tablemill.dialects.syntax.types import Kind, Type


class WarehouseDialect(Dialect):
    types: Mapping[str, Type]  # the first name of a kind is the one that messages use
    time_zone: str  # of a new session

    # The functions whose result the data does not decide, named as in `tree.Call.name`. Those that are written without
    # parentheses, such as CURRENT_DATE, are calls too, so no `tree.Name` is volatile. A `tree.Source` with a sample is.
    chance_functions: frozenset[str]
    clock_functions: frozenset[str]
    date_functions: frozenset[str]  # these read only today's date, in the session's zone or in one that they are given

    @abstractmethod
    def parse(self, script: str) -> Iterator[tuple[int, int, Node]]:
        """Each top-level statement with its start, and its end before the semicolon. A whole block is one statement.

        Statements are read on demand, and the first that does not parse raises `SqlError`.
        """

    def under(self, settings: Mapping[str, str]) -> Self:
        """The dialect as it is read after a script has changed these settings of its session."""
        return self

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
