"""Whether a column's values fit a type of a database exactly, and how they are sent. Databases round without a word."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import mysql, postgresql

from tablemill.databases.reflection import ServerType
from tablemill.databases.server_types import SqlType, decimals_of, duckdb_type
from tablemill.databases.values import (
    MOMENTS,
    SIZED_DECIMAL,
    TEXT,
    TIMESTAMPTZ,
    converted,
    decimals,
    holds,
    is_integer,
    is_number,
    one_value,
    scale_of,
)
from tablemill.model.connections import System
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.tables import Column, ColumnKind
from tablemill.storage.database import Cursor

_FLOATS = ("FLOAT", "DOUBLE")
# Storage's own Arrow streams would change values of these types.
_LOST_IN_ARROW = re.compile(r"HUGEINT|INTERVAL|TIME WITH|BIT|BIGNUM|UNION")


class Fit(NamedTuple):
    """DuckDB SQL about one column."""

    value: str  # what to send
    type: str  # of that; PostgreSQL gets only text, and this says what the text spells
    conditions: tuple[str, ...] = ()  # which each value that is not NULL must meet


def fit(column: Column, type: ServerType, system: System) -> Fit:
    name = quote_name(column.name)
    if isinstance(type, str):
        return _in_duckdb(column, type)
    if system is System.SQLITE:
        return _in_sqlite(column, type)
    if isinstance(type, sa.ARRAY) and column.type.endswith("]"):
        return _as_array(name, column.type, type.item_type)
    if isinstance(type, sa.ARRAY) and _has_limit(type.item_type):  # the elements of the text could be rounded or cut
        text = _text_of(name, column.type)
        own = _as_array(converted(text, f"{TEXT}[]"), f"{TEXT}[]", type.item_type)
        return own._replace(conditions=(holds(text, f"{TEXT}[]"), *own.conditions))
    own = _as_scalar(name, column.type, type, system)
    if system is System.POSTGRESQL:
        return own._replace(value=_postgresql_text(own), type=TEXT if own.type in ("JSON", "BLOB") else own.type)
    if own.type in MOMENTS:  # Python has no others
        own = own._replace(conditions=(*own.conditions, f"coalesce(year(TRY({own.value})), 0) BETWEEN 1 AND 9999"))
    if own.type in _FLOATS and system in (System.MYSQL, System.MSSQL, System.EXASOL, System.TERADATA):
        own = own._replace(conditions=(*own.conditions, f"isfinite(TRY({own.value}))"))
    if own.type in ("JSON", "UUID"):
        return own._replace(value=f"{own.value}::VARCHAR", type=TEXT)
    return own._replace(value=f"{own.value}::TIMESTAMP") if own.type == TIMESTAMPTZ else own


def misfits(cursor: Cursor, query: str, fits: Sequence[tuple[Column, Fit]]) -> list[str | None]:
    """For each column, one of its values that does not fit."""
    found = [
        one_value(f"{quote_name(column.name)}::VARCHAR", unless=" AND ".join(own.conditions))
        if own.conditions
        else "NULL"
        for column, own in fits
    ]
    if set(found) <= {"NULL"}:
        return [None] * len(fits)
    return list(cursor.execute(f"SELECT {', '.join(found)} FROM ({query})").fetchall()[0])


def _has_limit(type: SqlType) -> bool:
    return decimals_of(type, System.POSTGRESQL) is not None or bool(getattr(type, "length", None))


def _text_of(value: str, type: str) -> str:
    if type == "BLOB":
        return rf"('\x' || lower(hex({value})))"
    is_nested = type != "JSON" and Column("", type).kind is ColumnKind.NESTED
    return f"to_json({value})::VARCHAR" if is_nested else f"{value}::VARCHAR"


def _as_scalar(value: str, own_type: str, type: SqlType, system: System) -> Fit:
    text, target, places = _text_of(value, own_type), duckdb_type(type, system), decimals_of(type, system)
    if target == SIZED_DECIMAL or (system is System.POSTGRESQL and isinstance(type, sa.Numeric)):
        # The database reads the digits itself, and refuses a number that is too large.
        scale, is_special = scale_of(own_type), f"regexp_full_match({text}, '(?i)-?(nan|inf|infinity)')"
        is_short = "true" if places is None else f"{decimals(text)} <= {places}"
        is_safe = scale is not None and (places is None or scale <= places)
        own = Fit(text, TEXT) if scale is None else Fit(value, own_type)
        return own if is_safe else own._replace(conditions=(f"({is_special} OR {is_number(text)} AND {is_short})",))
    own = _converted(value, own_type, target)
    conditions = list(own.conditions)
    if places is not None and scale_of(target) is None and (places < 6 or target in _FLOATS):
        conditions.append(f"{decimals(text)} <= {places}")
    if target == TEXT and isinstance(length := getattr(type, "length", None), int):
        conditions.append(f"length({text}) <= {length}")
    if isinstance(type, sa.Enum):
        conditions.append(f"{text} IN ({', '.join(map(quote_text, type.enums)) or 'NULL'})")
    if isinstance(type, postgresql.INTERVAL) and type.fields and "second" not in type.fields.lower():
        interval = converted(text, "INTERVAL", "TRY_CAST")
        conditions.append(f"date_trunc({quote_text(type.fields.split()[-1])}, {interval}) = {interval}")
    if isinstance(type, mysql.YEAR):  # it would make 2024 of 24
        conditions.append(f"length({text}) = 4")
    if isinstance(type, sa.BINARY) and type.length:  # it would be filled up with zeros
        conditions.append(f"octet_length(TRY({own.value})) = {type.length}")
    return own._replace(conditions=tuple(conditions))


def _converted(value: str, own_type: str, target: str) -> Fit:
    """A moment without a zone is in UTC, as everywhere in Tablemill."""
    text = _text_of(value, own_type)
    if own_type == target:
        return Fit(value, target)
    if target == "BIGINT" and (own_type == "BOOLEAN" or (is_integer(own_type) and not re.search("UB|HU", own_type))):
        return Fit(f"{value}::BIGINT", target)
    if target == "BLOB":
        return Fit(f"CASE WHEN {holds(text, target)} THEN {converted(text, target)} ELSE encode({text}) END", target)
    if target == TIMESTAMPTZ:
        return Fit(converted(text, target), target, (f"({holds(text, target)} OR {holds(text, 'TIMESTAMP')})",))
    if target in MOMENTS:
        text = rf"regexp_replace({text}, '(\+00(:?00)?|Z)$', '')"
    return Fit(converted(text, target), target, () if target == TEXT else (holds(text, target),))


def _postgresql_text(own: Fit) -> str:
    text = _text_of(own.value, own.type)
    if own.type not in MOMENTS:
        return text
    before_christ = rf"regexp_replace({text}, '^(\S+) \(BC\)(.*)', '\1\2 BC')"
    return f"CASE WHEN {own.value} < '0001-01-01' THEN {before_christ} ELSE {text} END"


def _as_array(value: str, own_type: str, item_type: SqlType, depth: int = 0) -> Fit:
    """PostgreSQL's spelling of a list, or of a list of lists."""
    item, own_type = f"item_{depth}", own_type[: own_type.rindex("[")]
    if own_type.endswith("]"):
        inner = _as_array(item, own_type, item_type, depth + 1)
        text = inner.value
    else:
        inner = _as_scalar(item, own_type, item_type, System.POSTGRESQL)
        text = rf"""'"' || regexp_replace({_postgresql_text(inner)}, '["\\]', '\\\0', 'g') || '"'"""
    items = f"array_to_string(list_transform({value}, lambda {item}: coalesce({text}, 'NULL')), ',')"
    misfit = f"{item} IS NOT NULL AND ({' AND '.join(inner.conditions)}) IS NOT true"
    conditions = (f"len(list_filter({value}, lambda {item}: {misfit})) = 0",) if inner.conditions else ()
    return Fit(f"('{{' || {items} || '}}')", TEXT, conditions)


