"""Reads a column of Storage as another type, by the rules for a file's cells, so that a reload gives the same."""

from msgspec.structs import replace

from tablemill.files.cells import Cells, Unreadable
from tablemill.files.conversion import Conversion, column_names
from tablemill.files.precedent import Precedent
from tablemill.model.errors import InvalidInput
from tablemill.model.imports import ColumnReading, ImportOptions, ReadAs
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column, ColumnKind, Table
from tablemill.storage.parts import PartWriter, Written, rows_of

_FLOAT_DIGITS = 15


def retyped_values(writer: PartWriter, table: Table, column: Column, choice: ReadAs) -> tuple[Written, ColumnReading]:
    """The new values of its rows and then of its hidden rows, in order, and how they were read."""
    rows = rows_of(replace(table, parts=(*table.parts, *table.overridden)))
    texts = f"(SELECT {quote_name(column.name)}::VARCHAR AS c0 FROM {rows})"
    cells = Cells(
        texts, [column.name], ImportOptions(types={column_names([column.name])[0]: choice}), has_empty_rows=False
    )
    try:
        conversion = Conversion(writer.cursor, cells, Precedent())
        values = writer.write(conversion.query())
    except Unreadable as problem:
        raise InvalidInput(f"{table.id} {problem}") from problem
    kind, losses = values.columns[0].kind, {"would become empty": "value IS NULL AND trim(c0) <> ''"}
    if kind.is_number:
        losses["would lose the zeros that it begins with"] = "regexp_matches(c0, '^[^0-9.,]*0[0-9]')"
    if kind is ColumnKind.FLOAT:
        digits = "trim(regexp_replace(c0, '[eE].*|[^0-9]', '', 'g'), '0')"
        losses["would lose its last digits"] = f"strlen({digits}) > {_FLOAT_DIGITS}"
    for why, condition in losses.items():
        query = f"SELECT left(c0, 60) FROM {texts} POSITIONAL JOIN {values.relation} AS new(value) WHERE {condition}"
        if lost := writer.cursor.execute(f"{query} LIMIT 1").fetchall():
            raise InvalidInput(f'The column "{column.name}" keeps its type, because "{lost[0][0]}" {why}.')
    [reading] = conversion.readings().values()
    return values, reading
