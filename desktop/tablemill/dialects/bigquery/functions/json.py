"""BigQuery's JSON functions. They take JSON or its text, and give back what they took."""

import json

from tablemill.dialects.bigquery.functions.json_paths import found
from tablemill.dialects.syntax.types import BOOLEAN, FLOAT, INT64, TEXT, VARIANT, Kind, list_of
from tablemill.dialects.warehouse.casts import cast, field_of
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.json_values import JSON_STRING, JSON_TOKEN
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, bind, fill, sharing
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_text

topic = Topic("JSON and objects")

_OPENED = {"strict": "[$0]", "lax": "tm_unwrapped([$0])", "lax recursive": "tm_flattened($0)"}  # by JSON_KEYS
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
macro("""tm_paired(keys, items) AS
    CASE WHEN len(keys) = len(items) THEN tm_object(list_filter(
            list_transform(keys, lambda paired, pair_at: tm_entry(tm_key(paired), items[pair_at])),
            lambda pair, first_at: list_position(keys, keys[first_at]) = first_at))
        ELSE tm_fail('JSON_OBJECT needs as many keys as values, and neither may be a NULL array.') END""")
macro(r"""tm_path_key(key) AS
    CASE WHEN regexp_full_match(key, '[\pL\pN_:\s-]+') THEN key ELSE '"' || replace(key, '"', '\"') || '"' END""")
# BigQuery writes a very large or small float with an exponent of at least two digits.
macro(rf"""tm_with_exponents(j) AS
    CASE WHEN regexp_matches(j, '\d[eE]|\d{{20}}|0\.0000') THEN array_to_string(list_transform(
        regexp_extract_all(j, '{JSON_TOKEN}'), lambda token: CASE
            WHEN regexp_matches(token, '^-?\d.*[eE.]')
                OR TRY_CAST(token AS HUGEINT) NOT BETWEEN {-(2**63)} AND {2**64 - 1}
            THEN CAST(CAST(token AS DOUBLE) AS VARCHAR) ELSE token END), '')
        ELSE CAST(j AS VARCHAR) END""")
macro("tm_lax_string(j) AS CASE WHEN json_type(j) = 'DOUBLE' THEN tm_with_exponents(j) ELSE tm_scalar_text(j) END")
macro("tm_digits(number) AS trim(regexp_replace(number, '[-.]|e.*', '', 'g'), '0')")

topic.define(
    {
        "STRING_ARRAY(variant) texts": """list_transform(tm_or_reject(tm_elements($0), $0, 'an array'),
            lambda _item: tm_json_scalar(_item, ['VARCHAR'], 'a string'))""",
        "JSON_TYPE(variant) text": """CASE WHEN json_type($0) = 'VARCHAR' THEN 'string'
            WHEN json_type($0) IN ('BIGINT', 'UBIGINT', 'DOUBLE') THEN 'number' ELSE lower(json_type($0)) END""",
        "BOOL(variant) boolean": "CAST(tm_json_scalar($0, ['BOOLEAN'], 'a boolean') AS BOOLEAN)",
        "INT64(variant) integer": "CAST(tm_json_scalar($0, ['BIGINT', 'UBIGINT'], 'an integer') AS BIGINT)",
        "LAX_STRING(variant) text": "tm_lax_string($0)",
        "LAX_FLOAT64(variant) float": "tm_read_float(tm_scalar_text($0))",
        "LAX_INT64(variant) integer": """
            TRY_CAST(TRY_CAST(tm_number_text(tm_variant_number($0)) AS DECIMAL(38, 0)) AS BIGINT)""",
        "LAX_BOOL(variant) boolean": """CASE lower($0 ->> '$') WHEN 'true' THEN true WHEN 'false' THEN false
            ELSE TRY_CAST(CAST($0 AS VARCHAR) AS DOUBLE) <> 0 END""",
    },
)


@topic.rule("PARSE_JSON", "text[, wide_number_mode]", named="TEXT WIDE_NUMBER_MODE")
def _parse(call: Call) -> Value:
    document = fill("tm_or_reject(tm_valid_json($0), $0, 'JSON')", call.typed(0, TEXT))
    template = f"""CASE WHEN tm_repeats_key($0) THEN tm_fail('Tablemill cannot hold JSON that has a key twice.')
        ELSE tm_variant(tm_narrow_numbers($0, {_rounds(call, "exact")})) END"""
    return Value(fill(template, document), VARIANT)


@topic.rule("FLOAT64", "json[, wide_number_mode]", named="JSON WIDE_NUMBER_MODE")
def _float(call: Call) -> Value:
    digits = fill(f"tm_json_scalar($0, {_NUMBERS}, 'a number')", call.typed(0, VARIANT))
    exact = """CASE WHEN regexp_full_match($0, '-?[0-9]{1,20}')
            AND CAST(CAST($0 AS DOUBLE) AS HUGEINT) <> CAST($0 AS HUGEINT)
        THEN tm_fail('A FLOAT64 cannot hold ' || $0 || ' exactly.') ELSE $0 END"""
    return Value(f"CAST({digits if _rounds(call, 'round') else fill(exact, digits)} AS DOUBLE)", FLOAT)


def _rounds(call: Call, default: str) -> bool:
    if (mode := call.constant(1, default)) not in ("exact", "round"):
        raise SqlError("The wide_number_mode is 'exact' or 'round'.")
    return mode == "round"


