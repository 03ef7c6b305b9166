import threading
from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tablemill.model.browsing import Filter, FilterTest, View
from tablemill.model.charts import ChartKind, ChartSpec
from tablemill.model.errors import Cancelled, InvalidInput
from tablemill.model.measures import Function, Grouping, Measure
from tablemill.model.names import TableId
from tablemill.model.tables import Sort
from tablemill.model.task import Task
from tablemill.storage.loading import Load
from tests.support import ENDLESS, RESULT, run

SALES = """FROM (VALUES ('O''Neil 100%', 1, 0.10, DATE '2026-01-01'), ('ada', 2, 0.20, '2026-01-01'),
    ('', 3, NULL, '2026-01-03'), (NULL, NULL, 7.00, NULL), ('ada', 5, 1.00, '2026-01-09')) t(who, n, price, day)"""


def sheet_from(project, query):
    assert run(project, f"CREATE TABLE result AS {query}").problem is None
    return project.storage.sheet(project.storage.tables()[0])


@pytest.mark.parametrize("name", ["id", "rowid"])
def test_sorted_pages_fit_together_although_rows_tie(project, name):
    sheet = sheet_from(project, f"SELECT range AS {name}, nullif(range % 12, 0) AS n FROM range(250000)")
    view, pages = View(Sort("n", descending=True)), [range(at, at + 60000) for at in range(0, 250000, 60000)]
    expected = sorted(range(250000), key=lambda id: -(id % 12))
    assert [int(id) for page in pages for id, _ in sheet.rows(view, page, Task())] == expected


@pytest.mark.parametrize("has_parts", [False, True])
def test_pages_far_into_a_sorted_view_are_those_of_one_whole_sort(project, has_parts):
    numbers = "SELECT range AS id, nullif(hash(range + {}) % 50, 0) AS n, 'w' || range % 7 AS w FROM range({})".format
    sheet = sheet_from(project, numbers(0, 70000))
    if has_parts:  # with rows struck from the first
        with project.storage.changing("Upsert", Task()) as change:
            load = Load(incremental=True, primary_key=["id"])
            table = change.load(TableId.parse(RESULT), f"({numbers(1, '20000, 80000, 100')})", load)
        assert [bool(part.strikes) for part in table.parts] == [True, False]
        sheet = project.storage.sheet(table)
    without_w3 = (Filter("w", FilterTest.IS_NOT, "w3"),)
    for view in (View(Sort("n")), View(Sort("w", descending=True)), View(Sort("n", descending=True), without_w3)):
        every = sheet.rows(view, range(10**6), Task())
        for page in (range(30000, 30400), range(200), range(len(every) - 100, len(every) + 100), range(9000, 9001)):
            expected = every[page.start : page.stop]
            assert sheet.rows(view, page, Task()) == expected
            assert sheet.total(view, page, ["id"], Task()) == (len(expected), sum(int(row[0]) for row in expected))
        assert [order.view for order in sheet._orders] == [view]
        assert sheet.profile(view, sheet.columns[1], Task())[:2] == (len(every), sum(n is None for _, n, _ in every))


def test_cancel_stops_the_sorting_and_nothing_of_it_is_kept(project):
    sheet = sheet_from(project, "SELECT 99999 - range AS n FROM range(100000)")
    slow = replace(sheet, table=f"(SELECT *, rowid FROM {sheet.table} WHERE ({ENDLESS}) > n::TEXT)")
    threading.Timer(0.2, (task := Task()).cancel).start()
    with pytest.raises(Cancelled):
        slow.rows(View(Sort("n")), range(50000, 50001), task)
    assert (slow._orders, sheet.rows(View(Sort("n")), range(50000, 50001), Task())) == ([], [("50000",)])


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        (View(search="o'neil 100%"), ["1"]),
        (View(search="01-0"), ["1", "2", "3", "5"]),
        (View(filters=(Filter("n", FilterTest.AT_LEAST, "2.4"),)), ["3", "5"]),
        (View(filters=(Filter("who", FilterTest.IS_NOT, "ada"),)), ["1", "3", None]),
        (View(filters=(Filter("who", FilterTest.EMPTY),)), ["3", None]),
        (View(filters=(Filter("who", FilterTest.LACKS, "A"),)), ["1", "3", None]),
        (
            View(Sort("n", True), (Filter("day", FilterTest.BELOW, "2026-01-09"), Filter("price", FilterTest.FILLED))),
            ["2", "1"],
        ),
    ],
)
def test_views(project, view, expected):
    assert [n for (n,) in sheet_from(project, SALES).rows(view, range(9), Task(), ["n"])] == expected


