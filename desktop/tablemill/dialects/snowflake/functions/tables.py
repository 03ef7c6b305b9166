"""Snowflake's functions that give rows."""

from tablemill.dialects.snowflake.functions.objects import at_path
from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import BOOLEAN, TEXT, VARIANT, Kind
from tablemill.dialects.warehouse.functions.rules import Call, TableFunction
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.scope import TranslatedQuery, fields_for, selected
from tablemill.dialects.warehouse.values import Value, fill, text_value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_text

_NUMBER = types.number(18)
NUMBERED = ("FLATTEN", "SPLIT_TO_TABLE", "STRTOK_SPLIT_TO_TABLE")  # their first column is SEQ
_NO_SEQ = Value("CAST(tm_fail('Tablemill has no SEQ after a join. Use a key of the row instead.') AS BIGINT)", _NUMBER)

macro(r"""tm_children(j, path, mode) AS
    CASE WHEN json_type(j) = 'ARRAY' AND mode <> 'OBJECT' THEN list_filter(
            list_transform(json_extract(j, '$[*]'), lambda child, ordinal: {key: CAST(NULL AS VARCHAR),
                path: path || '[' || (ordinal - 1) || ']', index: ordinal - 1, value: tm_defined(child), this: j}),
            lambda found: found.value IS NOT NULL)
        WHEN json_type(j) = 'OBJECT' AND mode <> 'ARRAY' THEN list_transform(json_keys(j), lambda label: {key: label,
            path: path || CASE WHEN NOT regexp_full_match(label, '[A-Za-z_]\w*') THEN '[''' || label || ''']'
                               WHEN path = '' THEN label ELSE '.' || label END,
            index: CAST(NULL AS BIGINT), value: json_extract(j, tm_key_path(label)), this: j}) END""")


def _flatten(call: Call) -> TranslatedQuery:
    if call[0].type.kind is Kind.TEXT:
        raise call.mismatch(0, "a VARIANT, such as PARSE_JSON() or SPLIT() makes,")
    path, mode = call.constant(1, ""), call.constant(4, "BOTH").upper()
    is_outer, is_recursive = (call.constant(at, "false", BOOLEAN).lower() == "true" for at in (2, 3))
    if mode not in ("BOTH", "ARRAY", "OBJECT"):
        raise SqlError("The MODE of FLATTEN is 'OBJECT', 'ARRAY' or 'BOTH'.")
    whole = at_path(call.typed(0, VARIANT), path) if path else call.typed(0, VARIANT)
    children = f"tm_children(_whole, {quote_text(path)}, '{mode}')"
    if is_outer:
        lone = f"[{{key: NULL, path: {quote_text(path)}, index: NULL, value: NULL, this: _whole}}]"
        children = f"CASE WHEN len({children}) > 0 THEN {children} ELSE {lone} END"
    rows = f"SELECT unnest({children}) AS _row FROM (SELECT {whole.sql} AS _whole)"
    if is_recursive:
        deeper = f"SELECT unnest(tm_children(_row.value, _row.path, '{mode}')) FROM _tree"
        rows = f"WITH RECURSIVE _tree AS ({rows} UNION ALL {deeper}) FROM _tree"
    kinds = {"KEY": TEXT, "PATH": TEXT, "INDEX": _NUMBER, "VALUE": VARIANT, "THIS": VARIANT}
    return _numbered(call, {name: Value(f'_row."{name}"', type) for name, type in kinds.items()}, f"({rows})")


def _split_to_table(call: Call) -> TranslatedQuery:
    template = "tm_split($0, $1)" if call.name == "SPLIT_TO_TABLE" else "tm_tokens($0, $1)"
    parts = fill(template, call.typed(0, TEXT), call.optional(1, TEXT) or text_value(" "))
    columns = {"INDEX": Value("generate_subscripts(_list, 1)", _NUMBER), "VALUE": Value("unnest(_list)", TEXT)}
    return _numbered(call, columns, f"(SELECT {parts} AS _list)")


def _numbered(call: Call, columns: dict[str, Value], source: str) -> TranslatedQuery:
    """SEQ numbers the input rows. Those of a table are numbered by the join, or else it fails when read."""
    return selected([("SEQ", _NO_SEQ if '"."' in call[0].sql else Value("1", _NUMBER)), *columns.items()], source)


def _generator(call: Call) -> TranslatedQuery:
    return TranslatedQuery(
        f"SELECT range AS seq FROM range({call.integer(0)})", fields_for([("seq", types.number(10))])
    )


TABLE_FUNCTIONS = {
    "FLATTEN": TableFunction(_flatten, ["INPUT", "PATH", "OUTER", "RECURSIVE", "MODE"]),
    "SPLIT_TO_TABLE": TableFunction(_split_to_table, ["STRING", "DELIMITER"]),
    "STRTOK_SPLIT_TO_TABLE": TableFunction(_split_to_table, ["STRING", "DELIMITERS"]),
    "GENERATOR": TableFunction(_generator, ["ROWCOUNT"]),
}
