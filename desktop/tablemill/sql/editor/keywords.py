"""The words that the editor colours and completes."""

from collections.abc import Sequence

from tablemill.dialects.script_languages import SCRIPT_LANGUAGES
from tablemill.dialects.syntax.tokens import Token

SCRIPT_KEYWORDS = {language: script.keywords for language, script in SCRIPT_LANGUAGES.items()}

# In SQL that is half written, these end a table's or a column's name, and are never taken for its alias.
RESERVED = frozenset(
    """ALL AND ANTI ANY AS ASC ASOF BETWEEN BY CASE CAST CREATE CROSS DEFAULT DESC DISTINCT ELSE END EXCEPT EXISTS
    FALSE FETCH FOR FROM FULL GROUP HAVING ILIKE IN INNER INTERSECT INTO IS JOIN LATERAL LEFT LIKE LIMIT NATURAL NOT
    NULL OFFSET ON OR ORDER OUTER OVER PIVOT POSITIONAL PRIMARY QUALIFY RETURNING RIGHT SELECT SEMI SET TABLE
    TABLESAMPLE THEN TO TRUE UNION UNIQUE UNPIVOT USING VALUES WHEN WHERE WINDOW WITH""".split()
)
KEYWORDS = RESERVED | frozenset(
    """ADD ALTER ASSERT BEGIN CLONE COLUMN COMMIT CURRENT DECLARE DELETE DROP ELSEIF EXCLUDE FILTER FOLLOWING FUNCTION
    IF IGNORE INSERT INTERVAL LOOP MACRO MATCHED MERGE NULLS PARTITION PRECEDING RECURSIVE RENAME REPLACE RETURNS
    ROLLBACK ROLLUP ROW ROWS TEMP TEMPORARY TRANSACTION TRUNCATE UNBOUNDED UPDATE VARIABLE VIEW WHILE WITHIN""".split()
)
TYPES = frozenset(
    """BIGINT BOOL BOOLEAN DATE DATETIME DECIMAL DOUBLE FLOAT FLOAT64 INT INT64 INTEGER JSON NUMBER NUMERIC STRING TEXT
    TIME TIMESTAMP TIMESTAMPTZ VARCHAR VARIANT""".split()
)


def has_alias(tokens: Sequence[Token], at: int) -> bool:
    """Whether the name of a table that ends with that token is followed by an alias."""
    return any(each.word == "AS" or (each.name and each.word not in RESERVED) for each in tokens[at + 1 : at + 2])
