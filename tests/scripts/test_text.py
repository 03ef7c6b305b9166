from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablemill.model.errors import InvalidInput, SqlError
from tablemill.model.languages import Language
from tablemill.model.markers import format_script, parse_script
from tablemill.model.packages import check_packages
from tablemill.model.transformation import Block, Code
from tablemill.sql.editor.formatting import format_sql
from tablemill.sql.substitution import substitute
from tests.support import create

PYTHON, R = Language.PYTHON, Language.R


@given(st.text("ab'\"\\{}#;\n\r\0é"), st.sampled_from(["'%s'", '"%s"', "'''%s'''", "f'%s'"]))
def test_a_value_stays_text_in_any_python_string(value, quoted):
    assert eval(substitute(quoted % "{{ x }}", {"x": value}, PYTHON).text) == value


@pytest.mark.parametrize("value", ["-1.5", "True", "['a', 2]", "'it;s'"])
def test_a_bare_value_may_be_a_literal(value):
    assert substitute("n = {{ x }}", {"x": value}, PYTHON).text == f"n = {value}"


@pytest.mark.parametrize("value", ["1; quit()", "1\nquit()", "quit()", "1 #", "'open", "f'{quit()}'", "1), (2"])
def test_a_bare_value_cannot_be_code(value):
    with pytest.raises(SqlError):
        substitute("n = g({{ x }})", {"x": value}, PYTHON)


@pytest.mark.parametrize(("script", "language"), [("f'{{x}}'", PYTHON), ("mutate(d, {{ x }})", R)])
def test_a_languages_own_braces_need_no_variable(script, language):
    assert substitute(script, {}, language) == (script, (), ())


def test_markers_are_hash_comments():
    blocks = (Block("A = b", (Code("c", "# ===== CODE: no =====\n# = code: nor this\nx = 1"),)),)
    assert format_script(blocks, PYTHON).startswith("# ===== BLOCK: A = b =====\n")
    assert parse_script(format_script(blocks, PYTHON)) == blocks


@pytest.mark.parametrize("script", ["x<-1", "for a in b:\n    select(a , 1)\n", "from a import b as c"])
def test_the_sql_formatter_leaves_a_script_alone(script):
    assert format_sql(script, PYTHON) == format_sql(script, R) == script


def test_the_file_follows_the_language(project):
    document = create(project, "x = 1", language=PYTHON)
    project.transformations.save(document, replace(document, language=R), "To R")
    assert [path.name for path in project.path.glob("transformations/t/script.*")] == ["script.R"]
    assert project.transformations.version("t", 1) == document


@pytest.mark.parametrize("package", ["--index-url=x", "a @ https://example.com/a.zip", "../a", "a.whl"])
def test_a_package_is_only_a_name(package):
    with pytest.raises(InvalidInput):
        check_packages(["pandas>=2,<3", "data.table", package])
