"""BigQuery's words, names, strings and types."""

import re
from collections.abc import Iterator

from tablemill.dialects.bigquery.parser import BigQueryParser
from tablemill.dialects.dialect import LETTER, backslash_escapes
from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.tree import Node
from tablemill.dialects.warehouse.dialect import WarehouseDialect, types_by_name
from tablemill.model.languages import Language


class BigQuery(WarehouseDialect):
    language = Language.BIGQUERY
    token_pattern = rf"""
          (?P<COMMENT>     (?:--|\#)[^\n\r]* | /\* .*? (?:\*/|\Z) )
        | (?P<STRING>      (?i:rb|br|r|b)? (?P<quote>'{{3}}|"{{3}}|'|") (?:\\.?|(?!(?P=quote)).)*+ (?P=quote)? )
        | (?P<QUOTED_NAME> `(?:[^`\\]++|\\.?)*+`? )
        | (?P<NUMBER>      0[xX][0-9a-fA-F]+ | (?:[0-9]+\.?[0-9]*|\.[0-9]+) (?:[eE][-+]?[0-9]+)? )
        | (?P<WORD>        {LETTER}(?:{LETTER}|[0-9])*+ )
    """
    reserved = frozenset(
        """ALL AND ANY ARRAY AS ASC ASSERT_ROWS_MODIFIED AT BETWEEN BY CASE CAST COLLATE CONTAINS CREATE CROSS CUBE
        CURRENT DEFAULT DEFINE DESC DISTINCT ELSE END ENUM ESCAPE EXCEPT EXCLUDE EXISTS EXTRACT FALSE FETCH FOLLOWING
        FOR FROM FULL GROUP GROUPING GROUPS HASH HAVING IF IGNORE IN INNER INTERSECT INTERVAL INTO IS JOIN LATERAL LEFT
        LIKE LIMIT LOOKUP MERGE NATURAL NEW NO NOT NULL NULLS OF ON OR ORDER OUTER OVER PARTITION PRECEDING PROTO
        QUALIFY RANGE RECURSIVE RESPECT RIGHT ROLLUP ROWS SELECT SET SOME STRUCT TABLESAMPLE THEN TO TREAT TRUE
        UNBOUNDED UNION UNNEST USING WHEN WHERE WINDOW WITH WITHIN""".split()
    )
    types = types_by_name(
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
    )
    time_zone = "UTC"
    name_quote = "`"
    has_nested_paths = True

    chance_functions = frozenset(["RAND", "GENERATE_UUID"])
    clock_functions = frozenset(["CURRENT_TIME", "CURRENT_DATETIME", "CURRENT_TIMESTAMP"])
    date_functions = frozenset(["CURRENT_DATE"])

    def parse(self, script: str) -> Iterator[tuple[int, int, Node]]:
        return BigQueryParser(script, self).statements()

    def escaped_name(self, name: str) -> str:
        return re.sub(r"[`\\]", r"\\\g<0>", name)

    def escapes(self, quote: str, prefix: str = "") -> dict[str, str] | None:
        return None if "r" in prefix.lower() else backslash_escapes(quote)

    def schema_of(self, bucket: str) -> str:
        return re.sub(r"[.-]", "_", bucket)

    def functions(self) -> dict[str, str]:
        from tablemill.dialects.bigquery.functions import FUNCTIONS  # the rules are slow to load

        return FUNCTIONS.signatures()

    def is_aggregate(self, function: str) -> bool:
        from tablemill.dialects.bigquery.functions import FUNCTIONS

        return FUNCTIONS.is_aggregate(function)


DIALECT = BigQuery()
