"""BigQuery's arrays."""

from tablemill.dialects.syntax.types import BOOLEAN, INT64, NULL, VARIANT, Kind, list_of
from tablemill.dialects.warehouse.casts import cast, coerce, field_of, unify
from tablemill.dialects.warehouse.functions.logic import compare
from tablemill.dialects.warehouse.functions.rules import Call, TableFunction, Topic
from tablemill.dialects.warehouse.functions.text import concatenation
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.scope import TranslatedQuery, fields_for
from tablemill.dialects.warehouse.values import Value, bind, fill
from tablemill.model.errors import SqlError

topic = Topic("Arrays")

macro("tm_safe_item(items, n) AS items[CASE WHEN n > 0 THEN n END]")
macro("""tm_item(items, n) AS
    CASE WHEN n BETWEEN 1 AND len(items) THEN items[n]
        ELSE tm_fail('An array of ' || len(items) || ' has no element ' || n || '. Use SAFE_OFFSET for NULL.') END""")
topic.define(
    {
        "ARRAY_TO_STRING(texts, text) text": "tm_join($0, $1)",
        "ARRAY_TO_STRING(texts, text, text) text": """
            tm_join(list_transform($0, lambda _item: coalesce(_item, $2)), $1 || left($2, 0))""",
    },
)


@topic.rule("[...]", "[value, ...]")
def _construct(call: Call) -> Value:
    values = unify(call.values(), call.context)
    element = values[0].type if values else NULL
    if element.kind is Kind.LIST:
        raise SqlError("An array cannot hold arrays. Put each in a STRUCT.")
    is_literal = all(value.is_literal for value in call.values())
    return Value(f"[{', '.join(value.sql for value in values)}]", list_of(element), is_literal=is_literal)


@topic.rule("[], [OFFSET], [ORDINAL], [SAFE_OFFSET], [SAFE_ORDINAL]", "array, index")
def _subscript(call: Call) -> Value:
    shift = "ORDINAL" not in call.name
    if call[0].type.kind is Kind.VARIANT:
        path = "tm_key_path($1)" if call[1].type.kind is Kind.TEXT else "'$[' || CASE WHEN $1 >= 0 THEN $1 END || ']'"
        return Value(fill(f"json_extract($0, {path})", call[0], call[1]), VARIANT)
    if call[0].type.kind is Kind.STRUCT and 0 <= (at := call.integer(1) - (not shift)) < len(call[0].type.members):
        return field_of(call[0], at)
    template = f"{'tm_safe_item' if 'SAFE' in call.name else 'tm_item'}($0, $1 + {shift:d})"
    return Value(fill(template, _array(call, 0), call.typed(1, INT64)), _array(call, 0).type.element)


@topic.rule("ARRAY_FIRST, ARRAY_LAST", "array")
def _end(call: Call) -> Value:
    template = "tm_item($0, 1)" if call.name == "ARRAY_FIRST" else "tm_item($0, len($0))"
    return Value(fill(template, _array(call, 0)), _array(call, 0).type.element)


@topic.rule("ARRAY_LENGTH", "array")
def _length(call: Call) -> Value:
    return Value(f"len({_array(call, 0).sql})", INT64)


@topic.rule("ARRAY_REVERSE", "array")
def _reverse(call: Call) -> Value:
    return Value(f"list_reverse({_array(call, 0).sql})", call[0].type)


@topic.rule("ARRAY_SLICE", "array, first, last")
def _slice(call: Call) -> Value:
    template = "tm_slice($0, $1, CASE WHEN $2 = -1 THEN len($0) ELSE $2 + 1 END)"
    return Value(fill(template, _array(call, 0), call.typed(1, INT64), call.typed(2, INT64)), call[0].type)


@topic.rule("ARRAY_CONCAT", "array[, ...]")
def _concatenate(call: Call) -> Value:
    return concatenation(unify([_array(call, at) for at in range(len(call))], call.context))


@topic.rule("IN UNNEST", "value, array")
def _among(call: Call) -> Value:
    items = _array(call, 1)
    type = call.context.common_type([call[0], Value("", items.type.element, is_literal=items.is_literal)])
    sought, items = coerce(call[0], type, call.context), cast(items, list_of(type), call.context)
    if type.kind in (Kind.STRUCT, Kind.FLOAT):  # DuckDB would find a NULL field or a NaN equal to another

        def tests(value: str, candidates: str) -> str:
            test = compare("=", Value(value, type), Value("_candidate", type), call.context)
            return f"list_transform({candidates}, lambda _candidate: {test})"

        sought, items = Value("true", BOOLEAN), Value(bind([sought.sql, items.sql], tests), list_of(BOOLEAN))
    template = """CASE WHEN coalesce(len($1), 0) = 0 THEN false WHEN list_contains($1, $0) THEN true
            WHEN $0 IS NOT NULL AND list_count($1) = len($1) THEN false END"""
    return Value(fill(template, sought, items), BOOLEAN)


@topic.rule("GENERATE_ARRAY", "first, last[, step]")
def _series(call: Call) -> Value:
    first, last, step = unify(
        [call.number(0), call.number(1), call.number(2) if call.has(2) else Value("1", INT64)], call.context
    )
    template = "generate_series($0, $1, tm_step($2))"
    if first.type.kind is not Kind.INTEGER:
        count = "CAST(floor(($1 - $0) / tm_step($2) + 1e-9) AS BIGINT)"
        within = "lambda _item: sign($2) * _item <= sign($2) * $1"
        template = f"list_filter(list_transform(generate_series(0, {count}), lambda _n: $0 + _n * $2), {within})"
    return Value(fill(f"CAST({template} AS {first.type.sql}[])", first, last, step), list_of(first.type))


@topic.rule("RANGE_BUCKET", "value, edges")
def _bucket(call: Call) -> Value:
    template = "CASE WHEN $0 IS NOT NULL THEN len(list_filter($1, lambda _edge: _edge <= $0)) END"
    type = call.context.common_type([call[0], Value("", _array(call, 1).type.element)])
    return Value(fill(template, call.typed(0, type), cast(call[1], list_of(type), call.context)), INT64)


def _array(call: Call, index: int) -> Value:
    if call[index].type.kind not in (Kind.LIST, Kind.NULL):
        raise call.mismatch(index, "an array")
    return call[index] if call[index].type.kind is Kind.LIST else call.typed(index, list_of(INT64))


def _unnest(call: Call) -> TranslatedQuery:
    if call[0].type.kind is not Kind.LIST:
        raise call.mismatch(0, "an array")
    fields = fields_for([("element", call[0].type.element), ("position", INT64)])
    columns = "unnest(_list) AS element, generate_subscripts(_list, 1) - 1 AS position"
    return TranslatedQuery(f"SELECT {columns} FROM (SELECT {call[0].sql} AS _list)", fields, is_value=True)


TABLE_FUNCTIONS = {"UNNEST": TableFunction(_unnest, ["ARRAY"])}
