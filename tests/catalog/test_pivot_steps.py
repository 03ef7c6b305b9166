"""The steps that a pivot becomes give the figures that the window shows."""

import pytest

from tablemill.model.browsing import Filter, FilterTest, View
from tablemill.model.languages import Language
from tablemill.model.measures import Grouping, Measure
from tablemill.model.names import TableId
from tablemill.model.pivot_steps import steps_for_pivot
from tablemill.model.pivots import PivotSpec
from tablemill.model.task import Task
from tests.catalog.steps import SQL_LANGUAGES, chain, outcome
from tests.catalog.test_cleaning import SOURCE, columns, store

SALES = """
    SELECT ['North', 'South', NULL][range % 3 + 1] AS region, ['Tea', 'Chai'][range % 5 % 2 + 1] AS drink,
        DATE '2025-12-20' + (range * range % 120)::INTEGER AS day, nullif(range % 7, 0) * 1.25 AS net, range % 4 AS cups
    FROM range(40)
"""
MEASURES = "net:sum net:avg net:max count net:count cups:distinct net:ratio:cups net:share net:row-share column-share"
NARROWED = View(
    filters=(Filter("cups", FilterTest.AT_LEAST, "1"), Filter("region", FilterTest.LACKS, "SOUTH")), search="2026"
)


@pytest.mark.parametrize(
    ("language", "down", "across", "view"),
    [
        *((language, "region day:year", "day:quarter drink", View()) for language in SQL_LANGUAGES),
        (Language.DUCKDB, "day:week", "", NARROWED),
        (Language.DUCKDB, "", "day:month region", View(filters=(Filter.one_of("region", ["North", ""]),))),
    ],
)
def test_the_steps_give_the_figures_of_the_pivot(project, language, down, across, view):
    store(project, SOURCE, SALES)
    measures = MEASURES.split() + ["net:median"] * (language is not Language.BIGQUERY)
    keys = (tuple(map(Grouping.parse, text.split())) for text in (down, across))
    spec = PivotSpec(*keys, tuple(map(Measure.parse, measures)))
    pivot = project.storage.sheet(project.storage.table(TableId.parse(SOURCE))).pivot(view, spec, Task())
    shown = [column for column in pivot.columns if len(column.heading.key) == len(spec.columns)]
    expected = {
        row.key: [None if (value := pivot.value(row, column)) is None else float(value) for column in shown]
        for row in pivot.rows
        if len(row.key) == len(spec.rows)
    }
    found, depth = outcome(project, chain(project, *steps_for_pivot(spec, view), language=language)), len(spec.rows)
    assert columns(project)[depth:] == [" · ".join(column.titles) for column in shown]
    assert [row[:depth] for row in found] == list(expected)
    for row in found:
        assert [cell and float(cell) for cell in row[depth:]] == pytest.approx(expected[row[:depth]])
