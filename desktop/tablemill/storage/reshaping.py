"""A table with other columns, while each row keeps its load and its change time."""

from msgspec.structs import replace

from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column, ColumnKind, Part, Table
from tablemill.storage.layout import CHANGED_AT, LOAD
from tablemill.storage.parts import PartList, PartWriter, Written, rows_of


def reshaped(writer: PartWriter, table: Table, columns: tuple[Column, ...], version: int) -> Table:
    """No row is written again where columns only widen or are added at the end."""
    old = {column.name.lower(): column for column in table.columns}
    pairs = [(old[column.name.lower()], column) for column in columns if column.name.lower() in old]
    retyped = [was for was, column in pairs if not _widens(was, column)]
    key = tuple(column.name for name in table.primary_key for was, column in pairs if was.name == name)
    if not retyped and list(old) == [column.name.lower() for column in columns[: len(old)]]:
        return replace(table.with_columns(columns), primary_key=key)

    def rewritten(parts: tuple[Part, ...]) -> tuple[Part, ...]:
        cells = {column: quote_name(was.name) for was, column in pairs}
        values = ", ".join(f"TRY_CAST({cells.get(c, 'NULL')} AS {c.type}) AS {quote_name(c.name)}" for c in columns)
        rows, source = PartList(writer, columns), PartList(writer, table.columns, parts).relation
        rows.add_with_origin(f"SELECT {values}, {CHANGED_AT}, {LOAD} FROM {source}")
        return rows.merged()

    if any(writer.count(rows_of(table), f"{quote_name(column.name)} IS NOT NULL") for column in retyped):
        table = replace(table, corrected_in=version)
    parts, overridden = rewritten(table.parts), rewritten(table.overridden)
    return replace(table, columns=columns, primary_key=key, parts=parts, overridden=overridden)


def with_values(writer: PartWriter, table: Table, name: str, values: Written) -> Table:
    """With other values in one column: first those of its rows, then those of its hidden rows."""
    columns = tuple(replace(values.columns[0], name=name) if c.name == name else c for c in table.columns)

    def rewritten(parts: tuple[Part, ...], start: int) -> tuple[Part, ...]:
        rows, old = PartList(writer, columns), PartList(writer, table.columns, parts)
        new = f"(FROM {values.relation} LIMIT {old.row_count} OFFSET {start}) AS new(value)"
        rows.add_with_origin(
            f"SELECT old.* REPLACE (new.value AS {quote_name(name)}) FROM {old.relation} AS old POSITIONAL JOIN {new}"
        )
        return rows.merged()

    parts, overridden = rewritten(table.parts, 0), rewritten(table.overridden, table.row_count)
    return replace(table, columns=columns, parts=parts, overridden=overridden)


def _widens(old: Column, new: Column) -> bool:
    if old.kind is new.kind is ColumnKind.DECIMAL:
        return all(a <= b for a, b in zip(_digits(old), _digits(new), strict=True))
    is_wider_number = old.kind in (ColumnKind.INTEGER, ColumnKind.DECIMAL) and new.kind in (
        ColumnKind.DECIMAL,
        ColumnKind.FLOAT,
    )
    return old.type == new.type or is_wider_number or (old.kind, new.kind) == (ColumnKind.DATE, ColumnKind.TIMESTAMP)


def _digits(decimal: Column) -> list[int]:
    """All that it has, and those after the point."""
    return [int(each) for each in decimal.type.removeprefix("DECIMAL").strip("()").split(",")]
