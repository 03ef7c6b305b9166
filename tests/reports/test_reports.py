"""What a report shows, what its files hold, and when they are written."""

import os
import re
import shutil
import zipfile
from datetime import datetime

import openpyxl
import pypdfium2
import pytest

from tablemill.api import Project
from tablemill.api.lineage import REPORT, TABLE, Item, Lineage
from tablemill.api.operations import reports
from tablemill.api.operations.documents import CopyDocument
from tablemill.api.operations.flows import AddFlowTask, CreateFlow, RunFlow
from tablemill.api.operations.storage import CreateAlias, DeleteTable, RenameTable, Undo
from tablemill.api.operations.updates import Update
from tablemill.model.browsing import Filter, FilterTest
from tablemill.model.charts import ChartKind, ChartSpec
from tablemill.model.deliveries import FileHeldBack
from tablemill.model.errors import InvalidInput
from tablemill.model.flows import ReportTask, RunTask
from tablemill.model.measures import Grouping, Measure, Period
from tablemill.model.pivots import PivotSpec
from tablemill.model.reports import ChartPart, FigurePart, PivotPart, ReportFilter, TablePart, TextPart
from tablemill.model.tables import Sort
from tablemill.model.task import Task
from tests.support import RESULT, command, create, run, upload

os.environ["QT_QPA_PLATFORM"] = "offscreen"
SALES, PLAN, NET = "in.c-shop.sales", "in.c-shop.plan", Measure("net")
ROWS = """day,region,who,net
2025-12-31,North,Ann,1000
2026-01-01,North,Ann,10
2026-02-10,North,Bob,20
2026-02-28,South,Zed,4321
2026-03-01,North,Ann,90
"""
PIVOT = PivotPart(
    table=SALES, title="By region", pivot=PivotSpec((Grouping("region"),), (), (Measure.parse("net:avg"),))
)
CHART = ChartPart(table=SALES, chart=ChartSpec(ChartKind.BAR, Grouping("who"), (NET,)))
LIST = TablePart(table=SALES, title="All", totals=("net",))


@pytest.fixture
def shop(project):
    upload(project, SALES, ROWS)
    project.apply(reports.CreateReport("Pack"))
    return project


def add(project, *parts):
    for part in parts:
        is_filter = isinstance(part, ReportFilter)
        project.apply((reports.SetReportFilter if is_filter else reports.AddReportPart)("pack", part))


def sections(project):
    return project.reports.evaluation(project.reports.get("pack"), Task()).contents().sections


def export(project, name, **options):
    project.apply(reports.ExportReport("pack", (project.path / name,), **options))
    return project.path / name


def pages_of(path):
    return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path.read_bytes())]


def all_text_of(path):
    if path.suffix == ".xlsx":
        with zipfile.ZipFile(path) as book:
            return " ".join(book.read(name).decode() for name in book.namelist())
    return " ".join(pages_of(path)) if path.suffix == ".pdf" else path.read_text(encoding="utf-8")


def cells_of(path):
    return [cell for sheet in openpyxl.load_workbook(path) for row in sheet.iter_rows() for cell in row]


def update(project):
    return [(item.name, str(item.outcome), item.text) for item in project.apply(Update()).result.done]


def state(project):
    return project.deliveries.states([project.reports.get("pack")], project.storage.tables())["pack"]


@pytest.mark.parametrize(
    ("last", "period", "total"),
    [(1, "month", 90), (3, "month", 4441), (1, "quarter", 4441), (1, "week", 4411), (2, "year", 5441)],
)
def test_a_window_is_whole_periods_up_to_the_latest_date(shop, last, period, total):
    add(shop, FigurePart(table=SALES, value=NET), ReportFilter("day", last=last, period=Period(period)))
    assert sections(shop)[0].body.figure.value == total


def test_a_filter_reaches_every_table_with_its_column_and_the_others_say_so(shop):
    upload(shop, PLAN, "Day,goal\n2025-12,1\n2026-02,20\n2026-03,300\n2026-04,4000\n")
    add(shop, FigurePart(table=SALES, value=NET), FigurePart(table=PLAN, value=Measure("goal")))
    add(shop, ReportFilter("day", last=2), ReportFilter("region", ("North",)))
    net, goal = sections(shop)
    assert (net.body.figure.value, net.notes) == (110, ())
    assert (goal.body.figure.value, goal.notes) == (320, ("Not filtered by region: its table has no such column.",))
    assert "Not filtered by region" in all_text_of(export(shop, "pack.pdf"))
    upload(shop, PLAN, "Day,goal\nearly,1\n")
    assert "Day does not hold dates" in sections(shop)[1].problem


