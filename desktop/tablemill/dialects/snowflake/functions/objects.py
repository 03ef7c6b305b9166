"""Snowflake's JSON: parsing it, paths into it, and objects."""

import re

from tablemill.dialects.snowflake.variants import to_variant
from tablemill.dialects.syntax import tree, types
from tablemill.dialects.syntax.types import INT64, OBJECT, TEXT, VARIANT, Kind
from tablemill.dialects.warehouse.casts import cast
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.json_values import JSON_STRING, UNDEFINED, key_path
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import Value, fill, text_value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_text

topic = Topic("JSON and objects")

_STEP = re.compile(
    r"""[.:]?(?:"(?P<quoted>[^"]*)"|(?P<key>[^.:\["\]]+))|\[(?:(?P<index>\d+)|['"](?P<name>.*?)['"])\]"""
)
_WORDS = "true|false|null|undefined"
_HOLES = r"[\[,](?:\s*,)+(?:\s*\])?|,\s*\]"
_PLAIN_TYPES = "NULL_VALUE BOOLEAN INTEGER BINARY ARRAY OBJECT DATE TIME TIMESTAMP_NTZ TIMESTAMP_LTZ TIMESTAMP_TZ"
_TYPE_TESTS = {
    **{name: f"'{name}'" for name in _PLAIN_TYPES.split()},
    **dict.fromkeys(["VARCHAR", "CHAR"], "'VARCHAR'"),
    **dict.fromkeys(["DECIMAL", "NUMBER"], "'INTEGER', 'DECIMAL'"),
    **dict.fromkeys(["DOUBLE", "REAL"], "'INTEGER', 'DECIMAL', 'DOUBLE'"),
}

macro("tm_at_index(j, n) AS tm_defined(json_extract(j, '$[' || tm_at_least(n, 0, 'An array index') || ']'))")
# Snowflake also reads single quotes, bare keys, words in capitals, undefined and empty places in an array, which are
# undefined too. Each token is put right on its own.
macro(rf"""tm_strict_json(x) AS
    array_to_string(list_transform(
        regexp_extract_all(x, '(?s){JSON_STRING}|''[^'']*''|[A-Za-z_]\w*\s*:|(?i:{_WORDS})|{_HOLES}|.'),
        lambda piece: CASE WHEN lower(piece) = 'undefined' THEN {UNDEFINED}
            WHEN regexp_full_match(piece, '(?i){_WORDS}') THEN lower(piece)
            WHEN regexp_full_match(piece, '{_HOLES}')
                THEN array_to_string(regexp_extract_all(piece, '\S'), {UNDEFINED})
            WHEN piece LIKE '''%''' THEN CAST(to_json(piece[2:-2]) AS VARCHAR)
            ELSE regexp_replace(piece, '^(\w+)\s*:$', '"\1":') END), '')""")
# DuckDB would skip a last comma. Of a key that repeats, its VARIANT keeps the last value.
macro(r"""tm_read_json(x, keys_may_repeat) AS
    list_transform(
        [CASE WHEN json_valid(x) AND NOT regexp_matches(x, ',\s*\]') THEN CAST(x AS JSON)
            ELSE TRY_CAST(tm_strict_json(x) AS JSON) END],
        lambda document: tm_variant(CASE WHEN NOT tm_repeats_key(document) THEN tm_marked_numbers(document)
            WHEN keys_may_repeat
                THEN CAST(CAST(CAST(tm_marked_numbers(document) AS JSON) AS VARIANT) AS JSON) END))[1]""")
macro("""tm_parse_json(x, keys_may_repeat) AS
    tm_or_reject(tm_read_json(x, keys_may_repeat), nullif(trim(x, ' ' || chr(9) || chr(10) || chr(13)), ''), 'JSON')""")
macro("""tm_typeof(j) AS
    CASE json_type(j) WHEN 'NULL' THEN 'NULL_VALUE' WHEN 'BIGINT' THEN 'INTEGER' WHEN 'UBIGINT' THEN 'INTEGER'
        WHEN 'DOUBLE' THEN CASE WHEN regexp_matches(j, '[a-zA-Z]') THEN 'DOUBLE'
                                WHEN contains(j, '.') THEN 'DECIMAL' ELSE 'INTEGER' END
        ELSE coalesce(tm_marked_type(j), json_type(j)) END""")

topic.define(
    {
        "CHECK_JSON(text) text": "CASE WHEN tm_read_json($0, false) IS NULL AND trim($0) <> '' THEN 'invalid JSON' END",
        "TYPEOF(variant) text": "tm_typeof($0)",
        "TO_JSON(variant) text": "tm_json_text($0)",
        "STRIP_NULL_VALUE(variant) variant": "tm_without_null($0)",
        "OBJECT_KEYS(object) array": "to_json(json_keys($0))",
        "OBJECT_DELETE(object, text...) object": "tm_object(tm_entries($0, tm_keys_but($0, [$*])))",
        "OBJECT_PICK(object, text...) object": "tm_object(tm_entries($0, list_intersect(json_keys($0), [$*])))",
        "OBJECT_PICK(object, array) object": "tm_object(tm_entries($0, list_intersect(json_keys($0), $1 ->> '$[*]')))",
        "OBJECT_INSERT(object, text, variant, boolean=false) object": """
            CASE WHEN NOT $3 AND list_contains(json_keys($0), $1)
            THEN tm_fail('The object has the key ' || $1 || ' already.')
            WHEN $0 IS NOT NULL THEN tm_object(tm_entries($0, tm_keys_but($0, [$1])) || [tm_entry($1, $2)]) END""",
        "GET_IGNORE_CASE(variant, text) variant": """coalesce(json_extract($0, tm_key_path($1)),
            json_extract($0, tm_key_path(list_filter(json_keys($0), lambda _key: lower(_key) = lower($1))[1])))""",
    },
)


