"""Text functions."""

from tablemill.dialects.syntax.types import INT64, TEXT, Kind
from tablemill.dialects.warehouse.casts.explicit import cast
from tablemill.dialects.warehouse.casts.implicit import unify
from tablemill.dialects.warehouse.functions.call import Call
from tablemill.dialects.warehouse.functions.rules import BIGQUERY, BOTH, SNOWFLAKE, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import Value, fill, sharing
from tablemill.model.quoting import quote_text

topic = Topic("Text")

_DELIMITERS = quote_text(' !?@"^#$&~_,.:;+-*%/|\\[](){}<>') + " || chr(9) || chr(10) || chr(11) || chr(12) || chr(13)"
_WHITESPACE = r"[\s\v\x85\pZ]+"
_SOUNDS = {"BFPV": "1", "CGJKQSXZ": "2", "DT": "3", "L": "4", "MN": "5", "R": "6", "AEIOUY": "0"}

macro("tm_upper(x)", "upper(replace(x, 'ß', 'SS'))")
macro(
    "tm_initcap(x, delimiters)",
    """array_to_string(list_transform(string_split(x, ''), lambda letter, place: CASE
        WHEN place = 1 OR contains(delimiters, x[place - 1]) THEN upper(letter) ELSE lower(letter) END), '')""",
)
macro("tm_reverse(x)", "array_to_string(list_reverse(string_split(x, '')), '')")
macro("tm_start(x, start)", "CASE WHEN start < 0 THEN length(x) + start + 1 WHEN start = 0 THEN 1 ELSE start END")
macro("tm_not_negative(n)", "CASE WHEN n < 0 THEN 0 ELSE n END")
macro(
    "tm_split(x, separator)",
    "CASE WHEN separator = '' AND x IS NOT NULL THEN [x] WHEN separator <> '' THEN string_split(x, separator) END",
)
macro(
    "tm_tokens(x, delimiters)",
    """CASE WHEN delimiters = '' THEN list_filter([x], lambda token: token <> '')
       ELSE regexp_extract_all(x, '[^' || regexp_escape(delimiters) || ']+') END""",
)
macro(
    "tm_instr(x, sought, start, occurrence)",
    """CASE WHEN start = 0 THEN tm_fail('The position cannot be 0.')
       WHEN x || sought || start || tm_at_least(occurrence, 1, 'The occurrence') IS NOT NULL THEN coalesce(list_filter(
           CASE WHEN start > 0 THEN range(start, length(x) + 2) ELSE range(length(x) + start + 1, 0, -1) END,
           lambda spot: starts_with(substr(x, spot), sought))[occurrence], 0) END""",
)
_SOUND_CODES = "".join(code * len(letters) for letters, code in _SOUNDS.items())
macro("tm_sounds(letters)", f"translate(letters, '{''.join(_SOUNDS)}HW', '{_SOUND_CODES}')")
macro(
    "tm_soundex(word)",
    r"""CASE WHEN word = '' THEN '' ELSE rpad(left(word, 1) || replace(substr(regexp_replace(
        left(tm_sounds(regexp_extract(upper(word), '^[A-Z]')) || '0', 1)
        || tm_sounds(upper(substr(word, 2))),
        '(1)+|(2)+|(3)+|(4)+|(5)+|(6)+', '\1\2\3\4\5\6', 'g'), 2), '0', ''), 4, '0') END""",
)
# DuckDB's own function counts bytes, so each letter of the two texts first becomes one byte.
macro(
    "tm_as_bytes(x, letters)",
    "array_to_string(list_transform(string_split(x, ''), lambda one: chr(list_position(letters, one))), '')",
)
macro(
    "tm_edit_distance(a, b)",
    """CASE WHEN strlen(a || b) = length(a || b) THEN levenshtein(a, b) WHEN a = '' OR b = '' THEN length(a || b)
       ELSE levenshtein(tm_as_bytes(a, list_sort(list_distinct(string_split(a || b, '')))),
                        tm_as_bytes(b, list_sort(list_distinct(string_split(a || b, ''))))) END""",
)

