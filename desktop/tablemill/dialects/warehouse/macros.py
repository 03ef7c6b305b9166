"""The DuckDB macros that translated SQL calls. A staging gets each when it first needs it.

A macro's arguments are pasted into its body, so each macro gives its lambdas' parameters names of their own.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

PREFIX = "tm_"
_CALL = re.compile(rf"\b({PREFIX}\w+)\(")
_FAILURE = re.compile(r"⟦(.*)⟧", re.DOTALL)
_definitions: dict[str, str] = {}


class PythonFunction(NamedTuple):
    """For the little that SQL cannot do at a fair speed. Its types are DuckDB's."""

    call: Callable[..., object]
    parameters: list[str]
    result: str


PYTHON_FUNCTIONS: dict[str, PythonFunction] = {}  # by their names, which start like those of the macros


def macro(definition: str) -> None:
    """Takes what follows CREATE MACRO: a name with its parameters, AS, and the body."""
    name = definition.partition("(")[0]
    assert name not in _definitions, f"Two macros are called {name}."
    _definitions[name] = on_one_line(definition)


def on_one_line(template: str) -> str:
    return re.sub(r"\s*\n\s*", " ", template).strip()


def definitions(sql: str, known: set[str]) -> Iterator[str]:
    """The statements that create the macros that `sql` needs, each after those that it calls. Adds them to `known`."""
    for name in _CALL.findall(sql):
        if name in _definitions and name not in known:
            known.add(name)
            yield from definitions(_definitions[name], known)
            yield f"CREATE OR REPLACE MACRO {_definitions[name]}"


def failure_message(duckdb_message: str) -> str:
    """The message that `tm_fail` was given, if that is what failed."""
    return match[1] if (match := _FAILURE.search(duckdb_message)) else duckdb_message


# A failing cast, because DuckDB's error() cannot stand inside TRY. A NULL message gives NULL and does not fail.
# The lambda keeps the optimizer from seeing that the result is always NULL, and from dropping the failure with it.
macro("tm_fail(message) AS list_transform([CAST('⟦' || message || '⟧' AS BOOLEAN)], lambda failed: NULL)[1]")
macro("tm_reject(x, wanted) AS tm_fail('The value ''' || x || ''' is not recognized as ' || wanted || '.')")
# Not a plain COALESCE: DuckDB works out its later arguments for all rows when another column has the same ones.
macro("tm_or_reject(result, x, wanted) AS coalesce(result, CASE WHEN result IS NULL THEN tm_reject(x, wanted) END)")
macro("tm_at_least(n, least, what) AS CASE WHEN n >= least THEN n ELSE tm_fail(what || ' cannot be ' || n || '.') END")
