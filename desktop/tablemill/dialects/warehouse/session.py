"""All that a script has built up besides rows, and the context in which its SQL is translated."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from tablemill.dialects.syntax.commands import CreateFunction, CreateProcedure, CreateView
from tablemill.dialects.syntax.tree import Query
from tablemill.dialects.syntax.types import Type
from tablemill.dialects.warehouse import fine_times
from tablemill.dialects.warehouse.dialect import WarehouseDialect
from tablemill.dialects.warehouse.values import Value

OWN_DATABASE, OWN_SCHEMA = "TABLEMILL", "WORKSPACE"  # where a script's own tables are, for SQL that asks


class StoredField(NamedTuple):
    """A column of a table or a query. DuckDB ignores letter case, so it may store it under another name."""

    name: str
    stored: str
    type: Type
    required: bool = False
    default: str = "NULL"  # as DuckDB SQL
    is_fine: bool = False  # DuckDB may hold it as TIMESTAMP_NS

    def value(self, sql: str) -> Value:
        """What a script sees, where `sql` reads the column in DuckDB."""
        return Value(fine_times.checked(sql) if self.is_fine else sql, self.type)


class StoredTable(NamedTuple):
    path: tuple[str, ...]  # in DuckDB
    fields: tuple[StoredField, ...]
    is_temporary: bool = False
    hidden: "StoredTable | None" = None  # the lasting table of the same name, which is back when this one is dropped


@dataclass(eq=False)
class Result:
    """The rows that a statement gave. They are kept for as long as something refers to this."""

    relation: str  # in DuckDB, as it stands after FROM
    fields: tuple[StoredField, ...]
    count: int
    is_rolled_back: bool = False  # DuckDB has then taken its table away


class Cursor(NamedTuple):
    """Also a RESULTSET, which is one without a source."""

    source: Query | str | None = None  # a text names a RESULTSET
    result: Result | None = None
    unread: Iterator[Sequence[Value]] | None = None  # while it is open


class PastStatement(NamedTuple):
    id: str
    script: str
    at: int
    result: Result | None


@dataclass(frozen=True)
class Session:
    """The tables, functions, variables and settings of a script. It is immutable, so a copy is just a reference."""

    tables: Mapping[str, StoredTable | CreateView] = field(default_factory=dict)
    storage: Mapping[tuple[str, ...], StoredTable] = field(default_factory=dict)  # by full name, read-only
    functions: Mapping[str, tuple[CreateFunction, ...]] = field(default_factory=dict)
    sequences: Mapping[str, Value] = field(default_factory=dict)  # the next number of each
    variables: Mapping[str, Value] = field(default_factory=dict)
    procedures: Mapping[str, tuple[CreateProcedure, ...]] = field(default_factory=dict)
    cursors: Mapping[str, Cursor] = field(default_factory=dict)
    history: tuple[PastStatement, ...] = ()  # the latest of the running code, in a dialect that can ask for them
    settings: Mapping[str, str] = field(default_factory=dict)  # those that the script has changed


@dataclass(frozen=True)
class Context(ABC):
    """The session, and how the warehouse treats values. Each dialect has a subclass in its `casts` module."""

    dialect: WarehouseDialect
    session: Session
    fetch: Callable[[str], list[tuple[str | None, ...]]]  # runs a DuckDB query whose columns are text

    numbers_have_precision: ClassVar[
        bool
    ]  # whole and fixed-point numbers are one type, with the digits that each needs
    quotes_keywords: ClassVar[bool]  # a date part may be given as a string or a variable
    has_nanoseconds: ClassVar[bool] = False  # otherwise the warehouse itself drops them from a table that it loads
    nan_is_unordered: ClassVar[bool]  # it equals nothing and sorts first; otherwise it is the largest, as in DuckDB

    @property
    def time_zone(self) -> str:
        return self.session.settings.get("TIMEZONE", self.dialect.time_zone)

    @property
    def reads_iso_times(self) -> bool:
        """Whether a text such as 2031-04-05 06:07:08 means what it says."""
        return True

    @property
    @abstractmethod
    def week_start(self) -> int:
        """The first day of a week, from 1 for Monday."""

    @property
    @abstractmethod
    def nulls_are_largest(self) -> bool: ...

    def text_of(self, value: Value) -> str | None:
        """Works out a value that does not depend on a row."""
        return self.fetch(f"SELECT CAST({value.sql} AS VARCHAR)")[0][0] if value.constant is None else value.constant

    @abstractmethod
    def number_literal(self, text: str) -> Value: ...

    @abstractmethod
    def read_text(self, text: Value, type: Type, zone: Value | None = None) -> str | None:
        """SQL that gives NULL for text that is no such value. None if text is never read as that type."""

    @abstractmethod
    def own_cast(self, value: Value, type: Type) -> str | None:
        """The SQL of a cast that is not the same in every warehouse, such as any to text. None for all others."""

    def before_safe_cast(self, value: Value, type: Type) -> Value:
        return value

    @abstractmethod
    def converts_unasked(self, value: Value, type: Type) -> bool:
        """Whether the value may stand where a type of another kind is needed."""

    @abstractmethod
    def assigned(self, value: Value, type: Type) -> Value:
        """The value as a variable of that type takes it, or as a function returns it."""

    @abstractmethod
    def as_number(self, value: Value, beside_exact: bool = False) -> Value:
        """For arithmetic. `beside_exact` says that the other operand is a whole or a fixed-point number."""

    @abstractmethod
    def common_type(self, values: Sequence[Value]) -> Type: ...

    @abstractmethod
    def before_comparison(self, values: Sequence[Value]) -> Sequence[Value]:
        """Converts or refuses values that are about to be compared with each other."""

    @abstractmethod
    def sort_key(self, value: Value, ordered: bool = True) -> str:
        """SQL that DuckDB sorts as the warehouse sorts the value. Unless `ordered`, only equality matters."""

    @abstractmethod
    def check_key(self, type: Type, clause: str) -> None:
        """Raises if rows cannot be told apart by this type in GROUP BY, PARTITION BY, DISTINCT or a set operation."""

    @abstractmethod
    def for_storage(self, value: Value) -> Value:
        """The value in a type that Storage has."""