def test_a_figure_is_compared_with_the_period_before_even_outside_the_window(shop):
    month = Grouping("day", Period.MONTH)
    add(shop, FigurePart(table=SALES, title="Cost", value=NET, latest=month, lower_is_better=True))
    add(shop, ReportFilter("day", last=1))
    [cost] = sections(shop)
    assert (cost.title, str(cost.body.figure), *cost.body[1:]) == (
        "Cost, Mar 2026",
        "90",
        "▼ 97.9% against Feb 2026",
        True,
    )


def test_a_workbook_has_real_values_formats_and_a_set_up_for_reading(shop):
    add(shop, PIVOT, CHART, LIST)
    book = openpyxl.load_workbook(export(shop, "pack.xlsx"))
    assert book.sheetnames == ["Summary", "By region", "All", "Chart data"]
    assert [row[:2] for row in book["By region"].values][-3:] == [("North", 280), ("South", 4321), ("Total", 1088.2)]
    sheet = book["All"]
    assert (sheet["A5"].value, sheet["D5"].value, sheet["D5"].number_format) == (datetime(2025, 12, 31), 1000, "#,##0")
    assert list(sheet.values)[-1][:4] == ("Total", None, None, 5441)
    assert (sheet.freeze_panes, sheet.print_title_rows, sheet.sheet_properties.pageSetUpPr.fitToPage) == (
        "A5",
        "$4:$4",
        True,
    )
    assert sheet.column_dimensions["A"].width > 10


@pytest.mark.parametrize("kind", ChartKind)
def test_every_kind_of_chart_is_native(shop, kind):
    across = "net" if kind in (ChartKind.SCATTER, ChartKind.HISTOGRAM) else "day"
    add(shop, ChartPart(table=SALES, chart=ChartSpec(kind, Grouping(across), (NET, Measure.parse("net:max")))))
    [chart] = openpyxl.load_workbook(export(shop, "pack.xlsx"))["Summary"]._charts
    drawn = {
        "line": ["lineChart"],
        "area": ["areaChart"],
        "scatter": ["scatterChart"],
        "bar-line": ["barChart", "lineChart"],
    }
    assert [each.tagname for each in chart._charts] == drawn.get(kind, ["barChart"])


def test_a_float_reads_back_the_same_from_a_workbook(shop):
    run(shop, "CREATE TABLE result AS SELECT 0.1::DOUBLE + 0.2::DOUBLE AS net", outputs={"result": PLAN})
    add(shop, TablePart(table=PLAN), FigurePart(table=PLAN, value=NET))
    numbers = {cell.value for cell in cells_of(export(shop, "pack.xlsx")) if isinstance(cell.value, float)}
    assert numbers == {0.1 + 0.2}


def test_text_stays_text_in_every_file(shop):
    texts = ["=1+1", "<r>x</r>", "<script>a()</script>", "&P 'x'!A1", "{=A1}", "http://x.example"]
    upload(shop, SALES, "who,net,id\n" + "".join(f"{text},1,123456789012345678\n" for text in texts))
    for text in texts:
        spec = ChartSpec(ChartKind.BAR, Grouping("who"), (Measure("net", title=text),), x_title=text, y_title=text)
        add(
            shop,
            ChartPart(table=SALES, title=text, chart=spec),
            TablePart(table=SALES, title=text),
            TextPart(text=text),
        )
    cells = cells_of(export(shop, "pack.xlsx"))
    assert {*texts, "123456789012345678"} <= {cell.value for cell in cells if cell.data_type == "s"}
    assert "f" not in {cell.data_type for cell in cells}
    assert all(
        f.startswith("'Chart data'!") for f in re.findall("<c:f>(.*?)</c:f>", all_text_of(shop.path / "pack.xlsx"))
    )
    assert all(text in all_text_of(export(shop, "pack.pdf")) for text in texts[:3])
    assert not re.search("<(script|r)>", all_text_of(export(shop, "pack.html")))


def test_a_long_and_wide_table_loses_nothing_in_a_pdf(shop):
    names, words = [f"column{at:02}" for at in range(24)], [f"w{at}x" for at in range(900)]
    lines = [",".join(f"r{row}c{at}." for at in range(24)) for row in range(45)]
    upload(shop, PLAN, "\n".join([",".join(names), *lines, " ".join(words) + "," * 23]))
    add(shop, TablePart(table=PLAN))
    pages = pages_of(export(shop, "pack.pdf"))
    assert {*words, *",".join(lines).split(",")} <= set(" ".join(pages).split())
    assert all(f"Page {at} of {len(pages)}" in page and "column" in page for at, page in enumerate(pages, 1))


