"""What sets each warehouse's names and types apart."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import Kind, Type
from tablemill.model.languages import Language
from tablemill.model.names import TableId
from tablemill.model.quoting import quote_name


@dataclass(frozen=True, eq=False)
class Dialect:
    language: Language
    reserved: frozenset[str]
    types: Mapping[str, Type]  # the first name of a kind is the one that messages use
    time_zone: str  # of a new session
    folds_quoted_names: bool = False

    def under(self, settings: Mapping[str, str]) -> "Dialect":
        """With those of Snowflake's session settings that change how SQL is read."""
        types = {**self.types, "TIMESTAMP": self.types[settings.get("TIMESTAMP_TYPE_MAPPING", "TIMESTAMP")]}
        return replace(self, types=types, folds_quoted_names=settings.get("QUOTED_IDENTIFIERS_IGNORE_CASE") == "TRUE")

    @property
    def is_snowflake(self) -> bool:
        return self.language is Language.SNOWFLAKE

    def key(self, name: str) -> str:
        """Two columns, aliases or variables are the same when their keys are. Tables are always told apart by case."""
        return name if self.is_snowflake else name.lower()

    def quoted(self, name: str) -> str:
        """`name` as SQL must spell it, with quotes only where they are needed."""
        plain = r"[A-Z_][A-Z0-9_$]*" if self.is_snowflake else r"[A-Za-z_][A-Za-z0-9_]*"
        if re.fullmatch(plain, name) and name.upper() not in self.reserved:
            return name
        return quote_name(name) if self.is_snowflake else "`" + re.sub(r"[`\\]", r"\\\g<0>", name) + "`"

    def full_name(self, table_id: TableId) -> tuple[str, ...]:
        """How SQL names a table of Storage."""
        return table_id.bucket.id if self.is_snowflake else re.sub(r"[.-]", "_", table_id.bucket.id), table_id.name

    def type_name(self, type: Type) -> str:
        if type.kind is Kind.LIST:
            return f"ARRAY<{self.type_name(type.element)}>"
        if type.is_exact and self.is_snowflake:
            return f"NUMBER({type.precision},{type.scale})"
        names = (name for name, named in self.types.items() if named.kind is type.kind)
        return next(names, type.sql if type.kind is Kind.FOREIGN else type.kind.name)


def _named(*groups: tuple[str, Type]) -> dict[str, Type]:
    return {name: type for names, type in groups for name in re.split(r",\s*", names)}


SNOWFLAKE = Dialect(
    Language.SNOWFLAKE,
    frozenset(
        """ALL ALTER AND ANY AS BETWEEN BY CHECK COLUMN CONNECT CREATE CURRENT DELETE DISTINCT DROP ELSE EXISTS
        FOLLOWING FOR FROM GRANT GROUP HAVING ILIKE IN INCREMENT INSERT INTERSECT INTO IS LIKE MINUS NOT NULL OF ON OR
        ORDER QUALIFY REGEXP REVOKE RLIKE ROW ROWS SAMPLE SELECT SET SOME START TABLE TABLESAMPLE THEN TO TRIGGER UNION
        UNIQUE UPDATE VALUES WHENEVER WHERE WITH""".split()
    ),
    _named(
        ("NUMBER, DECIMAL, DEC, NUMERIC, INT, INTEGER, BIGINT, SMALLINT, TINYINT, BYTEINT", types.number(38)),
        ("FLOAT, FLOAT4, FLOAT8, DOUBLE, DOUBLE PRECISION, REAL", types.FLOAT),
        ("VARCHAR, STRING, TEXT, VARCHAR2, NVARCHAR, NVARCHAR2", types.TEXT),
        ("CHAR VARYING, NCHAR VARYING, CHARACTER VARYING", types.TEXT),
        ("CHAR, CHARACTER, NCHAR", Type(Kind.TEXT, limit=1)),
        ("BINARY, VARBINARY", types.BINARY),
        ("BOOLEAN", types.BOOLEAN),
        ("DATE", types.DATE),
        ("TIME", types.TIME),
        ("TIMESTAMP_NTZ, TIMESTAMPNTZ, TIMESTAMP, DATETIME, TIMESTAMP WITHOUT TIME ZONE", types.DATETIME),
        ("TIMESTAMP_LTZ, TIMESTAMPLTZ, TIMESTAMP WITH LOCAL TIME ZONE", types.INSTANT),
        ("TIMESTAMP_TZ, TIMESTAMPTZ, TIMESTAMP WITH TIME ZONE", types.ZONED),
        ("VARIANT", types.VARIANT),
        ("OBJECT", types.OBJECT),
        ("ARRAY", types.ARRAY),
    ),
    "America/Los_Angeles",
)
BIGQUERY = Dialect(
    Language.BIGQUERY,
    frozenset(
        """ALL AND ANY ARRAY AS ASC ASSERT_ROWS_MODIFIED AT BETWEEN BY CASE CAST COLLATE CONTAINS CREATE CROSS CUBE
        CURRENT DEFAULT DEFINE DESC DISTINCT ELSE END ENUM ESCAPE EXCEPT EXCLUDE EXISTS EXTRACT FALSE FETCH FOLLOWING
        FOR FROM FULL GROUP GROUPING GROUPS HASH HAVING IF IGNORE IN INNER INTERSECT INTERVAL INTO IS JOIN LATERAL LEFT
        LIKE LIMIT LOOKUP MERGE NATURAL NEW NO NOT NULL NULLS OF ON OR ORDER OUTER OVER PARTITION PRECEDING PROTO
        QUALIFY RANGE RECURSIVE RESPECT RIGHT ROLLUP ROWS SELECT SET SOME STRUCT TABLESAMPLE THEN TO TREAT TRUE
        UNBOUNDED UNION UNNEST USING WHEN WHERE WINDOW WITH WITHIN""".split()
    ),
    _named(
        ("INT64, INT, SMALLINT, INTEGER, BIGINT, TINYINT, BYTEINT", types.INT64),
        ("NUMERIC, DECIMAL", types.NUMERIC),
        ("FLOAT64", types.FLOAT),
        ("STRING", types.TEXT),
        ("BYTES", types.BINARY),
        ("BOOL, BOOLEAN", types.BOOLEAN),
        ("DATE", types.DATE),
        ("TIME", types.TIME),
        ("DATETIME", types.DATETIME),
        ("TIMESTAMP", types.INSTANT),
        ("INTERVAL", types.INTERVAL),
        ("JSON", types.VARIANT),
    ),
    "UTC",
)
DIALECTS = {dialect.language: dialect for dialect in (SNOWFLAKE, BIGQUERY)}
