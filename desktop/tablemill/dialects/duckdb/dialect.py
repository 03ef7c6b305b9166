"""DuckDB's words, names and strings."""

from collections.abc import Iterator
from functools import cached_property

from tablemill.dialects.dialect import LETTER, Dialect, backslash_escapes
from tablemill.dialects.syntax.tree import Node
from tablemill.model.languages import Language

_PART_OF_THE_GRAMMAR = {  # these look like functions, but DuckDB does not list them
    "coalesce": "(value, …)",
    "ifnull": "(value, other)",
    "extract": "(part FROM date)",
    "try_cast": "(value AS type)",
    "columns": "(pattern)",
    "unnest": "(list)",
}
_SIGNATURES = r"""
    SELECT function_name, arg_min('(' || array_to_string(parameters, ', ') || ')', len(parameters))
    FROM duckdb_functions()
    WHERE function_type IN ('scalar', 'aggregate', 'macro', 'window')
      AND regexp_full_match(function_name, '[a-z]\w*')
      AND NOT regexp_matches(function_name, '^(icu_|pg_|duckdb_|has_.*_privilege)')
    GROUP BY 1
    ORDER BY length(function_name), 1
"""


class DuckDb(Dialect):
    language = Language.DUCKDB
    token_pattern = rf"""
          (?P<COMMENT>     --[^\n\r]* | /\* )
        | (?P<STRING>      [eE]'(?:[^'\\]++|\\.?|'')*+'? | '(?:[^']++|'')*+'?
                         | (?P<tag>\$(?:{LETTER}(?:{LETTER}|[0-9])*+)?\$) .*? (?:(?P=tag)|\Z) )
        | (?P<QUOTED_NAME> "(?:[^"]++|"")*+"? )
        | (?P<NUMBER>      (?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9]+) (?:[eE][-+]?[0-9]+)? )
        | (?P<WORD>        {LETTER}(?:{LETTER}|[0-9$])*+ )
    """
    # All that duckdb_keywords() does not call unreserved. A test compares the two.
    reserved = frozenset(
        """ALL ANALYSE ANALYZE AND ANTI ANY ARRAY AS ASC ASOF ASYMMETRIC AT AUTHORIZATION BETWEEN BIGINT BINARY BIT
        BOOLEAN BOTH BY CASE CAST CHAR CHARACTER CHECK COALESCE COLLATE COLLATION COLUMN COLUMNS CONCURRENTLY CONSTRAINT
        CREATE CROSS DEC DECIMAL DEFAULT DEFERRABLE DESC DESCRIBE DISTINCT DO ELSE END EXCEPT EXISTS EXTRACT FALSE FETCH
        FLOAT FOR FOREIGN FREEZE FROM FULL GENERATED GLOB GROUP GROUPING GROUPING_ID HAVING ILIKE IN INITIALLY INNER
        INOUT INT INTEGER INTERSECT INTERVAL INTO IS ISNULL JOIN LAMBDA LATERAL LEADING LEFT LIKE LIMIT MAP NATIONAL
        NATURAL NCHAR NONE NOT NOTNULL NULL NULLIF NUMERIC OFFSET ON ONLY OR ORDER OUT OUTER OVERLAPS OVERLAY PIVOT
        PIVOT_LONGER PIVOT_WIDER PLACING POSITION POSITIONAL PRECISION PRIMARY QUALIFY REAL REFERENCES RETURNING RIGHT
        ROW SELECT SEMI SETOF SHOW SIMILAR SMALLINT SOME STRUCT SUBSTRING SUMMARIZE SYMMETRIC TABLE TABLESAMPLE THEN
        TIME TIMESTAMP TO TRAILING TREAT TRIM TRUE TRY_CAST TUPLE UNION UNIQUE UNPACK UNPIVOT USING VALUES VARCHAR
        VARIADIC VERBOSE WHEN WHERE WINDOW WITH XMLATTRIBUTES XMLCONCAT XMLELEMENT XMLEXISTS XMLFOREST XMLNAMESPACES
        XMLPARSE XMLPI XMLROOT XMLSERIALIZE XMLTABLE""".split()
    )
    # A test compares these with what duckdb_functions() calls volatile, and with the macros that call them.
    chance_functions = frozenset(
        """RANDOM SETSEED UUID UUIDV4 UUIDV7 GEN_RANDOM_UUID STATS VECTOR_TYPE WRITE_LOG CURRENT_CONNECTION_ID
        CURRENT_QUERY CURRENT_QUERY_ID CURRENT_TRANSACTION_ID TXID_CURRENT""".split()
    )
    clock_functions = frozenset(
        """NOW AGO CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP CURRENT_LOCALTIME CURRENT_LOCALTIMESTAMP
        GET_CURRENT_TIME GET_CURRENT_TIMESTAMP TRANSACTION_TIMESTAMP PG_CONF_LOAD_TIME
        PG_POSTMASTER_START_TIME""".split()
    )
    date_functions = frozenset({"CURRENT_DATE", "TODAY"})
    is_native = True
    has_lateral_aliases = has_lateral_subqueries = True
    using_columns_come_first = capitalizes_functions = False

    def parse(self, script: str) -> Iterator[tuple[int, int, Node]]:
        from tablemill.dialects.duckdb.parser import parse  # it loads DuckDB, which the editor's colours do not need

        return parse(script)

    def is_aggregate(self, function: str) -> bool:
        return function in self._aggregates

    @cached_property
    def _aggregates(self) -> set[str]:
        import duckdb

        with duckdb.connect() as connection:
            query = "SELECT upper(function_name) FROM duckdb_functions() WHERE function_type = 'aggregate'"
            return {name for (name,) in connection.execute(query).fetchall()}

    def escapes(self, quote: str, prefix: str = "") -> dict[str, str] | None:
        return backslash_escapes(quote) if prefix else super().escapes(quote)  # the only prefix is E

    def type_names(self) -> list[str]:
        return """BIGINT BOOL BOOLEAN DATE DATETIME DECIMAL DOUBLE FLOAT INT INT64 INTEGER JSON NUMERIC STRING TEXT TIME
            TIMESTAMP TIMESTAMPTZ VARCHAR VARIANT""".split()

    def functions(self) -> dict[str, str]:
        import duckdb

        with duckdb.connect() as connection:
            return _PART_OF_THE_GRAMMAR | dict(connection.execute(_SIGNATURES).fetchall())


DIALECT = DuckDb()
