"""What a database says about its schemas and tables."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import DOMAIN, TIME, TIMESTAMP
from sqlalchemy.engine.interfaces import ReflectedForeignKeyConstraint

from tablemill.databases.sql_text import spelled, system_of, table_in
from tablemill.model.connections import System
from tablemill.model.errors import NotFound
from tablemill.model.names import match_name

ServerType = sa.types.TypeEngine[Any] | str  # DuckDB's are its own names for them

# SQLAlchemy would mix in DuckDB's own databases, and leave out PostgreSQL's catalog and foreign tables.
_SCHEMAS = {
    System.DUCKDB: "SELECT schema_name FROM duckdb_schemas() WHERE database_name = current_database()",
    System.POSTGRESQL: "SELECT nspname FROM pg_namespace",
}
_TABLES = {
    System.DUCKDB: """SELECT table_name, table_type = 'VIEW' FROM information_schema.tables
        WHERE table_catalog = current_database()
            AND lower(table_schema) = lower(coalesce(:schema, current_schema()))""",
    System.POSTGRESQL: """SELECT relname, relkind IN ('v', 'm')
        FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p', 'f', 'v', 'm')
            AND coalesce(nspname = :schema, nspname = ANY (current_schemas(false)))""",
}
_LIMITS = """SELECT column_name, character_maximum_length, numeric_precision, numeric_scale, datetime_precision
    FROM information_schema.columns JOIN pg_namespace n ON nspname = table_schema
    JOIN pg_class c ON relnamespace = n.oid AND relname = table_name WHERE c.oid = CAST(:spelled AS regclass)"""
_REFERRING = {  # the tables that have a foreign key to a table; asking each one would take long
    System.POSTGRESQL: """SELECT DISTINCT nspname, relname FROM pg_constraint JOIN pg_class c ON c.oid = conrelid
        JOIN pg_namespace n ON n.oid = relnamespace WHERE confrelid = CAST(:spelled AS regclass)""",
    System.MYSQL: """SELECT DISTINCT constraint_schema, table_name FROM information_schema.referential_constraints
        WHERE unique_constraint_schema = coalesce(:schema, database()) AND referenced_table_name = :name""",
}


class Reflected(NamedTuple):
    schema: str
    name: str
    types: dict[str, ServerType]  # by column
    key: tuple[str, ...]


class Reference(NamedTuple):
    """A foreign key, with the table that has it."""

    schema: str
    table: str
    constraint: ReflectedForeignKeyConstraint


def schemas_in(session: sa.Connection) -> list[str]:
    if query := _SCHEMAS.get(system_of(session.dialect)):
        return list(session.scalars(sa.text(query)))
    return sa.inspect(session).get_schema_names()


def tables_in(session: sa.Connection, schema: str) -> dict[str, bool]:
    """The names of the tables and views, and whether each is a view. No schema means the account's own."""
    if query := _TABLES.get(system_of(session.dialect)):
        return {name: bool(is_view) for name, is_view in session.execute(sa.text(query), {"schema": schema or None})}
    inspector = sa.inspect(session)
    views = inspector.get_view_names(schema or None)
    with suppress(NotImplementedError):
        views = [*views, *inspector.get_materialized_view_names(schema or None)]
    return dict.fromkeys(inspector.get_table_names(schema or None), False) | dict.fromkeys(views, True)


def reflect(session: sa.Connection, schema: str, name: str) -> Reflected | None:
    """The table or view of exactly that name, as the database itself matches names."""
    system = system_of(session.dialect)
    if system.is_file:  # both ignore the case of English letters, and SQLAlchemy would not
        name = next((each for each in tables_in(session, schema) if each.encode().lower() == name.encode().lower()), "")
    if not (name if system.is_file else sa.inspect(session).has_table(name, schema or None)):
        return None
    if system is System.DUCKDB:
        return _reflect_duckdb(session, schema, name)
    with _inspecting(session) as inspector:
        types: dict[str, ServerType] = {c["name"]: c["type"] for c in inspector.get_columns(name, schema or None)}
        key = inspector.get_pk_constraint(name, schema or None).get("constrained_columns")
    if any(isinstance(type, DOMAIN) for type in types.values()):
        table = spelled(session.dialect, table_in(session.dialect, schema, name))
        for column, *limits in session.execute(sa.text(_LIMITS), {"spelled": table}):
            types[column] = _under_domain(types[column], *limits)
    return Reflected(schema, name, types, tuple(key or ()))


def find_table(session: sa.Connection, schema: str, name: str) -> Reflected:
    """Also by a name in another letter case, or by one that begins with its schema."""
    if found := reflect(session, schema, name):
        return found
    names = tables_in(session, schema)
    if (alike := match_name(name, names)) and (found := reflect(session, schema, alike)):
        return found
    if not schema and "." in name.strip("."):
        with suppress(NotFound, sa.exc.DBAPIError):
            return find_table(session, *name.split(".", 1))
    raise NotFound.among(f"table in the schema {schema} named" if schema else "table", name, names)


def references_to(session: sa.Connection, table: Reflected) -> list[Reference]:
    """The foreign keys that point at it, where the database enforces such keys."""
    system, schema = system_of(session.dialect), table.schema or None
    with _inspecting(session) as inspector:
        if query := _REFERRING.get(system):
            name = spelled(session.dialect, table_in(session.dialect, table.schema, table.name))
            tables = session.execute(sa.text(query), {"spelled": name, "schema": schema, "name": table.name}).all()
            keys = {(each[0], each[1]): inspector.get_foreign_keys(each[1], each[0]) for each in tables}
        elif system in (System.SQLITE, System.MSSQL, System.ORACLE):
            keys = inspector.get_multi_foreign_keys(schema)
        else:
            return []
    own = (Reference(at[0] or "", at[1], key) for at, found in keys.items() for key in found)
    return [each for each in own if each.constraint["referred_table"].lower() == table.name.lower()]


def _under_domain(type: ServerType, length: int, digits: int, scale: int, second_decimals: int) -> ServerType:
    """SQLAlchemy gives the type that a PostgreSQL domain stands for without its limits."""
    if not isinstance(type, DOMAIN):
        return type
    if isinstance(base := _under_domain(type.data_type, length, digits, scale, second_decimals), sa.Numeric):
        return sa.Numeric(digits, scale)
    if isinstance(base, TIMESTAMP | TIME):
        return base.__class__(base.timezone, second_decimals)
    return sa.String(length) if isinstance(base, sa.String) and length else base


@contextmanager
def _inspecting(session: sa.Connection) -> Iterator[sa.Inspector]:
    with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):  # about types that it does not know
        yield sa.inspect(session)


def _reflect_duckdb(session: sa.Connection, schema: str, name: str) -> Reflected:
    """Its dialect asks for parts of PostgreSQL's catalog that DuckDB does not have."""
    place = """database_name = current_database() AND table_name = :name
        AND lower(schema_name) = lower(coalesce(:schema, current_schema()))"""
    values = {"schema": schema or None, "name": name}
    columns = f"SELECT column_name, data_type FROM duckdb_columns() WHERE {place} ORDER BY column_index"
    key = f"SELECT constraint_column_names FROM duckdb_constraints() WHERE {place} AND constraint_type = 'PRIMARY KEY'"
    types = {row.column_name: row.data_type for row in session.execute(sa.text(columns), values)}
    return Reflected(schema, name, types, tuple(session.scalar(sa.text(key), values) or ()))