@topic.rule("JSON_VALUE, JSON_EXTRACT_SCALAR", "json[, path]")
def _scalar(call: Call) -> Value:
    return Value(
        fill("tm_lax_string($0)" if call[0].type.kind is Kind.VARIANT else "tm_scalar_text($0)", found(call)), TEXT
    )


@topic.rule("JSON_QUERY, JSON_EXTRACT", "json, path")
def _query(call: Call) -> Value:
    if call[0].type.kind is Kind.VARIANT:
        return Value(found(call), VARIANT)
    return Value(f"nullif(CAST(tm_bare_numbers({found(call)}) AS VARCHAR), 'null')", TEXT)


@topic.rule("JSON_QUERY_ARRAY, JSON_EXTRACT_ARRAY", "json[, path]")
def _elements(call: Call) -> Value:
    elements = fill("tm_elements($0)", found(call))
    if call[0].type.kind is Kind.VARIANT:
        return Value(elements, list_of(VARIANT))
    return Value(f"list_transform({elements}, lambda _item: CAST(tm_bare_numbers(_item) AS VARCHAR))", list_of(TEXT))


@topic.rule("JSON_VALUE_ARRAY, JSON_EXTRACT_STRING_ARRAY", "json[, path]")
def _scalars(call: Call) -> Value:
    return Value(fill("tm_scalar_texts(tm_elements($0))", found(call)), list_of(TEXT))


@topic.rule("TO_JSON_STRING", "value[, pretty_print]")
def _to_text(call: Call) -> Value:
    text = _encoded(call[0], call.context, quotes_wide=True)
    if is_pretty := call.optional(1, BOOLEAN):  # with half of DuckDB's indent
        indented = rf"regexp_replace(json_pretty($0), '({JSON_STRING})|  (  )', '\1\2', 'g')"
        pretty = f"tm_whole_numbers(tm_with_exponents({indented}))"
        text = fill(f"CASE WHEN $1 THEN {pretty} WHEN NOT $1 THEN $0 END", text, is_pretty)
    return Value(text, TEXT)


@topic.rule("TO_JSON", "value[, stringify_wide_numbers]", named="VALUE STRINGIFY_WIDE_NUMBERS")
def _to_json(call: Call) -> Value:
    return _read(_encoded(call[0], call.context, quotes_wide=call.constant(1, "false", BOOLEAN) == "true"))


def as_json(value: Value, context: Context) -> Value:
    return _read(_encoded(value, context))


@topic.rule("JSON_ARRAY", "[value, ...]")
def _array(call: Call) -> Value:
    return _read(_enclosed("[]", [_encoded(value, call.context) for value in call.values()]))


@topic.rule("JSON_OBJECT", "[key, value, ...]")
def _object(call: Call) -> Value:
    """Also takes an array of keys and one of values."""
    if len(call) % 2:
        raise SqlError("JSON_OBJECT takes keys and their values in turn.")
    if len(call) == 2 and call[0].type.kind is Kind.LIST:
        if call[1].type.kind is not Kind.LIST:
            raise call.mismatch(1, "an array")
        keys, values = call.typed(0, list_of(TEXT)).sql, json_elements(call[1], call.context)
    else:
        keys = f"CAST([{', '.join(call.typed(at, TEXT).sql for at in range(0, len(call), 2))}] AS VARCHAR[])"
        values = f"CAST([{', '.join(_encoded(value, call.context) for value in call.values()[1::2])}] AS VARCHAR[])"
    return Value(bind([keys, values], lambda keys, values: f"tm_paired({keys}, {values})"), VARIANT)


@topic.rule("JSON_FLATTEN", "json")
def _flatten(call: Call) -> Value:
    return Value(fill("CASE WHEN $0 IS NOT NULL THEN tm_flattened($0) END", call.typed(0, VARIANT)), list_of(VARIANT))


@topic.rule("JSON_KEYS", "json[, max_depth[, mode]]", named="JSON MAX_DEPTH MODE")
def _keys(call: Call) -> Value:
    """Goes down a level at a time. Each entry has a path, and its value until that has been opened."""
    if (opened := _OPENED.get(call.constant(2, "strict").lower())) is None:
        raise SqlError("The mode of JSON_KEYS is 'strict', 'lax' or 'lax recursive'.")
    members = """list_transform(list_zip(json_keys(_object), json_extract(_object, '$.*')),
        lambda _member: {path: concat_ws('.', (_entry).path, tm_path_key(_member[1])), value: _member[2]})"""
    deeper = f"""flatten(list_transform(_entries, lambda _entry: list_concat([{{path: (_entry).path, value: NULL}}],
        flatten(list_transform({fill(opened, "(_entry).value")}, lambda _object: {members})))))"""
    template = f"""CASE WHEN $0 IS NOT NULL THEN list_sort(list_distinct(list_transform(
        list_reduce(range(least(tm_json_depth($0), tm_at_least($1, 1, 'The depth'))), lambda _entries, _level: {deeper},
            [{{path: CAST(NULL AS VARCHAR), value: $0}}]),
        lambda _entry: (_entry).path))) END"""
    return Value(fill(template, call.typed(0, VARIANT), call.optional(1, INT64) or "NULL"), list_of(TEXT))


def json_elements(array: Value, context: Context) -> str:
    """A list of the elements as JSON, which is NULL for a NULL array."""
    return fill("tm_elements($0)", as_json(array, context))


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
        if type.kind is Kind.VARIANT:
            return f"tm_with_exponents({sql})"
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
