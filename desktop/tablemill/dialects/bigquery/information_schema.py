"""BigQuery's INFORMATION_SCHEMA, with the columns whose values are known here."""

from collections.abc import Iterator, Sequence

from tablemill.dialects.bigquery.dialect import DIALECT
from tablemill.dialects.syntax.types import INT64, MAX_PRECISION, TEXT, Kind, Type
from tablemill.dialects.warehouse.information_schema import CatalogView, ListedTable
from tablemill.dialects.warehouse.refusals import WarehouseError
from tablemill.dialects.warehouse.session import OWN_DATABASE, OWN_SCHEMA

_PLACE = dict.fromkeys(["table_catalog", "table_schema", "table_name"], TEXT)


def tables_seen(qualifiers: Sequence[str], tables: Sequence[ListedTable]) -> list[ListedTable]:
    """Those of the dataset before INFORMATION_SCHEMA, or of all after a region. Temporary tables are in none."""
    dataset = qualifiers[-1] if qualifiers else OWN_SCHEMA
    is_region = dataset.lower().startswith("region-")
    seen = [table for table in tables if table.schema == dataset or is_region]
    if not (seen or is_region or dataset == OWN_SCHEMA):
        raise WarehouseError(f"There is no dataset {dataset} with tables here. The script's own are in {OWN_SCHEMA}.")
    return [table for table in seen if not (table.stored and table.stored.is_temporary)]


def _columns(tables: Sequence[ListedTable]) -> list[Sequence[object]]:
    return [
        (OWN_DATABASE, table.schema, table.name, field.name, position, nullable, _spelled(field.type))
        for table in tables
        for position, field in enumerate(table.fields, 1)
        for nullable in ["NO" if field.required or field.type.kind is Kind.LIST else "YES"]
    ]


def _field_paths(tables: Sequence[ListedTable]) -> list[Sequence[object]]:
    return [
        (OWN_DATABASE, table.schema, table.name, field.name, path, _spelled(type))
        for table in tables
        for field in table.fields
        for path, type in _paths(field.name, field.type)
    ]


def _paths(path: str, type: Type) -> Iterator[tuple[str, Type]]:
    yield path, type
    inside = type.element if type.kind is Kind.LIST else type
    for name, member in inside.members if inside.kind is Kind.STRUCT else ():
        yield from _paths(f"{path}.{name}", member)


def _spelled(type: Type) -> str:
    if type.kind is Kind.LIST:
        return f"ARRAY<{_spelled(type.element)}>"
    if type.kind is Kind.STRUCT:
        return f"STRUCT<{', '.join(f'{name} {_spelled(member)}'.lstrip() for name, member in type.members)}>"
    if type.kind is Kind.DECIMAL and type.precision < MAX_PRECISION:
        return f"NUMERIC({type.precision}, {type.scale})" if type.scale else f"NUMERIC({type.precision})"
    return DIALECT.type_name(type) + (f"({type.limit})" if type.limit else "")


VIEWS = {
    "TABLES": CatalogView(
        {**_PLACE, "table_type": TEXT},
        lambda tables: [(OWN_DATABASE, t.schema, t.name, "BASE TABLE" if t.stored else "VIEW") for t in tables],
    ),
    "COLUMNS": CatalogView(
        {**_PLACE, "column_name": TEXT, "ordinal_position": INT64, "is_nullable": TEXT, "data_type": TEXT}, _columns
    ),
    "COLUMN_FIELD_PATHS": CatalogView(
        {**_PLACE, "column_name": TEXT, "field_path": TEXT, "data_type": TEXT}, _field_paths
    ),
    "VIEWS": CatalogView(_PLACE, lambda tables: [(OWN_DATABASE, t.schema, t.name) for t in tables if not t.stored]),
}
