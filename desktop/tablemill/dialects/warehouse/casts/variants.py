"""Snowflake's VARIANT, held as JSON in one spelling: keys in order, and whole numbers without a fraction."""

from tablemill.dialects.syntax.types import Kind
from tablemill.dialects.warehouse.casts.to_text import print_value
from tablemill.dialects.warehouse.formats.clocks import printed
from tablemill.dialects.warehouse.formats.dates import named_format
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, fill, sharing

# An array tells SQL's NULL from JSON's null, and prints it as undefined. A private-use character stands for it.
UNDEFINED = """('"' || chr(57344) || '"')"""
JSON_STRING = r'"(?:[^"\\]|\\.)*"'
JSON_TOKEN = rf'(?s){JSON_STRING}|-?\d[-+\d.eE]*|[^-"\d]+|.'
_FRAGILE_DIGITS = r"[\d.]{17}|\b0\.0000"
_NUMBERS = "(?:DOUBLE|DECIMAL)"
# What JSON cannot hold is a string of three parts, each after this character: its type, its value, and how it prints.
_MARK = "\ue001"
_EXACT_FORMATS = {Kind.DATE: "YYYY-MM-DD", Kind.TIME: "HH24:MI:SS.FF6", Kind.DATETIME: "YYYY-MM-DD HH24:MI:SS.FF6"}
_EXACT_FORMATS |= dict.fromkeys([Kind.INSTANT, Kind.ZONED], "YYYY-MM-DD HH24:MI:SS.FF6 TZH:TZM")


def _marked(type: str = r"\w+") -> str:
    return rf'"{_MARK}{type}{_MARK}([^{_MARK}]*){_MARK}((?:[^"\\]|\\.)*)"'


