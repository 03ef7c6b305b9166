"""Snowflake's arrays. Positions count from 0."""

from tablemill.dialects.snowflake.variants import to_variant
from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import ARRAY, BOOLEAN, VARIANT
from tablemill.dialects.warehouse.casts import cast, coerce
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError

topic = Topic("Arrays")

macro("tm_same(a, b) AS tm_bare_numbers(a) = tm_bare_numbers(b)")
macro("tm_present(items) AS list_filter(items, lambda held: json_type(tm_defined(held)) <> 'NULL')")
macro("tm_all_defined(items) AS list_filter(items, lambda given: tm_defined(given) IS NOT NULL)")
macro("tm_times_in(items, sought) AS len(list_filter(items, lambda counted: tm_same(counted, sought)))")
# An element is matched as many times as the other array has it.
macro("""tm_matched(items, others, wanted) AS
    CASE WHEN others IS NOT NULL THEN
    list_filter(items, lambda own, nth: wanted = (tm_times_in(items[:nth], own) <= tm_times_in(others, own))) END""")
macro("""tm_inserted(items, n, item) AS
    list_resize(items, tm_index(items, n), tm_element(NULL)) || [item] || items[tm_index(items, n) + 1:]""")
macro("""tm_sorted(items, direction, nulls) AS
    list_select(items, list_grade_up(
        list_transform(items, lambda ranked: tm_variant_order(tm_defined(ranked))), direction, nulls))""")
topic.define(
    {
        "ARRAY_SIZE(variant) small": "len(tm_elements($0))",
        "ARRAY_APPEND(array, variant) array": "to_json(tm_elements($0) || [tm_element($1)])",
        "ARRAY_PREPEND(array, variant) array": "to_json([tm_element($1)] || tm_elements($0))",
        "ARRAY_CAT(array, array) array": "to_json(tm_elements($0) || tm_elements($1))",
        "ARRAY_COMPACT(array) array": "to_json(tm_present(tm_elements($0)))",
        "ARRAY_DISTINCT(array) array": "to_json(tm_distinct(tm_elements($0)))",
        "ARRAY_REVERSE(array) array": "to_json(list_reverse(tm_elements($0)))",
        "ARRAY_CONTAINS(variant, array) boolean": """
            CASE WHEN $0 IS NULL THEN nullif(list_contains(tm_elements($1), tm_element($0)), false)
            ELSE list_contains(tm_elements(tm_bare_numbers($1)), tm_bare_numbers($0)) END""",
        "ARRAY_POSITION(variant, array) small": """
            CAST(list_position(tm_elements(tm_bare_numbers($1)), tm_element(tm_bare_numbers($0))) - 1 AS BIGINT)""",
        "ARRAY_SLICE(array, integer, integer) array": "to_json(tm_slice(tm_elements($0), $1, $2))",
        "ARRAY_INSERT(array, integer, variant) array": "to_json(tm_inserted(tm_elements($0), $1, tm_element($2)))",
        "ARRAY_REMOVE(array, variant) array": """
            CASE WHEN $1 IS NOT NULL
            THEN to_json(list_filter(tm_elements($0), lambda _item: NOT tm_same(_item, $1))) END""",
        "ARRAY_REMOVE_AT(array, integer) array": """CASE WHEN $1 IS NOT NULL THEN to_json(list_filter(tm_elements($0),
            lambda _item, _at: _at - 1 <> CASE WHEN $1 < 0 THEN len(tm_elements($0)) + $1 ELSE $1 END)) END""",
        "ARRAY_INTERSECTION(array, array) array": "to_json(tm_matched(tm_elements($0), tm_elements($1), true))",
        "ARRAY_EXCEPT(array, array) array": "to_json(tm_matched(tm_elements($0), tm_elements($1), false))",
        "ARRAYS_OVERLAP(array, array) boolean": """
            list_has_any(tm_elements(tm_bare_numbers($0)), tm_elements(tm_bare_numbers($1)))""",
        "ARRAYS_ZIP(array, array) array": """CASE WHEN $0 IS NOT NULL AND $1 IS NOT NULL THEN to_json(list_transform(
            list_zip(tm_elements($0), tm_elements($1)),
            lambda _pair: json_object('$' || 1, tm_defined(_pair[1]), '$' || 2, tm_defined(_pair[2])))) END""",
        "ARRAY_FLATTEN(array) array": """to_json(flatten(list_transform(tm_elements($0),
            lambda _item: tm_or_reject(tm_elements(_item), _item, 'an ARRAY'))))""",
        "ARRAY_MIN(array) variant": "tm_sorted(tm_all_defined(tm_elements($0)), 'ASC', 'NULLS LAST')[1]",
        "ARRAY_MAX(array) variant": "tm_sorted(tm_all_defined(tm_elements($0)), 'DESC', 'NULLS LAST')[1]",
        "ARRAY_GENERATE_RANGE(integer, integer, integer=1) array": "to_json(range($0, $1, tm_step($2)))",
        "ARRAY_TO_STRING(array, text) text": """tm_join(list_transform(tm_elements($0),
            lambda _item: coalesce(tm_variant_text(tm_defined(_item)), '')), $1)""",
    },
)


