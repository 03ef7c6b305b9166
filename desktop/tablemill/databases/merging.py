"""Changes the rows of a table that exists. Rows with a key come from a staging table with the same columns."""

import secrets
from collections.abc import Mapping, Sequence
from typing import cast

import sqlalchemy as sa

from tablemill.databases.reflection import Reference, ServerType
from tablemill.databases.server_types import SqlType, is_long
from tablemill.databases.sql_text import quoted, run, spelled, system_of, table_in
from tablemill.model.connections import System
from tablemill.model.errors import InvalidInput

_HAS_TEMPORARY_TABLES = (System.SQLITE, System.DUCKDB, System.POSTGRESQL, System.REDSHIFT, System.MYSQL)
# SQLAlchemy has no UPDATE with a second table for these, and BigQuery's driver has no transactions.
_MERGES_AT_ONCE = (System.ORACLE, System.EXASOL, System.TERADATA, System.BIGQUERY)
_ALWAYS = sa.literal_column("1", sa.Integer) == sa.literal_column("1")  # Oracle has no TRUE
_SEQUENCES = """SELECT attname, seqrelid::regclass::text, seqmax FROM pg_attribute
    JOIN pg_depend ON (refobjid, refobjsubid) = (attrelid, attnum) AND classid = 'pg_class'::regclass
    JOIN pg_sequence ON seqrelid = objid AND seqincrement > 0
    WHERE attrelid = CAST(:table AS regclass) AND atttypid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)
    AND has_column_privilege(attrelid, attnum, 'SELECT')
    AND has_table_privilege(seqrelid, 'SELECT') AND has_table_privilege(seqrelid, 'UPDATE')"""


def lock(session: sa.Connection, table: sa.TableClause) -> None:
    """Until the transaction ends. In PostgreSQL, two writers at once would otherwise double the rows."""
    if system_of(session.dialect) is System.POSTGRESQL:
        run(session, f"LOCK TABLE {spelled(session.dialect, table)} IN SHARE ROW EXCLUSIVE MODE")


def staging_for(dialect: sa.Dialect, table: sa.TableClause) -> sa.TableClause:
    """A name that no table has, with the table's columns."""
    system, name = system_of(dialect), f"tablemill_{secrets.token_hex(6)}"
    has_no_schema = system in _HAS_TEMPORARY_TABLES and system is not System.MYSQL
    return table_in(dialect, "" if has_no_schema else table.schema or "", name, *(column.name for column in table.c))


def create_staging(
    session: sa.Connection, table: sa.TableClause, staging: sa.TableClause, key: Mapping[str, ServerType]
) -> None:
    """Empty, with the table's types. MySQL and SQLite join quickly only by an index, so there it gets one."""
    dialect, system = session.dialect, system_of(session.dialect)
    name, shape = spelled(dialect, staging), spelled(dialect, sa.select(table).where(sa.literal_column("1") == 0))
    if system is System.MSSQL:  # the union keeps it from copying an identity column as such
        run(session, f"SELECT * INTO {name} FROM ({shape} UNION ALL {shape}) q")
    elif system is System.TERADATA:
        run(session, f"CREATE MULTISET TABLE {name} AS ({shape}) WITH NO DATA")
    elif system is System.MYSQL:  # an index takes only the start of a long value
        parts = (quoted(dialect, column) + "(100)" * is_long(cast(SqlType, type)) for column, type in key.items())
        run(session, f"CREATE TEMPORARY TABLE {name} (INDEX ({', '.join(parts)})) AS {shape}")
    else:
        run(session, f"CREATE {'TEMPORARY ' * (system in _HAS_TEMPORARY_TABLES)}TABLE {name} AS {shape}")
    if system is System.SQLITE:
        run(session, f"CREATE INDEX {staging.name}_key ON {name} ({', '.join(quoted(dialect, n) for n in key)})")


def merge(
    session: sa.Connection,
    table: sa.TableClause,
    staging: sa.TableClause,
    key: Sequence[str],
    may_empty_staging: bool = False,
) -> None:
    """Updates the rows whose key comes again, and adds the others. Keys are equal if the database says so."""
    if system_of(session.dialect) in _MERGES_AT_ONCE:
        merge_at_once(session, table, staging, key, replaces=False)
        return
    _check_keys(session, staging, key)
    same = _same_key(table, staging, key)
    if changed := {column: staging.c[column.name] for column in table.c if column.name not in key}:
        session.execute(sa.update(table).where(same).values(changed))
    new_rows = sa.select(*(staging.c[column.name] for column in table.c))
    if may_empty_staging and system_of(session.dialect) is System.MYSQL:  # then the table itself needs no index
        session.execute(sa.delete(staging).where(same))
    else:  # SQLite makes an index for a join, but not for NOT EXISTS
        new_rows = new_rows.select_from(staging.outerjoin(table, same)).where(table.c[key[0]].is_(None))
    insert(session, table, new_rows)


