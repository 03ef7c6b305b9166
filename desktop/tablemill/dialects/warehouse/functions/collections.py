"""The aggregates that gather values into a text, an array or an object."""

from dataclasses import replace

from tablemill.dialects.syntax.types import ARRAY, INT64, OBJECT, TEXT, Kind, Type, list_of
from tablemill.dialects.warehouse.casts.explicit import cast
from tablemill.dialects.warehouse.casts.variants import to_variant
from tablemill.dialects.warehouse.functions.call import Call, Role
from tablemill.dialects.warehouse.functions.rules import BIGQUERY, SNOWFLAKE, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import Value, fill, text_value
from tablemill.model.errors import SqlError

topic = Topic("Aggregates")

macro(
    "tm_top_counts(counts, nulls, n)",
    """list_transform(
        list_reverse_sort(list_concat(
            list_transform(map_entries(counts), lambda seen: {count: CAST(seen.value AS BIGINT), value: seen.key}),
            CASE WHEN nulls > 0 THEN [{count: nulls, value: NULL}] END))[:n],
        lambda top: {value: top.value, count: top.count})""",
)


@topic.rule(SNOWFLAKE, "LISTAGG", "text[, delimiter]", Role.ORDERED)
@topic.rule(BIGQUERY, "STRING_AGG", "text[, delimiter]", Role.ORDERED)
def _joined(call: Call) -> Value:
    delimiter, text = text_value(call.constant(1, "" if call.snowflake else ",")).sql, call.typed(0, TEXT)
    if call.node.limit or (call.node.distinct and text.sql != call[0].sql):  # ordered as values, not as their texts
        printed = cast(Value("_item", call[0].type), TEXT, call.context).sql
        texts = f"list_transform({_gathered(call, call[0], True)}, lambda _item: {printed})"
        joined = f"array_to_string({texts}, {delimiter})"
    else:
        joined = call.aggregate("string_agg", text.sql, delimiter, order=call.translator.ordering(call.node.order))
    return Value(f"coalesce({joined}, '')" if call.snowflake else joined, TEXT)


@topic.rule(BIGQUERY, "ARRAY_AGG", "value", Role.ORDERED)
def _list(call: Call) -> Value:
    if call[0].type.kind is Kind.LIST:
        raise call.mismatch(0, "anything but an array")
    return Value(_gathered(call, call[0], bool(call.node.ignore_nulls)), list_of(call[0].type))


@topic.rule(BIGQUERY, "ARRAY_CONCAT_AGG", "array", Role.ORDERED)
def _concatenated(call: Call) -> Value:
    if call[0].type.kind is not Kind.LIST:
        raise call.mismatch(0, "an array")
    return Value(f"flatten({_gathered(call, call[0], True)})", call[0].type)


@topic.rule(BIGQUERY, "APPROX_TOP_COUNT", "value, count", Role.AGGREGATE)
def _top_counts(call: Call) -> Value:
    entry = Type(Kind.STRUCT, members=(("value", call[0].type), ("count", INT64)))
    counts = call.aggregate("histogram", call[0].sql)
    nulls = call.aggregate("count", "*", where=f"{call[0].sql} IS NULL")
    return Value(fill("tm_top_counts($0, $1, $2)", counts, nulls, call.typed(1, INT64)), list_of(entry))


@topic.rule(SNOWFLAKE, "ARRAY_AGG, ARRAYAGG", "value", Role.ORDERED)
@topic.rule(SNOWFLAKE, "ARRAY_UNIQUE_AGG", "value", Role.AGGREGATE)
def _array(call: Call) -> Value:
    items = _gathered(_with_distinct(call, True) if "UNIQUE" in call.name else call, call[0], True)
    variant = to_variant(Value("_item", call[0].type), call.context)
    return Value(f"to_json(list_transform(coalesce({items}, []), lambda _item: {variant}))", ARRAY)


@topic.rule(SNOWFLAKE, "ARRAY_UNION_AGG", "array", Role.AGGREGATE)
def _union(call: Call) -> Value:
    """Each element comes as often as in the array that has it most often."""
    elements = fill("tm_all_defined(tm_elements($0))", call.typed(0, ARRAY))
    numbered = fill("list_transform($0, lambda _item, _at: (_item, tm_times_in($0[:_at], _item)))", elements)
    merged = f"list_distinct(flatten(coalesce({call.aggregate('list', numbered)}, [])))"
    return Value(f"to_json(list_transform(list_sort({merged}), lambda _entry: _entry[1]))", ARRAY)


@topic.rule(SNOWFLAKE, "OBJECT_AGG", "key, value", Role.AGGREGATE)
def _object(call: Call) -> Value:
    key, value = call.typed(0, TEXT).sql, to_variant(call[1], call.context)
    entries = call.aggregate("list", f"row({key}, {value})", where=f"{key} IS NOT NULL AND {value} IS NOT NULL")
    return Value(f"coalesce(tm_variant(to_json(map_from_entries({entries}))), CAST('{{}}' AS JSON))", OBJECT)


def _with_distinct(call: Call, distinct: bool) -> Call:
    return Call(replace(call.node, distinct=distinct), call.translator)


def _gathered(call: Call, value: Value, skips_nulls: bool) -> str:
    where = f"{value.sql} IS NOT NULL" if skips_nulls else ""
    order = call.translator.ordering(call.node.order)
    if call.node.distinct and value.type.is_json and order:  # DuckDB cannot order distinct values by a key
        return fill("tm_distinct($0)", _gathered(_with_distinct(call, False), value, skips_nulls))
    items = call.aggregate("list", value.sql, where=where, order=order)
    if call.node.limit is None:
        return items
    limit = call.translator.value(call.node.limit)
    if not (limit.constant or "").isdigit():
        raise SqlError("LIMIT takes a whole number.", call.node.limit.at)
    return f"({items})[:{limit.constant}]"