macro("tm_whole_numbers(j)", rf"regexp_replace(j, '({JSON_STRING})|(\d)\.0\b', '\1\2', 'g')")
macro("tm_variant(j)", "CAST(tm_whole_numbers(json_normalize(j)) AS JSON)")
macro(
    "tm_repeats_key(j)",
    """len(list_filter(json_keys('[' || j || ']', '$.**'),
        lambda own_keys: len(list_distinct(own_keys)) < len(own_keys))) > 0""",
)
macro("tm_element(j)", f"coalesce(j, CAST({UNDEFINED} AS JSON))")
macro("tm_defined(j)", f"CAST(nullif(CAST(j AS VARCHAR), {UNDEFINED}) AS JSON)")
macro("tm_marked(type, exact, shown)", f"""'"{_MARK}' || type || '{_MARK}' || exact || '{_MARK}' || shown || '"'""")
macro("tm_marked_type(j)", rf"""nullif(regexp_extract(j, '^"{_MARK}(\w+)', 1), '')""")
macro("tm_bare_numbers(j)", rf"CAST(regexp_replace(j, '{_marked(_NUMBERS)}', '\1', 'g') AS JSON)")
macro(
    "tm_json_text(j)",
    rf"""replace(regexp_replace(regexp_replace(j, '{_marked(_NUMBERS)}', '\2', 'g'), '{_marked()}', '"\2"', 'g'),
        {UNDEFINED}, 'undefined')""",
)
macro(
    "tm_plain_json(j)",
    rf"""CAST(replace(regexp_replace(tm_bare_numbers(j), '{_marked()}', '"\2"', 'g'), {UNDEFINED}, 'null') AS JSON)""",
)
macro("tm_exact_text(j)", rf"regexp_replace(j ->> '$', '^{_MARK}\w+{_MARK}(.*){_MARK}.*', '\1')")
macro(
    "tm_variant_text(j)",
    rf"""CASE WHEN json_type(j) = 'VARCHAR'
        THEN regexp_replace(j ->> '$', '^{_MARK}(?:DOUBLE{_MARK}(.*){_MARK}.*|.*{_MARK}(.*))', '\1\2')
        ELSE nullif(tm_json_text(j), 'null') END""",
)
macro(
    "tm_variant_number(j)",
    "CASE CAST(j AS VARCHAR) WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE tm_exact_text(j) END",
)
macro(
    "tm_marked_float(x)",
    r"""CASE WHEN isfinite(x) THEN tm_marked('DOUBLE', tm_whole_numbers(CAST(x AS VARCHAR)), printf('%.15e', x))
        ELSE CAST(to_json(x) AS VARCHAR) END""",
)
# DuckDB reads a fraction as a float, so one that would come back with other digits is marked.
macro(
    "tm_marked_decimal(digits)",
    rf"""CASE WHEN contains(digits, '.') AND regexp_matches(digits, '{_FRAGILE_DIGITS}')
        THEN tm_marked('DECIMAL', digits, digits) ELSE digits END""",
)
macro(
    "tm_marked_numbers(j)",
    rf"""CASE WHEN regexp_matches(j, '{_FRAGILE_DIGITS}|\d[eE][-+]?\d') THEN array_to_string(list_transform(
        regexp_extract_all(j, '{JSON_TOKEN}'),
        lambda written: CASE WHEN NOT regexp_matches(written, '^-?\d') THEN written
            WHEN contains(lower(written), 'e') THEN tm_marked_float(TRY_CAST(written AS DOUBLE))
            WHEN contains(written, '.') THEN tm_marked_decimal(tm_short_decimal(written)) ELSE written END), '')
        ELSE CAST(j AS VARCHAR) END""",
)
macro("tm_elements(j)", "CASE WHEN json_type(j) = 'ARRAY' THEN CAST(json_extract(j, '$[*]') AS JSON[]) END")
macro(
    "tm_to_array(j)",
    "CASE WHEN json_type(j) = 'ARRAY' THEN j WHEN json_type(j) <> 'NULL' THEN json_array(j) END",
)
macro(
    "tm_to_object(j)",
    "CASE WHEN json_type(j) = 'OBJECT' THEN j WHEN json_type(j) <> 'NULL' THEN tm_reject(j, 'an OBJECT') END",
)
# Variants sort by their type, and then as that type does.
macro(
    "tm_variant_order(j)",
    """CASE WHEN j IS NOT NULL THEN row(
        CASE json_type(tm_bare_numbers(j)) WHEN 'BOOLEAN' THEN 1 WHEN 'VARCHAR' THEN 3 WHEN 'OBJECT' THEN 4
                                           WHEN 'ARRAY' THEN 5 WHEN 'NULL' THEN 6 ELSE 2 END,
        TRY_CAST(CAST(tm_bare_numbers(j) AS VARCHAR) AS DOUBLE), tm_exact_text(j)) END""",
)


def to_variant(value: Value, context: Context) -> str:
    kind = value.type.kind
    if value.type.is_json:
        return value.sql
    if kind is Kind.NULL:
        return "CAST(NULL AS JSON)"
    if kind is Kind.DECIMAL:
        digits = f"tm_short_decimal({print_value(value, context)})"
        return fill("CAST(tm_marked_decimal($0) AS JSON)" if value.type.scale else "CAST($0 AS JSON)", digits)
    if kind is Kind.FLOAT:
        return fill("CAST(tm_marked_float($0) AS JSON)", value)
    if kind in (Kind.LIST, Kind.STRUCT, Kind.FOREIGN):
        return fill("tm_variant(to_json($0))", value)
    if kind in (Kind.TEXT, Kind.INTEGER, Kind.BOOLEAN):
        return f"to_json({value.sql})"
    return sharing([value.sql], lambda sql: _with_its_type(Value(sql, value.type), context))


def _with_its_type(value: Value, context: Context) -> str:
    shown, format = print_value(value, context), _EXACT_FORMATS.get(value.type.kind)
    exact = printed(value, named_format(format, snowflake=True), context).sql if format else shown
    return f"to_json('{_MARK}{context.dialect.type_name(value.type)}{_MARK}' || {exact} || '{_MARK}' || {shown})"