def test_a_filter_value_is_never_sql(project):
    with pytest.raises(InvalidInput, match="holds numbers"):
        sheet_from(project, SALES).count(View(filters=(Filter("n", FilterTest.IS, "1 OR true"),)), Task())


def test_a_total_is_exact_and_follows_the_order(project):
    total = sheet_from(project, SALES).total(View(Sort("price")), range(2), ["who", "n", "price"], Task())
    assert total == (4, Decimal("3.30"))


def test_a_profile(project):
    sheet = sheet_from(project, SALES)
    who = sheet.profile(View(), sheet.columns[0], Task())
    assert (who.rows, who.empty, who.distinct, who.span) == (5, 2, 2, ("O'Neil 100%", "ada"))
    assert [bar[:2] for bar in who.commonest] == [("ada", 2), ("O'Neil 100%", 1)]


COLUMNS = {
    "HUGEINT": st.integers(-(10**30), 10**30),
    "DOUBLE": st.floats(),
    "FLOAT": st.floats(width=32),
    "DECIMAL(9, 3)": st.decimals(-999, 999, places=3),
    "DATE": st.dates() | st.just("infinity"),
    "TIMESTAMPTZ": st.datetimes(),
    "BOOLEAN": st.booleans(),
    "INT[]": st.lists(st.integers(0, 2), max_size=2),
}


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(list(COLUMNS)), st.data())
def test_the_bars_share_out_the_rows_and_each_filters_to_its_own(project, type, data):
    values = data.draw(st.lists(COLUMNS[type], min_size=1, max_size=6))
    sheet = sheet_from(project, f"SELECT unnest({[str(value) for value in values]} || [NULL])::{type} AS v")
    bars = sheet.glance(View(), sheet.columns[0], Task()).bars
    assert sum(bar.rows for bar in bars) == len(values)
    assert all(sheet.count(View(filters=bar.filters), Task()) == bar.rows for bar in bars if bar.rows)


def test_charts_are_aggregated(project):
    sheet = sheet_from(project, SALES)
    bar = sheet.chart(View(), ChartSpec(ChartKind.BAR, Grouping("who"), (Measure("n"),)), Task())
    assert (bar.categories, bar.series[0].values) == (("ada", "(empty)", "O'Neil 100%", "(null)"), (7, 3, 1, None))
    spec = ChartSpec(ChartKind.LINE, Grouping("day"), (Measure("n", Function.AVG),), Grouping("who"))
    line = sheet.chart(View(search="ada"), spec, Task())
    assert line.categories == tuple(f"2026-01-0{day}" for day in range(1, 10))
    assert [series[:2] for series in line.series] == [("ada", (2, *[None] * 7, 5))]
    histogram = sheet.chart(View(), ChartSpec(ChartKind.HISTOGRAM, Grouping("n")), Task())
    assert (histogram.categories, histogram.series[0].values) == (("1", "2", "3", "4", "5"), (1, 1, 1, 0, 1))


@pytest.mark.parametrize(
    ("kind", "note"),
    [(ChartKind.BAR, "largest 40 of 20,000"), (ChartKind.LINE, "5,000 equal ranges"), (ChartKind.SCATTER, "5,000 of")],
)
def test_a_chart_says_what_it_leaves_out(project, kind, note):
    sheet = sheet_from(project, "SELECT range AS n FROM range(20000)")
    chart = sheet.chart(View(), ChartSpec(kind, Grouping("n"), (Measure("n"),)), Task())
    assert (note in chart.note, len(chart.series[0].values) <= 5000) == (True, True)
