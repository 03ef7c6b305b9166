"""How a warehouse's values leave the staging."""

from tablemill.dialects.syntax.types import INSTANT, TEXT, Kind
from tablemill.dialects.warehouse.values import Value


def published(value: Value) -> Value:
    """Storage has no offset for each timestamp, no intervals, and no undefined in its JSON."""
    if value.type.kind is Kind.ZONED:
        return Value(f"CAST(({value.sql}).utc AS TIMESTAMPTZ)", INSTANT)
    if value.type.kind is Kind.INTERVAL:
        return Value(f"tm_interval_text({value.sql})", TEXT)
    return Value(f"tm_plain_json({value.sql})", value.type) if value.type.is_json else value