@topic.rule("ARRAY_CONSTRUCT, ARRAY_CONSTRUCT_COMPACT, [...]", "[value, ...]")
def _construct(call: Call) -> Value:
    first = call.node.arguments[0] if len(call) == 1 else None
    values = [value for _, value in call.translator.star(first)] if isinstance(first, tree.Star) else call.values()
    elements = f"[{', '.join(f'tm_element({to_variant(value, call.context)})' for value in values)}]"
    return Value(
        f"to_json({f'tm_all_defined({elements})' if call.name.endswith('COMPACT') and values else elements})", ARRAY
    )


@topic.rule("ARRAY_SORT", "array[, ascending[, nulls_first]]")
def _sort(call: Call) -> Value:
    ascending = call.constant(1, "true", BOOLEAN).lower() == "true"
    nulls_first = call.constant(2, str(not ascending), BOOLEAN).lower() == "true"
    order = f"'{'ASC' if ascending else 'DESC'}', 'NULLS {'FIRST' if nulls_first else 'LAST'}'"
    return Value(fill(f"to_json(tm_sorted(tm_elements($0), {order}))", call.typed(0, ARRAY)), ARRAY)


@topic.rule("FILTER, TRANSFORM", "array, lambda")
def _each_element(call: Call) -> Value:
    name = f"_item_{call.node.at}"
    result = _applied(call, 1, Value(f"tm_defined({name})", VARIANT))
    if call.name == "FILTER":
        function, body = "list_filter", coerce(result, BOOLEAN, call.context).sql
    else:
        function, body = "list_transform", f"tm_element({to_variant(result, call.context)})"
    elements = fill("tm_elements($0)", call.typed(0, ARRAY))
    return Value(f"to_json({function}({elements}, lambda {name}: {body}))", ARRAY)


@topic.rule("REDUCE", "array, initial, lambda")
def _reduce(call: Call) -> Value:
    so_far, name = f"_so_far_{call.node.at}", f"_item_{call.node.at}"
    result = _applied(call, 2, Value(so_far, VARIANT), Value(f"tm_defined({name})", VARIANT))
    elements, first = fill("tm_elements($0)", call.typed(0, ARRAY)), to_variant(call[1], call.context)
    reduced = f"list_reduce({elements}, lambda {so_far}, {name}: {to_variant(result, call.context)}, {first})"
    return cast(Value(reduced, VARIANT), result.type, call.context)


def _applied(call: Call, index: int, *operands: Value) -> Value:
    function = call.node.arguments[index]
    if not isinstance(function, tree.Lambda) or len(function.parameters) != len(operands):
        raise SqlError(f"{call.name} needs a lambda of {len(operands)} here, such as x -> x + 1.", function.at)
    bound = {
        name: cast(operand, type or VARIANT, call.context)
        for (name, type), operand in zip(function.parameters, operands, strict=True)
    }
    return call.translator.with_values(bound).value(function.body)
