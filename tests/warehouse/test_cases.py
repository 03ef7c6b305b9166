import json

import pytest

from tablemill.model.errors import SqlError
from tablemill.model.languages import Language
from tests.warehouse.harness import FOLDER, outcome, read_cases, same

SAMPLE = [json.loads(line) for path in sorted(FOLDER.glob("*.jsonl")) for line in path.read_text("utf-8").splitlines()]
CASES = [case for path in sorted(FOLDER.glob("*.cases")) for case in read_cases(path)]


@pytest.mark.parametrize("case", SAMPLE, ids=lambda case: case["id"])
def test_tables_come_out_as_in_the_warehouse(database, case):
    if case.get("error"):
        with pytest.raises(SqlError):
            outcome(database, Language(case["dialect"]), case["sql"], "result")
        return
    columns, rows = outcome(database, Language(case["dialect"]), case["sql"], "result")
    assert columns == case["columns"]
    assert same(sorted(rows, key=_order), sorted(case["rows"], key=_order)), rows


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.place)
def test_values_and_errors_are_the_warehouses(database, case):
    if case.error is None:
        rows = outcome(database, case.language, case.sql)[1]
        assert same(rows, case.rows), rows
        return
    with pytest.raises(SqlError) as failure:
        outcome(database, case.language, case.sql)
    assert case.error in str(failure.value)
    assert 0 <= failure.value.offset <= len(case.sql)


def _order(row):
    return [str(float(cell) if type(cell) is int else cell) for cell in row]