topic.define(
    BOTH,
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
        "ASCII(text) small": "CASE WHEN $0 = '' THEN 0 ELSE CAST('0x' || left(hex($0), 2) AS BIGINT) END",
        "CHR(integer) text": "chr(CAST($0 AS INTEGER))",
        "TRIM(text, text) text": "trim($0, $1)",
        "LTRIM(text, text) text": "ltrim($0, $1)",
        "RTRIM(text, text) text": "rtrim($0, $1)",
        "REPLACE(text, text, text) text": "replace($0, $1, $2)",
    },
)
topic.define(
    SNOWFLAKE,
    {
        "LEN(text) integer": "length($0)",
        "BIT_LENGTH(text) integer": "(strlen($0) * 8)",
        "RTRIMMED_LENGTH(text) integer": "length(rtrim($0, ' '))",
        "CHAR(integer) text": "chr(CAST($0 AS INTEGER))",
        **{f"{name}(text) text": f"{name.lower()}($0, ' ')" for name in ("TRIM", "LTRIM", "RTRIM")},
        "LEFT(text, integer) text": "substr($0, 1, tm_not_negative($1))",
        "RIGHT(text, integer) text": "right($0, tm_not_negative($1))",
        "SUBSTR, SUBSTRING(text, integer, integer=2147483647) text": """CASE WHEN tm_start($0, $1) < 1 THEN left('', $2)
            ELSE substr($0, tm_start($0, $1), tm_not_negative($2)) END""",
        **{
            f"{name}(text, integer, text=' ') text": f"""CASE WHEN $2 = '' THEN left($0, tm_not_negative($1))
                ELSE {name.lower()}($0, CAST($1 AS INTEGER), $2) END"""
            for name in ("LPAD", "RPAD")
        },
        "REPLACE(text, text) text": "replace($0, $1, '')",
        "TRANSLATE(text, text, text) text": "translate($0, $1, $2)",
        "REPEAT(text, integer) text": "repeat($0, $1)",
        "SPACE(integer) text": "repeat(' ', $0)",
        "INSERT(text, integer, integer, text) text": """
            (substr($0, 1, tm_not_negative($1 - 1)) || $3 || substr($0, $1 + $2))""",
        "CONTAINS(text, text) boolean": "contains($0, $1)",
        "STARTSWITH(text, text) boolean": "starts_with($0, $1)",
        "ENDSWITH(text, text) boolean": "ends_with($0, $1)",
        "POSITION, CHARINDEX(text, text) small": "strpos($1, $0)",
        "POSITION, CHARINDEX(text, text, integer) small": "tm_instr($1, $0, CASE WHEN $2 < 1 THEN 1 ELSE $2 END, 1)",
        "SPLIT(text, text) array": "to_json(tm_split($0, $1))",
        "SPLIT_PART(text, text, integer) text": """CASE WHEN $0 || $1 || $2 IS NOT NULL
            THEN coalesce(tm_split($0, $1)[CASE WHEN $2 = 0 THEN 1 ELSE $2 END], '') END""",
        "STRTOK(text, text=' ', integer=1) text": "tm_tokens($0, $1)[tm_at_least($2, 1, 'The part')]",
        "STRTOK_TO_ARRAY(text, text=' ') array": "to_json(tm_tokens($0, $1))",
        "SOUNDEX(text) text": """
            rpad(tm_soundex(left($0, 1) || regexp_replace(substr($0, 2), '[^A-Za-z]', '', 'g')), 4, '0')""",
        "EDITDISTANCE(text, text) small": "tm_edit_distance($0, $1)",
        "EDITDISTANCE(text, text, integer) small": """CASE WHEN $0 || $1 || $2 IS NOT NULL
            THEN least(tm_edit_distance($0, $1), tm_not_negative($2)) END""",
        "JAROWINKLER_SIMILARITY(text, text) small": """
            CAST(floor(jaro_winkler_similarity(lower($0), lower($1)) * 100 + 1e-9) AS BIGINT)""",
    },
)
topic.define(
    BIGQUERY,
    {
        "CHAR_LENGTH, CHARACTER_LENGTH(text) integer": "length($0)",
        "BYTE_LENGTH(text) integer": "strlen($0)",
        "BYTE_LENGTH(binary) integer": "octet_length($0)",
        "TRIM(text) text": f"regexp_replace($0, '^{_WHITESPACE}|{_WHITESPACE}$', '', 'g')",
        "LTRIM(text) text": f"regexp_replace($0, '^{_WHITESPACE}', '')",
        "RTRIM(text) text": f"regexp_replace($0, '{_WHITESPACE}$', '')",
        "LEFT(text, integer) text": "left($0, tm_at_least($1, 0, 'The length'))",
        "RIGHT(text, integer) text": "right($0, tm_at_least($1, 0, 'The length'))",
        "SUBSTR, SUBSTRING(text, integer, integer=2147483647) text": """substr($0,
            CASE WHEN $1 < -length($0) THEN 1 ELSE tm_start($0, $1) END, tm_at_least($2, 0, 'The length'))""",
        **{
            f"{name}(text, integer, text=' ') text": f"""
                {name.lower()}($0, CAST(tm_at_least($1, 0, 'The length') AS INTEGER), $2)"""
            for name in ("LPAD", "RPAD")
        },
        "TRANSLATE(text, text, text) text": """CASE WHEN len(list_distinct(string_split($1, ''))) < length($1)
            THEN tm_fail('TRANSLATE has a character twice in ' || $1) ELSE translate($0, $1, $2) END""",
        "REPEAT(text, integer) text": "repeat($0, tm_at_least($1, 0, 'The count'))",
        "STARTS_WITH(text, text) boolean": "starts_with($0, $1)",
        "ENDS_WITH(text, text) boolean": "ends_with($0, $1)",
        "STRPOS, INSTR(text, text) integer": "strpos($0, $1)",
        "INSTR(text, text, integer, integer=1) integer": "tm_instr($0, $1, $2, $3)",
        "SPLIT(text, text=',') texts": "CASE WHEN $1 IS NOT NULL THEN string_split($0, $1) END",
        "SOUNDEX(text) text": "tm_soundex(regexp_replace($0, '[^A-Za-z]', '', 'g'))",
        "TO_CODE_POINTS(text) integers": """CAST(list_transform(regexp_extract_all($0, '(?s).'),
            lambda _point: unicode(_point)) AS BIGINT[])""",
        "CODE_POINTS_TO_STRING(integers) text": """CASE WHEN list_count($0) = len($0)
            THEN array_to_string(list_transform($0, lambda _point: chr(CAST(_point AS INTEGER))), '') END""",
    },
)