def at_path(value: Value, path: str) -> Value:
    """Follows a path such as `items[0].name`."""
    if _STEP.sub("", path):
        raise SqlError(f"{path} is not a path into JSON.")
    steps = (
        f"[{step['index']}]" if step["index"] else key_path(step["quoted"] or step["key"] or step["name"] or "")
        for step in _STEP.finditer(path)
    )
    return Value(f"tm_defined(json_extract({value.sql}, {quote_text('$' + ''.join(steps))}))", VARIANT)


@topic.rule("PARSE_JSON, TRY_PARSE_JSON", "text[, parameter]")
def _parse(call: Call) -> Value:
    if (parameter := call.constant(1, "s")) not in ("s", "d"):
        raise SqlError(f"The parameter of {call.name} is 's', or 'd' to let a key repeat.")
    reader = "tm_parse_json" if call.name == "PARSE_JSON" else "tm_read_json"
    return Value(fill(f"{reader}($0, {parameter == 'd'})", call.typed(0, TEXT)), VARIANT)


@topic.rule(", ".join(f"IS_{name}" for name in _TYPE_TESTS if name != "NUMBER"), "variant")
def _is_of_type(call: Call) -> Value:
    names = _TYPE_TESTS[call.name.removeprefix("IS_")]
    return Value(fill(f"(tm_typeof($0) IN ({names}))", call.typed(0, VARIANT)), types.BOOLEAN)


@topic.rule(", ".join(f"AS_{name}" for name in _TYPE_TESTS if name != "NULL_VALUE"), "variant[, precision[, scale]]")
def _as_type(call: Call) -> Value:
    """NULL for a variant of another type."""
    name = call.name.removeprefix("AS_")
    type = call.context.dialect.types["VARCHAR" if name == "CHAR" else name]
    if type.is_exact:
        type = types.number(call.integer(1, types.MAX_PRECISION), call.integer(2, 0))
    fitting = fill(f"CASE WHEN tm_typeof($0) IN ({_TYPE_TESTS[name]}) THEN $0 END", call.typed(0, VARIANT))
    return cast(Value(fitting, VARIANT), type, call.context)


@topic.rule("GET, []", "variant, key|index")
def _get(call: Call) -> Value:
    value = _semistructured(call, 0)
    if call[1].type.is_number:
        return Value(fill("tm_at_index($0, $1)", value, call.typed(1, INT64)), VARIANT)
    return Value(f"json_extract({value.sql}, {fill('tm_key_path($0)', call.typed(1, TEXT))})", VARIANT)


@topic.rule("GET_PATH", "variant, path")
def _get_path(call: Call) -> Value:
    return at_path(_semistructured(call, 0), call.constant(1))


@topic.rule("JSON_EXTRACT_PATH_TEXT", "json, path")
def _path_text(call: Call) -> Value:
    document = Value(fill("tm_parse_json($0, false)", cast(call[0], TEXT, call.context)), VARIANT)
    return cast(at_path(document, call.constant(1)), TEXT, call.context)


@topic.rule("OBJECT_CONSTRUCT, OBJECT_CONSTRUCT_KEEP_NULL", "[key, value, ...]")
def _construct(call: Call) -> Value:
    if len(call) == 1 and isinstance(star := call.node.arguments[0], tree.Star):
        pairs = [(text_value(name), value) for name, value in call.translator.star(star)]
    elif len(call) % 2:
        raise SqlError(f"{call.name} takes keys and values in turn.")
    else:
        pairs = [(call.typed(at, TEXT), call[at + 1]) for at in range(0, len(call), 2)]
    if len({key.sql for key, _ in pairs}) < len(pairs):
        raise SqlError("This object has a key twice.")
    template = "tm_entry({}, coalesce({}, 'null'))" if call.name.endswith("NULL") else "tm_entry({}, {})"
    entries = ", ".join(template.format(key.sql, to_variant(value, call.context)) for key, value in pairs)
    made = fill("tm_object($0)", f"list_filter([{entries}], lambda _entry: _entry IS NOT NULL)")
    if len(pairs) > 1 and any(key.constant is None for key, _ in pairs):
        made = fill("CASE WHEN tm_repeats_key($0) THEN tm_fail('This object has a key twice.') ELSE $0 END", made)
    return Value(made, OBJECT)


def _semistructured(call: Call, index: int) -> Value:
    if call[index].type.kind is Kind.TEXT:
        raise call.mismatch(index, "a VARIANT, such as PARSE_JSON() makes,")
    return call.typed(index, VARIANT)
