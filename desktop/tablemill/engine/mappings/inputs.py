"""Carries out the input mappings: the queries that bring Storage into a staging."""

from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from msgspec.structs import replace

from tablemill.model.errors import NotFound
from tablemill.model.mappings import (
    ADAPTIVE,
    ColumnType,
    InputMapping,
    bucket_of,
    check_mappings,
    expanded,
    is_pattern,
)
from tablemill.model.names import CHANGE_TIME, TableId
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Table, column_finder
from tablemill.model.transformation import Transformation
from tablemill.sql.plan.script import Plan
from tablemill.sql.plan.statements import words_in
from tablemill.storage.catalog import Bookmark, Catalog
from tablemill.storage.layout import CHANGED_AT, view_of
from tablemill.storage.parts import moment_sql, rows_with_origin
from tablemill.storage.selection import changed, converted, matching


class Input(NamedTuple):
    name: str  # in the SQL
    table: Table
    query: str
    bookmark: Bookmark | None  # to keep if the run succeeds


class Rows(Enum):
    """Which rows an adaptive input gives."""

    NEW = auto()
    ALL = auto()
    AGAIN = auto()  # those that it gave last time


def plan_inputs(document: Transformation, catalog: Catalog, rows: Rows = Rows.NEW) -> list[Input]:
    """What a run would stage now, with whole buckets spelled out."""
    mappings = [plain for mapping in document.inputs for plain in _plain_inputs(mapping, catalog)]
    check_mappings(tuple(mappings), ())
    bookmarks = catalog.bookmarks(document.id)
    wants_change_time = _refers_to_change_time(document)
    inputs = []
    for mapping in mappings:
        try:
            table = catalog.get(TableId.parse(mapping.source))
            old = bookmarks.get(table.identity) if rows is not Rows.ALL else None
            after = (old.read_from if rows is Rows.AGAIN else old.read_until) if old else None
            query = input_query(mapping, table, after, wants_change_time)
        except NotFound as error:
            raise NotFound(f'The input "{mapping.destination}" cannot be read. {error}') from error
        bookmark = Bookmark(document.id, table.identity, max(table.updated_at, after or table.updated_at), after)
        inputs.append(Input(mapping.destination, table, query, bookmark if mapping.changed_since == ADAPTIVE else None))
    return inputs


def input_query(
    mapping: InputMapping, table: Table, read_until: datetime | None = None, with_change_time: bool = False
) -> str:
    """The DuckDB query for one input. An adaptive one takes the rows that changed after `read_until`."""
    wanted = mapping.column_types or [ColumnType(name) for name in mapping.columns or (c.name for c in table.columns)]
    values, column_called = [], column_finder(table.columns, str(table.id))
    for each in wanted:
        if each.source.lower() != CHANGE_TIME:
            column = column_called(each.source)
            conversion = replace(each, convert_empty_values_to_null=True) if mapping.empty_as_null else each
            value = converted(column, conversion, str(table.id))
            value = f"coalesce(({value})::VARCHAR, '')" if mapping.as_text and not each.type else value
            values.append(f"{value} AS {quote_name(each.destination or column.name)}")
    conditions = [matching(table, mapping.filter)] if mapping.filter else []
    if mapping.changed_since == ADAPTIVE:
        conditions += [f"{CHANGED_AT} > {moment_sql(read_until)}"] if read_until else []
    elif mapping.changed_since:
        conditions.append(changed(">=", mapping.changed_since))
    if with_change_time := with_change_time and mapping.keep_internal_timestamp_column:
        values.append(f"timezone('UTC', {CHANGED_AT}) AS {CHANGE_TIME}")
    source = rows_with_origin(table) if with_change_time or mapping.changed_since else view_of(table.id)
    where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
    return f"SELECT {', '.join(values)} FROM {source}{where}{f' LIMIT {mapping.limit}' if mapping.limit else ''}"


def _refers_to_change_time(document: Transformation) -> bool:
    if document.language.is_sql:
        return Plan.of(document).refers_to(CHANGE_TIME)
    return any(CHANGE_TIME in words_in(code.script, document.language) for _, _, code in document.enabled_codes())


def _plain_inputs(mapping: InputMapping, catalog: Catalog) -> list[InputMapping]:
    if not is_pattern(mapping.source):
        return [] if mapping.optional and not catalog.find(TableId.parse(mapping.source)) else [mapping]
    bucket = catalog.bucket(bucket_of(mapping.source))
    return expanded(mapping, [str(table.id) for table in catalog.tables_in(bucket.id)])
