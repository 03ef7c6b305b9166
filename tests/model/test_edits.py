from dataclasses import replace

import pytest

from tablemill.model import edits
from tablemill.model.documents import merge
from tablemill.model.transformation import Block, Code, Transformation


def build(outline):
    """'A:ab B:c' is block A with codes a and b, and block B with code c."""
    parts = [part.split(":") for part in outline.split()]
    return Transformation("t", "t", blocks=tuple(Block(name, tuple(map(Code, codes))) for name, codes in parts))


def key(document, name):
    return next(p.key for p in [*document.blocks, *(code for _, code in document.codes())] if p.name == name)


@pytest.mark.parametrize(
    ("name", "step", "expected"),
    [
        ("a", 1, "A:ba B: C:c"),
        ("a", -1, "A:ab B: C:c"),
        ("b", 1, "A:a B:b C:c"),
        ("c", -1, "A:ab B:c C:"),
        ("c", 1, "A:ab B: C:c"),
        ("A", 1, "B: A:ab C:c"),
        ("C", -1, "A:ab C:c B:"),
        ("C", 1, "A:ab B: C:c"),
    ],
)
def test_nudge(name, step, expected):
    document = build("A:ab B: C:c")
    assert edits.nudge(document, key(document, name), step) == build(expected)


def test_a_code_moves_between_blocks_and_never_into_nowhere():
    document = build("A:ab B:c")
    a, c = key(document, "a"), key(document, "c")
    assert edits.move(document, a, c, key(document, "B")) == build("A:b B:ac")
    assert edits.move(document, a, a, key(document, "A")) == document
    assert edits.move(document, a, None, block_key=-1) == document


def test_a_duplicate_has_keys_of_its_own():
    document = build("A:ab")
    doubled = edits.duplicate(document, key(document, "A"))
    assert [block.name for block in doubled.blocks] == ["A", "A (copy)"]
    assert len({code.key for _, code in doubled.codes()}) == 4


def test_parsed_blocks_inherit_keys_by_name():
    document = build("A:ab")
    assert key(edits.replace_blocks(document, build("B:b").blocks), "b") == key(document, "b")


def test_merge_keeps_both_sides_and_names_a_clash():
    base = build("A:a")
    mine, theirs = replace(base, name="mine", folder="f"), replace(build("A:b"), name="theirs")
    assert merge(base, mine, theirs) == (replace(theirs, folder="f"), ["name"])
