import pytest

from tablemill.api import Project
from tablemill.engine.previews.previewer import Spot
from tablemill.model.browsing import View
from tablemill.model.languages import Language
from tablemill.model.task import Task
from tests.support import EGGS, draft, rows, table_ids, upload

IN = {"eggs": "in.c-farm.eggs"}


def contents(workspace):
    return {sheet.name: sheet.rows(View(), range(9), Task()) for sheet in workspace.tables(Task())}


def run(project, workspace, script, span=None, language=Language.DUCKDB):
    script = script.replace('"', "`") if language is Language.BIGQUERY else script
    return workspace.run(draft(project, script, IN, language=language), [Spot(0, span)], Task())


@pytest.mark.parametrize("language", [Language.DUCKDB, Language.SNOWFLAKE, Language.BIGQUERY])
def test_tables_survive_a_restart_and_unload_to_storage(farm, language):
    workspace = farm.workspaces.open("w")
    workspace.load(draft(farm, "", IN), Task())
    script = 'DELETE FROM "eggs" WHERE "n" < 4; CREATE TABLE "a" AS SELECT SUM("n") AS "n" FROM "eggs"; SELECT "oops"'
    assert "oops" in run(farm, workspace, script, language=language).problem.message
    farm.close()
    with Project(farm.path) as project:
        workspace = project.workspaces.open("w")
        assert contents(workspace) == {"a": [("9",)], "eggs": [("b", "5"), ("a", "4")]}
        assert (table_ids(project), rows(project, IN["eggs"])) == ([IN["eggs"]], EGGS)
        assert (
            run(project, workspace, 'ALTER TABLE "a" RENAME TO "result"; DROP TABLE "eggs"', language=language).problem
            is None
        )
        assert contents(workspace) == {"result": [("9",)]}
        workspace.unload(draft(project, "", language=language), Task())
        assert rows(project) == [("9",)]
        assert contents(project.workspaces.open("other")) == {}


def test_a_load_replaces_its_tables_and_keeps_the_rest(farm):
    workspace = farm.workspaces.open("w")
    workspace.load(draft(farm, "", IN), Task())
    run(farm, workspace, "CREATE TABLE old AS SELECT count(*) FROM eggs; CREATE VIEW v AS SELECT max(n) FROM eggs")
    upload(farm, IN["eggs"], "n\n8\n")
    workspace.load(draft(farm, "", IN), Task())
    assert run(farm, workspace, "FROM old, v").sheet.rows(View(), range(9), Task()) == [("3", "8")]
    workspace.load(draft(farm, "", IN), Task(), clean=True)
    assert contents(workspace) == {"eggs": [("8",)]}


def test_the_cursor_picks_one_statement_and_an_open_transaction_changes_nothing(farm):
    workspace = farm.workspaces.open("w")
    run(farm, workspace, "CREATE TABLE a AS SELECT 1;\nCREATE TABLE b AS SELECT 2;", span=(30, 30))
    assert "rolled back" in run(farm, workspace, "BEGIN; DELETE FROM b").problem.message
    assert run(farm, workspace, "FROM b").sheet.row_count == 1
    assert contents(workspace) == {"b": [("2",)]}
