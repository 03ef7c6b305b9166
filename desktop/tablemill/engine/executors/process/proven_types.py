"""Types for a CSV file that a script wrote. Unlike an upload it is never tidied, and only plain spellings count."""

from collections.abc import Collection

from tablemill.model.quoting import quote_name, quote_text
from tablemill.storage.catalog import columns_of
from tablemill.storage.database import Cursor

_WHOLE = r"-?(0|[1-9][0-9]{0,14})"  # with a leading zero or more digits, it is a code
_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_SPELLINGS = {
    "BIGINT": _WHOLE,
    "DECIMAL": rf"{_WHOLE}(\.[0-9]{{1,9}})?",
    "DOUBLE": rf"{_WHOLE}(\.[0-9]{{1,20}})?(e[-+][0-9]{{1,3}})?",
    "LONG DECIMAL": rf"{_WHOLE}(\.[0-9]{{1,23}})?",  # those of which a DOUBLE would change a digit
    "BOOLEAN": "true|false|True|False|TRUE|FALSE",
    "DATE": _DAY,
    "TIMESTAMP": rf"{_DAY}[ T][0-9]{{2}}:[0-9]{{2}}:[0-9]{{2}}(\.[0-9]{{1,6}})?",
}
_SAMPLE_ROWS = 1000


def typed(cursor: Cursor, table: str, text_columns: Collection[str], empty_word: str = "") -> str:
    """The relation with the type that every value of a column proves. An empty cell is NULL."""
    values = []
    for column in columns_of(cursor, table):
        name = quote_name(column.name)
        cell = f"nullif(nullif({name}, ''), {quote_text(empty_word)})"
        if column.name.lower() in text_columns:
            values.append(name)
        elif type := _type(cursor, table, cell):
            values.append(f"CAST({cell} AS {type}) AS {name}")
        else:
            values.append(f"nullif({name}, '') AS {name}")
    return f"(SELECT {', '.join(values)} FROM {table})"


def _type(cursor: Cursor, table: str, cell: str) -> str | None:
    def holding(types: list[str], limit: str = "") -> list[str]:
        proofs = (f"bool_and(regexp_full_match(v, '{_SPELLINGS[type]}') AND {_fits(type)})" for type in types)
        rows = f"SELECT {cell} AS v FROM {table} WHERE {cell} IS NOT NULL {limit}"
        [answers] = cursor.execute(f"SELECT {', '.join(proofs)} FROM ({rows})").fetchall()
        return [type for type, holds in zip(types, answers, strict=True) if holds]

    type = next((each for each in holding(list(_SPELLINGS), f"LIMIT {_SAMPLE_ROWS}") if holding([each])), None)
    if type not in ("DECIMAL", "LONG DECIMAL"):
        return type
    [(scale,)] = cursor.execute(f"SELECT max(length(split_part({cell}, '.', 2))) FROM {table}").fetchall()
    return f"DECIMAL({max(18, 15 + scale)}, {scale})"


def _fits(type: str) -> str:
    """SQL for whether the type holds the value `v`, which is spelled as that type's are."""
    if type == "DOUBLE":
        return f"coalesce({_digits('TRY_CAST(v AS DOUBLE)::VARCHAR')} = {_digits('v')}, false)"
    return "true" if type.endswith("DECIMAL") else f"TRY_CAST(v AS {type}) IS NOT NULL"


def _digits(number: str) -> str:
    """SQL for the digits of a number's text that count."""
    return f"trim(replace(split_part({number}, 'e', 1), '.', ''), '-0')"
