"""The types that a mapping or a command can name, in Keboola's, a warehouse's or DuckDB's words."""

import re

from tablemill.model.errors import InvalidInput
from tablemill.model.tables import Column

_TYPES = {
    "VARCHAR": "STRING TEXT VARCHAR CHAR CHARACTER NVARCHAR",
    "BIGINT": "INTEGER INT INT64 BIGINT SMALLINT TINYINT BYTEINT",
    "DECIMAL": "NUMERIC NUMBER DECIMAL BIGNUMERIC",
    "DOUBLE": "FLOAT DOUBLE REAL FLOAT4 FLOAT8 FLOAT64 DOUBLE_PRECISION",
    "BOOLEAN": "BOOLEAN BOOL",
    "DATE": "DATE",
    "TIME": "TIME",
    "TIMESTAMP": "TIMESTAMP DATETIME TIMESTAMP_NTZ",
    "TIMESTAMPTZ": "TIMESTAMPTZ TIMESTAMP_TZ TIMESTAMP_LTZ",
    "JSON": "JSON VARIANT OBJECT ARRAY",
}
BASE_TYPES = ("STRING", "INTEGER", "NUMERIC", "FLOAT", "BOOLEAN", "DATE", "TIMESTAMP")


def parse_column(text: str) -> Column:
    """Reads a column such as `price:NUMERIC(12,2)`. A name without a type is a column of text."""
    name, type = text.rsplit(":", 1) if ":" in text else (text, "STRING")
    return Column(name.strip(), duckdb_type(type))


def duckdb_type(name: str, length: str = "") -> str:
    """DuckDB's name for a type. `length` is a decimal's digits and scale, which may also follow in brackets."""
    word, _, bracketed = name.partition("(")
    type = next((type for type, words in _TYPES.items() if "_".join(word.upper().split()) in words.split()), None)
    if type is None:
        raise InvalidInput(f'There is no type "{name}". Use one of {", ".join(BASE_TYPES)}.')
    if type != "DECIMAL":
        return type
    size = re.fullmatch(r"\s*([0-9]{1,2})\s*(?:,\s*([0-9]{1,2})\s*)?", length or bracketed.rstrip(") ") or "38,9")
    if not size or not max(1, int(size[2] or 0)) <= int(size[1]) <= 38:
        raise InvalidInput(f"The length of {name} is its digits, 38 at most, and then its decimals, such as 12,2.")
    return f"DECIMAL({int(size[1])},{int(size[2] or 0)})"
