"""Recipes on the real OpenRefine."""

import json
import threading
import time
from contextlib import closing
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from msgspec import structs

from tablemill.api import Project
from tablemill.api.operations.jobs import RunTransformation
from tablemill.engine.executors.openrefine.recipes import Operation
from tablemill.engine.executors.openrefine.replay import Replay
from tablemill.engine.previews.previewer import Spot
from tablemill.model.browsing import View
from tablemill.model.checks import Check
from tablemill.model.jobs import Place, ProblemError, Status
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tests.openrefine.real import TABLE, add, engine, facet, processes_in, recipe, remove_rows, transform
from tests.programs import debian_program
from tests.support import RESULT, command, rows, run, table_ids

pytestmark = [pytest.mark.slow, pytest.mark.unix("Debian's OpenRefine")]

ENDLESS = transform("hen", "forRange(0, 99999, 1, a, forRange(0, 99999, 1, b, b).length()).length()")
AWKWARD = r"""
CREATE TABLE result AS SELECT code, " the ""note"" ", big::HUGEINT AS big, price::DECIMAL(38, 10) AS price,
    ratio::DOUBLE AS ratio, d::DATE AS day, t::TIMESTAMP AS moment, t::TIMESTAMPTZ AS zoned, ok, raw::BLOB AS raw
FROM (VALUES
    ('007', e'  Žluťoučký "kůň", 🐎\r\nnext\rline\t\\ ', '123456789012345678901234567890',
     '1234567890123456789.0123456789', '0.30000000000000004', '2024-02-29',
     '2024-02-29 23:59:59.123456', true, '\x00\xFF'),
    (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    ('', ' ', '-1', '0.1', 'nan', '0001-01-01', 'infinity', false, ''),
    ('1e5', 'NULL', '0', '5', '1e300', '9999-12-31', '1970-01-01', NULL, 'a')
) t(code, " the ""note"" ", big, price, ratio, d, t, ok, raw)
"""


@pytest.fixture(autouse=True, scope="module")
def _openrefine():
    debian_program("openrefine", "openrefine")


@pytest.fixture(autouse=True)
def _nothing_is_left(tmp_path):
    yield
    assert not processes_in(tmp_path)


def types(project, table_id=RESULT):
    return {column.name: column.type for column in project.storage.table(TableId.parse(table_id)).columns}


def test_untouched_columns_keep_their_types_and_values(project):
    assert run(project, AWKWARD, outputs={"result": TABLE}).problem is None
    rename = {"op": "core/column-rename", "oldColumnName": "price", "newColumnName": "cena č"}
    document = recipe(
        project, [add("x", "code", "value.length()")], [rename], {"op": "core/column-removal", "columnName": "x"}
    )
    job = project.run(document.id)
    assert rows(project) == rows(project, TABLE)
    assert list(types(project).items()) == [(n.replace("price", "cena č"), t) for n, t in types(project, TABLE).items()]
    assert [(code.code, code.rows) for code in job.codes] == [("c1", 4), ("c2", 4), ("c3", 4)]
    assert not list(project.database.spill_folder.glob("openrefine*"))


def test_changed_columns_get_the_types_of_their_cells(project):
    made = """CREATE TABLE result AS SELECT '0' || range AS n, '2024-01-0' || (range + 1) AS day, 'x' || range AS word,
        1.5::DECIMAL(9, 2) AS price, 7 AS mixed, 9007199254740993 AS long, 2 AS emptied FROM range(2)"""
    run(project, made, outputs={"result": TABLE})
    first = [facet("word", "x0")]
    operations = [
        add("half", "n", "value.toNumber() / 2.0"),
        add("late", "day", "value.toDate().inc(90, 'minutes')"),
        add("is_first", "n", "rowIndex == 0"),
        add("said", "n", 'value + "{{ word }}"'),
        transform("n", "value.toNumber()"),
        transform("day", "value.toDate()"),
        transform("word", "jython:return value.upper() if value == 'x1' else value"),
        transform("price", "'2.5'", facets=first),
        transform("mixed", "'n/a'", facets=first),
        transform("long", "if(rowIndex == 0, 0.5, value.toNumber())"),
        transform("emptied", "''", facets=first),
    ]
    word = '" + now() + "\\ é\n\''
    project.run(recipe(project, operations, variables={"word": word}).id)
    columns = zip(types(project).items(), zip(*rows(project), strict=True), strict=True)
    assert {name: (type, *values) for (name, type), values in columns} == {
        "n": ("BIGINT", "0", "1"),
        "half": ("DOUBLE", "0.0", "0.5"),
        "late": ("TIMESTAMP", "2024-01-01 01:30:00", "2024-01-02 01:30:00"),
        "is_first": ("BOOLEAN", "true", "false"),
        "said": ("VARCHAR", f"00{word}", f"01{word}"),
        "day": ("DATE", "2024-01-01", "2024-01-02"),
        "word": ("VARCHAR", "x0", "X1"),
        "price": ("DECIMAL(9,2)", "2.50", "1.50"),
        "mixed": ("VARCHAR", "n/a", "7"),
        "long": ("VARCHAR", "0.5", "9007199254740993"),
        "emptied": ("INTEGER", None, "2"),
    }


