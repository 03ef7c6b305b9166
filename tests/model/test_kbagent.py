import json
from dataclasses import replace

import pytest

from tablemill.model.errors import TablemillError
from tablemill.model.kbagent import apply_kbagent_edits, parse_kbagent_edits
from tablemill.model.languages import Language
from tests.model.test_edits import build


def applied(*operations):
    return apply_kbagent_edits(build("A:ab B:c"), parse_kbagent_edits(map(json.dumps, operations)))


def test_ids_keep_the_meaning_they_had_at_the_start():
    document = applied(
        {
            "op": "add_block",
            "block": {"name": "N", "codes": [{"name": "n", "script": ["x", "y"]}]},
            "position": "start",
        },
        {"op": "remove_code", "block_id": "b0", "code_id": "b0.c0"},
        {"op": "rename_code", "block_id": "b0", "code_id": "b0.c1", "code_name": "bee"},
        [{"op": "set_code", "block_id": "b0", "code_id": "b0.c1", "script": "p -- why"}],
        {"op": "add_script", "block_id": "b0", "code_id": "b0.c1", "script": "q"},
        {"op": "add_code", "block_id": "b0", "code": {"name": "z"}},
        {"op": "rename_block", "block_id": "b0", "block_name": "Ay"},
        {"op": "remove_block", "block_id": "b1"},
    )
    outline = [(block.name, code.name, code.script) for block, code in document.codes()]
    assert outline == [("N", "n", "x;\ny"), ("Ay", "bee", "p -- why\n;\nq"), ("Ay", "z", "")]


@pytest.mark.parametrize(
    ("operation", "said"),
    [
        ({"op": "explode"}, "explode"),
        ({"op": "remove_block", "block_id": "b7"}, "b7"),
        ({"op": "remove_code", "block_id": "b1", "code_id": "b0.c0"}, "not the block"),
        ({"op": "rename_block", "block_id": "b0"}, "lacks a field"),
        ({"op": "str_replace", "search_for": "absent", "replace_with": ""}, "absent"),
    ],
)
def test_a_bad_operation_is_refused(operation, said):
    with pytest.raises(TablemillError, match=said):
        applied(operation)


@pytest.mark.parametrize(
    ("language", "items", "expected"),
    [
        (Language.PYTHON, ["for n in ns:", "    print(n)"], "for n in ns:\n    print(n)"),
        (Language.BIGQUERY, ["SELECT 1 # one", "SELECT 2"], "SELECT 1 # one\n;\nSELECT 2"),
        (Language.SNOWFLAKE, ["SELECT 1 // one", "SELECT 2"], "SELECT 1 // one\n;\nSELECT 2"),
    ],
)
def test_the_items_of_a_script_are_joined_as_its_language_needs(language, items, expected):
    operation = json.dumps({"op": "set_code", "code_id": "b0.c0", "script": items})
    assert (
        apply_kbagent_edits(replace(build("A:a"), language=language), parse_kbagent_edits([operation]))
        .blocks[0]
        .codes[0]
        .script
        == expected
    )
