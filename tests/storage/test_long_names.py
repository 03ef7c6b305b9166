"""The limit on the length of a name, by every way into Storage."""

import sqlite3
from contextlib import closing

import polars
import pytest

from tablemill.api.operations.storage import CreateAlias, CreateBucket, CreateTable, RenameBucket, RenameTable, Undo
from tablemill.api.operations.transfers import LoadTable
from tablemill.api.operations.typed_tables import CreateTypedTable
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.tables import Column
from tablemill.model.task import Task
from tablemill.model.transfers import Source
from tests.support import EGGS, ENDLESS, connect, create, draft, rows, run, table_ids, upload

EGGS_ID = "in.c-farm.eggs"
LONG = f"in.c-farm.{'x' * 97}"
LONG_BUCKET = f"in.c-{'x' * 97}"
SAID = "has 97 characters. Shorten it to 96"


@pytest.mark.parametrize("id", [LONG, f"{LONG_BUCKET}.t"], ids=["table", "bucket"])
def test_a_new_name_past_the_limit_is_refused(farm, tmp_path, id):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.execute("CREATE TABLE t AS SELECT 1 AS n")
    connect(farm, f"sqlite:///{tmp_path}/shop.db", "shop")
    operations = [
        CreateTable(id, (Column("n", "INTEGER"),)),
        RenameTable(EGGS_ID, id),
        CreateAlias(id, EGGS_ID),
        CreateTypedTable(id),
        LoadTable(id, "shop", Source(table="t")),
        CreateBucket(LONG_BUCKET),
        RenameBucket("in.c-farm", LONG_BUCKET),
    ]
    for operation in operations:
        with pytest.raises(InvalidInput, match=SAID):
            farm.apply(operation)
    with pytest.raises(InvalidInput, match=SAID):
        upload(farm, id, "n\n1\n")
    with pytest.raises(InvalidInput, match=SAID):
        farm.write(id, polars.DataFrame({"n": [1]}))
    assert (table_ids(farm), farm.typed_tables.listing().documents) == ([EGGS_ID], [])


def test_a_mapping_is_refused_before_its_code_runs(farm):
    document = draft(farm, f"CREATE TABLE result AS {ENDLESS}", outputs={"result": LONG})
    [finding] = farm.checker.check(document, [], Task()).findings
    assert SAID in finding.problem.message and SAID in farm.jobs.run(document).problem.message


@pytest.mark.parametrize(("length", "is_refused"), [(96, False), (97, True)])
def test_a_name_that_only_the_code_gives(project, length, is_refused):
    job = run(project, f"CREATE TABLE out_{'x' * length} AS SELECT 1 AS n", outputs={"out_*": "out.c-a.*"})
    assert (SAID in str(job.problem), not table_ids(project)) == (is_refused, is_refused)


def test_a_table_that_has_such_a_name_works_and_can_be_renamed(farm, monkeypatch):
    with monkeypatch.context() as without_limit:
        without_limit.setattr("tablemill.model.names.MAX_NAME_LENGTH", 300)
        farm.apply(RenameTable(EGGS_ID, LONG))
    assert run(farm, "CREATE TABLE result AS FROM e", {"e": LONG}, {"result": LONG}).problem is None
    farm.apply(RenameBucket("in.c-farm", "in.c-yard"))
    farm.apply(Undo())
    farm.apply(RenameTable(LONG, EGGS_ID))
    assert rows(farm, EGGS_ID) == EGGS
    farm.apply(Undo())
    assert table_ids(farm) == [LONG]


def test_a_name_in_a_manifest(project):
    script = f"""open("out/tables/a.csv", "w").write("n\\n1\\n")
open("out/tables/a.csv.manifest", "w").write('{{"destination": "{LONG}"}}')"""
    job = project.jobs.run(create(project, script, outputs={}, language=Language.PYTHON))
    assert SAID in job.problem.message and table_ids(project) == []
