import re
from datetime import date
from decimal import Decimal
from pathlib import Path

import polars
import pytest

from tablemill.api import Project
from tablemill.model.errors import TablemillError
from tablemill.model.jobs import JobFailed
from tests.support import RESULT, create


def test_write_run_and_read(project):
    frame = polars.DataFrame({"code": ["007", None], "day": [date(2026, 1, 2), None], "n": [2**62, 2**62]})
    project.write("in.c-a.t", frame)
    assert project.read("in.c-a.t").equals(frame)
    script = "CREATE TABLE result AS SELECT sum(n) + {{ more }} AS n, INTERVAL 1 MONTH AS wait FROM t"
    create(project, script, {"t": "in.c-a.t"}, variables={"more": "0"})
    project.run("t", {"more": 1})
    assert project.read(RESULT).rows() == [(Decimal(2**63 + 1), "1 month")]
    with pytest.raises(JobFailed, match="oops"):
        project.run("t", {"more": "oops"})


def test_an_incremental_write_upserts(project):
    project.write("in.c-a.t", polars.DataFrame({"id": [1, 2], "v": ["a", "b"]}), primary_key=["id"])
    project.write("in.c-a.t", polars.DataFrame({"id": [2, 3], "v": ["B", "C"]}), incremental=True)
    assert sorted(project.read("in.c-a.t").rows()) == [(1, "a"), (2, "B"), (3, "C")]


def test_the_example_in_the_manual_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs/python-api.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    with Project("cafe") as project:
        assert set(project.read("out.c-notebook.tight_days")["short_handed"]) == {True}


def test_a_key_may_be_one_name_and_a_column_all_none(project):
    table = project.write("in.c-a.t", polars.DataFrame({"id": [1], "v": [None]}), primary_key="id")
    assert (table.primary_key, project.read("in.c-a.t").rows()) == (("id",), [(1, None)])
    with pytest.raises(TablemillError, match="at least one column"):
        project.write("in.c-a.t", polars.DataFrame())


def test_what_polars_has_no_type_for_is_text_inside_a_struct_too(project):
    create(project, "CREATE TABLE result AS SELECT {'t': TIMETZ '10:00:00+01'} AS a, {'w': INTERVAL 1 DAY} AS b")
    project.run("t")
    [(zoned, interval)] = project.read(RESULT).rows()
    assert (zoned, interval) == ({"t": "10:00:00+01"}, {"w": "1 day"})
