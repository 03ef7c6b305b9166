"""Rows with the same TIMESTAMP_TZ instant belong together, whatever their offsets. DuckDB would tell them apart."""

import re
from collections.abc import Iterable, Sequence

from tablemill.dialects.syntax.types import Kind
from tablemill.dialects.warehouse.values import Value


def is_zoned(value: Value) -> bool:
    return value.type.kind is Kind.ZONED


def grouping_key(value: Value) -> str:
    return f"({value.sql}).utc" if is_zoned(value) else value.sql


def distinct(values: Sequence[Value]) -> str:
    """What follows SELECT to give each row once."""
    if not any(map(is_zoned, values)):
        return "DISTINCT"
    return f"DISTINCT ON ({', '.join(grouping_key(value) for value in values if not value.is_literal)})"


def of_any_row(sql: str, keys: Sequence[str], aggregates: Iterable[str]) -> str:
    """`sql` of a grouped query, where each of these keys stands for its value in one row of the group."""
    if not keys:
        return sql
    parts = [*keys, *(aggregate for aggregate in aggregates if " OVER (" not in aggregate)]
    pattern = "|".join(map(re.escape, sorted(parts, key=len, reverse=True)))
    return re.sub(pattern, lambda part: f"any_value({part[0]})" if part[0] in keys else part[0], sql)
