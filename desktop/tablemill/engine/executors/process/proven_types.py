"""Types for a CSV file that a script wrote. Unlike an upload it is never tidied, and only plain spellings count."""

from collections.abc import Collection
from typing import Any

from tablemill.model.quoting import quote_name
from tablemill.storage.catalog import columns_of
from tablemill.storage.database import Cursor
from tablemill.storage.selection import null_if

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
    names = {quote_name(column.name): column.name.lower() in text_columns for column in columns_of(cursor, table)}
    cells = {n: null_if(n, "", empty_word) for n, is_text in names.items() if not is_text}
    types = _types(cursor, table, list(cells.values()))

    def value(name: str) -> str:
        if name not in cells:
            return name
        return f"CAST({cells[name]} AS {types[cells[name]]})" if cells[name] in types else null_if(name, "")

    return f"(SELECT {', '.join(f'{value(name)} AS {name}' for name in names)} FROM {table})"


def _types(cursor: Cursor, table: str, cells: list[str]) -> dict[str, str]:
    """The first rows rule out most types. Each of the others is tried on all rows, for all its columns at once."""
    in_sample = _answers(cursor, f"(FROM {table} LIMIT {_SAMPLE_ROWS})", cells, list(map(_proof, _SPELLINGS)))
    types, open_cells = {}, cells
    for at, type in enumerate(_SPELLINGS):
        tried = [cell for cell in open_cells if cell not in in_sample or in_sample[cell][at]]
        is_decimal = type.endswith("DECIMAL")
        scale = "max(length(split_part(v, '.', 2)))" if is_decimal else "0"
        answers = _answers(cursor, table, tried, [_proof(type), scale])
        for cell, (holds, places) in answers.items():
            if holds:
                types[cell] = f"DECIMAL({max(18, 15 + places)}, {places})" if is_decimal else type
        settled = {*types, *(cell for cell in tried if cell not in answers)}
        open_cells = [cell for cell in open_cells if cell not in settled]
    return types


def _answers(cursor: Cursor, rows: str, cells: list[str], questions: list[str]) -> dict[str, list[Any]]:
    """Aggregates of the values `v`, for each of the cells that has a value in some row."""
    values = f"SELECT unnest(range({len(cells)})) AS place, unnest([{', '.join(cells)}]) AS v FROM {rows}"
    query = f"SELECT place, {', '.join(questions)} FROM ({values}) WHERE v IS NOT NULL GROUP BY place"
    return {cells[place]: answers for place, *answers in cursor.execute(query).fetchall()} if cells else {}


def _proof(type: str) -> str:
    return f"bool_and(regexp_full_match(v, '{_SPELLINGS[type]}') AND {_fits(type)})"


def _fits(type: str) -> str:
    """SQL for whether the type holds the value `v`, which is spelled as that type's are."""
    if type == "DOUBLE":
        return f"coalesce({_digits('TRY_CAST(v AS DOUBLE)::VARCHAR')} = {_digits('v')}, false)"
    return "true" if type.endswith("DECIMAL") else f"TRY_CAST(v AS {type}) IS NOT NULL"


def _digits(number: str) -> str:
    """SQL for the digits of a number's text that count."""
    return f"trim(replace(split_part({number}, 'e', 1), '.', ''), '-0')"
