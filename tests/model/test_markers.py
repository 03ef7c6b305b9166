from hypothesis import given
from hypothesis import strategies as st

from tablemill.dialects.syntax.statements import split_statements
from tablemill.model.markers import format_script, parse_script
from tablemill.model.names import one_line
from tablemill.model.transformation import Block, Code

PIECES = ["\n", " ", "\\", "=", "*/", "/*", "'", "x", "é", "/* ===== CODE: x ===== */", "/* = DISABLED BLOCK: y = */"]
scripts = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
names = scripts.map(one_line)
codes = st.builds(Code, names, scripts, st.booleans())
blocks = st.lists(st.builds(Block, names, st.lists(codes, max_size=3).map(tuple), st.booleans()), max_size=3).map(tuple)


@given(blocks)
def test_any_blocks_survive_the_text_form(blocks):
    assert parse_script(format_script(blocks)) == blocks


@given(names)
def test_a_marker_is_one_closed_comment_whatever_the_name(name):
    script = format_script((Block(name, (Code(name, "SELECT 1"),)),))
    assert [statement.text for statement in split_statements(script)] == ["SELECT 1"]


def test_the_text_form_is_keboolas():
    blocks = (Block("Prepare", (Code("Eggs", "SELECT 1;"),)),)
    assert format_script(blocks) == "/* ===== BLOCK: Prepare ===== */\n\n/* ===== CODE: Eggs ===== */\nSELECT 1;\n"


def test_sql_outside_any_code_is_kept():
    assert parse_script("SELECT 1;\n/*== block: B ==*/\nSELECT 2;\n/* = CODE: C = */\nSELECT 3;") == (
        Block("Block 1", (Code("Code 1", "SELECT 1;"),)),
        Block("B", (Code("Code 1", "SELECT 2;"), Code("C", "SELECT 3;"))),
    )