def insert(session: sa.Connection, table: sa.TableClause, rows: sa.SelectBase) -> None:
    """PostgreSQL takes values for an identity column only when told to, as its COPY always does."""
    if system_of(session.dialect) is System.POSTGRESQL:
        name, query = spelled(session.dialect, table), spelled(session.dialect, rows)
        columns = ", ".join(quoted(session.dialect, column.name) for column in table.c)
        run(session, f"INSERT INTO {name} ({columns}) OVERRIDING SYSTEM VALUE {query}")
    else:
        session.execute(sa.insert(table).from_select(list(table.c), rows))


def advance_sequences(session: sa.Connection, table: sa.TableClause) -> None:
    """PostgreSQL would give a later row of a serial or identity column a number that has just been written."""
    if system_of(dialect := session.dialect) is not System.POSTGRESQL:
        return
    name = spelled(dialect, table)
    for column, sequence, highest in session.execute(sa.text(_SEQUENCES), {"table": name}).all():
        if column in table.c:
            written = f"(SELECT max({quoted(dialect, column)})::bigint AS n FROM {name}) q"
            is_behind = f"n - is_called::int >= last_value AND n <= {highest}"
            run(session, f"SELECT setval(s.tableoid::regclass, n) FROM {sequence} s, {written} WHERE {is_behind}")


def delete_others(
    session: sa.Connection,
    table: sa.TableClause,
    staging: sa.TableClause | None,
    key: Sequence[str],
    references: Sequence[Reference],
) -> None:
    """Deletes the rows whose key `staging` lacks, or all without it. It stops before a deletion could cascade."""

    def goes(rows: sa.FromClause) -> sa.ColumnElement[bool]:
        if staging is None:
            return _ALWAYS
        return ~sa.exists().where(_same_key(rows, staging, key))

    for schema, name, constraint in references:
        own, referred = constraint["constrained_columns"], constraint["referred_columns"]
        is_itself = name == table.name and schema in ("", table.schema or session.dialect.default_schema_name)
        other = table_in(session.dialect, schema, name, *{*own, *(key if is_itself else ())}).alias("other")
        ours = table_in(session.dialect, table.schema or "", table.name, *{*key, *referred})
        points = sa.and_(*(other.c[a] == ours.c[b] for a, b in zip(own, referred, strict=True)))
        orphans = sa.select(*other.c).join(ours, points).where(goes(ours), ~goes(other) if is_itself else _ALWAYS)
        if session.execute(orphans.limit(1)).all():
            raise InvalidInput(f"{name} refers to rows of {table.name} that would be gone. Nothing was written.")
    session.execute(sa.delete(table).where(goes(table)))


def merge_at_once(
    session: sa.Connection, table: sa.TableClause, staging: sa.TableClause, key: Sequence[str], replaces: bool
) -> None:
    """With one MERGE. Without a key, all rows are added. Only BigQuery `replaces` the others this way."""
    if key:
        _check_keys(session, staging, key)
    names = {column.name: spelled(session.dialect, sa.table(column.name)) for column in table.c}
    same = " AND ".join(f"t.{names[name]} = s.{names[name]}" for name in key) or "FALSE"
    changes = ", ".join(f"{name} = s.{name}" for plain, name in names.items() if plain not in key)
    parts = [
        f"MERGE INTO {spelled(session.dialect, table)} t USING {spelled(session.dialect, staging)} s ON ({same})",
        f"WHEN MATCHED THEN UPDATE SET {changes}" if key and changes else "",
        f"WHEN NOT MATCHED THEN INSERT ({', '.join(names.values())}) VALUES (s.{', s.'.join(names.values())})",
        "WHEN NOT MATCHED BY SOURCE THEN DELETE" if replaces else "",
    ]
    run(session, " ".join(filter(None, parts)))


def key_problem(session: sa.Connection, rows: sa.TableClause, key: Sequence[str]) -> str:
    """A key that is missing or comes twice, in words, if there is one."""
    columns = [rows.c[name] for name in key]
    is_bad = sa.or_(sa.func.count() > 1, *(column.is_(None) for column in columns))
    for row in session.execute(sa.select(*columns).group_by(*columns).having(is_bad).limit(1)).all():
        named = ", ".join(f"{name} = {'NULL' if v is None else v}" for name, v in zip(key, row, strict=True))
        return f"{'A row has no key' if None in row else 'Several rows have the same key'}: {named}."
    return ""


def _check_keys(session: sa.Connection, staging: sa.TableClause, key: Sequence[str]) -> None:
    if problem := key_problem(session, staging, key):
        raise InvalidInput(f"{problem} Nothing was written.")


def _same_key(rows: sa.FromClause, staging: sa.TableClause, key: Sequence[str]) -> sa.ColumnElement[bool]:
    return sa.and_(*(rows.c[name] == staging.c[name] for name in key))
