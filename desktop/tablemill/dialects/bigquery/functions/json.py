"""BigQuery's JSON functions. They take JSON or its text, and give back what they took."""

import json
import re
from collections.abc import Sequence
from functools import partial

from tablemill.dialects.syntax.types import TEXT, VARIANT, Kind, list_of
from tablemill.dialects.warehouse.casts import cast, field_of
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.json_values import JSON_STRING, JSON_TOKEN, key_path, member
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, bind, fill, sharing
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_text

topic = Topic("JSON and objects")

_STEP = re.compile(r"""\."(?P<quoted>[^"]*)"|\.(?P<key>[^.\[\]*"@?]+)|\[(?P<index>\d+)\]|\['(?P<name>[^']*)'\]""")
_NUMBERS = "['BIGINT', 'UBIGINT', 'DOUBLE']"
_LARGEST_EXACT_FLOAT = 2**53

# DuckDB also reads NaN, Infinity and a comma before a closing bracket.
macro(rf"""tm_valid_json(x) AS
    CASE WHEN NOT regexp_matches(regexp_replace(x, '{JSON_STRING}', '0', 'g'), ',\s*[\]}}]|(?i:nan|inf)')
        THEN TRY_CAST(x AS JSON) END""")
macro("tm_scalar_text(j) AS CASE WHEN json_type(j) NOT IN ('OBJECT', 'ARRAY') THEN tm_exact_text(j) END")
macro("""tm_json_scalar(j, kinds, wanted) AS
    CASE WHEN list_contains(kinds, json_type(j)) THEN j ->> '$' ELSE tm_reject(CAST(j AS VARCHAR), wanted) END""")
macro("""tm_scalar_texts(items) AS
    CASE WHEN len(list_filter(items, lambda nested: json_type(nested) IN ('OBJECT', 'ARRAY'))) = 0
        THEN list_transform(items, lambda scalar: tm_exact_text(scalar)) END""")
# BigQuery holds a number as an integer of 64 bits or as a float. A wider one is rounded, or is an error.
macro(rf"""tm_narrow_numbers(j, rounds) AS
    CASE WHEN regexp_matches(j, '[\d.]{{17}}') THEN array_to_string(list_transform(
        regexp_extract_all(j, '{JSON_TOKEN}'), lambda written: CASE
            WHEN NOT regexp_full_match(written, '-?[\d.]{{17,}}') OR (NOT contains(written, '.')
                 AND TRY_CAST(written AS HUGEINT) BETWEEN -9223372036854775808 AND 18446744073709551615) THEN written
            WHEN rounds OR tm_digits(written) = tm_digits(CAST(TRY_CAST(written AS DOUBLE) AS VARCHAR))
            THEN CAST(TRY_CAST(written AS DOUBLE) AS VARCHAR)
            ELSE tm_fail('JSON cannot hold ' || written || ' exactly. Add wide_number_mode => ''round''.') END), '')
        ELSE CAST(j AS VARCHAR) END""")
macro("tm_key(x) AS CASE WHEN x IS NULL THEN tm_fail('A key of JSON cannot be NULL.') ELSE x END")
macro("tm_digits(number) AS trim(regexp_replace(number, '[-.]|e.*', '', 'g'), '0')")

topic.define(
    {
        "STRING_ARRAY(variant) texts": """list_transform(tm_or_reject(tm_elements($0), $0, 'an array'),
            lambda _item: tm_json_scalar(_item, ['VARCHAR'], 'a string'))""",
        "JSON_TYPE(variant) text": """CASE WHEN json_type($0) = 'VARCHAR' THEN 'string'
            WHEN json_type($0) IN ('BIGINT', 'UBIGINT', 'DOUBLE') THEN 'number' ELSE lower(json_type($0)) END""",
        "BOOL(variant) boolean": "CAST(tm_json_scalar($0, ['BOOLEAN'], 'a boolean') AS BOOLEAN)",
        "INT64(variant) integer": "CAST(tm_json_scalar($0, ['BIGINT', 'UBIGINT'], 'an integer') AS BIGINT)",
        "FLOAT64(variant) float": f"CAST(tm_json_scalar($0, {_NUMBERS}, 'a number') AS DOUBLE)",
        "LAX_STRING(variant) text": "tm_scalar_text($0)",
        "LAX_FLOAT64(variant) float": "tm_read_float(tm_scalar_text($0))",
        "LAX_INT64(variant) integer": """
            TRY_CAST(TRY_CAST(tm_number_text(tm_variant_number($0)) AS DECIMAL(38, 0)) AS BIGINT)""",
        "LAX_BOOL(variant) boolean": """CASE lower($0 ->> '$') WHEN 'true' THEN true WHEN 'false' THEN false
            ELSE TRY_CAST(CAST($0 AS VARCHAR) AS DOUBLE) <> 0 END""",
    },
)


