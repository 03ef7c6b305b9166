"""The import from dbt. The slow test has real dbt build the project in `bakery`."""

import shutil
from dataclasses import replace
from pathlib import Path

import duckdb
import pytest
from msgspec import structs

from tablemill.api.operations.migration import ImportDbt
from tablemill.api.operations.storage import RenameTable
from tablemill.api.operations.updates import Update
from tablemill.model import edits
from tablemill.model.checks import Check
from tablemill.model.errors import DamagedFile, InvalidInput, NotFound
from tablemill.model.jobs import JobFailed
from tablemill.model.languages import Language
from tablemill.model.mappings import OutputMapping
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tablemill.model.transformation import Code
from tests.interop.manifests import data_test, generic_test, model, seed, snapshot, source, write_dbt_project
from tests.interop.real_dbt import assert_same_tables, dbt
from tests.support import rows, table_ids, upload

ADAPTERS = ["duckdb", "snowflake", "bigquery"]
EGGS = seed("eggs", "hen,n\na,3\nb,5\n")
ALL = model("all_eggs", "select * from $eggs")


@pytest.fixture
def bring(project, tmp_path):
    def bring(*nodes, adapter="duckdb", language=None):
        write_dbt_project(tmp_path / "dbt", *nodes, adapter=adapter)
        return project.apply(ImportDbt(tmp_path / "dbt", language)).result

    return bring


def made(project, name):
    """A model's rows after an update, each as one text."""
    assert [item.text for item in project.apply(Update()).result.done if not item.went_well] == []
    return sorted(" ".join(cell or "-" for cell in row) for row in rows(project, f"out.c-farm.{name}"))


def codes(project):
    return [code.name for _, code in project.transformations.get("farm").codes()]


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_models_run_in_the_order_of_their_dependencies_and_no_cte_hides_a_table(project, bring, adapter):
    joined = (
        "with laid as (select 0 as n) select hens.name, sum(laid.n) as n from $laid join $hens using (hen) group by 1"
    )
    report = bring(
        model("best", f"{joined} -- by name", folder="models/marts") | {"description": "Per hen"},
        model("laid", "select *, '{{ n }}' as note from $eggs;", folder="models/staging"),
        EGGS,
        source("hens"),
        source("unread"),
        adapter=adapter,
    )
    document = project.transformations.get("farm")
    assert (report.needed_tables, report.left_out, document.language) == (["in.c-barn.hens"], [], adapter)
    assert [(block.name, code.name) for block, code in document.codes()] == [("staging", "laid"), ("marts", "best")]
    upload(project, "in.c-barn.hens", "HEN,NAME\na,Ada\nb,Bea\n")
    assert project.checker.check(document, [], Task()).findings == []
    assert made(project, "best") == ["Ada 3", "Bea 5"]
    assert project.storage.table(TableId.parse("out.c-farm.best")).description == "Per hen"


def test_a_seed_has_the_types_that_dbt_gives_it(project, bring):
    text = 'a,b,c,d,e,f,g,h\n007,1.0,"1,200.5",TRUE,2026-01-31,2026-01-31 08:00:00,007,\n8,2,null,false,,,x y,\n'
    bring(seed("kinds", text, column_types={"g": "varchar(3)"}))
    types = [column.type for column in project.storage.table(TableId.parse("in.c-farm.kinds")).columns]
    assert types == ["INTEGER", "INTEGER", "DOUBLE", "BOOLEAN", "DATE", "TIMESTAMP", "VARCHAR", "INTEGER"]
    assert [row[:3] + row[6:] for row in project.read("in.c-farm.kinds").rows()] == [
        (7, 1, 1200.5, "007", None),
        (8, 2, None, "x y", None),
    ]


