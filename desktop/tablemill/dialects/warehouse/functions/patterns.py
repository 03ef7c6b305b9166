"""The parts of LIKE and of regular expressions. DuckDB and the warehouses read the same syntax, that of RE2."""

import re
from collections.abc import Callable

from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import BOOLEAN, INT64, TEXT, Kind
from tablemill.dialects.warehouse.functions.rules import Call
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import Value, fill

NOT_GROUPS = re.compile(r"\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\(\?[^P<]", re.DOTALL)

macro("""tm_from(x, start) AS
    CASE WHEN tm_at_least(start, 1, 'The position') <= greatest(length(x), 1) THEN substr(x, start) END""")
macro("tm_matches(x, pattern, start, part) AS regexp_extract_all(tm_from(x, start), pattern, part)")
# The text cut before each match, with the match replaced. A private-use character marks the cuts.
macro("""tm_cut(x, pattern, replacement) AS
    string_split(regexp_replace(x, pattern, chr(57344) || replacement, 'g'), chr(57344))""")
macro(r"""tm_match_place(x, pattern, start, n, after) AS
    CASE WHEN len(tm_matches(x, pattern, start, 0)) >= tm_at_least(n, 1, 'The occurrence')
        THEN start + length(array_to_string(tm_cut(substr(x, start), pattern, '\0')[:n], ''))
             + after * length(tm_matches(x, pattern, start, 0)[n])
        WHEN x || pattern || start || n IS NOT NULL THEN 0 END""")


def like_several(call: Call, likeness: Callable[[str, str, int], str]) -> Value:
    """LIKE ANY and its kin. `likeness` gets the operator, the text, and the index of one pattern."""
    operator, _, quantifier = call.name.rpartition(" ")
    tests = (likeness(operator, call.typed(0, TEXT).sql, at) for at in range(2, len(call)))
    return Value(f"({(' OR ' if quantifier == 'ANY' else ' AND ').join(tests)})", BOOLEAN)


def match_place(call: Call, pattern: str, function: str = "tm_match_place") -> Value:
    """The rule of REGEXP_INSTR, given the SQL of its pattern."""
    numbers = integer_or(call, 2, 1), integer_or(call, 3, 1), integer_or(call, 4, 0)
    sql = fill(f"{function}($0, $1, $2, $3, $4)", call.typed(0, TEXT), pattern, *numbers)
    return Value(sql, types.number(9))


def group_count(call: Call) -> int:
    return 0 if call[1].type.kind is Kind.NULL else NOT_GROUPS.sub("", call.constant(1)).count("(")


def integer_or(call: Call, index: int, default: int) -> str:
    return call.typed(index, INT64).sql if call.has(index) else str(default)
