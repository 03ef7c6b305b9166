import tomllib
from contextlib import nullcontext
from dataclasses import replace
from datetime import date
from decimal import Decimal
from statistics import mean, median

import duckdb
import msgspec
import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from tablemill.engine.sheets.sheet import Sheet
from tablemill.model.browsing import Filter, FilterTest, View
from tablemill.model.charts import ChartKind, ChartSpec
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.formats import DisplayFormat
from tablemill.model.measures import Grouping, Measure
from tablemill.model.pivots import PivotSort, PivotSpec
from tablemill.model.task import Task
from tablemill.storage.catalog import columns_of

SALES = """FROM (VALUES ('North', 'Jan', 10.10, 20, DATE '2026-01-05'), ('North', 'Jan', 19.90, 20, '2026-01-31'),
    ('North', 'Feb', 90.00, 60, '2026-04-01'), ('', 'Jan', 4.00, 0, '2026-01-06'), (NULL, 'Jan', 6.00, 0, NULL),
    ('Total', 'Feb', 2.00, 4, '2025-12-29')) t(region, month, net, budget, day)"""


@pytest.fixture(scope="module")
def sheet_of():
    with duckdb.connect() as cursor:
        cursor.execute("SET TimeZone = 'UTC'")

        def make(query):
            [(count,)] = cursor.execute(f"CREATE OR REPLACE TABLE t AS {query}").fetchall()
            return Sheet("t", columns_of(cursor, "t"), count, "t", lambda _: nullcontext(cursor))

        yield make


def pivot(sheet, rows="", columns="", values="", filters=(), **options):
    groupings = (tuple(map(Grouping.parse, texts.split())) for texts in (rows, columns))
    spec = PivotSpec(*groupings, tuple(map(Measure.parse, values.split())), **options)
    return sheet.pivot(View(filters=filters), spec, Task())


def chart(sheet, kind, x, y="", series=""):
    by = Grouping.parse(series) if series else None
    spec = ChartSpec(ChartKind(kind), Grouping.parse(x), tuple(map(Measure.parse, y.split())), by)
    return sheet.chart(View(), spec, Task())


def lines(made):
    return [(row.label, *(made.text(row, column) for column in made.columns)) for row in made.rows]


def drawn(made):
    return {series.name: list(series.values) for series in made.series}


def test_totals_are_averages_of_rows_and_no_group_is_taken_for_one(sheet_of):
    made = pivot(sheet_of(SALES), "region", "month", "net:avg")
    assert [column.titles for column in made.columns] == [("Jan",), ("Feb",), ("Total",)]
    assert lines(made) == [
        ("North", "15", "90", "40"),
        ("Total", "", "2", "2"),
        ("(empty)", "4", "", "4"),
        ("(null)", "6", "", "6"),
        ("Total", "10", "46", "22"),
    ]
    assert [row.is_total for row in made.rows] == [False] * 4 + [True]


cells = st.tuples(st.sampled_from(["a", "A", "", None]), st.sampled_from([1, 2, None]), st.integers(-999, 999))


@settings(max_examples=15)
@given(st.lists(cells, min_size=1, max_size=12))
def test_every_figure_is_that_of_the_rows_behind_it(sheet_of, rows):
    values = ", ".join(repr(row).replace("None", "NULL") for row in rows)
    sheet = sheet_of(f"SELECT a::VARCHAR r0, b::INT m0, (n / 100)::DECIMAL(9, 2) v0 FROM (VALUES {values}) t(a, b, n)")
    made = pivot(sheet, "r0 m0", "m0", "v0:sum v0:avg v0:median v0:distinct count v0:min")
    for row in made.rows:
        for column in made.columns[::6]:
            view = View(filters=row.filters + column.heading.filters)
            behind = [Decimal(cell) for [cell] in sheet.rows(view, range(99), Task(), ["v0"])]
            figures = made.figures.get((row.key, column.heading.key))
            assert figures == (
                (
                    sum(behind),
                    pytest.approx(float(mean(behind))),
                    pytest.approx(float(median(behind))),
                    len(set(behind)),
                    len(behind),
                    min(behind),
                )
                if behind
                else None
            )