def test_many_rows_come_back_in_order_and_none_too(project):
    run(
        project,
        "CREATE TABLE result AS SELECT range AS n, 'r' || range AS t FROM range(80000)",
        outputs={"result": TABLE},
    )
    document = recipe(project, [transform("t", "value.toUppercase()")])
    project.run(document.id)
    assert project.read(RESULT).rows() == [(n, f"R{n}") for n in range(80000)]
    run(project, "CREATE TABLE result AS SELECT 1 AS n, 'r' AS t LIMIT 0", outputs={"result": TABLE})
    project.run(document.id)
    assert (rows(project), types(project)) == ([], {"n": "INTEGER", "t": "VARCHAR"})


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    """Replays operations on one table, which is put back each time, since a start takes seconds."""
    with Project.create(tmp_path_factory.mktemp("refine") / "project") as project:
        made = "CREATE TABLE result AS SELECT *, NULL void FROM (VALUES ('a', '3'), ('b', 'x'), ('c', NULL)) t(hen, n)"
        run(project, made, outputs={"result": TABLE})
        with closing(project.scripts.open_refine(recipe(project, []), Task())) as session:
            server = session._server

            def replay(*operations):
                server.post("undo-redo", lastDoneID=0)
                log = []
                replaying = Replay(server, log.append)
                for number, fields in enumerate(operations, 1):
                    replaying.apply(Operation(fields, number, Place(0, "b", "c", 1, 1)))
                replaying.refuse_errors()
                assert len(session.steps()) == len(operations)
                return log

            yield replay


STORED = add("m", "hen", "if(value == 'b', value.toNumber(), value)", "store-error")
SORT = {"valueType": "string", "column": "gone", "blankPosition": 2, "errorPosition": 1}
BAD_PATTERN = {"type": "text", "name": "", "columnName": "hen", "query": "(", "mode": "regex"}


@pytest.mark.parametrize(
    ("operations", "said"),
    [
        ([{"op": "core/no-such"}], r"1 \(core/no-such\) failed. OpenRefine skipped it"),
        ([{"op": "other/thing"}], r"1 \(other/thing\) failed"),
        ([transform("hens", "value")], 'no column "hens". Did you mean hen'),
        ([remove_rows(facet("gone", "a"))], 'no column "gone"'),
        ([remove_rows(facet("hen", "a", expression="value.("))], "Parsing error"),
        ([remove_rows(facet("hen", "a", expression="1 / (1 - rowIndex)"))], "by zero"),
        ([transform("hen", "value", facets=[BAD_PATTERN])], "text-transform.* failed"),
        ([{"op": "core/column-reorder", "columnNames": ["hen", "gone"]}], 'no column "gone"'),
        ([{"op": "core/row-reorder", "mode": "row-based", "sorting": {"criteria": [SORT]}}], 'no column "gone"'),
        ([add("m", "hen", "cells['gone'].value")], 'no column "gone"'),
        ([add("n", "hen", "value")], 'There is a column "n" already'),
        ([transform("hen", "value.trim(")], "Parsing error"),
        ([transform("hen", "value.noSuch()")], "noSuch"),
        ([transform("hen", "jython:return (")], "text-transform.* failed"),
        ([transform("hen", "1 / (1 - rowIndex)")], "crashed on some row"),
        ([transform("n", "value.toNumber()", "set-to-blank")], "leave 1 cell blank, first in row 2"),
        ([add("m", "n", "value.toNumber()")], "leave 1 cell blank, first in row 2"),
        ([add("m", "hen", "value.split(',')")], "leave 3 cells blank.*not storable"),
        ([transform("void", "cells.n.value.toNumber()")], "leave 1 cell blank, first in row 2"),
        ([STORED, transform("hen", "value")], r'1 \(core/column-addition\).* 1 cell of "m", first in row 2'),
        ([STORED, {"op": "core/fill-down", "engineConfig": engine(), "columnName": "m"}], '1 cell of "m"'),
    ],
)
def test_what_openrefine_would_pass_over_fails_by_name(replayed, operations, said):
    with pytest.raises(ProblemError, match=said):
        replayed(*operations)


