"""BigQuery's functions that convert a value."""

from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import TEXT
from tablemill.dialects.warehouse.casts import cast
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.values import Value, fill

topic = Topic("Conversions")

_LOOSE_NUMBER = r"\s*[-+]?\s*(,*\d[\d,]*)?(\.\d*)?([eE][-+]?\d+)?\s*[-+]?\s*"


@topic.rule("PARSE_NUMERIC", "text")
def _parse_numeric(call: Call) -> Value:
    """It lets commas stand among the whole digits, and the sign after the number, with spaces around the sign."""
    template = rf"""CASE WHEN regexp_full_match($0, '{_LOOSE_NUMBER}')
        THEN regexp_replace(regexp_replace($0, '[\s,]', '', 'g'), '^(.*)([-+])$', '\2\1') ELSE $0 END"""
    return cast(Value(fill(template, call.typed(0, TEXT)), TEXT), types.NUMERIC, call.context)
