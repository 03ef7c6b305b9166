"""The type that holds both the rows a table has and those that an incremental load brings."""

import re

from tablemill.model.errors import InvalidInput
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column, ColumnKind
from tablemill.storage.database import Cursor

_MOMENTS = (ColumnKind.DATE, ColumnKind.TIMESTAMP)


def common_type(cursor: Cursor, old: Column, old_rows: str, new: Column, new_rows: str, is_untyped: bool) -> str:
    """The table's own type if the new values fit it, else a wider one. The values decide, not only their types.

    An `is_untyped` column got its type for want of values, and takes the new one if it still has none.
    """
    if old.type == new.type or _first_value(cursor, new, new_rows) is None:
        return old.type
    if is_untyped and _first_value(cursor, old, old_rows) is None:
        return new.type
    for type in _candidates(old, new):
        if _first_lost(cursor, new, new_rows, type) is None and _first_lost(cursor, old, old_rows, type) is None:
            return type
    if _first_value(cursor, old, old_rows) is None:
        return new.type
    example = _first_lost(cursor, new, new_rows, old.type) or _first_value(cursor, new, new_rows)
    raise InvalidInput(
        f'The column "{old.name}" is {old.type}, and cannot take the {new.type} value "{example}" without loss. '
        "Convert the column first, or replace the table with a full load."
    )


def _candidates(old: Column, new: Column) -> list[str]:
    if old.kind.is_number and new.kind.is_number:
        scale = max(int(found[1]) if (found := re.search(r",\s*(\d+)\)", c.type)) else 0 for c in (old, new))
        exact = [f"DECIMAL({digits},{scale})" for digits in (18, 38) if digits == 38 or scale <= 4]
        if ColumnKind.FLOAT in (old.kind, new.kind):
            return [old.type, "DOUBLE"]
        return [old.type, *(exact if scale else ["BIGINT", "HUGEINT", new.type])]
    if old.kind is ColumnKind.TEXT:
        return [old.type, "VARCHAR"]
    if old.kind is new.kind or (old.kind in _MOMENTS and new.kind in _MOMENTS):
        return [old.type, new.type]
    return [old.type] if new.kind is ColumnKind.TEXT else []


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
