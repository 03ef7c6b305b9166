"""Which DuckDB type stands for a database's type, and which types a database has for DuckDB's."""

import re
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mssql, mysql, oracle, postgresql

from tablemill.databases.reflection import ServerType
from tablemill.databases.values import SIZED_DECIMAL, TEXT, TIMESTAMPTZ
from tablemill.model.connections import System
from tablemill.model.tables import Column, ColumnKind

SqlType = sa.types.TypeEngine[Any]

_PLAIN_TYPES: dict[type, str] = {  # the first that fits
    sa.Boolean: "BOOLEAN",
    sa.Date: "DATE",
    sa.Time: "TIME",
    sa.JSON: "JSON",
    sa.Uuid: "UUID",
    **dict.fromkeys((sa.LargeBinary, sa.BINARY, sa.VARBINARY, oracle.RAW), "BLOB"),
    **dict.fromkeys((mysql.TINYBLOB, mysql.MEDIUMBLOB, mysql.LONGBLOB), "BLOB"),
    **dict.fromkeys((mysql.BIT, mysql.YEAR), "UBIGINT"),
    **dict.fromkeys((mssql.MONEY, mssql.SMALLMONEY), "DECIMAL(19,4)"),
    postgresql.MONEY: "DECIMAL(19,2)",
}
_SINGLE_FLOATS: dict[System, type] = {
    **dict.fromkeys((System.POSTGRESQL, System.REDSHIFT, System.MSSQL), sa.REAL),
    System.MYSQL: mysql.FLOAT,
    System.ORACLE: oracle.BINARY_FLOAT,
}
# Python's times end at microseconds, so finer ones are asked for as text: without a zone, and with one.
_FINE_TIMES = {
    System.MSSQL: ("CONVERT(varchar(40), {0}, 121)",) * 2,
    System.SNOWFLAKE: tuple(f"TO_VARCHAR({{0}}, 'YYYY-MM-DD HH24:MI:SS.FF9{zone}')" for zone in ("", "TZH:TZM")),
    System.ORACLE: tuple(f"TO_CHAR({{0}}, 'YYYY-MM-DD HH24:MI:SS.FF9{zone}')" for zone in ("", "TZH:TZM")),
}

_NEW_TYPES: dict[str, SqlType] = {
    **dict.fromkeys(("TINYINT", "UTINYINT", "SMALLINT"), sa.SmallInteger()),
    **dict.fromkeys(("USMALLINT", "INTEGER"), sa.Integer()),
    **dict.fromkeys(("UINTEGER", "BIGINT"), sa.BigInteger()),
    **dict.fromkeys(("HUGEINT", "UHUGEINT", "BIGNUM"), sa.Numeric(38, 0)),
    "UBIGINT": sa.Numeric(20, 0),
    "BOOLEAN": sa.Boolean(),
    "DOUBLE": sa.Double(),
    "DATE": sa.Date(),
    "TIME": sa.Time(),
    "TIMESTAMP": sa.TIMESTAMP(),
    TIMESTAMPTZ: sa.TIMESTAMP(timezone=True),
    "BLOB": sa.LargeBinary(),
}
_OWN_TYPES: dict[System, dict[str, SqlType | None]] = {  # None is text
    System.SQLITE: {TIMESTAMPTZ: sa.TIMESTAMP()},
    System.POSTGRESQL: {
        **dict.fromkeys(("HUGEINT", "UHUGEINT", "BIGNUM"), sa.Numeric()),
        "FLOAT": sa.REAL(),
        "UUID": sa.Uuid(),
        "JSON": sa.JSON(),
        "INTERVAL": postgresql.INTERVAL(),
        "TIME WITH TIME ZONE": postgresql.TIME(timezone=True),
    },
    System.MYSQL: {
        **dict.fromkeys(("TIMESTAMP", TIMESTAMPTZ), mysql.DATETIME(fsp=6)),
        "UBIGINT": mysql.BIGINT(unsigned=True),
        "TIME": mysql.TIME(fsp=6),
        "JSON": sa.JSON(),
        "BLOB": mysql.LONGBLOB(),
    },
    System.MSSQL: {
        "TIMESTAMP": mssql.DATETIME2(precision=6),  # type: ignore[no-untyped-call]
        TIMESTAMPTZ: mssql.DATETIMEOFFSET(precision=6),  # type: ignore[no-untyped-call]
        "DATE": sa.DATE(),
        "TIME": mssql.TIME(precision=6),  # type: ignore[no-untyped-call]
        "BLOB": sa.VARBINARY(),
    },
    System.ORACLE: {"DOUBLE": oracle.BINARY_DOUBLE(), "TIME": None},
    System.SNOWFLAKE: {"TIMESTAMP": sa.DATETIME(), "BLOB": sa.BINARY()},
    System.BIGQUERY: {"TIMESTAMP": sa.DATETIME(), "DOUBLE": sa.Float()},
    System.REDSHIFT: {"BLOB": None},
    System.EXASOL: {"TIME": None, "BLOB": None, TIMESTAMPTZ: sa.TIMESTAMP()},
    System.TERADATA: {"DOUBLE": sa.Float()},
}
_TEXTS: dict[System, tuple[SqlType, ...]] = {  # one for a key, and then those for other columns
    System.MYSQL: (mysql.VARCHAR(255, collation="utf8mb4_bin"), mysql.LONGTEXT(charset="utf8mb4")),
    System.MSSQL: (sa.NVARCHAR(450), sa.NVARCHAR(4000), sa.NVARCHAR()),
    System.ORACLE: (sa.String(1000), sa.String(1000), sa.Text()),
    System.REDSHIFT: (sa.String(65535),) * 2,
    System.EXASOL: (sa.String(2_000_000),) * 2,
    System.TERADATA: (sa.Unicode(1000), sa.Unicode(1000), sa.UnicodeText()),
}