def test_ratios_and_shares_divide_sums(sheet_of):
    sheet = sheet_of(SALES)
    assert lines(pivot(sheet, "month", "", "net:ratio:budget net:share")) == [
        ("Jan", "1.00", "30.3%"),
        ("Feb", "1.44", "69.7%"),
        ("Total", "1.27", "100.0%"),
    ]
    assert lines(pivot(sheet, "region", "", "net:ratio:budget"))[2] == ("(empty)", "")
    assert lines(pivot(sheet, "region", "month", "net:row-share"))[0] == ("North", "25.0%", "75.0%", "100.0%")
    assert lines(pivot(sheet, "region", "month", "net:column-share"))[0] == ("North", "75.0%", "97.8%", "90.9%")


@pytest.mark.parametrize("type", ["DATE", "TIMESTAMPTZ"])
@pytest.mark.parametrize(
    ("period", "labels"),
    [
        ("week", ["2026-W01", "2026-W02", "2026-W05", "2026-W14"]),
        ("month", ["Dec 2025", "Jan 2026", "Apr 2026"]),
        ("quarter", ["Q4 2025", "Q1 2026", "Q2 2026"]),
        ("year", ["2025", "2026"]),
    ],
)
def test_dates_fall_into_periods_that_lead_to_their_rows(sheet_of, type, period, labels):
    sheet = sheet_of(f"SELECT day::{type} AS day {SALES} UNION ALL SELECT 'infinity'::{type}")
    made = pivot(sheet, f"day:{period}", totals=False)
    assert [row.label for row in made.rows] == [*labels, "infinity", "(null)"]
    assert all(sheet.count(View(filters=r.filters), Task()) == made.value(r, made.columns[0]) for r in made.rows)


def test_rows_sort_within_their_groups(sheet_of):
    sheet = sheet_of(SALES)
    made = pivot(sheet, "month region", "", "net:sum", sort=PivotSort(0, descending=True), subtotals=False)
    assert lines(made)[:5] == [("Feb", ""), ("North", "90.00"), ("Total", "2.00"), ("Jan", ""), ("North", "30.00")]
    made = pivot(sheet, "region", "month", "net:sum", sort=PivotSort(0, ("Jan",)))
    assert [row.label for row in made.rows] == ["(empty)", "(null)", "North", "Total", "Total"]


def test_filters_and_formats_reach_pivots_and_key_figures(sheet_of):
    sheet = replace(sheet_of(SALES), formats={"net": DisplayFormat(decimals=0, currency="€")})
    north = (Filter("region", FilterTest.IS, "North"),)
    assert lines(pivot(sheet, values="net:sum net:count day:max", filters=north)) == [
        ("Total", "€120", "3", "2026-04-01")
    ]
    figures = sheet.figures(
        View(filters=north), [Measure.parse(m) for m in ("net:avg", "net:share", "day:min")], Task()
    )
    assert [*map(str, figures), figures[2].value] == ["€40", "90.9%", "2026-01-05", date(2026, 1, 5)]
    assert lines(pivot(sheet, "region", "month", filters=(Filter("net", FilterTest.BELOW, "0"),))) == [("Total", "0")]


def test_a_filter_for_several_values_takes_each_as_it_is(sheet_of):
    sheet = sheet_of("""SELECT unnest(['a', 'b', 'a, b', ' a', '"', e'x\\ny', '', NULL]) AS x""")
    for values, count in [(["a, b", " a", '"', "x\ny"], 4), (["a", ""], 3), ([""], 2), ([], 0)]:
        assert sheet.count(View(filters=(Filter.one_of("x", values),)), Task()) == count


def test_what_cannot_be_worked_out_is_refused_by_name(sheet_of):
    sheet = sheet_of("SELECT range AS n, range % 1001 AS wide, 'a' AS word, current_date AS day FROM range(1001)")
    for error, words, asked in [
        (NotFound, '"nett"', {"values": "nett:sum"}),
        (InvalidInput, "word holds no numbers", {"values": "word:avg"}),
        (InvalidInput, "word holds no dates", {"rows": "word:month"}),
        (InvalidInput, "day holds no times", {"rows": "day:hour"}),
        (InvalidInput, "1,002 columns, and the limit is 1,000", {"columns": "wide"}),
        (
            InvalidInput,
            "limit of 200,000 cells",
            {"rows": "n", "columns": "wide", "filters": (Filter("n", FilterTest.BELOW, "500"),)},
        ),
    ]:
        with pytest.raises(error, match=words):
            pivot(sheet, **asked)


