"""Snowflake's hashes, encodings and URLs."""

from tablemill.dialects.syntax.types import BINARY, TEXT, Kind
from tablemill.dialects.warehouse.functions.hashes import SHA2_BITS, sha2_hex
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import Value
from tablemill.model.errors import SqlError

topic = Topic("Hashes, encodings and URLs")

macro("tm_url_part(url, pattern) AS regexp_extract_all(url, pattern, 1)[1]")
macro("""tm_url_parameters(text) AS
    to_json(map_from_entries(list_transform(list_filter(string_split(text, '&'), lambda pair: pair <> ''),
        lambda pair: (split_part(pair, '=', 1), regexp_extract_all(pair, '=(.*)', 1)[1]))))""")
macro(r"""tm_parse_url(url, permissive) AS
    CASE WHEN regexp_matches(url, '^[A-Za-z][A-Za-z0-9+.-]*:') THEN tm_variant(json_object(
        'scheme', tm_url_part(url, '^([^:]*)'),
        'host', tm_url_part(url, '^[^:]*://([^/?#]*?)(?::\d+)?(?:[/?#]|$)'),
        'port', tm_url_part(url, '^[^:]*://[^/?#]*:(\d+)(?:[/?#]|$)'),
        'path', CASE WHEN NOT regexp_matches(url, '^[^:]*://[^/?#]*(?:[?#]|$)')
                THEN tm_url_part(url, '^[^:]*:(?://[^/?#]*/)?([^?#]*)') END,
        'query', tm_url_part(url, '^[^?#]*\?([^#]*)'),
        'parameters', tm_url_parameters(tm_url_part(url, '^[^?#]*\?([^#]*)')),
        'fragment', tm_url_part(url, '#(.*)')))
        WHEN permissive = 1 AND url IS NOT NULL THEN json_object('error', 'scheme not specified')
        ELSE tm_reject(url, 'a URL') END""")
macro("""tm_named_uuid(digest) AS
    CAST(CAST(digest[:12] || '5' || digest[14:16] || translate(digest[17], '01234567cdef', '89ab89ab89ab')
        || digest[18:32] AS UUID) AS VARCHAR)""")

for _kind, _bytes in {"text": "encode($0)", "binary": "$0"}.items():
    topic.define(
        {
            f"MD5, MD5_HEX({_kind}) text": "md5($0)",
            f"MD5_BINARY({_kind}) binary": "unhex(md5($0))",
            f"MD5_NUMBER_UPPER64({_kind}) wide": "CAST(CAST('0x' || md5($0)[:16] AS UBIGINT) AS DECIMAL(20, 0))",
            f"MD5_NUMBER_LOWER64({_kind}) wide": "CAST(CAST('0x' || md5($0)[17:] AS UBIGINT) AS DECIMAL(20, 0))",
            f"SHA1, SHA1_HEX({_kind}) text": "sha1($0)",
            f"SHA1_BINARY({_kind}) binary": "unhex(sha1($0))",
            f"BASE64_ENCODE({_kind}) text": f"to_base64({_bytes})",
            f"HEX_ENCODE({_kind}, integer=1) text": "CASE $1 WHEN 1 THEN hex($0) WHEN 0 THEN lower(hex($0)) END",
        },
    )
topic.define(
    {
        "BASE64_DECODE_STRING(text) text": "decode(from_base64($0))",
        "BASE64_DECODE_BINARY(text) binary": "from_base64($0)",
        "TRY_BASE64_DECODE_STRING(text) text": "list_transform([$0], lambda _code: TRY(decode(from_base64(_code))))[1]",
        "HEX_DECODE_STRING(text) text": "decode(tm_unhex($0))",
        "HEX_DECODE_BINARY(text) binary": "tm_unhex($0)",
        "TRY_HEX_DECODE_STRING(text) text": "list_transform([$0], lambda _code: TRY(decode(tm_unhex(_code))))[1]",
        "UUID_STRING() text": "CAST(uuid() AS VARCHAR)",
        "UUID_STRING(text, text) text": """
            tm_named_uuid(sha1(unhex(replace(CAST(CAST($0 AS UUID) AS VARCHAR), '-', '')) || encode($1)))""",
        "PARSE_URL(text, integer=0) object": "tm_parse_url($0, $1)",
    },
)


@topic.rule("SHA2, SHA2_HEX, SHA2_BINARY", "text[, bits]")
def _sha2(call: Call) -> Value:
    if (bits := call.integer(1, 256)) not in SHA2_BITS:
        raise SqlError(f"{call.name} gives 224, 256, 384 or 512 bits, and not {bits}.")
    digest = sha2_hex(call[0].sql if call[0].type.kind is Kind.BINARY else f"encode({call.typed(0, TEXT).sql})", bits)
    return Value(f"unhex({digest})", BINARY) if call.name == "SHA2_BINARY" else Value(digest, TEXT)