def test_errors_that_hide_nothing_pass(replayed):
    assert replayed(add("m", "void", "value.toNumber()")) == []
    assert replayed(add("m", "n", "if(isError(value.toNumber()), null, value.toNumber())")) == []
    assert replayed(STORED, remove_rows(facet("m") | {"selectError": True})) == []
    [line] = replayed(transform("n", "value.toNumber()"))
    assert "kept the original value in 1 row, first in row 2" in line


def test_a_long_operation_is_waited_for_and_its_errors_count(farm, tmp_path):
    (tmp_path / "a").write_text("Ada")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as names:
        threading.Thread(target=names.serve_forever).start()
        address = f"'http://127.0.0.1:{names.server_port}/' + value"
        fetch = {"op": "core/column-addition-by-fetching-urls", "engineConfig": engine(), "urlExpression": address}
        fetch |= {"baseColumnName": "hen", "newColumnName": "name", "columnInsertIndex": 2, "delay": 300}
        document = recipe(farm, [fetch | {"onError": "set-to-blank"}])
        try:
            failed = farm.jobs.run(document)
            (tmp_path / "b").write_text("Bea")
            job = farm.jobs.run(document)
        finally:
            names.shutdown()
    assert '1 cell of "name", first in row 2' in failed.problem.message and "404" in failed.problem.message
    assert job.problem is None
    assert [row[2] for row in rows(farm)] == ["Ada", "Bea", "Ada"]


def test_a_failure_names_its_code_and_publishes_nothing(farm):
    document = recipe(farm, [transform("hen", "value + 1")], '[\n  {"op": "core/no-such"}]')
    job = farm.jobs.run(document)
    assert job.problem.place == Place(1, "Block 1", "c2", 2, 3)
    assert [code.status for code in job.codes] == [Status.SUCCESS, Status.ERROR]
    with closing(farm.scripts.recipe_previewer()) as previewer:
        sheet = previewer.preview(document, Spot(0), Task()).sheet
        assert sheet.rows(View(), range(1), Task()) == [("a1", "3")]
        assert previewer.preview(document, Spot(1), Task()).problem == job.problem
    assert table_ids(farm) == [TABLE]


def test_checks_hold_the_result_back(farm):
    document = recipe(farm, [])
    checked = structs.replace(document.outputs[0], checks=(Check("unique", ("hen",)),))
    assert farm.jobs.run(replace(document, outputs=(checked,))).problem.failed_checks
    assert table_ids(farm) == [TABLE]


def test_the_timeout_ends_it(farm):
    job = farm.jobs.run(recipe(farm, [ENDLESS], query_timeout=2))
    assert (job.problem.message, job.problem.place.code) == ("The code ran past the timeout of 2 s.", "c1")


@pytest.mark.parametrize("during", ["Starting OpenRefine", "t: c1"])
def test_cancel_ends_it(farm, during):
    seen = []

    def cancel():
        time.sleep(0.5)
        seen.extend(processes_in(farm.path))
        task.cancel()

    task = Task(lambda progress: progress.text == during and threading.Thread(target=cancel).start())
    job = farm.apply(RunTransformation(recipe(farm, [ENDLESS]).id), task).result
    assert job.status is Status.CANCELLED
    assert seen and not processes_in(farm.path)
    assert table_ids(farm) == [TABLE]


def test_the_command_line_runs_a_recipe(farm, tmp_path):
    (file := tmp_path / "history.json").write_text(json.dumps([remove_rows(facet("hen", "a"))]))
    storage = {"input": {"tables": [{"source": TABLE, "destination": "eggs"}]}}
    storage["output"] = {"tables": [{"source": "eggs", "destination": RESULT}]}
    mappings = ["--storage", json.dumps(storage)]
    made = command(
        farm, "transformation", "create", "--name", "t", "--backend", "openrefine", "--sql-file", file, *mappings
    )
    assert made.returncode == 0, made.stderr
    assert command(farm, "job", "run", "--config-id", "t").returncode == 0
    assert rows(farm) == [("b", "5")]
