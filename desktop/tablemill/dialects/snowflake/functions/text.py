"""Snowflake's own text functions."""

from tablemill.dialects.syntax.types import TEXT
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import Value, sharing

topic = Topic("Text")

macro("tm_not_negative(n) AS CASE WHEN n < 0 THEN 0 ELSE n END")
macro("""tm_split(x, separator) AS
    CASE WHEN separator = '' AND x IS NOT NULL THEN [x] WHEN separator <> '' THEN string_split(x, separator) END""")
macro("""tm_tokens(x, delimiters) AS
    CASE WHEN delimiters = '' THEN list_filter([x], lambda token: token <> '')
        ELSE regexp_extract_all(x, '[^' || regexp_escape(delimiters) || ']+') END""")

topic.define(
    {
        "ASCII(text) small": "CASE WHEN $0 = '' THEN 0 ELSE CAST('0x' || left(hex($0), 2) AS BIGINT) END",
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


@topic.rule("CONCAT_WS", "separator, text[, ...]")
def _concatenate_with(call: Call) -> Value:
    separator, *texts = (call.typed(at, TEXT).sql for at in range(len(call)))
    return Value(sharing([separator, *texts], lambda between, *parts: f"({f' || {between} || '.join(parts)})"), TEXT)
