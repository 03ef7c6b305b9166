"""Snowflake's INFORMATION_SCHEMA, with the columns whose values are known here."""

from collections.abc import Sequence

from tablemill.dialects.syntax.types import INT64, MAX_PRECISION, TEXT, Kind, Type
from tablemill.dialects.warehouse.information_schema import CatalogView, ListedTable
from tablemill.dialects.warehouse.session import OWN_DATABASE, OWN_SCHEMA, StoredField
from tablemill.dialects.warehouse.values import Value
from tablemill.model.quoting import quote_name

_LONGEST_TEXT, _LONGEST_BINARY, _SECOND_DIGITS = 16_777_216, 8_388_608, 9  # where a column declares none
_TYPE_NAMES = {
    **dict.fromkeys([Kind.INTEGER, Kind.DECIMAL], "NUMBER"),
    **{Kind.DATETIME: "TIMESTAMP_NTZ", Kind.INSTANT: "TIMESTAMP_LTZ", Kind.ZONED: "TIMESTAMP_TZ"},
    **{Kind.LIST: "ARRAY", Kind.STRUCT: "OBJECT", Kind.NULL: "TEXT"},
}
_PLACE = dict.fromkeys(["TABLE_CATALOG", "TABLE_SCHEMA", "TABLE_NAME"], TEXT)
_SIZES = ["CHARACTER_MAXIMUM_LENGTH", "NUMERIC_PRECISION", "NUMERIC_SCALE", "DATETIME_PRECISION"]


def _tables(tables: Sequence[ListedTable]) -> list[Sequence[object]]:
    def about(table: ListedTable) -> tuple[object, ...]:
        if table.stored is None:
            return "VIEW", "NO", None
        count = Value(f"(SELECT count(*) FROM {quote_name(*table.stored.path)})", INT64)
        return ("TEMPORARY TABLE", "YES", count) if table.stored.is_temporary else ("BASE TABLE", "NO", count)

    return [(OWN_DATABASE, table.schema, table.name, *about(table)) for table in tables]


def _columns(tables: Sequence[ListedTable]) -> list[Sequence[object]]:
    def about(field: StoredField) -> tuple[object, ...]:
        kind = field.type.kind
        return "NO" if field.required else "YES", _TYPE_NAMES.get(kind, kind.name), *_sizes(field.type)

    return [
        (OWN_DATABASE, table.schema, table.name, field.name, position, *about(field))
        for table in tables
        for position, field in enumerate(table.fields, 1)
    ]


def _sizes(type: Type) -> tuple[int | None, ...]:
    if type.is_exact:
        return None, MAX_PRECISION if type == INT64 else type.precision, type.scale, None
    if type.is_timestamp or type.kind is Kind.TIME:
        return None, None, None, _SECOND_DIGITS if type.limit is None else type.limit
    longest = {Kind.TEXT: _LONGEST_TEXT, Kind.BINARY: _LONGEST_BINARY}.get(type.kind)
    return type.limit or longest, None, None, None


VIEWS = {
    "TABLES": CatalogView({**_PLACE, "TABLE_TYPE": TEXT, "IS_TEMPORARY": TEXT, "ROW_COUNT": INT64}, _tables),
    "COLUMNS": CatalogView(
        {**_PLACE, "COLUMN_NAME": TEXT, "ORDINAL_POSITION": INT64, "IS_NULLABLE": TEXT, "DATA_TYPE": TEXT}
        | dict.fromkeys(_SIZES, INT64),
        _columns,
    ),
    "VIEWS": CatalogView(_PLACE, lambda tables: [(OWN_DATABASE, t.schema, t.name) for t in tables if not t.stored]),
    "SCHEMATA": CatalogView(
        {"CATALOG_NAME": TEXT, "SCHEMA_NAME": TEXT},
        lambda tables: [(OWN_DATABASE, schema) for schema in sorted({OWN_SCHEMA, *(t.schema for t in tables)})],
    ),
}