@pytest.mark.parametrize("adapter", ["duckdb", "snowflake"])
@pytest.mark.parametrize(
    ("test", "text"),
    [
        (generic_test("unique", "all_eggs", "hen"), "a,1\na,2"),
        (generic_test("not_null", "all_eggs", "n"), "a,"),
        (generic_test("accepted_values", "all_eggs", "n", values=[3, 5]), "a,4"),
        (generic_test("relationships", "all_eggs", "hen", "hens", field="name"), "z,1"),
        (data_test("few", "select * from $all_eggs join $hens on hens.name = all_eggs.hen where n > 9"), "a,10"),
        (data_test("of_a_seed", "select * from $eggs where n > 4", error_if="> 1"), "a,5\nb,5"),
    ],
    ids=lambda each: each["name"] if isinstance(each, dict) else "",
)
def test_a_test_that_fails_stops_the_job(project, bring, adapter, test, text):
    others = (ALL, seed("hens", "name\na\nb\n"), test, data_test("warns", "select * from $all_eggs", severity="warn"))
    report = bring(EGGS, *others, adapter=adapter)
    assert (report.left_out, [note.subject for note in report.notes]) == ([], ['Test "warns"'])
    assert made(project, "all_eggs") == ["a 3", "b 5"]
    bring(seed("eggs", f"hen,n\n{text}\n"), *others, adapter=adapter)
    with pytest.raises(JobFailed, match=r"fails|failed"):
        project.run("farm")
    assert len(rows(project, "out.c-farm.all_eggs")) == 2


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_incremental_models_and_snapshots_keep_their_history(project, bring, adapter):
    raw = "from {{ ref('eggs') }}\n{% if is_incremental() %} where n > (select max(n) from {{ this }}) {% endif %}"
    nodes = (
        model(
            "kept",
            "select * from $eggs where n > (select max(n) from $kept)",
            raw,
            materialized="incremental",
            unique_key="hen",
        ),
        snapshot("timed", "select * from $eggs", strategy="timestamp", unique_key="hen || 'x'", updated_at="at_day"),
        snapshot(
            "checked",
            "select * from $eggs",
            strategy="check",
            unique_key=["hen"],
            check_cols="all",
            hard_deletes="invalidate",
        ),
        model("versions", "select hen, n, dbt_valid_from, dbt_valid_to from $timed"),
        model("open", "select hen, n, case when dbt_valid_to is null then 'open' end as state from $checked"),
    )
    bring(seed("eggs", "hen,n,at_day\na,3,2026-01-01\nb,5,2026-01-01\n"), *nodes, adapter=adapter)
    assert project.checker.check(project.transformations.get("farm"), [], Task()).findings == []
    assert made(project, "kept") == ["a 3 2026-01-01", "b 5 2026-01-01"]
    bring(seed("eggs", "hen,more,n,at_day\na,x,4,2026-01-02\nc,y,1,2026-01-02\n"), *nodes, adapter=adapter)
    for _ in range(2):
        assert made(project, "kept") == ["a x 4 2026-01-02", "b - 5 2026-01-01", "c y 1 2026-01-02"]
        assert made(project, "open") == ["a 3 -", "a 4 open", "b 5 -", "c 1 open"]
    assert made(project, "versions") == [
        "a 3 2026-01-01 2026-01-02",
        "a 4 2026-01-02 -",
        "b 5 2026-01-01 -",
        "c 1 2026-01-02 -",
    ]


@pytest.mark.parametrize(
    ("branch", "compiled", "found"),
    [
        ("{% if is_incremental() %} where n > 4 {% endif %}", "", 2),
        (
            "{%- if is_incremental() -%} where n > {{ var('n') }} + 1 {%- endif %} order by 1",
            "where n > 3 + 1 order by 1",
            2,
        ),
        ("{% if is_incremental() %} where n > 9 {% else %} where n > 4 {% endif %}", "where n > 9", 1),
        ("{% if is_incremental() %} where n > 9 {% else %} where n > 4 {% endif %}", "where n > 4", 1),
        ("{% if is_incremental() %} {{ only_new() }} {% endif %}", "where n > 4", None),
        ("{% if is_incremental() and var('x') %} where n > 4 {% endif %}", "where n > 4", None),
        ("", "where n > (select max(n) from $m)", None),
    ],
)
def test_an_incremental_model_is_built_whole_or_named(project, bring, branch, compiled, found):
    incremental = model(
        "m", f"select * from $eggs {compiled}", "select * from {{ ref('eggs') }} " + branch, materialized="incremental"
    )
    report = bring(EGGS, ALL, incremental, model("after", "select * from $m"))
    if found:
        assert (len(made(project, "after")), "--full-refresh" in report.notes[0].text) == (found, True)
    else:
        assert ["--full-refresh" in report.left_out[0].text, "reads m" in report.left_out[1].text] == [True, True]
        assert codes(project) == ["all_eggs"]