@topic.rule("PARSE_JSON", "text[, wide_number_mode]", named="TEXT WIDE_NUMBER_MODE")
def _parse(call: Call) -> Value:
    if (mode := call.constant(1, "exact")) not in ("exact", "round"):
        raise SqlError("The wide_number_mode is 'exact' or 'round'.")
    document = fill("tm_or_reject(tm_valid_json($0), $0, 'JSON')", call.typed(0, TEXT))
    template = f"""CASE WHEN tm_repeats_key($0) THEN tm_fail('Tablemill cannot hold JSON that has a key twice.')
        ELSE tm_variant(tm_narrow_numbers($0, {mode == "round"})) END"""
    return Value(fill(template, document), VARIANT)


@topic.rule("JSON_VALUE, JSON_EXTRACT_SCALAR", "json[, path]")
def _scalar(call: Call) -> Value:
    return Value(fill("tm_scalar_text($0)", _found(call)), TEXT)


@topic.rule("JSON_QUERY, JSON_EXTRACT", "json, path")
def _query(call: Call) -> Value:
    if call[0].type.kind is Kind.VARIANT:
        return Value(_found(call), VARIANT)
    return Value(f"nullif(CAST(tm_bare_numbers({_found(call)}) AS VARCHAR), 'null')", TEXT)


@topic.rule("JSON_QUERY_ARRAY, JSON_EXTRACT_ARRAY", "json[, path]")
def _elements(call: Call) -> Value:
    elements = fill("tm_elements($0)", _found(call))
    if call[0].type.kind is Kind.VARIANT:
        return Value(elements, list_of(VARIANT))
    return Value(f"list_transform({elements}, lambda _item: CAST(tm_bare_numbers(_item) AS VARCHAR))", list_of(TEXT))


@topic.rule("JSON_VALUE_ARRAY, JSON_EXTRACT_STRING_ARRAY", "json[, path]")
def _scalars(call: Call) -> Value:
    return Value(fill("tm_scalar_texts(tm_elements($0))", _found(call)), list_of(TEXT))


@topic.rule("TO_JSON_STRING", "value")
def _to_text(call: Call) -> Value:
    return Value(_encoded(call[0], call.context, quotes_wide=True), TEXT)


@topic.rule("TO_JSON", "value")
def _to_json(call: Call) -> Value:
    return _as_json(call[0], call.context)


def _as_json(value: Value, context: Context) -> Value:
    return _read(_encoded(value, context))


@topic.rule("JSON_ARRAY", "[value, ...]")
def _array(call: Call) -> Value:
    return _read(_enclosed("[]", [_encoded(value, call.context) for value in call.values()]))


@topic.rule("JSON_OBJECT", "[key, value, ...]")
def _object(call: Call) -> Value:
    if len(call) % 2 or len({value.sql for value in call.values()[::2]}) < len(call) // 2:
        raise SqlError("JSON_OBJECT is supported with different keys and their values in turn.")
    pairs = ((call.typed(at, TEXT).sql, _encoded(call[at + 1], call.context)) for at in range(0, len(call), 2))
    return _read(_enclosed("{}", [f"tm_entry({fill('tm_key($0)', key)}, {value})" for key, value in pairs]))


@topic.rule("JSON_SET", "json, path, value[, ...]")
def _set(call: Call) -> Value:
    if len(call) % 2 == 0:
        raise SqlError("JSON_SET takes paths and their values in turn.")

    def build(keys: Sequence[str], old: str, new: str) -> str:
        return f"CASE WHEN {old} IS NOT NULL THEN {_changed(keys, old, new)} END"

    document = call.typed(0, VARIANT).sql
    for at in range(1, len(call), 2):
        document = bind([document, _as_json(call[at + 1], call.context).sql], partial(build, _keys(call, at)))
    return Value(document, VARIANT)


@topic.rule("JSON_REMOVE", "json, path[, ...]")
def _remove(call: Call) -> Value:
    document = call.typed(0, VARIANT).sql
    for at in range(1, len(call)):
        document = bind([document], partial(_changed, _keys(call, at)))
    return Value(document, VARIANT)


def _keys(call: Call, index: int) -> list[str]:
    """The path of a change may name keys, but no array indexes."""
    steps = _path_steps(call.constant(index))
    if not steps or any(isinstance(step, int) for step in steps):
        raise unsupported(f"{call.name} with a path that is not only keys", "Build the value with JSON_OBJECT.")
    return list(map(str, steps))


