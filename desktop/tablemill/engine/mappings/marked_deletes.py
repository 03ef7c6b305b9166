"""The load of Bizzflow's `mark_deletes`: no row ever goes, and a column says what last happened to each."""

from collections.abc import Sequence

from tablemill.model.mappings import LAST_OPERATION
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Table, find_column
from tablemill.storage.catalog import columns_of
from tablemill.storage.database import Cursor
from tablemill.storage.parts import rows_of
from tablemill.storage.selection import names_of


def with_marks(rows: str, table: Table | None, key: Sequence[str], cursor: Cursor) -> str:
    """The whole table after the load: each of `rows` as inserted or updated, and its other rows as deleted."""
    columns = [column for column in columns_of(cursor, rows) if column.name.lower() != LAST_OPERATION]
    keys = [quote_name(find_column(columns, name, "For its primary key, the data").name) for name in key]
    if table is None or not table.row_count:
        return f"(SELECT {names_of(columns)}, 'I' AS {LAST_OPERATION} FROM {rows})"
    stored = {column.name.lower(): column for column in table.columns}
    same_key = " AND ".join(f"new.{name} = old.{name}" for name in keys)
    earlier = f"coalesce(old.{LAST_OPERATION}, 'I')" if LAST_OPERATION in stored else "'I'"
    new, old, differences = [], [], [f"{earlier} = 'D'"]
    for column in columns:
        name, before = quote_name(column.name), stored.get(column.name.lower())
        new.append(f"new.{name}")
        old.append(f"old.{name}" if before else "NULL")
        cast = "" if not before or before.kind is column.kind else "::VARCHAR"
        differences.append(f"{new[-1]}{cast} IS DISTINCT FROM {old[-1]}{cast}")
    mark = f"CASE WHEN old.{keys[0]} IS NULL THEN 'I' WHEN {' OR '.join(differences)} THEN 'U' ELSE {earlier} END"
    return f"""(
        SELECT {", ".join(new)}, {mark} AS {LAST_OPERATION} FROM {rows} new LEFT JOIN {rows_of(table)} old ON {same_key}
        UNION ALL SELECT {", ".join(old)}, 'D' FROM {rows_of(table)} old ANTI JOIN {rows} new ON {same_key})"""