def test_importing_again_updates_what_it_brought_and_keeps_the_users_work(project, bring):
    def models(n, *names):
        return [model(name, f"select {n} as n") for name in names]

    unique = generic_test("unique", "plain", "n")
    bring(EGGS, seed("hens", "n\n1\n"), unique, *models(1, "clash", "deleted", "gone", "mine", "needed", "plain"))
    document = project.transformations.get("farm")
    keys = {code.name: code.key for _, code in document.codes()}
    edited = edits.remove(document, keys["deleted"])
    for name in ("clash", "mine", "needed"):
        edited = edits.change(edited, keys[name], script=f"create table {name} as select 7 as n")
    own, check = Code("Own", "create table own as select n + 1 as n from plain"), Check("row_count", min=1)
    *outputs, plain = (each for each in edited.outputs if each.source != "deleted")
    outputs += [structs.replace(plain, checks=(*plain.checks, check)), OutputMapping("own", "out.c-farm.own")]
    [block] = edited.blocks
    edited = replace(edited, name="Mine", blocks=(replace(block, codes=(*block.codes, own)),), outputs=tuple(outputs))
    project.transformations.save(document, edited, "Edited")
    upload(project, "in.c-farm.hens", "n\n7\n")
    later = [
        seed("eggs", "n\n2\n"),
        seed("hens", "n\n2\n"),
        *models(2, "clash", "deleted", "new", "plain"),
        *models(1, "mine"),
    ]
    report = bring(*later)
    assert codes(project) == ["clash", "clash (from dbt)", "mine", "needed", "new", "plain", "Own"]
    assert [each.subject for each in (*report.left_out, *report.notes)] == [
        'Seed "hens"',
        'Code "deleted"',
        'Code "clash"',
        'Code "needed"',
    ]
    assert [made(project, name) for name in ("clash", "mine", "needed", "new", "plain", "own")] == [
        [n] for n in "777223"
    ]
    assert (rows(project, "in.c-farm.eggs"), rows(project, "in.c-farm.hens")) == ([("2",)], [("7",)])
    [now] = project.transformations.listing().documents
    assert (now.name, [each.checks for each in now.outputs if each.checks]) == ("Mine", [(check,)])
    bring(*later)
    assert (project.transformations.get("farm"), project.apply(Update()).result.done) == (now, [])


def test_importing_again_follows_renamed_tables(project, bring):
    bring(EGGS, ALL)
    project.run("farm")
    project.apply(RenameTable("in.c-farm.eggs", "in.c-coop.laid"))
    project.apply(RenameTable("out.c-farm.all_eggs", "out.c-farm.best"))
    bring(seed("eggs", "hen,n\nc,9\n"), ALL)
    assert (made(project, "best"), table_ids(project)) == (["c 9"], ["in.c-coop.laid", "out.c-farm.best"])


def test_it_takes_no_table_of_the_users(farm, bring):
    bring(EGGS, ALL)
    farm.run("farm")
    assert (len(rows(farm, "in.c-farm.eggs")), len(rows(farm, "out.c-farm-2.all_eggs"))) == (3, 2)


