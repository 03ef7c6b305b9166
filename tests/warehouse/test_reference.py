from tablemill.dialects.warehouse.functions.refused import REFUSED
from tablemill.dialects.warehouse.vocabulary import function_names, signatures
from tablemill.model.languages import Language
from tests.warehouse.reference import PAGE, current_page


def test_the_page_lists_the_rules_as_they_are():
    assert PAGE.read_text(encoding="utf-8") == current_page(), "Run: python -m tests.warehouse.reference"


def test_no_function_is_both_supported_and_refused():
    assert [name for language, names in REFUSED.items() for name in function_names(language) if name in names] == []


def test_the_editor_gets_the_arguments_of_each_function():
    snowflake = signatures(Language.SNOWFLAKE)
    assert snowflake["substr"] == "(text, integer[, integer])"
    assert snowflake["dateadd"] == "(part, count, date)"
    assert snowflake["split_to_table"] == "(string[, delimiter])"
    assert signatures(Language.BIGQUERY)["trim"] == "(text, text) or (text)"
