"""Values travel to and from a database as text. This is the DuckDB SQL that proves and converts them.

The text is PostgreSQL's: a row is a line, tabs part its cells, and a backslash escapes.
"""

import re

NULL = r"\N"
TEXT = "VARCHAR"
TIMESTAMPTZ = "TIMESTAMP WITH TIME ZONE"
SIZED_DECIMAL = "DECIMAL"  # stands for the narrowest one that holds a column's values
MOMENTS = ("DATE", "TIMESTAMP", "TIMESTAMP_NS", TIMESTAMPTZ)
ESCAPES = {"\\": "\\\\", "\t": r"\t", "\n": r"\n", "\r": r"\r", "\0": r"\000"}

_READ_ESCAPES = {"\b": r"\b", "\f": r"\f", "\v": r"\v"} | {raw: ESCAPES[raw] for raw in "\t\n\r\0"}
_NUMBER = r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d{1,4})?"  # with zeros in front it is a code
_DATE = r"\d{4,7}-\d\d-\d\d( \(BC\))?"
_ZONE = r"(Z|[-+]\d\d(:?\d\d(:\d\d)?)?)"
_ELEMENT = r'"(?:[^"\\]|\\.)*"|[^,]+'  # of an array


def _time(decimals: int) -> str:
    return rf"\d\d:\d\d(:\d\d(\.\d{{1,{decimals}}}0*)?)?"


_FORMS = {
    "BOOLEAN": "(?i)true|false|t|f|1|0",
    "DATE": rf"{_DATE}([ T]00:00(:00(\.0+)?)?)?( BC)?|-?infinity",
    "TIMESTAMP": rf"{_DATE}([ T]{_time(6)})?( BC)?|-?infinity",
    "TIMESTAMP_NS": rf"{_DATE}([ T]{_time(9)})?",
    TIMESTAMPTZ: rf"{_DATE}[ T]{_time(6)} ?{_ZONE}( BC)?|-?infinity",
    "TIME": _time(6),
    # Arrow counts an interval's time in nanoseconds, which overflow after 2.5 million hours.
    "INTERVAL": r"([-+]?\d+ (years?|mons?|months?|days?) ?)*([-+]?\d{1,6}:\d\d:\d\d(\.\d{1,6})?)?",
    "UUID": r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    "BLOB": r"\\x([0-9a-fA-F]{2})*",
}


def is_integer(type: str) -> bool:
    return bool(re.fullmatch(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)", type))


def scale_of(type: str) -> int | None:
    """The decimals of an exact number, and None for any other type."""
    found = re.fullmatch(r"DECIMAL\(\d+,(\d+)\)", type)
    return int(found[1]) if found else 0 if is_integer(type) else None


def holds(text: str, type: str) -> str:
    """The condition that `type` holds the value exactly. DuckDB's casts alone would round, cut and guess."""
    if type == TEXT:
        return "true"
    if type == "JSON":
        return f"json_valid({text})"
    if type.endswith("[]"):
        misfits = f"list_filter({_elements(text)}, lambda e: e IS NOT NULL AND NOT {holds('e', type[:-2])})"
        return f"(starts_with({text}, '{{') AND NOT starts_with({text}, '{{{{') AND len({misfits}) = 0)"
    value = converted(text, type, "TRY_CAST")
    if type in ("FLOAT", "DOUBLE"):
        same = f"{is_number(text)} AND isfinite({value}) AND {_digits(text)} = {_digits(f'{value}::VARCHAR')}"
        return f"coalesce(regexp_full_match({text}, '(?i)[-+]?(inf|infinity|nan)') OR {same}, false)"
    if (scale := scale_of(type)) is not None:
        return f"({is_number(text)} AND {decimals(text)} <= {scale} AND {value} IS NOT NULL)"
    form = f"regexp_full_match({text}, '{_FORMS[type]}')"
    if type == "BLOB":
        return form
    return f"({form} AND {value} IS NOT NULL" + f" AND NOT starts_with({text}, '0000')" * (type in MOMENTS) + ")"


def converted(text: str, type: str, cast: str = "CAST") -> str:
    """The value, for a text that the type `holds`."""
    if type.endswith("[]"):
        return f"list_transform({_elements(text)}, lambda e: {converted('e', type[:-2], cast)})"
    if type == "BLOB":
        return f"from_hex(({text})[3:])"
    if type in MOMENTS:
        text = rf"regexp_replace({text}, '^(\S+)(.*) BC$', '\1 (BC)\2')"
        text = rf"regexp_replace({text}, '([ T]\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?({_ZONE})$', '\1\2\3')"
    elif type == "INTERVAL":
        text = f"replace({text}, '+', '')"
    return text if type == TEXT else f"{cast}({text} AS {type})"


def one_value(text: str, unless: str) -> str:
    """An aggregate with the start of a value that fails the condition. FILTER is quadratic in the columns."""
    return f"min(CASE WHEN ({unless}) IS NOT true THEN left({text}, 60) END)"


def is_number(text: str) -> str:
    return f"regexp_full_match({text}, '{_NUMBER}')"


def decimals(text: str) -> str:
    """How many a number needs: none for 1.0, and four for 1e-4."""
    exponent = rf"coalesce(TRY_CAST(regexp_extract({text}, '[eE]([-+]?\d+)$', 1) AS INTEGER), 0)"
    return rf"(length(rtrim(regexp_extract({text}, '\.(\d*)', 1), '0')) - {exponent})"


def escaped(text: str) -> str:
    result = text
    for raw, escape in ESCAPES.items():
        result = f"replace({result}, chr({ord(raw)}), '{escape}')"
    return rf"CASE WHEN regexp_matches({text}, '[\\\t\n\r\x00]') THEN {result} ELSE {text} END"


def unescaped(text: str) -> str:
    piece = "piece"
    for raw, escape in _READ_ESCAPES.items():
        piece = f"replace({piece}, '{escape}', chr({ord(raw)}))"
    whole = rf"array_to_string(list_transform(split({text}, '\\'), lambda piece: {piece}), '\')"
    return rf"CASE WHEN contains({text}, '\') THEN {whole} ELSE {text} END"


def _digits(text: str) -> str:
    """The significant ones."""
    return rf"trim(regexp_replace({text}, '[eE].*|\D', '', 'g'), '0')"


def _elements(text: str) -> str:
    """Those of an array with one dimension, as a list of texts."""
    unquoted = r"regexp_replace(cell[2:-2], '(?s)\\(.)', '\1', 'g')"
    element = f"CASE WHEN starts_with(cell, '\"') THEN {unquoted} ELSE nullif(cell, 'NULL') END"
    return f"list_transform(regexp_extract_all(({text})[2:-2], '(?s){_ELEMENT}'), lambda cell: {element})"
