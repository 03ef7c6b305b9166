"""The rules of a load: full or incremental, with or without a primary key. Each load writes a new version."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from tablemill.model.errors import InvalidInput
from tablemill.model.mappings import Strategy
from tablemill.model.names import match_name
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column, Kind, Table, find_column
from tablemill.storage.catalog import columns_of
from tablemill.storage.database import Cursor
from tablemill.storage.layout import CHANGED_AT, DRAFT, rows_of
from tablemill.storage.selection import changed_at, moment_sql, names_of

_DATED_KINDS = (Kind.DATE, Kind.TIMESTAMP)


@dataclass(frozen=True)
class Load:
    incremental: bool = False
    primary_key: Sequence[str] = ()  # none keeps the table's
    strategy: Strategy = "upsert"
    deleted: Callable[[Table], str] = lambda _: "false"  # the condition for rows that go before an incremental load
    may_change_key: bool = False


class Rows(NamedTuple):
    version: int
    columns: tuple[Column, ...]
    row_count: int
    primary_key: tuple[str, ...] = ()
    has_change_times: bool = False


Write = Callable[[str], Rows]  # keeps the rows of a query as a new version


def write_rows(cursor: Cursor, query: str, version: int) -> Rows:
    """Keeps a query's rows as a version. A job's draft is renamed instead of copied, except in a dry run."""
    sql = f"CREATE TABLE {rows_of(version)} AS {query}"
    if query == f"FROM {DRAFT}" and version >= 0:
        sql = f"ALTER TABLE {DRAFT} RENAME TO rows_{version}; SELECT count(*) FROM {rows_of(version)}"
    [(row_count,)] = cursor.execute(sql).fetchall()
    return Rows(version, columns_of(cursor, rows_of(version)), row_count)


def load_rows(cursor: Cursor, write: Write, old: Table | None, relation: str, load: Load, now: datetime) -> Rows:
    """Loads the rows of `relation` over or into `old`. A full load without a key is one CREATE TABLE AS."""
    batch = write(f"FROM {relation}")
    if any(column.name.lower() == CHANGED_AT for column in batch.columns):
        raise InvalidInput(f'The column name "{CHANGED_AT}" is reserved.')
    if key := _key_for(old, batch.columns, load):
        batch = _one_row_per_key(cursor, write, batch._replace(primary_key=key), load.strategy)
    return _merged(cursor, write, old, batch, load, now) if old and load.incremental else batch


def check_key(cursor: Cursor, table: Table, key: Sequence[str]) -> None:
    """Refuses a key that the table's rows do not bear out."""
    _refuse_empty_keys(cursor, rows_of(table.version), key)
    if repeated := _repeated_keys(cursor, rows_of(table.version), key):
        raise InvalidInput(f"The table has several rows with the same key: {repeated}.")


def _key_for(old: Table | None, columns: tuple[Column, ...], load: Load) -> tuple[str, ...]:
    names, current = [column.name for column in columns], old.primary_key if old else ()
    if not load.primary_key and not load.incremental and not all(match_name(name, names) for name in current):
        return ()  # a table of another shape takes this one's place
    wanted = [name.strip() for name in load.primary_key if name.strip()] or current
    key = tuple(dict.fromkeys(find_column(columns, name, "For its primary key, the data").name for name in wanted))
    if current and set(map(str.lower, key)) != set(map(str.lower, current)) and not load.may_change_key:
        raise InvalidInput(
            f"The table's primary key is {', '.join(current)}, but this load's is {', '.join(key)}. "
            "Change the key of the table first."
        )
    return key


def _one_row_per_key(cursor: Cursor, write: Write, batch: Rows, strategy: Strategy) -> Rows:
    rows, key = rows_of(batch.version), batch.primary_key
    _refuse_empty_keys(cursor, rows, key)
    if not _repeated_keys(cursor, rows, key):
        return batch
    if strategy != "keep_last" and (clashes := _repeated_keys(cursor, f"(SELECT DISTINCT * FROM {rows})", key)):
        raise InvalidInput(
            f"Different rows have the same primary key: {clashes}. Remove them, or choose to keep the last of each."
        )
    kept = write(
        f"""SELECT {names_of(batch.columns)} FROM (SELECT *, row_number() OVER () AS {CHANGED_AT} FROM {rows})
            QUALIFY {CHANGED_AT} = max({CHANGED_AT}) OVER (PARTITION BY {_listed(key)}) ORDER BY {CHANGED_AT}""",
    )
    cursor.execute(f"DROP TABLE {rows}")
    return kept._replace(primary_key=key)


def _merged(cursor: Cursor, write: Write, old: Table, batch: Rows, load: Load, now: datetime) -> Rows:
    old_rows, new_rows = rows_of(old.version), rows_of(batch.version)
    columns, old_values, new_values = _aligned(cursor, old, batch)
    key = tuple(find_column(columns, name, str(old.id)).name for name in batch.primary_key)
    if key and not old.primary_key:
        check_key(cursor, old, [old.column(name).name for name in key])
    kept = f"(SELECT {old_values}, {changed_at(old)} AS {CHANGED_AT} FROM {old_rows} WHERE NOT ({load.deleted(old)}))"
    added = f"(SELECT {new_values}, {moment_sql(now)} AS {CHANGED_AT} FROM {new_rows})"
    if key and load.strategy == "insert":
        if clashes := _repeated_keys(cursor, f"({kept} UNION ALL {added})", key):
            raise InvalidInput(f"The load only inserts, but the table has these keys already: {clashes}.")
    elif key:
        if all(column.kind is Kind.TEXT for column in columns):  # as in Keboola, a row of text that is equal stays
            same = " AND ".join(f"a.{name} IS NOT DISTINCT FROM k.{name}" for name in map(_name, columns))
            added = f"(FROM {added} a ANTI JOIN {kept} k ON {same})"
        kept = f"(FROM {kept} ANTI JOIN {added} USING ({_listed(key)}))"
    merged = write(f"FROM {kept} UNION ALL FROM {added}")
    cursor.execute(f"DROP TABLE {new_rows}")
    return Rows(merged.version, merged.columns[:-1], merged.row_count, key, has_change_times=True)


