"""How JSON and VARIANT values are held: as JSON with keys in order, and whole numbers without a fraction."""

from tablemill.dialects.syntax.types import VARIANT
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import Value
from tablemill.model.quoting import quote_text

# Snowflake's arrays tell SQL's NULL from JSON's null, and print it as undefined. This character stands for it.
UNDEFINED = """('"' || chr(57344) || '"')"""
JSON_STRING = r'"(?:[^"\\]|\\.)*"'
JSON_TOKEN = rf'(?s){JSON_STRING}|-?\d[-+\d.eE]*|[^-"\d]+|.'
_FRAGILE_DIGITS = r"[\d.]{17}|\b0\.0000"
MARKED_NUMBERS = "(?:DOUBLE|DECIMAL)"
# What JSON cannot hold is a string of three parts, each after this character: its type, its value, and how it prints.
MARK = "\ue001"


def marked(type: str = r"\w+") -> str:
    """A pattern for a marked string of such a type. Its groups are the value and how that prints."""
    return rf'"{MARK}{type}{MARK}([^{MARK}]*){MARK}((?:[^"\\]|\\.)*)"'


macro(rf"tm_whole_numbers(j) AS regexp_replace(j, '({JSON_STRING})|(\d)\.0\b', '\1\2', 'g')")
macro("tm_variant(j) AS CAST(tm_whole_numbers(json_normalize(j)) AS JSON)")
macro("""tm_repeats_key(j) AS
    len(list_filter(json_keys('[' || j || ']', '$.**'),
        lambda own_keys: len(list_distinct(own_keys)) < len(own_keys))) > 0""")
macro(f"""tm_marked(type, exact, shown) AS '"{MARK}' || type || '{MARK}' || exact || '{MARK}' || shown || '"'""")
macro(rf"tm_bare_numbers(j) AS CAST(regexp_replace(j, '{marked(MARKED_NUMBERS)}', '\1', 'g') AS JSON)")
macro(rf"""tm_plain_json(j) AS
    CAST(replace(regexp_replace(tm_bare_numbers(j), '{marked()}', '"\2"', 'g'), {UNDEFINED}, 'null') AS JSON)""")
macro(rf"tm_exact_text(j) AS regexp_replace(j ->> '$', '^{MARK}\w+{MARK}(.*){MARK}.*', '\1')")
macro("""tm_variant_number(j) AS
    CASE CAST(j AS VARCHAR) WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE tm_exact_text(j) END""")
macro(r"""tm_marked_float(x) AS
    CASE WHEN isfinite(x) THEN tm_marked('DOUBLE', tm_whole_numbers(CAST(x AS VARCHAR)), printf('%.15e', x))
        ELSE CAST(to_json(x) AS VARCHAR) END""")
# DuckDB reads a fraction as a float, so one that would come back with other digits is marked.
macro(rf"""tm_marked_decimal(digits) AS
    CASE WHEN contains(digits, '.') AND regexp_matches(digits, '{_FRAGILE_DIGITS}')
        THEN tm_marked('DECIMAL', digits, digits) ELSE digits END""")
macro(rf"""tm_marked_numbers(j) AS
    CASE WHEN regexp_matches(j, '{_FRAGILE_DIGITS}|\d[eE][-+]?\d') THEN array_to_string(list_transform(
        regexp_extract_all(j, '{JSON_TOKEN}'),
        lambda written: CASE WHEN NOT regexp_matches(written, '^-?\d') THEN written
            WHEN contains(lower(written), 'e') THEN tm_marked_float(TRY_CAST(written AS DOUBLE))
            WHEN contains(written, '.') THEN tm_marked_decimal(tm_short_decimal(written)) ELSE written END), '')
        ELSE CAST(j AS VARCHAR) END""")
macro("tm_elements(j) AS CASE WHEN json_type(j) = 'ARRAY' THEN CAST(json_extract(j, '$[*]') AS JSON[]) END")
macro(r"""tm_key_path(key) AS '$."' || replace(replace(key, '\', '\\'), '"', '\"') || '"'""")
macro("tm_entry(key, j) AS CAST(to_json(key) AS VARCHAR) || ':' || CAST(j AS VARCHAR)")
macro("""tm_entries(j, keys) AS
    list_transform(keys, lambda own_key: tm_entry(own_key, json_extract(j, tm_key_path(own_key))))""")
macro("tm_object(entries) AS tm_variant(CAST('{' || array_to_string(entries, ',') || '}' AS JSON))")
macro("tm_keys_but(j, keys) AS list_filter(json_keys(j), lambda kept: NOT list_contains(keys, kept))")
macro("""tm_distinct(items) AS
    list_transform([list_transform(items, lambda bare: tm_bare_numbers(bare))],
        lambda bares: list_filter(items, lambda first, rank: list_position(bares, bares[rank]) = rank))[1]""")

macro("tm_index(items, n) AS CASE WHEN n < 0 THEN greatest(len(items) + n, 0) ELSE n END")
macro("tm_slice(items, first, stop) AS items[tm_index(items, first) + 1:tm_index(items, stop)]")


def key_path(key: str) -> str:
    return '."' + key.replace("\\", "\\\\").replace('"', '\\"') + '"'


def member(value: Value, key: str) -> Value:
    return Value(f"json_extract({value.sql}, {quote_text('$' + key_path(key))})", VARIANT)


def as_plain_json(value: Value) -> Value:
    """Any JSON without its marks, as Storage holds it. Other values stay as they are."""
    return Value(f"tm_plain_json({value.sql})", value.type) if value.type.is_json else value