def _changed(keys: Sequence[str], old: str, new: str | None = None) -> str:
    """`old` with `new` at the keys, or without the last key. Setting makes the objects that are missing on the way."""
    if not keys:
        return new or "CAST(NULL AS JSON)"
    inner = _changed(keys[1:], member(Value(old, VARIANT), keys[0]).sql, new)
    is_open = "coalesce(json_type($0), 'NULL') IN ('OBJECT', 'NULL')" if new else "json_type($0) = 'OBJECT'"
    entries = "coalesce(tm_entries($0, tm_keys_but($0, [$1])), []) || [tm_entry($1, $2)]"
    return fill(f"CASE WHEN {is_open} THEN tm_object({entries}) ELSE $0 END", old, quote_text(keys[0]), inner)


def _path_steps(path: str) -> list[str | int]:
    """The keys and indexes of a JSON path."""
    if not path.startswith("$") or _STEP.sub("", path[1:].removesuffix(".")):
        raise SqlError(f"The JSON path {path} is invalid, or not supported. Use $, .key and [index].")
    steps = _STEP.finditer(path[1:])
    return [int(s["index"]) if s["index"] else s["quoted"] or s["key"] or s["name"] or "" for s in steps]


def _found(call: Call) -> str:
    """Text that is not JSON gives NULL. Its long fractions are marked, to keep their digits."""
    steps = (f"[{step}]" if isinstance(step, int) else key_path(step) for step in _path_steps(call.constant(1, "$")))
    path = quote_text("$" + "".join(steps))
    if call[0].type.kind is Kind.VARIANT:
        return fill("json_extract($0, $1)", call[0], path)
    document = fill("tm_marked_numbers($0)", f"TRY_CAST({call.typed(0, TEXT).sql} AS JSON)")
    return f"CAST(tm_whole_numbers(json_extract(TRY_CAST({document} AS JSON), {path})) AS JSON)"


def _read(text: str) -> Value:
    return Value(f"tm_variant(CAST({text} AS JSON))", VARIANT)


def _enclosed(brackets: str, parts: list[str]) -> str:
    inside = " || ',' || ".join(parts) or "''"
    return f"('{brackets[0]}' || {inside} || '{brackets[1]}')"


def _encoded(value: Value, context: Context, quotes_wide: bool = False, depth: int = 0) -> str:
    """The value as JSON text. With `quotes_wide`, a number that a float may not hold is written as a string."""
    type = value.type

    def build(sql: str) -> str:
        own = Value(sql, type)
        if type.kind is Kind.STRUCT:
            keys = (quote_text(json.dumps(name, ensure_ascii=False) + ":") for name, _ in type.members)
            fields = (_encoded(field_of(own, at), context, quotes_wide, depth) for at in range(len(type.members)))
            whole = _enclosed("{}", [f"{key} || {field}" for key, field in zip(keys, fields, strict=True)])
            return f"CASE WHEN {sql} IS NOT NULL THEN {whole} END"
        if type.kind is Kind.LIST:
            element = _encoded(Value(f"_item_{depth}", type.element), context, quotes_wide, depth + 1)
            return _enclosed("[]", [f"array_to_string(list_transform({sql}, lambda _item_{depth}: {element}), ',')"])
        if type.is_number:
            text = cast(own, TEXT, context).sql
            if type.kind is Kind.FLOAT:
                return f"""CASE WHEN isfinite({sql}) THEN {text} ELSE '"' || to_json({sql}) || '"' END"""
            is_wide = f"abs({sql}) > {_LARGEST_EXACT_FLOAT} OR {sql} % 1 <> 0" if quotes_wide else "false"
            return f"""CASE WHEN {is_wide} THEN '"' || {text} || '"' ELSE {text} END"""
        template = {
            Kind.DATETIME: "tm_clock_text($0, '%Y-%m-%dT%H:%M:%S')",
            Kind.INSTANT: "tm_clock_text(CAST($0 AS TIMESTAMP), '%Y-%m-%dT%H:%M:%S') || 'Z'",
            Kind.BINARY: "to_base64($0)",
            Kind.INTERVAL: "tm_fail('Tablemill cannot write an INTERVAL as JSON. Cast it to STRING.')",
        }.get(type.kind, "$0")
        return f"CAST(to_json({fill(template, own)}) AS VARCHAR)"

    return f"coalesce({sharing([value.sql], build)}, 'null')"
