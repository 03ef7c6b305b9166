from contextlib import closing
from dataclasses import replace

import pytest

from tablemill.api.operations.storage import ReclaimSpace
from tablemill.model.browsing import Filter, FilterTest, View
from tablemill.model.checks import Check
from tablemill.model.errors import NotFound
from tablemill.model.mappings import OutputMapping
from tablemill.model.tables import Sort
from tablemill.model.task import Task
from tests.support import RESULT, draft, rows, upload


def writing(project, values, names, **options):
    document = draft(project, f"CREATE TABLE result AS FROM (VALUES {values}) t({names})")
    return replace(document, outputs=(OutputMapping("result", RESULT, **options),))


def seen(report):
    with closing(report):
        [(difference, sheet)] = report.tables
        return difference, sheet.rows(View(), range(100), Task())


def test_rows_are_matched_by_key_and_columns_by_name(project):
    project.jobs.run(writing(project, "(1, 'a', 2, 0), (2, 'b', 3, 0), (3, 'c', 4, 0)", "id, was, n, gone"))
    new = "(1, 'a', 2.0, 'x'), (2, NULL, 3.5, 'y'), (4, 'd', 5.0, 'z')"
    job = project.jobs.run(writing(project, new, "ID, was, n, change", primary_key=("id",)))
    difference, cells = seen(project.changes.of_job(job.id))
    assert difference.columns_text == "Columns: n retyped from INTEGER to DECIMAL(2,1), change added, gone removed"
    assert difference.rows_text == "Rows: 1 added, 1 removed, 1 changed, 1 unchanged · matched by ID"
    assert cells == [
        ("changed", "2", "b → null", "3 → 3.5", "y", "0"),
        ("removed", "3", "c", "4", None, "0"),
        ("added", "4", "d", "5.0", "z", None),
    ]
    assert cells[0].fates == ("changed", None, "changed", "changed", None, None)


def test_without_a_key_repeated_rows_are_counted(project):
    first = project.jobs.run(writing(project, "('a', [1]), ('a', [1]), (NULL, NULL), ('b', [2])", "c0, v0"))
    job = project.jobs.run(writing(project, "('a', [1]), (NULL, NULL), (NULL, NULL), ('B', [2])", "c0, v0"))
    assert set(seen(project.changes.of_job(job.id))[1]) == {
        ("removed", "a", "[1]"),
        ("removed", "b", "[2]"),
        ("added", "B", "[2]"),
        ("added", None, None),
    }
    assert seen(project.changes.of_job(first.id))[0].rows_text == "New table of 4 rows"
    other_shape = seen(project.changes.preview(writing(project, "(1)", "x")))[0]
    assert (other_shape.added, other_shape.removed, other_shape.unchanged) == (1, 4, 0)


def test_a_preview_shows_what_the_job_then_does_and_publishes_nothing(project):
    upload(project, RESULT, "id,n\n1,1\n2,2\n3,3\n")
    options = {"delete_where_column": "id", "delete_where_values": ("3",), "deduplication_strategy": "keep_last"}
    document = writing(project, "(2, 7), (2, 2.5), (4, 4)", "id, n", incremental=True, primary_key=("id",), **options)
    history = project.storage.history.changes()
    foreseen = seen(project.changes.preview(document))
    assert (project.jobs.history(), project.storage.history.changes(), len(rows(project))) == ([], history, 3)
    assert [row[:2] for row in foreseen[1]] == [("changed", "2"), ("removed", "3"), ("added", "4")]
    with closing(project.changes.of_job(project.jobs.run(document).id)) as report:
        view = View(Sort("id", descending=True), (Filter("change", FilterTest.IS_NOT, "removed"),))
        assert [row.values["id"] for row in report.tables[0].rows.changes(view, range(9), Task())] == ["4", "2"]
        assert seen(report) == foreseen


def test_a_preview_says_what_would_stop_the_run(project):
    clash = project.changes.preview(writing(project, "(1, 1), (1, 2)", "id, n", primary_key=("id",)))
    assert "same primary key" in clash.problem.message
    report = project.changes.preview(writing(project, "(1), (1)", "id", checks=(Check("unique", ("id",)),)))
    assert (report.problem.failed_checks[0].count, seen(report)[0].added) == (2, 2)


def test_a_job_whose_rows_are_no_longer_kept_says_so(project):
    job = project.jobs.run(writing(project, "(1)", "id"))
    project.apply(ReclaimSpace(forget_history=True))
    with pytest.raises(NotFound, match="too old"):
        project.changes.of_job(job.id)
