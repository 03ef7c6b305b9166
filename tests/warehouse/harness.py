"""Reads the cases in `cases/` and runs them in one process.

A `.cases` file is named after its dialect and topic. A case is SQL, then ` --> `, then what it must give:

    LEFT('abc', 2), 1 + 1 --> "ab", 2             expressions, and their values as JSON
    SELECT ... --> [1, "a"], [2, "b"]             a script that ends in a query, and its rows in order
    1 / 0 --> error: Division by zero             a failure, with a part of its message

A script that ends in `--> setup` makes the tables for the cases below it. A case may run over several lines.
Lines that start with # are comments. All expectations are model-labelled: they
follow the vendors' documentation, and none was run on a warehouse.
"""

import datetime
import decimal
import json
import math
import re
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from tablemill.dialects import dialect_of
from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.runners import runner_for
from tablemill.model.languages import Language
from tablemill.model.task import Task

WAREHOUSES = [language for language in Language.local() if not dialect_of(language).is_native]
FOLDER = Path(__file__).parent / "cases"
_SCRIPT = re.compile(
    r"(SELECT|FROM|WITH|CREATE|SET|DECLARE|ALTER|BEGIN|EXECUTE|ASSERT|CALL|DROP|IF|INSERT|UPDATE|DELETE|MERGE|USE) "
)


class Case(NamedTuple):
    place: str
    language: Language
    sql: str
    rows: list | None
    error: str | None = None


def read_cases(path):
    language, lines, setup = Language(path.stem.partition("_")[0]), [], ""
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        lines += [line] if line and not line.startswith("#") else []
        if lines and "--> " in lines[-1]:
            sql, _, expected = "\n".join(lines).rpartition("--> ")
            place, lines, is_script = f"{path.name}:{number}", [], _SCRIPT.match(sql)
            sql = setup + (sql if is_script else f"SELECT {sql}")
            if expected == "setup":
                setup = sql
            elif expected.startswith("error"):
                yield Case(place, language, sql, None, expected.removeprefix("error").lstrip(": "))
            else:
                values = [] if expected == "no rows" else json.loads(f"[{expected}]")
                yield Case(place, language, sql, values if is_script else [values])


def run_script(database, language, sql):
    with closing(Staging(database, Task(), timeout=1)) as staging:
        runner_for(language, staging).run(sql)


def outcome(database, language, sql, table=None):
    """The column names and rows of `table` after the script, or else of its last query."""
    with closing(Staging(database, Task(), timeout=30)) as staging:
        runner = runner_for(language, staging)
        runner.run(sql)
        relation = staging.cursor.sql(f"FROM {runner.output(table) if table else runner.result()}")
        zoned = [
            f'"{name}"::VARCHAR' if "ZONE" in str(type) else f"#{at + 1}"
            for at, (name, type) in enumerate(zip(relation.columns, relation.types, strict=True))
        ]
        return relation.columns, [_plain(row) for row in relation.select(", ".join(zoned)).fetchall()]


def same(got, expected):
    if isinstance(got, list) and isinstance(expected, list):
        return len(got) == len(expected) and all(map(same, got, expected))
    if {type(got), type(expected)} <= {int, float} and float in (type(got), type(expected)):
        return math.isclose(got, expected, rel_tol=1e-12)
    return type(got) is type(expected) and got == expected


def _plain(value):
    if isinstance(value, list | tuple | dict):
        return [_plain(each) for each in (value.values() if isinstance(value, dict) else value)]
    if isinstance(value, decimal.Decimal):
        return int(value) if value == int(value) else float(value)
    return str(value) if isinstance(value, datetime.date | datetime.time) else value
