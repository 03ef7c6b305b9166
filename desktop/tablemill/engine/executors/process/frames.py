"""Brings columns into Polars. A type that it lacks becomes text, and a value that it would change is refused."""

import duckdb
from duckdb.sqltypes import DuckDBPyType

from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.tables import Column

_AS_TEXT = {"bignum", "bit", "uuid", "union", "interval", "time with time zone", "geometry", "variant", "varchar"}


def for_polars(column: Column) -> str:
    """The select-list item that gives a column in a type that Polars holds."""
    name, leaves = quote_name(column.name), set[str]()
    held = _held_type(duckdb.sqltype(column.type), leaves)
    value, refusals = name if held == column.type else f"CAST({name} AS {held})", {}
    if leaves & {"hugeint", "uhugeint"}:
        refusals[f"regexp_matches({name}::VARCHAR, '[0-9]{{39}}')"] = "a number of more than 38 digits"
    if leaves & {"time", "time_ns"}:
        refusals[f"contains({name}::VARCHAR, '24:00:00')"] = "the time 24:00:00"
    failures = [
        f"WHEN {condition} THEN error({quote_text(_refusal(column, what))})" for condition, what in refusals.items()
    ]
    return f"CASE {' '.join(failures)} ELSE {value} END AS {name}" if failures else f"{value} AS {name}"


def _held_type(type: DuckDBPyType, leaves: set[str]) -> str:
    """Adds the ids of the plain types inside it to `leaves`."""
    if type.id not in ("list", "array", "map", "struct"):
        leaves.add(type.id)
        return "VARCHAR" if type.id in _AS_TEXT else "DECIMAL(38, 0)" if type.id.endswith("hugeint") else str(type)
    inner = {name: _held_type(each, leaves) for name, each in type.children if isinstance(each, DuckDBPyType)}
    if type.id == "struct":
        return f"STRUCT({', '.join(f'{quote_name(name)} {each}' for name, each in inner.items())})"
    if type.id == "map":
        return f"MAP({inner['key']}, {inner['value']})"
    return f"{inner['child']}[{dict(type.children).get('size', '')}]"


def _refusal(column: Column, what: str) -> str:
    return f'The column "{column.name}" has {what}, which Polars cannot hold. Convert the column to text first.'
