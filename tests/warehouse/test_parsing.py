"""What a warehouse's dialect tells about a script without running it."""

import re
from contextlib import closing
from itertools import product

import pytest

from tablemill.dialects import dialect_of
from tablemill.dialects.syntax import commands, tree
from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.runners import runner_for
from tablemill.model.errors import SqlError
from tablemill.model.task import Task
from tests.warehouse.harness import WAREHOUSES

ARGUMENTS = ["NULL", "1", "'1'", "DAY", "DATE '2031-04-05'", "INTERVAL '1' DAY", "[1]", "'$.a'"]
_VOLATILE = "SELECT DISTINCT function_name FROM duckdb_functions() WHERE stability = 'VOLATILE'"
_CLOCKS = re.compile(r"now|today|age|transaction_timestamp|(get_)?current_\w+")


@pytest.mark.parametrize("language", WAREHOUSES)
def test_statements_come_with_their_places_until_one_does_not_parse(language):
    script = "; SELECT ';' /* note */ ;\nBEGIN DROP TABLE a; DROP TABLE b; END;\nSELECT FROM; SELECT 3"
    statements = dialect_of(language).parse(script)
    found = [(script[start:end], type(node)) for start, end, node in (next(statements), next(statements))]
    assert found == [("SELECT ';'", tree.Query), ("BEGIN DROP TABLE a; DROP TABLE b; END", commands.Block)]
    with pytest.raises(SqlError) as failure:
        next(statements)
    assert failure.value.offset == script.index("FROM")


@pytest.mark.parametrize("language", WAREHOUSES)
def test_endless_nesting_is_an_error_in_the_sql(language):
    with pytest.raises(SqlError, match="nested too deeply"):
        list(dialect_of(language).parse(f"SELECT {'ABS(' * 2000}1{')' * 2000}"))


@pytest.mark.parametrize("language", WAREHOUSES)
def test_a_clock_without_parentheses_is_a_call(language):
    [(_, _, query)] = dialect_of(language).parse("SELECT current_date")
    assert query.body.items[0].value == tree.Call(7, "CURRENT_DATE")


@pytest.mark.parametrize("language", WAREHOUSES)
def test_every_function_with_volatile_sql_is_known_for_it(database, language):
    dialect = dialect_of(language)
    names = [name.upper() for name in dialect.functions()]
    with closing(Staging(database, Task())) as staging:
        volatile = {name for (name,) in staging.cursor.execute(_VOLATILE).fetchall()}
        runner = runner_for(language, staging)
        called = {name: set(re.findall(r"(\w+)\(", _translations(runner, name))) for name in names}
    assert sum(map(bool, called.values())) > 0.9 * len(names)
    # UNIFORM translates only with RANDOM() as an argument.
    by_chance = {name for name in names if called[name] & volatile} | {"UNIFORM"} & set(names)
    assert by_chance == dialect.chance_functions
    by_the_clock = {name for name in names if any(map(_CLOCKS.fullmatch, called[name]))}
    assert by_the_clock == dialect.clock_functions | dialect.date_functions


def _translations(runner, name):
    """The DuckDB SQL, with its macros, of the first call that translates for each number of arguments."""
    found = []
    for count, window in product(range(4), ["", " OVER (ORDER BY 1)"]):
        for first, others in product(ARGUMENTS, repeat=2) if count > 1 else zip(ARGUMENTS, ARGUMENTS, strict=True):
            try:
                runner.run(f"SELECT ({name}({', '.join([first, others, others][:count])}){window}) IS NULL LIMIT 0")
            except SqlError as error:
                if re.search(r"does not take \d|OVER", str(error)):
                    break
            if sql := runner.as_run():
                found += sql
                break
    return " ".join(found)