def test_rows_are_left_out_only_on_request_and_the_file_says_so(shop, monkeypatch):
    add(shop, TablePart(table=SALES, title="Top", sort=Sort("net", True), limit=2, totals=("net",)))
    page = all_text_of(export(shop, "pack.html"))
    assert "The first 2 of 5 rows. The totals are of them all." in page and "5,441" in page and "Bob" not in page
    add(shop, LIST)
    monkeypatch.setattr("tablemill.reports.web_page._MOST_LINES", 4)
    with pytest.raises(InvalidInput, match='The table "All" has 5 rows, and a web page takes 4'):
        export(shop, "pack.html")
    assert all_text_of(shop.path / "pack.html") == page and not list(shop.path.glob(".*.tmp"))


@pytest.mark.parametrize("suffix", [".xlsx", ".pdf", ".html"])
def test_each_file_of_a_split_holds_only_its_own_data(shop, suffix):
    share = FigurePart(table=SALES, value=Measure.parse("net:share"), where=(Filter("who", FilterTest.IS, "Bob"),))
    add(
        shop,
        share,
        PIVOT,
        CHART,
        LIST,
        ReportFilter("region", ("North", "South")),
        ReportFilter("who", ("Ann", "Bob", "Zed")),
    )
    export(shop, f"pack{suffix}", split_by="region")
    north, south = (all_text_of(shop.path / f"pack - {name}{suffix}") for name in ("North", "South"))
    assert "Ann" in north and not re.search(r"South|Zed|>4,?321<|4,321|5,441|>5441<", north)
    assert "Zed" in south and not re.search("North|Ann|Bob", south)
    assert (str(20 / 1120)[:12] if suffix == ".xlsx" else "1.8%") in north


def test_a_split_gives_odd_values_their_own_safe_files_and_refuses_to_leak(shop):
    upload(shop, SALES, "region,net\n../a,1\n.._a,2\nx,3\nX,4\n,5\n")
    add(shop, LIST)
    export(shop, "out/pack.html", split_by="region")
    files = list((shop.path / "out").iterdir())
    assert len({file.name.lower() for file in files}) == 5
    assert sorted(re.findall(r">(\d)</td></tr>\n</tbody>", all_text_of(file))[0] for file in files) == list("12345")
    upload(shop, PLAN, "goal\n1\n")
    add(shop, TablePart(table=PLAN, title="Goals"))
    with pytest.raises(InvalidInput, match='The table "Goals" cannot be split by region'):
        export(shop, "new/pack.html", split_by="region")
    assert not (shop.path / "new").exists()


def test_update_removes_the_file_of_a_value_without_rows_unless_it_was_edited(shop):
    upload(shop, SALES, "region,net\nNorth,1\nSouth,2\nWest,3\n")
    add(shop, LIST)
    export(shop, "out/pack.html", split_by="region", link=True)
    (shop.path / "out/pack - West.html").write_text("mine")
    upload(shop, SALES, "region,net\nNorth,4\n")
    [(_, _, text)] = update(shop)
    assert sorted(file.name for file in (shop.path / "out").iterdir()) == ["pack - North.html", "pack - West.html"]
    assert "Removed pack - South.html," in text and "No rows are left for pack - West.html" in text


def test_update_writes_a_linked_file_exactly_when_it_is_due(shop):
    add(shop, LIST)
    path = export(shop, "pack.html", link=True)
    wrote = [("Pack", "delivered", "Wrote pack.html.")]
    changes = [path.unlink, lambda: add(shop, PIVOT), lambda: upload(shop, SALES, ROWS.replace("Zed", "Eve"))]
    for change in (*changes, lambda: shop.apply(Undo())):
        before = path.stat().st_ino
        assert update(shop) == update(shop) == [] and path.stat().st_ino == before
        change()
        assert [each.name for each in shop.preview(Update()).result.reports] == ["Pack"]
        assert update(shop) == wrote
    assert "Zed" in all_text_of(path) and "By region" in all_text_of(path)
    shop.apply(reports.UnlinkReport("pack", path))
    path.unlink()
    assert update(shop) == [] and not path.exists()


def test_a_file_that_is_open_or_edited_is_named_and_left_alone(shop):
    add(shop, LIST)
    book, page = export(shop, "pack.xlsx", link=True), export(shop, "pack.html", link=True)
    os.utime(book, (1, 1))
    (lock := book.with_name("~$pack.xlsx")).touch()
    page.write_text("my notes")
    assert update(shop) == []
    upload(shop, SALES, ROWS.replace("Zed", "Eve"))
    [(_, outcome, text)] = update(shop)
    assert outcome == "not delivered" and "pack.xlsx is open" in text and "pack.html was edited" in text
    with pytest.raises(FileHeldBack, match="was edited"):
        export(shop, "pack.html")
    lock.unlink()
    update(shop)
    assert "Eve" in all_text_of(book) and page.read_text() == "my notes"
    shop.apply(reports.DeliverReport("pack", overwrite=True))
    assert "Eve" in page.read_text() and state(shop).label == "delivered"


