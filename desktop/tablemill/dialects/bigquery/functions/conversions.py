"""BigQuery's functions that convert a value."""

from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import TEXT
from tablemill.dialects.warehouse.casts import cast
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.values import Value, fill

topic = Topic("Conversions")


@topic.rule("PARSE_NUMERIC", "text")
def _parse_numeric(call: Call) -> Value:
    """It lets spaces and commas stand among the digits, and the sign after them."""
    template = r"regexp_replace(regexp_replace($0, '[\s,]', '', 'g'), '^([^-+]*)([-+])$', '\2\1')"
    return cast(Value(fill(template, call.typed(0, TEXT)), TEXT), types.NUMERIC, call.context)
