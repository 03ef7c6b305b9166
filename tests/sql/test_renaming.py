from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tablemill.api import Project
from tablemill.api.operations.storage import Redo, RenameBucket, RenameTable, Undo
from tablemill.api.operations.transformations import CreateSharedCode, InsertSharedCode
from tablemill.api.operations.updates import Update
from tablemill.model.checks import Check
from tablemill.model.languages import Language
from tablemill.model.mappings import OutputMapping
from tablemill.sql.renaming import renamed_sql
from tests.support import EGGS, RESULT, create, draft, rows

DUCKDB, SNOWFLAKE, BIGQUERY = Language.DUCKDB, Language.SNOWFLAKE, Language.BIGQUERY
CASES = [
    (
        SNOWFLAKE,
        'EXECUTE IMMEDIATE $$ SELECT 1 FROM "in.c-a"."s"$$',
        'EXECUTE IMMEDIATE $$ SELECT 1 FROM "in.c-a"."new"$$',
    ),
    (SNOWFLAKE, 'SELECT $$ FROM "in.c-a"."s" $$', None),
    (DUCKDB, 'FROM "in.c-a".s', 'FROM "in.c-a".new'),
    (DUCKDB, 'CREATE TABLE s AS FROM "in.c-a"."s"', 'CREATE TABLE s AS FROM "in.c-a"."new"'),
    (DUCKDB, 'SELECT s.id FROM "in.c-a".s WHERE {{ x }}', 'SELECT s.id FROM "in.c-a".new AS s WHERE {{ x }}'),
    (DUCKDB, 'SELECT s.* FROM t, ("in.c-a".s JOIN u ON 1)', 'SELECT s.* FROM t, ("in.c-a".new AS s JOIN u ON 1)'),
    (DUCKDB, 'SELECT s.id FROM "in.c-a".s x, s', 'SELECT s.id FROM "in.c-a".new x, s'),
    (DUCKDB, 'SELECT s.id FROM s: "in.c-a".s', 'SELECT s.id FROM s: "in.c-a".new'),
    (DUCKDB, 'SELECT "in.c-a".s.* FROM storage."in.c-a".s', 'SELECT "in.c-a".new.* FROM storage."in.c-a".new'),
    (DUCKDB, 'SELECT s.id FROM s; DESCRIBE "in.c-a".s', 'SELECT s.id FROM s; DESCRIBE "in.c-a".new'),
    (DUCKDB, """SELECT '"in.c-a".s' FROM "in.c-a".ss -- "in.c-a".s""", None),
    (DUCKDB, 'FROM "in.c-a".S', 'FROM "in.c-a".new /* was spelled "in.c-a".S */'),
    (DUCKDB, 'SELECT s.a FROM "in.c-a".s AS s', 'SELECT s.a FROM "in.c-a".new AS s /* was "in.c-a".s AS s */'),
    (DUCKDB, 'FROM "in.c-a".s JOIN new ON new.a', 'FROM "in.c-a".new AS s /* was "in.c-a".s */ JOIN new ON new.a'),
    (
        DUCKDB,
        'SELECT s.a, "in.c-a".s.b FROM "in.c-a".s',
        'SELECT s.a, s /* was "in.c-a".s */.b FROM "in.c-a".new AS s',
    ),
    (
        SNOWFLAKE,
        'SELECT "s".a FROM db."in.c-a"."s" LEFT JOIN t',
        'SELECT "s".a FROM db."in.c-a"."new" AS "s" LEFT JOIN t',
    ),
    (SNOWFLAKE, 'CREATE TABLE s LIKE "in.c-a"."s"', 'CREATE TABLE s LIKE "in.c-a"."new"'),
    (SNOWFLAKE, """SELECT * FROM IDENTIFIER('"in.c-a"."s"')""", None),
    (BIGQUERY, "SELECT s.a FROM `my-app.in_c_a.s`", "SELECT s.a FROM `my-app.in_c_a.new` AS s"),
    (
        BIGQUERY,
        "SELECT 1 FROM my-app.in_c_a.s, `in_c_a`.`s` b",
        "SELECT 1 FROM my-app.in_c_a.`new` /* was app.in_c_a.s */, `in_c_a`.`new` b",
    ),
    (BIGQUERY, "SELECT in_c_a.s, EXTRACT(DAY FROM in_c_a.s), 1 IS DISTINCT FROM in_c_a.s FROM t in_c_a", None),
]
IDS = ["in.c-a.new", "in.c-a.my-t", "out.c-b.s", "flat.select", "in.c-a.x", "in.c-a.Other"]


