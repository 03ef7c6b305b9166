"""All that a script has built up besides rows. It is immutable, so a copy is just a reference."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from tablemill.dialects.syntax.commands import CreateFunction, CreateView
from tablemill.dialects.syntax.tree import Query
from tablemill.dialects.syntax.types import Type
from tablemill.dialects.warehouse.dialect import WarehouseDialect
from tablemill.dialects.warehouse.values import Value


class Field(NamedTuple):
    """A column. DuckDB ignores case, so it may be stored under another name than the warehouse's."""

    name: str
    stored: str
    type: Type
    required: bool = False
    default: str = "NULL"  # as DuckDB SQL


class StoredTable(NamedTuple):
    path: tuple[str, ...]  # in DuckDB
    fields: tuple[Field, ...]
    is_temporary: bool = False
    hidden: "StoredTable | None" = None  # the lasting table of the same name, which is back when this one is dropped


@dataclass(frozen=True)
class Session:
    tables: Mapping[str, StoredTable | CreateView] = field(default_factory=dict)
    storage: Mapping[tuple[str, ...], StoredTable] = field(default_factory=dict)  # by full name, read-only
    functions: Mapping[str, tuple[CreateFunction, ...]] = field(default_factory=dict)
    sequences: Mapping[str, Value] = field(default_factory=dict)  # the next number of each
    variables: Mapping[str, Value] = field(default_factory=dict)
    cursors: Mapping[str, Query] = field(default_factory=dict)
    settings: Mapping[str, str] = field(default_factory=dict)  # those that the script has changed


SETTINGS = {
    "WEEK_START": "0",
    "WEEK_OF_YEAR_POLICY": "0",
    "TWO_DIGIT_CENTURY_START": "1970",
    "DATE_INPUT_FORMAT": "AUTO",
    "TIME_INPUT_FORMAT": "AUTO",
    "TIMESTAMP_INPUT_FORMAT": "AUTO",
    "DATE_OUTPUT_FORMAT": "YYYY-MM-DD",
    "TIME_OUTPUT_FORMAT": "HH24:MI:SS",
    "TIMESTAMP_OUTPUT_FORMAT": "YYYY-MM-DD HH24:MI:SS.FF3 TZHTZM",
    "TIMESTAMP_NTZ_OUTPUT_FORMAT": "YYYY-MM-DD HH24:MI:SS.FF3",
    "TIMESTAMP_LTZ_OUTPUT_FORMAT": "",
    "TIMESTAMP_TZ_OUTPUT_FORMAT": "",
    "TIMESTAMP_TYPE_MAPPING": "TIMESTAMP_NTZ",
    "QUOTED_IDENTIFIERS_IGNORE_CASE": "FALSE",
    "DEFAULT_NULL_ORDERING": "LAST",
    "ERROR_ON_NONDETERMINISTIC_MERGE": "TRUE",
    "ERROR_ON_NONDETERMINISTIC_UPDATE": "FALSE",
}


class Context(NamedTuple):
    """What a translation needs to know."""

    dialect: WarehouseDialect
    session: Session
    fetch: Callable[[str], list[tuple[str | None, ...]]]  # runs a DuckDB query whose columns are text

    @property
    def snowflake(self) -> bool:
        return self.dialect.is_snowflake

    @property
    def time_zone(self) -> str:
        return self.session.settings.get("TIMEZONE", self.dialect.time_zone)

    def setting(self, name: str) -> str:
        return self.session.settings.get(name, SETTINGS[name])

    def text_of(self, value: Value) -> str | None:
        """Works out a value that does not depend on a row."""
        return self.fetch(f"SELECT CAST({value.sql} AS VARCHAR)")[0][0] if value.constant is None else value.constant