def test_one_link_that_fails_does_not_stop_the_others(shop, monkeypatch):
    add(shop, LIST)
    for name in ("pack.html", "pack.xlsx"):
        export(shop, name, link=True).unlink()
    monkeypatch.setattr("tablemill.reports.web_page._MOST_LINES", 4)
    [(_, outcome, text)] = update(shop)
    assert outcome == "not delivered" and text.startswith('Wrote pack.xlsx. The table "All" has 5 rows')


def test_a_link_from_another_project_overwrites_nothing_outside_it(shop, tmp_path):
    add(shop, LIST)
    outside = export(shop, "../pack.html", link=True).resolve()
    with Project(shutil.copytree(shop.path, tmp_path / "theirs")) as theirs:
        upload(theirs, SALES, ROWS.replace("Zed", "Eve"))
        assert "outside the project" in update(theirs)[0][2] and "Zed" in outside.read_text()
    upload(shop, SALES, ROWS.replace("Zed", "Kim"))
    update(shop)
    assert "Kim" in outside.read_text()
    assert shop.apply(CopyDocument("report", "pack", "Copy")).result.document.links == ()


def test_neither_update_nor_a_flow_delivers_data_whose_update_failed(shop):
    script = "CREATE TABLE result AS SELECT who, net::INTEGER AS net FROM sales"
    create(shop, script, {"sales": SALES})
    shop.run("t")
    shop.apply(CreateAlias("out.c-farm.shown", RESULT))
    add(shop, TablePart(table="out.c-farm.shown"))
    path = export(shop, "pack.html", link=True)
    shop.apply(CreateFlow("Night"))
    shop.apply(AddFlowTask("night", RunTask(id="", transformation="t")))
    shop.apply(AddFlowTask("night", ReportTask(id="", report="pack")))
    upload(shop, SALES, "who,net\nEve,many\n")
    assert [each.state for each in shop.preview(Update()).result.reports] == ["waiting"]
    path.unlink()
    assert "It depends on t" in update(shop)[-1][2]
    assert "It depends on t" in shop.apply(RunFlow("night")).result.tasks[-1].text and not path.exists()
    upload(shop, SALES, "who,net\nEve,7\n")
    assert shop.apply(RunFlow("night")).result.tasks[-1].text == "Wrote pack.html." and "Eve" in path.read_text()


def test_a_report_follows_its_table_and_names_the_part_that_lost_a_column(shop):
    add(shop, PIVOT, ReportFilter("day", last=6))
    path, moved = export(shop, "pack.html", link=True), "in.c-shop.orders"
    shop.apply(RenameTable(SALES, moved))
    assert shop.reports.get("pack").table_ids == [moved] and state(shop).problems == ()
    lineage = Lineage(shop)
    assert (Item(TABLE, moved), Item(REPORT, "pack")) in lineage.links
    assert [(use.report_name, use.part) for use in lineage.column(moved, "net").reports] == [("Pack", "By region")]
    assert lineage.column(moved, "who").reports == ()
    assert shop.preview(DeleteTable(moved)).result.users == ["the report Pack"]
    before = path.read_text()
    upload(shop, moved, ROWS.replace("net", "gross"))
    [problem] = state(shop).problems
    assert 'The pivot "By region"' in problem and '"net"' in problem
    assert update(shop) == [("Pack", "not delivered", problem)] and path.read_text() == before


def test_the_command_line_builds_and_delivers_without_a_screen(shop, monkeypatch):
    for name in ("DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    for arguments in (
        ["add-figure", "--table-id", SALES, "--value", "net:sum", "--latest", "day:month", "--where", "region=North"],
        ["add-chart", "--table-id", SALES, "--x", "day:month", "--y", "net:sum"],
        ["filter", "--column", "day", "--last", "3 months"],
        ["export", "--output", shop.path / "pack.pdf", "--link"],
        ["show"],
    ):
        done = command(shop, "report", *arguments, "--config-id", "pack")
        assert done.returncode == 0, done.stderr
    assert "Filter: day: last 3 months" in done.stdout and "Linked: pack.pdf: delivered" in done.stdout
    assert all(words in all_text_of(shop.path / "pack.pdf") for words in ("350.0% against Feb 2026", "Jan 2026 to Mar"))