@topic.rule(BIGQUERY, "EDIT_DISTANCE", "text, text[, max_distance]", named="TEXT1 TEXT2 MAX_DISTANCE")
def _edit_distance(call: Call) -> Value:
    distance = fill("tm_edit_distance($0, $1)", call.typed(0, TEXT), call.typed(1, TEXT))
    if most := call.optional(2, INT64):
        distance = fill(
            "CASE WHEN $0 > tm_at_least($1, 0, 'The distance') THEN $1 WHEN $0 <= $1 THEN $0 END", distance, most
        )
    return Value(distance, INT64)


@topic.rule(BOTH, "CONCAT, ||", "text[, ...]")
def _concatenate(call: Call) -> Value:
    kinds = {value.type.kind for value in call.values()} - {Kind.NULL}
    if kinds == {Kind.BINARY} or (kinds == {Kind.LIST} and call.name == "||"):
        return concatenation(unify(call.values(), call.context))
    return concatenation([cast(value, TEXT, call.context) for value in call.values()])


def concatenation(values: list[Value]) -> Value:
    return Value(f"({' || '.join(value.sql for value in values)})", values[0].type)


@topic.rule(SNOWFLAKE, "CONCAT_WS", "separator, text[, ...]")
def _concatenate_with(call: Call) -> Value:
    separator, *texts = (call.typed(at, TEXT).sql for at in range(len(call)))
    return Value(sharing([separator, *texts], lambda between, *parts: f"({f' || {between} || '.join(parts)})"), TEXT)
