import json
import re
import subprocess
import sys

import pytest

from tablemill.dialects import dialect_of
from tablemill.model.languages import Language
from tests.warehouse.harness import WAREHOUSES, outcome, run_script
from tests.warehouse.reference import PAGE, current_page, own_module

TEXT = PAGE.read_text(encoding="utf-8")
SALES = "SELECT DATE '2024-01-06' AS day, 3 AS cups"


@pytest.mark.parametrize("row", TEXT.partition("| Expression |")[2].partition("\n\n")[0].splitlines()[2:])
def test_the_expressions_on_the_page_give_what_it_says(database, row):
    expression, *answers = re.findall("`(.*?)`", row)
    for language, answer in zip([Language.SNOWFLAKE, Language.BIGQUERY], answers, strict=True):
        assert outcome(database, language, f"SELECT {expression}")[1] == [[json.loads(answer)]]


@pytest.mark.parametrize(("label", "script"), re.findall(r"(?s)```sql\n(?:-- (\w+)\n)?(.*?)```", TEXT))
def test_the_scripts_on_the_page_run(database, label, script):
    """One that names no dialect is for all of them."""
    for language in [Language(label.lower())] if label else [Language.DUCKDB, *WAREHOUSES]:
        names = {"sales", dialect_of(language).stored_name("sales", is_quoted=False)}
        tables = "".join(f"CREATE TABLE {dialect_of(language).quoted(name)} AS {SALES};" for name in names)
        run_script(database, language, tables + script)


def test_the_page_lists_the_rules_as_they_are():
    assert current_page() == TEXT, "Run: python -m tests.warehouse.reference"


@pytest.mark.parametrize("language", WAREHOUSES)
def test_no_function_is_both_supported_and_refused(language):
    refused = own_module(language, "functions").FUNCTIONS.refused
    assert [name for name in dialect_of(language).functions() if name.upper() in refused] == []


@pytest.mark.parametrize("language", WAREHOUSES)
def test_a_dialect_loads_no_other_and_has_all_the_macros_that_it_calls(language):
    program = rf"""
import inspect, re, sys
import tablemill.dialects.{language}.statements
from tablemill.dialects.warehouse import macros
loaded = [module for name, module in sys.modules.items() if name.startswith("tablemill.dialects.")]
print(*sorted({{module.__name__.split(".")[2] for module in loaded}} & {set(map(str, Language))}))
source = "".join(map(inspect.getsource, loaded))
called = set(re.findall(r"\b(tm_\w+)\(", source)) - set(macros.PYTHON_FUNCTIONS)
called -= {{"tm_fingerprint"}}  # which is defined at its first use
print(*[name for name in called if not list(macros.definitions(name + "(", set()))])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == [language]


def test_the_editor_gets_the_arguments_of_each_function():
    snowflake = dialect_of(Language.SNOWFLAKE).functions()
    assert snowflake["substr"] == "(text, integer[, integer])"
    assert snowflake["dateadd"] == "(part, count, date)"
    assert snowflake["split_to_table"] == "(string[, delimiter])"
    assert dialect_of(Language.BIGQUERY).functions()["trim"] == "(text, text) or (text)"