def _aligned(cursor: Cursor, old: Table, batch: Rows) -> tuple[list[Column], str, str]:
    """The columns after an incremental load, and the select lists that bring the old and the new rows to them."""
    incoming = {column.name: column for column in batch.columns}
    if missing := [f'"{column.name}"' for column in old.columns if not match_name(column.name, incoming)]:
        raise InvalidInput(f"An incremental load needs every column of the table, but lacks {', '.join(missing)}.")
    sides: list[tuple[Column, str, str]] = []
    for column in old.columns:
        new = incoming.pop(match_name(column.name, incoming) or "")
        type = _common_type(cursor, column, rows_of(old.version), new, rows_of(batch.version))
        sides.append((Column(column.name, type), _name(column), _name(new)))
    sides += [(new, "NULL", _name(new)) for new in incoming.values()]
    old_values = ", ".join(f"CAST({value} AS {column.type}) AS {_name(column)}" for column, value, _ in sides)
    new_values = ", ".join(f"CAST({value} AS {column.type}) AS {_name(column)}" for column, _, value in sides)
    return [column for column, _, _ in sides], old_values, new_values


def _refuse_empty_keys(cursor: Cursor, rows: str, key: Sequence[str]) -> None:
    for name in key:
        if cursor.execute(f"SELECT 1 FROM {rows} WHERE {quote_name(name)} IS NULL LIMIT 1").fetchall():
            raise InvalidInput(f'The primary key column "{name}" is empty (NULL) in some rows.')


def _repeated_keys(cursor: Cursor, rows: str, key: Sequence[str]) -> str:
    """A few of them, in words."""
    texts = ", ".join(f"left({quote_name(name)}::VARCHAR, 60)" for name in key)
    query = f"SELECT {texts} FROM {rows} GROUP BY {_listed(key)} HAVING count(*) > 1 ORDER BY {_listed(key)} LIMIT 6"
    found = [", ".join(map("{} = {}".format, key, values)) for values in cursor.execute(query).fetchall()]
    return "; ".join(found[:5]) + ("; and more" if len(found) > 5 else "")


def _name(column: Column) -> str:
    return quote_name(column.name)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(quote_name, names))


def _common_type(cursor: Cursor, old: Column, old_rows: str, new: Column, new_rows: str) -> str:
    """The table's own type if the new values fit it, else a wider one. The values decide, not only their types."""
    if old.type == new.type or _first_value(cursor, new, new_rows) is None:
        return old.type
    for type in _candidate_types(old, new):
        if _first_lost(cursor, new, new_rows, type) is None and _first_lost(cursor, old, old_rows, type) is None:
            return type
    if _first_value(cursor, old, old_rows) is None:
        return new.type
    example = _first_lost(cursor, new, new_rows, old.type) or _first_value(cursor, new, new_rows)
    raise InvalidInput(
        f'The column "{old.name}" is {old.type}, and cannot take the {new.type} value "{example}" without loss. '
        "Convert the column first, or replace the table with a full load."
    )


def _candidate_types(old: Column, new: Column) -> list[str]:
    if old.kind.is_number and new.kind.is_number:
        scale = max(int(found[1]) if (found := re.search(r",\s*(\d+)\)", c.type)) else 0 for c in (old, new))
        exact = [f"DECIMAL({digits},{scale})" for digits in (18, 38) if digits == 38 or scale <= 4]
        if Kind.FLOAT in (old.kind, new.kind):
            return [old.type, "DOUBLE"]
        return [old.type, *(exact if scale else ["BIGINT", "HUGEINT", new.type])]
    if old.kind is Kind.TEXT:
        return [old.type, "VARCHAR"]
    if old.kind is new.kind or (old.kind in _DATED_KINDS and new.kind in _DATED_KINDS):
        return [old.type, new.type]
    return [old.type] if new.kind is Kind.TEXT else []


def _first_lost(cursor: Cursor, column: Column, rows: str, type: str) -> str | None:
    """A value that does not come back the same from `type`."""
    if type == column.type:
        return None
    name = quote_name(column.name)
    back = f"TRY_CAST(TRY_CAST({name} AS {type}) AS {column.type})"
    return _first_value(cursor, column, rows, f"{back} IS DISTINCT FROM {name}")


def _first_value(cursor: Cursor, column: Column, rows: str, condition: str = "true") -> str | None:
    name = quote_name(column.name)
    query = f"SELECT left({name}::VARCHAR, 60) FROM {rows} WHERE {name} IS NOT NULL AND {condition} LIMIT 1"
    return next((str(value) for (value,) in cursor.execute(query).fetchall()), None)
