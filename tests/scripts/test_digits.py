"""Values keep every digit on their way through scripts, frames and JSON Lines, or are refused."""

import polars as pl
import pytest

from tablemill.api.operations.files import ExportTable
from tablemill.model.errors import InvalidInput, SqlError
from tablemill.model.languages import Language
from tablemill.model.names import TableId
from tests.support import RESULT, result_of, rows, run

SOURCE, LONG = "in.c-a.s", "98765432109.1234567891"


def fill(project, values):
    assert run(project, f"CREATE TABLE s AS SELECT {values}", outputs={"s": SOURCE}).problem is None
    return rows(project, SOURCE)


def test_a_scripts_csv_gets_a_type_that_keeps_every_digit(project):
    cells = {
        LONG: "DECIMAL(25,10)",
        "0.30000000000000004": "DOUBLE",
        "1.5e-07": "DOUBLE",
        "0.10000000000000001": "DECIMAL(32,17)",
        "1.2345678901234567891e+25": "VARCHAR",
        "1e+999": "VARCHAR",
        "0." + "1" * 30: "VARCHAR",
    }
    text = ",".join(f"c{n}" for n in range(len(cells))) + "\n" + ",".join(cells)
    assert result_of(project, f"open('out/tables/result.csv', 'w').write({text!r})", language=Language.PYTHON) == [
        tuple(cells)
    ]
    assert [column.type for column in project.storage.table(TableId.parse(RESULT)).columns] == list(cells.values())


def test_an_output_with_its_inputs_schema_is_not_rounded(project):
    before = fill(project, f"{LONG}::DECIMAL(38, 10) AS n")
    script = """import json, shutil
shutil.copy('in/tables/s.csv', 'out/tables/result.csv')
schema = json.load(open('in/tables/s.csv.manifest'))['schema']
json.dump({'schema': schema}, open('out/tables/result.csv.manifest', 'w'))"""
    assert result_of(project, script, {"s.csv": SOURCE}, language=Language.PYTHON) == before


def test_frames_keep_what_lies_inside_lists_and_structs(project):
    before = fill(
        project,
        f"""[{10**37 + 1}::HUGEINT] AS a, {{'u': union_value(n := 1), 'a b': [{LONG}]}} AS b,
        MAP {{'k': 5::HUGEINT}} AS c,
        '[{LONG}]'::JSON AS d, 'POINT (1 2)'::GEOMETRY AS e, '23:59:59'::TIME AS f, 'infinity'::DATE AS g,
        [1, 2]::HUGEINT[2] AS h, 'x'::ENUM('x') AS i, [INTERVAL 1 DAY] AS j""",
    )
    assert result_of(project, "outputs['result'] = inputs['s']", {"s": SOURCE}, language=Language.PYTHON) == before
    project.write(RESULT, project.read(SOURCE))
    assert rows(project) == before


@pytest.mark.parametrize("value", ["'24:00:00'::TIME", "['24:00:00'::TIME]", f"[{10**38}::HUGEINT]"])
def test_a_value_that_polars_would_change_is_refused(project, value):
    fill(project, f"{value} AS odd")
    job = run(project, "outputs['result'] = inputs['s']", {"s": SOURCE}, language=Language.PYTHON)
    assert 'The column "odd" has' in job.problem.message
    with pytest.raises(SqlError, match="Polars cannot hold"):
        project.read(SOURCE)


def test_a_frame_is_stored_as_it_is_meant_or_refused(project):
    kept = [(2**100, pl.UInt128), ([2**100], pl.List(pl.Int128)), (1.5, pl.Float16), ([None], pl.List(pl.Null))]
    project.write(RESULT, pl.DataFrame([pl.Series(f"c{n}", [value], type) for n, (value, type) in enumerate(kept)]))
    assert rows(project) == [(str(2**100), f"[{2**100}]", "1.5", "[NULL]")]
    for value, type in [(object(), pl.Object), ([1], pl.List(pl.Duration("ns"))), (2**127 - 1, pl.Int128)]:
        with pytest.raises(InvalidInput, match="odd"):
            project.write(RESULT, pl.DataFrame(pl.Series("odd", [value], type)))


def test_json_goes_into_json_lines_as_it_is_written(project, tmp_path):
    value = f"""'{{"n": {LONG},\n "t": "a, ] b", "l": [1.10, NaN,]}}'::JSON"""
    text = f'{{"n":{LONG},"t":"a, ] b","l":[1.10,"NaN"]}}'
    nested = f"{{'x''': [{value}, NULL], 'y': MAP {{1: {value}}}, 'z': []::JSON[], 'w': NULL::JSON[], 'n': 1}}"
    fill(project, f"{value} AS a, {nested} AS b, NULL::STRUCT(j JSON) AS c")
    project.apply(ExportTable(SOURCE, tmp_path / "s.jsonl"))
    expected = f'{{"a":{text},"b":{{"x\'":[{text},null],"y":{{"1":{text}}},"z":[],"w":null,"n":1}},"c":null}}\n'
    assert (tmp_path / "s.jsonl").read_text() == expected