def _in_sqlite(column: Column, type: SqlType) -> Fit:
    """Any column takes any value, but most turn what looks like a number into one of about 15 digits."""
    name, own_type = quote_name(column.name), column.type
    text, is_whole = _text_of(name, own_type), is_integer(own_type) and not re.search("UB|HU", own_type)
    if own_type == "BLOB":
        return Fit(name, own_type)
    if isinstance(type, sa.String):
        return Fit(text, TEXT)
    if own_type in _FLOATS:
        return Fit(f"{text}::DOUBLE", "DOUBLE", (f"NOT isnan({name})",))
    keeps_as_sent = isinstance(type, sa.types.NullType | sa.LargeBinary)
    if own_type == "BOOLEAN" or (is_whole and not isinstance(type, sa.Float)):
        return Fit(name, own_type)
    if keeps_as_sent or column.kind in (ColumnKind.DATE, ColumnKind.TIME, ColumnKind.TIMESTAMP):
        return Fit(f"{text} || ':00'" if own_type == TIMESTAMPTZ else text, TEXT)
    as_integer = "false" if isinstance(type, sa.Float) else rf"{text} = TRY_CAST({text} AS BIGINT)::VARCHAR"
    is_word = rf"NOT regexp_full_match({text}, '\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*')"
    return Fit(text, TEXT, (f"({is_word} OR {as_integer} OR {holds(text, 'DOUBLE')})",))


def _in_duckdb(column: Column, type: str) -> Fit:
    """The other file casts what it gets."""
    name, conditions = quote_name(column.name), tuple[str, ...]()
    is_scalar = scale_of(type) is not None or type in (*_FLOATS, *MOMENTS, "TIME", "BOOLEAN", TEXT)
    if is_scalar:
        name, _, conditions = _converted(name, column.type, type)
    elif type != column.type:
        back = f"TRY_CAST(TRY_CAST({name} AS {type}) AS {column.type})"
        is_as_text = column.kind is ColumnKind.TEXT and type in ("UUID", "INTERVAL", "JSON")
        conditions = (holds(name, type) if is_as_text else f"{back} IS NOT DISTINCT FROM {name}",)
    is_lost = _LOST_IN_ARROW.search(type if is_scalar else column.type)
    return Fit(f"{name}::VARCHAR" if is_lost else name, type, conditions)
