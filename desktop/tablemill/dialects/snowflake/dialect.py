"""Snowflake's words, names, strings and types."""

from collections.abc import Iterator, Mapping
from copy import copy
from typing import Self

from tablemill.dialects.dialect import LETTER, backslash_escapes
from tablemill.dialects.snowflake.parser import SnowflakeParser
from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.tree import Node
from tablemill.dialects.syntax.types import Kind, Type
from tablemill.dialects.warehouse.dialect import WarehouseDialect, types_by_name
from tablemill.model.languages import Language


class Snowflake(WarehouseDialect):
    language = Language.SNOWFLAKE
    token_pattern = rf"""
          (?P<COMMENT>     (?:--|//)[^\n\r]* | /\* .*? (?:\*/|\Z) )
        | (?P<STRING>      '(?:[^'\\]++|\\.?|'')*+'? | \$\$ .*? (?:\$\$|\Z) )
        | (?P<QUOTED_NAME> "(?:[^"]++|"")*+"? )
        | (?P<NUMBER>      (?:[0-9]+\.?[0-9]*|\.[0-9]+) (?:[eE][-+]?[0-9]+)? )
        | (?P<WORD>        {LETTER}(?:{LETTER}|[0-9$])*+ )
    """
    reserved = frozenset(
        """ALL ALTER AND ANY AS BETWEEN BY CHECK COLUMN CONNECT CREATE CURRENT DELETE DISTINCT DROP ELSE EXISTS
        FOLLOWING FOR FROM GRANT GROUP HAVING ILIKE IN INCREMENT INSERT INTERSECT INTO IS LIKE MINUS NOT NULL OF ON OR
        ORDER QUALIFY REGEXP REVOKE RLIKE ROW ROWS SAMPLE SELECT SET SOME START TABLE TABLESAMPLE THEN TO TRIGGER UNION
        UNIQUE UPDATE VALUES WHENEVER WHERE WITH""".split()
    )
    types = types_by_name(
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
    )
    time_zone = "America/Los_Angeles"
    plain_name = r"[A-Z_][A-Z0-9_$]*"
    folds_names_to_upper = function_bodies_are_strings = True
    has_lateral_aliases = has_lateral_subqueries = has_implicit_recursion = True

    chance_functions = frozenset(["RANDOM", "UNIFORM", "UUID_STRING"])
    clock_functions = frozenset(
        "CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP GETDATE SYSDATE SYSTIMESTAMP".split()
    )
    date_functions = frozenset(["CURRENT_DATE"])
    history_functions = frozenset(["LAST_QUERY_ID", "RESULT_SCAN", "QUERY_HISTORY_BY_SESSION"])

    _folds_quoted_names = False

    def parse(self, script: str) -> Iterator[tuple[int, int, Node]]:
        return SnowflakeParser(script, self).statements()

    def under(self, settings: Mapping[str, str]) -> Self:
        dialect = copy(self)
        dialect.types = {**self.types, "TIMESTAMP": self.types[settings.get("TIMESTAMP_TYPE_MAPPING", "TIMESTAMP")]}
        dialect._folds_quoted_names = settings.get("QUOTED_IDENTIFIERS_IGNORE_CASE") == "TRUE"
        return dialect

    def stored_name(self, name: str, is_quoted: bool) -> str:
        return super().stored_name(name, is_quoted and not self._folds_quoted_names)

    def column_key(self, name: str) -> str:
        return name

    def escapes(self, quote: str, prefix: str = "") -> dict[str, str] | None:
        return backslash_escapes(quote) if quote == "'" else super().escapes(quote)

    def type_name(self, type: Type) -> str:
        return f"NUMBER({type.precision},{type.scale})" if type.is_exact else super().type_name(type)

    def functions(self) -> dict[str, str]:
        from tablemill.dialects.snowflake.functions import FUNCTIONS  # the rules are slow to load

        return FUNCTIONS.signatures()

    def is_aggregate(self, function: str) -> bool:
        from tablemill.dialects.snowflake.functions import FUNCTIONS

        return FUNCTIONS.is_aggregate(function)


DIALECT = Snowflake()
