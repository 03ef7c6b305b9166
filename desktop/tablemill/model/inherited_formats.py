"""A result shows a column in the format of the input column with the same name, unless it has its own."""

from collections import deque
from collections.abc import Iterable, Sequence

from tablemill.model.formats import DisplayFormat
from tablemill.model.mappings import covers
from tablemill.model.tables import Column, Table
from tablemill.model.transformation import Transformation


def inherited_formats(
    columns: Iterable[Column],
    sources: Iterable[str],
    tables: Sequence[Table],
    transformations: Iterable[Transformation],
) -> dict[str, DisplayFormat]:
    """The formats for `columns` from the tables that `sources` name, or else from what those were made of.

    The nearest table decides, and a format passes only through tables that have a column of that name.
    """
    formats: dict[str, DisplayFormat] = {}
    if not any(table.formats for table in tables):
        return formats
    inputs = {each.id: [mapping.source for mapping in each.inputs] for each in transformations}
    names = {column.name.lower(): column.name for column in columns}  # Snowflake's results are in upper case.
    waiting = deque((source, set(names)) for source in sources)
    asked: dict[str, set[str]] = {}  # the names that each table has been asked about, so that a circle ends
    while waiting:
        source, wanted = waiting.popleft()
        for table in (table for table in tables if covers(source, str(table.id))):
            known = asked.setdefault(str(table.id), set())
            if passing := (wanted & {column.name.lower() for column in table.columns}) - known:
                known |= passing
                for name, format in table.formats.items():
                    if name.lower() in passing:
                        formats.setdefault(names[name.lower()], format)
                makers = inputs.get(table.updated_by.transformation_id or "", [])
                waiting += ((each, passing) for each in ([str(table.alias.source)] if table.alias else makers))
    return formats