@pytest.mark.parametrize(("language", "before", "after"), CASES)
def test_only_the_names_of_the_table_change(language, before, after):
    assert renamed_sql(before, language, {"in.c-a.s": "in.c-a.new"}) == (after or before)
    assert renamed_sql(after or before, language, {"in.c-a.s": "in.c-a.new"}) == (after or before)


@settings(max_examples=300)
@given(st.sampled_from(CASES), st.lists(st.sampled_from(IDS), min_size=1, max_size=3, unique=True))
def test_renaming_back_gives_the_first_text_in_one_step_or_in_many(case, names):
    (language, sql, _), ids = case, ["in.c-a.s", *names]
    steps = list(pairwise(ids))
    renamed = sql
    for old, new in steps:
        renamed = renamed_sql(renamed, language, {old: new})
    assert renamed_sql(renamed, language, {ids[-1]: ids[0]}) == sql
    for old, new in reversed(steps):
        renamed = renamed_sql(renamed, language, {new: old})
    assert renamed == sql


@pytest.mark.parametrize(
    ("language", "query"),
    [
        (DUCKDB, 'SELECT eggs.hen, "in.c-farm".eggs.n FROM "in.c-farm".eggs'),
        (SNOWFLAKE, 'SELECT "eggs".* FROM "in.c-farm"."eggs"'),
        (BIGQUERY, "SELECT eggs.* FROM `in_c_farm.eggs`"),
    ],
)
def test_all_sql_follows_and_stays_up_to_date(farm, language, query):
    checked = OutputMapping("result", RESULT, checks=(Check("sql", sql='FROM "in.c-farm".eggs WHERE eggs.n > 9'),))
    farm.transformations.create(replace(draft(farm, "SELECT 1", language=language), outputs=(checked,)))
    farm.apply(CreateSharedCode("make", f"CREATE TABLE result AS {query}", language))
    farm.apply(InsertSharedCode("t", "make"))
    farm.workspaces.create(draft(farm, query, {"e": "in.c-farm.eggs"}, {}, language=language))
    stores = (farm.transformations, farm.shared_code, farm.workspaces)
    first = [store.listing() for store in stores]
    farm.apply(Update())
    renames = (RenameTable("in.c-farm.eggs", "in.c-farm.old-eggs"), RenameBucket("in.c-farm", "in.c-barn"))
    for operation in (*renames, Undo(), Redo(), Undo(), Undo()):
        assert not isinstance(left := farm.apply(operation).result, list) or left == []
        assert farm.apply(Update()).result.done == []
    assert [store.listing() for store in stores] == first
    for operation in renames:
        farm.apply(operation)
    farm.run("t")
    assert rows(farm) == EGGS
    [workspace] = farm.workspaces.listing().documents
    assert workspace.inputs[0].source == "in.c-barn.old-eggs"
    assert "barn" in workspace.blocks[0].codes[0].script


def test_a_name_in_a_string_is_reported(farm):
    create(farm, """CREATE TABLE result AS SELECT * FROM IDENTIFIER('"in.c-farm"."eggs"')""", language=SNOWFLAKE)
    assert farm.apply(RenameTable("in.c-farm.eggs", "in.c-farm.new")).result == ["t"]


@pytest.mark.parametrize("is_undone", [False, True])
def test_the_next_open_finishes_a_rename_that_was_cut_short(farm, monkeypatch, is_undone):
    create(farm, 'CREATE TABLE result AS FROM "in.c-farm".eggs')
    operation = RenameTable("in.c-farm.eggs", "in.c-farm.new")
    if is_undone:
        farm.apply(operation)
    with monkeypatch.context() as patch:
        patch.setattr("tablemill.project.documents.write_text", lambda *_: exit())
        with pytest.raises(SystemExit):
            farm.apply(Undo() if is_undone else operation)
    farm.close()
    with Project(farm.path) as reopened:
        assert reopened.transformations.get("t").blocks[0].codes[0].script.endswith("eggs" if is_undone else "new")
        assert not reopened.folder.unfinished_renames.exists()