def test_specs_survive_a_file():
    measure = Measure("net", title="Net", format=DisplayFormat(decimals=0))
    day = Grouping.parse("day:month")
    for spec in (PivotSpec((day,), (), (measure,), sort=PivotSort(0)), ChartSpec(ChartKind.AREA, day, (measure,))):
        assert msgspec.convert(tomllib.loads(tomlkit.dumps(msgspec.to_builtins(spec))), type(spec)) == spec


def test_a_year_of_days_is_all_there_and_in_order(sheet_of):
    sheet = sheet_of("SELECT DATE '2026-01-01' + range::INT AS day, range AS n FROM range(365) WHERE range <> 9")
    made = chart(sheet, "bar", "day", "n:sum n:avg")
    assert (made.categories[0], made.categories[-1], made.note) == ("2026-01-01", "2026-12-31", "")
    assert drawn(made) == {
        "Sum of n": [n * (n != 9) for n in range(365)],
        "Average of n": [n if n != 9 else None for n in range(365)],
    }


@pytest.mark.parametrize(
    ("values", "categories"),
    [
        ("DATE '2026-04-30', '2026-01-31', '2026-02-28'", ("Jan 2026", "Feb 2026", "Mar 2026", "Apr 2026")),
        ("'2026-02', '2025-12'", ("Dec 2025", "Jan 2026", "Feb 2026")),
        ("DATE '2020-01-07', '2026-03-09', '2029-03-05', '2090-01-02'", None),
        ("TIMESTAMP '2026-01-01 10:00', '2026-01-01 08:00'", tuple(f"2026-01-01 {h:02}:00" for h in (8, 9, 10))),
        ("'2026-01-02'::TIMESTAMP_NS, '2026-01-01'", ("2026-01-01", "2026-01-02")),
        ("2026, 2023, 2026", ("2023", "2024", "2025", "2026")),
        ("'Mar', 'Jan', 'Mar'", ("Jan", "Mar")),
        ("'2026 Q2', '2026 Q2', '2025 Q4'", ("2025 Q4", "2026 Q2")),
    ],
)
def test_time_keeps_its_order_however_it_is_written(sheet_of, values, categories):
    made = chart(sheet_of(f"SELECT unnest([{values}]) AS x"), "bar", "x")
    assert made.categories == (categories or tuple(f"Q{n % 4 + 1} {2020 + n // 4}" for n in range(281)))


def test_a_series_does_not_fall_to_zero_after_its_last_row(sheet_of):
    made = chart(sheet_of(SALES), "line", "day:month", "budget:sum", "month")
    assert drawn(made) == {"Jan": [None, 40, None, None, None], "Feb": [4, 0, 0, 0, 60]}
    assert made.note == "Leaves out 1 row with no day to draw."


def test_a_stack_adds_up_although_colours_run_out(sheet_of):
    made = chart(sheet_of("SELECT 'a' AS x, nullif(range % 20, 0) AS who FROM range(101)"), "stacked", "x", "", "who")
    assert drawn(made) == {**{str(n): [5] for n in range(1, 7)}, "(null)": [6], "13 others": [65]}
    assert "13 rarest" in made.note


def test_a_line_of_another_unit_gets_its_own_axis(sheet_of):
    sheet = sheet_of(SALES)
    for line, is_apart in [("budget:sum", False), ("net:share", True)]:
        bars, line = chart(sheet, "bar-line", "month", f"net:sum {line}").series
        assert (bars.is_line, line.is_line, line.on_right_axis) == (False, True, is_apart)


@pytest.mark.parametrize("kind", ChartKind)
def test_no_rows_make_an_empty_chart(sheet_of, kind):
    sheet = sheet_of(f"{SALES} LIMIT 0")
    for x in ("day", "budget"):
        assert not any(drawn(chart(sheet, kind, x, "net:sum", "region")).values())
