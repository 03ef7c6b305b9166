"""The SQL that is sent to a database as plain text. Its names, values and limits are spelled by SQLAlchemy."""

import re
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from tablemill.model.connections import System
from tablemill.model.errors import InvalidInput

if TYPE_CHECKING:
    import sqlglot

_SQLGLOT_DIALECTS = {System.POSTGRESQL: "postgres", System.MSSQL: "tsql", System.EXASOL: "exasol"}
_SQLGLOT_DIALECTS |= {System.TERADATA: "teradata", System.SPARK: "spark"}
_OPENINGS = {"SELECT", "WITH", "VALUES", "TABLE", "FROM", "PIVOT", "UNPIVOT", "SEL", "("}
_WRITES = {"INTO", "INSERT", "UPDATE", "DELETE"}
# SQL Server needs no semicolon between statements, and has no read-only session.
_TSQL_WRITES = set(
    "ALTER BACKUP COMMIT CREATE DBCC DENY DISABLE DROP ENABLE EXEC EXECUTE GRANT KILL MERGE RECONFIGURE RESTORE REVOKE "
    "SHUTDOWN TRUNCATE UPDATETEXT WRITETEXT".split()
)
_ALL_ROWS = 2**64 - 1


def system_of(dialect: sa.Dialect) -> System:
    return System.of(f"{dialect.name}://")


def sqlglot_dialect(system: System) -> "sqlglot.Dialect":
    import sqlglot  # slow to load, and a whole table is read without it

    return sqlglot.Dialect.get_or_raise(_SQLGLOT_DIALECTS.get(system, system.value))


def exact_name(dialect: sa.Dialect, name: str) -> str:
    """Where the database folds names to capitals, SQLAlchemy lets a name in small letters stand for that."""
    return name if dialect.requires_name_normalize else sa.quoted_name(name, quote=True)


def table_in(dialect: sa.Dialect, schema: str, name: str, *columns: str) -> sa.TableClause:
    named: list[sa.ColumnClause[Any]] = [sa.column(exact_name(dialect, column)) for column in columns]
    return sa.table(exact_name(dialect, name), *named, schema=exact_name(dialect, schema) if schema else None)


def spelled(dialect: sa.Dialect, element: sa.ClauseElement) -> str:
    """With its values written out, for `run`."""
    if isinstance(element, sa.TableClause):
        text = dialect.identifier_preparer.format_table(element)
    else:
        text = str(element.compile(dialect=dialect, compile_kwargs={"literal_binds": True}))
    doubles_percents = "%%" in dialect.identifier_preparer.quote_identifier("%")
    return text.replace("%%", "%") if doubles_percents else text


def quoted(dialect: sa.Dialect, name: str) -> str:
    return spelled(dialect, sa.table(sa.quoted_name(name, quote=True)))


def limited(dialect: sa.Dialect, values: str, relation: str, limit: int | None) -> str:
    """A SELECT of no more than `limit` rows. `relation` may end with a WHERE."""
    frame = sa.select(sa.literal_column("VALUES_", sa.Text)).select_from(sa.text("RELATION_")).limit(limit)
    parts = {"VALUES_": values, "RELATION_": relation}
    return re.sub("|".join(parts), lambda found: parts[found[0]], spelled(dialect, frame))


def run(session: sa.Connection, sql: str, **options: bool) -> sa.CursorResult[Any]:
    """No sign in the SQL is taken for a parameter."""
    return session.exec_driver_sql(sql, execution_options={"no_parameters": True, **options})


def one_query(sql: str, system: System) -> str:
    """The query without its semicolon. Anything else is refused, since not every system has a read-only session."""
    from sqlglot import TokenError, TokenType

    try:
        tokens = sqlglot_dialect(system).tokenize(sql)
    except TokenError:
        raise InvalidInput("The query has a quote or a comment that is not closed.") from None
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        sql = sql[: tokens.pop().start]
    words = [" ".join(sql[token.start : token.end + 1].upper().split()) for token in tokens]
    if ";" in words:
        raise InvalidInput("A load takes one query, and this has several statements.")
    if not words or words[0] not in _OPENINGS:
        raise InvalidInput("A load only reads. Write a query that begins with SELECT or WITH.")
    depth, outermost = 0, set()
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        writes = (word in _WRITES and after != "(") or (system is System.MSSQL and word in _TSQL_WRITES)
        if writes and before not in (".", "AS"):
            raise InvalidInput(f"A load only reads, so its query cannot have {word}. If that is a name, quote it.")
        if (depth := depth + (word == "(") - (word == ")")) < 0:
            raise InvalidInput("The query closes a bracket that it has not opened.")
        outermost |= {word} if depth == 0 else set()
    # MariaDB drops the order of a subquery that has no limit.
    needs_limit = system is System.MYSQL and "ORDER BY" in outermost and not outermost & {"LIMIT", "FETCH", "OFFSET"}
    return f"{sql}\n" + f"LIMIT {_ALL_ROWS}" * needs_limit
