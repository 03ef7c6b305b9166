"""A seed's rows, with the types that dbt gives them. Those differ from what an upload would find: 007 is a number."""

import csv
import io
import json
import re
from collections.abc import Sequence
from typing import NamedTuple

import duckdb

from tablemill.dialects import dialect_of
from tablemill.interop.dbt.importing.manifest import Node
from tablemill.model.column_types import duckdb_type
from tablemill.model.errors import DamagedFile, InvalidInput
from tablemill.model.languages import Language
from tablemill.model.names import TableId
from tablemill.model.quoting import quote_name, quote_text

_NUMBER = re.compile(r"[-+]?[$€£¥]?((\d[\d,]*)?\.\d+|\d[\d,]*\.?)([eE][-+]?\d{1,3})?%?", re.ASCII)
_DECORATION = re.compile(r"[$€£¥,%]")
_WHOLE = re.compile(r"[-+]?\d+(\.0*)?")
_DATE = r"\d{4}-\d\d?-\d\d?"
_OTHER_TYPES = {
    "DATE": re.compile(_DATE),
    "TIMESTAMP": re.compile(rf"{_DATE}( \d\d?:\d\d:\d\d|T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d(:?\d\d)?)?)"),
    "BOOLEAN": re.compile("true|false", re.IGNORECASE),
}
_OWN_MEANINGS = {  # of the types that a warehouse means otherwise than a mapping does
    Language.SNOWFLAKE: dict.fromkeys(["NUMBER", "NUMERIC", "DECIMAL"], "NUMBER(38,0)"),
    Language.BIGQUERY: {"TIMESTAMP": "TIMESTAMPTZ"},
}


class Seed(NamedTuple):
    table_id: TableId
    description: str
    relation: str  # DuckDB SQL that holds its rows


def seed_relation(text: str, node: Node, language: Language) -> str:
    try:
        lines = csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline=""), delimiter=node.config.delimiter)
        header, *rows = [row for row in lines if row] or [[]]
    except (csv.Error, TypeError) as error:
        raise DamagedFile(f"Its file cannot be read: {error}") from error
    if not header or any(len(row) > len(header) for row in rows):
        raise DamagedFile("Its file has no header, or a row with more cells than that.")
    columns, values = [], []
    for at, name in enumerate(header):
        cells = [row[at] if at < len(row) and row[at].strip().lower() not in ("", "null") else None for row in rows]
        if declared := node.config.column_types.get(name):
            type = _declared_type(declared, language)
        else:
            type, cells = _found_type(cells, language)
        columns.append(cells)
        stored = dialect_of(language).stored_name(name, is_quoted=bool(node.config.quote_columns))
        values.append(f"cells[{at + 1}]::{type} AS {quote_name(stored)}")
    listed = quote_text(json.dumps(list(zip(*columns, strict=True))))
    return f"""(SELECT {", ".join(values)} FROM (SELECT unnest(from_json({listed}, '[["VARCHAR"]]')) AS cells))"""


def _declared_type(name: str, language: Language) -> str:
    if not dialect_of(language).is_native:
        return duckdb_type(_OWN_MEANINGS.get(language, {}).get(name.upper(), name))
    try:
        return str(duckdb.sqltype(name))
    except duckdb.Error as error:
        raise InvalidInput(f'There is no type "{name}".') from error


def _found_type(cells: Sequence[str | None], language: Language) -> tuple[str, list[str | None]]:
    """The first type that every cell has, and the cells as that type reads them."""
    filled = [cell.strip() for cell in cells if cell]
    if not all(map(_NUMBER.fullmatch, filled)):
        fitting = (type for type, pattern in _OTHER_TYPES.items() if all(map(pattern.fullmatch, filled)))
        return next(fitting, "VARCHAR"), list(cells)
    numbers = [cell and _DECORATION.sub("", cell.strip()) for cell in cells]
    if not all(map(_WHOLE.fullmatch, filter(None, numbers))):
        return "DOUBLE", numbers
    most = max((abs(float(number)) for number in numbers if number), default=0)
    is_small = most < 2**31 and dialect_of(language).is_native
    return "INTEGER" if is_small else "BIGINT" if most < 2**63 else "DECIMAL(38,0)", numbers