def test_what_cannot_be_imported_is_refused_with_the_way_out(project, bring, tmp_path):
    with pytest.raises(InvalidInput, match=r"not compiled 1 of .* Run dbt compile"):
        bring(EGGS, ALL, model("waiting", ""))
    with pytest.raises(InvalidInput, match=r"written for postgres.*Name the dialect"):
        bring(EGGS, ALL, adapter="postgres")
    with pytest.raises(InvalidInput, match='Seed "eggs" cannot be loaded'):
        bring(seed("hens", "n\n1"), seed("eggs", "n\nx", column_types={"n": "date"}), ALL)
    (manifest := tmp_path / "dbt/target/manifest.json").write_text("[]")
    with pytest.raises(DamagedFile, match="not as dbt writes it"):
        project.apply(ImportDbt(manifest))
    manifest.unlink()
    with pytest.raises(NotFound, match="Run dbt compile"):
        project.apply(ImportDbt(tmp_path / "dbt"))
    assert (project.storage.tables(), project.transformations.listing().documents) == ([], [])
    python = model("py", "def model(dbt, session): ...") | {"language": "python"}
    outside = EGGS | {"name": "far", "original_file_path": "../far.csv"}
    report = bring(EGGS, ALL, python, outside, adapter="postgres", language=Language.DUCKDB)
    assert ["Python" in report.left_out[0].text, "outside" in report.left_out[1].text] == [True, True]


@pytest.mark.slow
def test_a_project_that_real_dbt_builds_gives_the_same_tables_month_after_month(project, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("bakery"), tmp_path / "bakery")
    tables = {f"in.c-bakery.{name}": ("main", name) for name in ("customers", "products")}
    tables |= {f"out.c-bakery.{name}": ("main", name) for name in ("stg_orders", "customer_history")}
    tables |= {
        "out.c-bakery.orders": ("main_marts", "orders"),
        "out.c-bakery.revenue": ("main_marts", "revenue_by_customer"),
    }

    def build_and_compare(orders):
        upload(project, "in.c-till.orders", f"id,customer,product,pieces,status,day\n{orders}")
        with duckdb.connect(folder / "bakery.duckdb") as theirs:
            theirs.execute("CREATE SCHEMA IF NOT EXISTS raw")
            theirs.execute("CREATE OR REPLACE TABLE raw.orders AS FROM read_csv(?)", [str(tmp_path / "upload.csv")])
        dbt(folder, "build")
        assert project.apply(ImportDbt(folder)).result.left_out == []
        assert [item.went_well for item in project.apply(Update()).result.done] == [True]
        assert_same_tables(project, folder / "bakery.duckdb", tables)
        with duckdb.connect(folder / "bakery.duckdb") as theirs:  # the times of this snapshot come from the clock
            versions = theirs.sql("FROM product_history").fetchall()
        ours = project.read("out.c-bakery.product_history").rows()
        assert sorted(repr((*row[:-4], not row[-1])) for row in ours) == sorted(
            repr((*row[:-4], not row[-1])) for row in versions
        )

    def change(file, old, new):
        (folder / file).write_text((folder / file).read_text().replace(old, new))

    build_and_compare("1,1,7,3,paid,2026-02-01\n2,2,10,9,,2026-02-02\n3,1,20,1,returned,2026-02-02\n")
    change("seeds/customers.csv", "Oslo,2026-01-02", "Bergen,2026-03-01")
    change("seeds/products.csv", "020,null,2.00,,,2025-06-01,3", "030,Bun,0.50,0.05,true,2026-03-01,4")
    change("seeds/products.csv", "Croissant", "Butter croissant")
    change("models/marts/revenue.sql", "placed, total,", "placed, total, total / placed as average,")
    build_and_compare("2,2,10,8,,2026-02-02\n4,3,30,2,paid,2026-03-01\n")
    upload(
        project, "in.c-till.orders", "id,customer,product,pieces,status,day\n5,9,7,1,lost,\n6,1,7,-1,paid,2026-04-01\n"
    )
    with pytest.raises(JobFailed, match=r"(?s)status is one of.*exists in.*no_negative_amounts"):
        project.run("bakery")
