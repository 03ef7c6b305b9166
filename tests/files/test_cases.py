"""Ordinary files with their model-labelled answers. A case may also accept a message that names the cause."""

import json
import re
from pathlib import Path

import pytest

from tablemill.model.errors import InvalidInput

FOLDER = Path(__file__).parent / "cases"
CASES = [json.loads(line) for path in sorted(FOLDER.glob("*.jsonl")) for line in path.read_text("utf-8").splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_file_is_read_right_with_no_options(load, case):
    try:
        table = load(FOLDER / "files" / case["file"])
    except InvalidInput as error:
        assert re.search(case["refuse"], str(error).replace(case["file"], ""))
        return
    rows = [
        [float(cell) if cell and kind.is_number else cell for cell, kind in zip(row, table.kinds, strict=True)]
        for row in table.rows
    ]
    assert table.names == case.get("columns", table.names)
    if "row_count" in case:
        assert (len(rows), [row for row in case["contains"] if row not in rows]) == (case["row_count"], [])
    else:
        assert rows == case["rows"]
