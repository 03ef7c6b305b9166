"""BigQuery's JSON paths, and how a document is searched by one."""

import re
from collections.abc import Sequence

from tablemill.dialects.syntax.types import TEXT, Kind
from tablemill.dialects.warehouse.functions.rules import Call
from tablemill.dialects.warehouse.json_values import JSON_STRING, MARK, key_path
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import fill
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_text

Step = str | int  # a key or an index

_STEP = re.compile(
    r"""\."(?P<quoted>(?:[^"\\]|\\.)*)"|\.(?P<key>[^.\[\]*"@?]+)|\[\s*(?P<index>\d+)\s*\]
        |\['(?P<name>[^']*)'\]|\[(?P<bare>\w+)\]""",
    re.VERBOSE,
)
_MODE = re.compile(r"(?i)\s*(lax\s+recursive|recursive\s+lax|lax)\s*(?=\$)")
_KEY = rf"(?:{JSON_STRING}\s*:\s*)?"
_VALUE = rf"(?:{JSON_STRING}|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|null|\[\s*\]|\{{\s*\}})"
_ELEMENT = rf"\s*(?:{_KEY}[{{\[]\s*)*{_KEY}{_VALUE}(?:\s*[}}\]])*\s*"  # with the brackets around it
_CUT = f'"{MARK}cut"'  # stands last in each array and object that had to be closed

macro("tm_json_array(items) AS CAST('[' || array_to_string(items, ',') || ']' AS JSON)")
macro(rf"tm_brackets(j) AS regexp_extract_all(regexp_replace(j, '{JSON_STRING}', '', 'g'), '[\[\]{{}}]')")
macro("""tm_json_depth(j) AS
    list_reduce(list_transform(tm_brackets(j), lambda bracket: [if(bracket IN ('[', '{'), 1, -1)]),
        lambda level, change: [level[1] + change[1], greatest(level[2], level[1] + change[1])], [0, 0])[2]""")
macro(
    "tm_unwrapped(items) AS flatten(list_transform(items, lambda wrapped: coalesce(tm_elements(wrapped), [wrapped])))"
)
macro("""tm_flattened(j) AS
    list_reduce(range(tm_json_depth(j)), lambda flat, flat_level: tm_unwrapped(flat), [CAST(j AS JSON)])""")
macro(f"""tm_closed(j) AS
    TRY_CAST(j || replace(replace(list_reduce(tm_brackets(j),
        lambda unclosed, mark: if(mark IN ('[', '{{'), mark || unclosed, unclosed[2:]), ''),
        '[', ',{_CUT}]'), '{{', ',{_CUT}:0}}') AS JSON)""")
# BigQuery reads a text only up to the value that it wants. So the sound start of a broken one is kept, and closed.
# That start may end in a key, which looks like a value.
macro(rf"tm_sound_start(x) AS regexp_extract(x, '^{_ELEMENT}(?:,{_ELEMENT})*')")
macro(rf"""tm_repaired(x) AS
    CASE WHEN regexp_matches(x, '^\s*[\[{{]') THEN list_transform([tm_sound_start(x)], lambda sound: coalesce(
        tm_closed(sound), tm_closed(regexp_replace(sound, ',\s*{JSON_STRING}\s*$', ''))))[1] END""")
macro("""tm_read_part(j, path) AS
    CAST(tm_whole_numbers(json_extract(TRY_CAST(tm_marked_numbers(j) AS JSON), path)) AS JSON)""")
macro(f"""tm_found_in_text(x, path) AS
    CASE WHEN json_valid(x) THEN tm_read_part(x, path) ELSE list_transform([tm_repaired(x)], lambda mended:
        CASE WHEN NOT contains(json_extract(mended, path), '{_CUT}') THEN tm_read_part(mended, path) END)[1] END""")


def path_steps(path: str) -> list[Step]:
    if not path.startswith("$") or _STEP.sub("", path[1:].removesuffix(".")):
        raise SqlError(f"The JSON path {path} is invalid, or not supported. Use $, .key and [index].")
    steps = _STEP.finditer(path[1:])
    return [int(s["index"]) if s["index"] else s[str(s.lastgroup)].replace('\\"', '"') for s in steps]


def duckdb_path(steps: Sequence[Step]) -> str:
    return quote_text("$" + "".join(f"[{step}]" if isinstance(step, int) else key_path(step) for step in steps))


def found(call: Call) -> str:
    """What the second argument points to in the first. In a text, long fractions are marked, to keep their digits."""
    path = call.constant(1, "$")
    if call[0].type.kind is not Kind.VARIANT:
        return fill("tm_found_in_text($0, $1)", call.typed(0, TEXT), duckdb_path(path_steps(path)))
    if call.name == "JSON_QUERY" and (mode := _MODE.match(path)):
        return _found_laxly(call[0].sql, path_steps(path[mode.end() :]), is_recursive=len(mode[1]) > len("lax"))
    return fill("json_extract($0, $1)", call[0], duckdb_path(path_steps(path)))


def _found_laxly(document: str, steps: Sequence[Step], is_recursive: bool) -> str:
    """An array of all that fits. A key looks inside arrays, and an index takes any other value for an array of one."""
    values = fill("CASE WHEN $0 IS NOT NULL THEN [$0] END", document)
    for step in steps:
        if isinstance(step, int):
            part = f"coalesce(tm_elements(_lax), [_lax])[{step + 1}]"
        else:
            opened = (
                "flatten(list_transform($0, lambda _deep: tm_flattened(_deep)))" if is_recursive else "tm_unwrapped($0)"
            )
            values, part = fill(opened, values), f"json_extract(_lax, {duckdb_path([step])})"
        values = f"list_filter(list_transform({values}, lambda _lax: {part}), lambda _lax: _lax IS NOT NULL)"
    return fill("tm_json_array($0)", values)
