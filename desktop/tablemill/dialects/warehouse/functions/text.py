"""The text functions that all warehouses have, and the parts of others."""

from tablemill.dialects.syntax.types import TEXT, Kind
from tablemill.dialects.warehouse.casts import cast, unify
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import Value
from tablemill.model.quoting import quote_text

topic = Topic("Text")

_DELIMITERS = quote_text(' !?@"^#$&~_,.:;+-*%/|\\[](){}<>') + " || chr(9) || chr(10) || chr(11) || chr(12) || chr(13)"
_SOUNDS = {"BFPV": "1", "CGJKQSXZ": "2", "DT": "3", "L": "4", "MN": "5", "R": "6", "AEIOUY": "0"}
_SOUND_CODES = "".join(code * len(letters) for letters, code in _SOUNDS.items())

macro("tm_upper(x) AS upper(replace(x, 'ß', 'SS'))")
macro("""tm_initcap(x, delimiters) AS
    array_to_string(list_transform(string_split(x, ''), lambda letter, place: CASE
        WHEN contains(delimiters, letter) THEN letter
        WHEN place = 1 OR contains(delimiters, x[place - 1]) THEN upper(letter) ELSE lower(letter) END), '')""")
macro("tm_reverse(x) AS array_to_string(list_reverse(string_split(x, '')), '')")
macro("tm_start(x, start) AS CASE WHEN start < 0 THEN length(x) + start + 1 WHEN start = 0 THEN 1 ELSE start END")
macro("""tm_instr(x, sought, start, occurrence) AS
    CASE WHEN start = 0 THEN tm_fail('The position cannot be 0.')
        WHEN x || sought || start || tm_at_least(occurrence, 1, 'The occurrence') IS NOT NULL THEN coalesce(list_filter(
            CASE WHEN start > 0 THEN range(start, length(x) + 2)
                ELSE range(length(x) + start + 1 + CAST(sought = '' AS INTEGER), 0, -1) END,
            lambda spot: starts_with(substr(x, spot), sought))[occurrence], 0) END""")
macro(f"tm_sounds(letters) AS translate(letters, '{''.join(_SOUNDS)}HW', '{_SOUND_CODES}')")
macro(r"""tm_soundex(word) AS
    CASE WHEN word = '' THEN '' ELSE rpad(left(word, 1) || replace(substr(regexp_replace(
        left(tm_sounds(regexp_extract(upper(word), '^[A-Z]')) || '0', 1)
        || tm_sounds(upper(substr(word, 2))),
        '(1)+|(2)+|(3)+|(4)+|(5)+|(6)+', '\1\2\3\4\5\6', 'g'), 2), '0', ''), 4, '0') END""")
# DuckDB's own function counts bytes, so each letter of the two texts first becomes one byte.
macro("""tm_as_bytes(x, letters) AS
    array_to_string(list_transform(string_split(x, ''), lambda one: chr(list_position(letters, one))), '')""")
macro("""tm_edit_distance(a, b) AS
    CASE WHEN strlen(a || b) = length(a || b) THEN levenshtein(a, b) WHEN a = '' OR b = '' THEN length(a || b)
        ELSE levenshtein(tm_as_bytes(a, list_sort(list_distinct(string_split(a || b, '')))),
                         tm_as_bytes(b, list_sort(list_distinct(string_split(a || b, ''))))) END""")
macro("tm_unhex(x) AS CASE WHEN regexp_full_match(x, '([0-9a-fA-F]{2})*') THEN unhex(x) ELSE tm_reject(x, 'hex') END")
# DuckDB's own array_to_string takes only a constant separator.
macro("""tm_join(texts, separator) AS
    CASE WHEN texts IS NOT NULL THEN substr(coalesce(array_to_string(
        list_transform(texts, lambda joined: separator || joined), ''), ''), length(separator) + 1) END""")

topic.define(
    {
        "UPPER(text) text": "tm_upper($0)",
        "LOWER(text) text": "lower($0)",
        "INITCAP(text) text": f"tm_initcap($0, {_DELIMITERS})",
        "INITCAP(text, text) text": "CASE WHEN $1 IS NOT NULL THEN tm_initcap($0, $1) END",
        "LENGTH(text) integer": "length($0)",
        "LENGTH, OCTET_LENGTH(binary) integer": "octet_length($0)",
        "OCTET_LENGTH(text) integer": "strlen($0)",
        "REVERSE(text) text": "tm_reverse($0)",
        "UNICODE(text) small": "CASE WHEN $0 = '' THEN 0 ELSE CAST(unicode($0) AS BIGINT) END",
        "CHR(integer) text": "chr(CAST($0 AS INTEGER))",
        "TRIM(text, text) text": "trim($0, $1)",
        "LTRIM(text, text) text": "ltrim($0, $1)",
        "RTRIM(text, text) text": "rtrim($0, $1)",
        "REPLACE(text, text, text) text": "replace($0, $1, $2)",
    },
)


@topic.rule("CONCAT, ||", "text[, ...]")
def _concatenate(call: Call) -> Value:
    kinds = {value.type.kind for value in call.values()} - {Kind.NULL}
    if kinds == {Kind.BINARY} or (kinds == {Kind.LIST} and call.name == "||"):
        return concatenation(unify(call.values(), call.context))
    return concatenation([cast(value, TEXT, call.context) for value in call.values()])


def concatenation(values: list[Value]) -> Value:
    return Value(f"({' || '.join(value.sql for value in values)})", values[0].type)