def duckdb_type(type: ServerType, system: System) -> str:
    """The nearest one. It is text for a type that DuckDB does not have."""
    if isinstance(type, str):
        return type
    if isinstance(type, sa.Integer):
        return "UBIGINT" if isinstance(type, sa.BIGINT) and getattr(type, "unsigned", False) else "BIGINT"
    if isinstance(type, sa.Float):
        return "FLOAT" if isinstance(type, _SINGLE_FLOATS.get(system, ())) else "DOUBLE"
    if isinstance(type, sa.Numeric):
        digits, scale = type.precision or 0, type.scale or 0
        return f"DECIMAL({digits},{scale})" if 0 < digits <= 38 and 0 <= scale <= digits else SIZED_DECIMAL
    if isinstance(type, sa.DateTime) or _class_name(type).startswith("TIMESTAMP_"):
        return TIMESTAMPTZ if _has_zone(type, system) else "TIMESTAMP"
    if isinstance(type, sa.Time) and type.timezone:
        return TEXT
    return next((name for kind, name in _PLAIN_TYPES.items() if isinstance(type, kind)), TEXT)


def decimals_of(type: SqlType, system: System) -> int | None:
    """How many a number or a second keeps, if the type sets that."""
    if isinstance(type, sa.Numeric | sa.Float):
        has_scale = isinstance(type, sa.Numeric) and type.precision is not None
        return getattr(type, "scale", None) or (0 if has_scale else None)
    if not isinstance(type, sa.DateTime | sa.Time | postgresql.INTERVAL):
        return None
    if system is System.MYSQL:
        return getattr(type, "fsp", None) or 0
    if isinstance(type, oracle.DATE | mssql.SMALLDATETIME):
        return 0
    if system is System.MSSQL and isinstance(type, sa.DATETIME):
        return 2  # it counts in three-hundredths
    return getattr(type, "precision", 3 if system is System.EXASOL else None)


def fine_time_as_text(type: ServerType, system: System) -> str:
    """SQL with {0} for the column, or nothing if the driver's own values are exact."""
    if isinstance(type, str) or system not in _FINE_TIMES:
        return ""
    is_fine = _class_name(type).startswith(("TIMESTAMP", "DATETIME2", "DATETIMEOFFSET"))
    if is_fine and (nearest := duckdb_type(type, system)) in ("TIMESTAMP", TIMESTAMPTZ):
        return _FINE_TIMES[system][nearest == TIMESTAMPTZ]
    if isinstance(type, sa.Time):
        return _FINE_TIMES[system][0].replace("YYYY-MM-DD ", "")
    return ""


def is_long(type: SqlType) -> bool:
    """Whether it is one of MySQL's types of text or bytes whose values may be too long for an index."""
    return _class_name(type).endswith(("TEXT", "BLOB")) or (getattr(type, "length", None) or 0) > 255


def types_for(column: Column, system: System, is_key: bool) -> list[SqlType]:
    """For the column in a new table, the best first. The last ones are text."""
    for_key, *texts = _TEXTS.get(system, (sa.Text(),) * 2)
    return [*filter(None, [_new_type(column.type, system)]), *([for_key] if is_key else texts)]


def _new_type(name: str, system: System) -> SqlType | None:
    types = _NEW_TYPES | _OWN_TYPES.get(system, {})
    if size := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", name):
        return sa.Numeric(int(size[1]), int(size[2]))
    if system is System.POSTGRESQL and re.fullmatch(r"[\w (),]+\[\]", name) and not name.startswith(("STRUCT", "MAP")):
        return postgresql.ARRAY(_new_type(name[:-2], system) or sa.Text())
    name = "JSON" if Column("", name).kind is ColumnKind.NESTED else re.sub("_(S|MS|NS)$", "", name)
    return types.get(name, types["DOUBLE"] if name == "FLOAT" else None)


def _has_zone(type: SqlType, system: System) -> bool:
    is_instant = system in (System.MYSQL, System.BIGQUERY) and isinstance(type, sa.TIMESTAMP)
    by_name = _class_name(type) in ("TIMESTAMP_TZ", "TIMESTAMP_LTZ", "DATETIMEOFFSET")
    return is_instant or by_name or bool(getattr(type, "timezone", False) or getattr(type, "local_timezone", False))


def _class_name(type: SqlType) -> str:
    return type.__class__.__name__
