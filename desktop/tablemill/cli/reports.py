"""`tablemill report`: building reports, and writing them to files."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from tablemill.api import Project
from tablemill.api.operation import Operation
from tablemill.api.operations import reports
from tablemill.cli.console import (
    HERE,
    DryRunOption,
    ProjectOption,
    TableIdOption,
    aligned,
    apply,
    console,
    noun,
    opened,
)
from tablemill.cli.documents import add_document_commands
from tablemill.model.browsing import Filter
from tablemill.model.charts import ChartKind, ChartSpec
from tablemill.model.deliveries import Delivered, FileHeldBack
from tablemill.model.documents import Saved
from tablemill.model.errors import InvalidInput
from tablemill.model.measures import Grouping, Measure, Period
from tablemill.model.names import TableId, one_line
from tablemill.model.pivots import PivotSpec
from tablemill.model.reports import (
    CALENDAR_PERIODS,
    ChartPart,
    FigurePart,
    PivotPart,
    Report,
    ReportFilter,
    TablePart,
    TextPart,
    amounts_among,
    noun_of,
    title_of,
)
from tablemill.model.tables import Sort
from tablemill.model.task import Task

app = noun("Key figures, charts, pivots, tables and text, written to a workbook, a PDF or a web page.")

_MEASURE = "COLUMN:FUNCTION, such as net:sum, profit:ratio:net or count"
_GROUPING = "A column, or for dates COLUMN:PERIOD such as day:month"
ReportIdOption = Annotated[str, Option("--config-id", "--report-id", help="The report's id.")]
PartIdOption = Annotated[str, Option(help="As `report show` gives it.")]
TitleOption = Annotated[str, Option(help="Its heading.", show_default="what it shows")]
BeforeOption = Annotated[str | None, Option(help="The id of a part to stand above.")]
WhereOption = Annotated[list[str] | None, Option(help="COLUMN=VALUE: only such rows, in this part; repeatable.")]
OverwriteOption = Annotated[bool, Option("--overwrite", help="Even a file that is open, edited or someone else's.")]


@app.command()
def create(name: Annotated[str, Option()], description: str = "", folder: ProjectOption = HERE) -> None:
    """Make an empty report."""
    report = apply(folder, reports.CreateReport(name, description)).document
    console.answer(report, f"Created the report {report.id}")


@app.command("list")
def list_all(folder: ProjectOption = HERE) -> None:
    """List the reports, with their states."""
    with opened(folder) as (project, task):
        found, damaged = project.reports.listing()
        states = project.deliveries.states(found, project.storage.tables(task)).values()
    rows = [(each.id, each.name, each.label, each.explanation) for each in states]
    rows += [(id, "", "damaged", why) for id, why in damaged.items()]
    data = [dict(zip(("id", "name", "state", "why"), row, strict=True)) for row in rows]
    console.answer(data, aligned(["Id", "Name", "State", "Why"], rows, "No reports."))


@app.command()
def show(config_id: ReportIdOption, folder: ProjectOption = HERE) -> None:
    """Show a report's filters, parts, linked files and problems."""
    with opened(folder) as (project, task):
        _show(project, project.reports.get(config_id), task)


@app.command()
def add_figure(
    config_id: ReportIdOption,
    table_id: TableIdOption,
    value: Annotated[str, Option(help=f"{_MEASURE}.")],
    against: Annotated[str, Option(help="COLUMN:FUNCTION to compare it with, such as budget:sum.")] = "",
    latest: Annotated[str, Option(help="COLUMN:PERIOD: only the latest period, against the one before.")] = "",
    lower_is_better: Annotated[
        bool | None, Option("--lower-is-better/--higher-is-better", help="Which way is green. Else neither is.")
    ] = None,
    title: TitleOption = "",
    where: WhereOption = None,
    before: BeforeOption = None,
    folder: ProjectOption = HERE,
) -> None:
    """Add a key figure."""
    part = FigurePart(
        value=Measure.parse(value),
        against=Measure.parse(against) if against else None,
        latest=Grouping.parse(latest) if latest else None,
        lower_is_better=lower_is_better,
        **_common(table_id, title, where),
    )
    _edit(folder, reports.AddReportPart(config_id, part, before))


@app.command()
def add_chart(
    config_id: ReportIdOption,
    table_id: TableIdOption,
    x: Annotated[str, Option(help=f"{_GROUPING}.")],
    y: Annotated[list[str] | None, Option(help=f"{_MEASURE}; repeatable.")] = None,
    kind: ChartKind = ChartKind.BAR,
    series: Annotated[str, Option(help="A column whose values get a colour each.")] = "",
    title: TitleOption = "",
    where: WhereOption = None,
    before: BeforeOption = None,
    folder: ProjectOption = HERE,
) -> None:
    """Add a chart."""
    measures = tuple(map(Measure.parse, y or ()))
    spec = ChartSpec(kind, Grouping.parse(x), measures, Grouping.parse(series) if series else None)
    _edit(folder, reports.AddReportPart(config_id, ChartPart(chart=spec, **_common(table_id, title, where)), before))


@app.command()
def add_pivot(
    config_id: ReportIdOption,
    table_id: TableIdOption,
    row: Annotated[list[str] | None, Option(help=f"{_GROUPING}; repeatable.")] = None,
    column: Annotated[list[str] | None, Option(help=f"{_GROUPING}; repeatable.")] = None,
    value: Annotated[list[str] | None, Option(help=f"{_MEASURE}; repeatable.")] = None,
    subtotals: bool = True,
    totals: bool = True,
    title: TitleOption = "",
    where: WhereOption = None,
    before: BeforeOption = None,
    folder: ProjectOption = HERE,
) -> None:
    """Add a pivot."""
    rows, columns = (tuple(map(Grouping.parse, texts or ())) for texts in (row, column))
    spec = PivotSpec(rows, columns, tuple(map(Measure.parse, value or ())), subtotals, totals)
    _edit(folder, reports.AddReportPart(config_id, PivotPart(pivot=spec, **_common(table_id, title, where)), before))


@app.command()
def add_table(
    config_id: ReportIdOption,
    table_id: TableIdOption,
    column: Annotated[list[str] | None, Option(help="A column to show; repeatable.", show_default="all")] = None,
    sort: Annotated[str, Option(help="A column to sort by.")] = "",
    descending: Annotated[bool, Option("--descending", help="The largest first.")] = False,
    limit: Annotated[int, Option(min=0, max=10**9, help="Only the first so many rows.", show_default="all")] = 0,
    total: Annotated[list[str] | None, Option(help="A column to add up; repeatable.", show_default="amounts")] = None,
    no_totals: Annotated[bool, Option("--no-totals", help="Add no column up.")] = False,
    title: TitleOption = "",
    where: WhereOption = None,
    before: BeforeOption = None,
    folder: ProjectOption = HERE,
) -> None:
    """Add a table's rows."""
    with opened(folder) as (project, task):
        columns = project.storage.table(TableId.parse(table_id), task).columns
        amounts = amounts_among([each for each in columns if not column or each.name in column])
        part = TablePart(
            columns=tuple(column or ()),
            sort=Sort(sort, descending) if sort else None,
            limit=limit,
            totals=() if no_totals else tuple(total or amounts),
            **_common(table_id, title, where),
        )
        _show(project, project.apply(reports.AddReportPart(config_id, part, before), task).result.document, task)


@app.command()
def add_text(
    config_id: ReportIdOption,
    text: Annotated[str, Option(help="Plain text.")],
    title: Annotated[str, Option(help="Its heading.")] = "",
    before: BeforeOption = None,
    folder: ProjectOption = HERE,
) -> None:
    """Add a text."""
    _edit(folder, reports.AddReportPart(config_id, TextPart(title=title, text=text), before))


@app.command()
def move_part(
    config_id: ReportIdOption, part_id: PartIdOption, before: BeforeOption = None, folder: ProjectOption = HERE
) -> None:
    """Move a part above another, or to the end."""
    _edit(folder, reports.MoveReportPart(config_id, part_id, before))


@app.command()
def remove_part(config_id: ReportIdOption, part_id: PartIdOption, folder: ProjectOption = HERE) -> None:
    """Take a part out of a report."""
    _edit(folder, reports.RemoveReportPart(config_id, part_id))


@app.command("filter")
def set_filter(
    config_id: ReportIdOption,
    column: Annotated[str, Option(help="It narrows every part whose table has this column.")],
    value: Annotated[list[str] | None, Option(help="A value to keep; repeatable.")] = None,
    last: Annotated[str, Option(help='The last periods of the data, such as "6 months".')] = "",
    table_id: Annotated[str, Option(help="The table whose latest date counts.", show_default="the first")] = "",
    remove: Annotated[bool, Option("--remove", help="Take the filter off.")] = False,
    folder: ProjectOption = HERE,
) -> None:
    """Filter the whole report."""
    if sum(map(bool, (value, last, remove))) != 1:
        raise BadParameter("Give --value, --last or --remove.")
    window = re.fullmatch(rf"([1-9][0-9]{{0,8}})? *({'|'.join(CALENDAR_PERIODS)})s?", last.strip().lower())
    if last and not window:
        raise BadParameter(f'Write --last like "6 months". The periods are {", ".join(CALENDAR_PERIODS)}.')
    new = ReportFilter(column, tuple(value or ()))
    if window:
        new = ReportFilter(column, (), int(window[1] or 1), Period(window[2]), table_id)
    _edit(folder, reports.RemoveReportFilter(config_id, column) if remove else reports.SetReportFilter(config_id, new))


@app.command()
def export(
    config_id: ReportIdOption,
    output: Annotated[list[Path], Option(help="An .xlsx, .pdf or .html file; repeatable.")],
    split_by: Annotated[str, Option(help="A column. Each of its values gets a file with only its rows.")] = "",
    link: Annotated[bool, Option("--link", help="Let `update` keep the file current.")] = False,
    overwrite: OverwriteOption = False,
    dry_run: DryRunOption = False,
    folder: ProjectOption = HERE,
) -> None:
    """Write a report to a file."""
    try:
        done = apply(folder, reports.ExportReport(config_id, tuple(output), split_by, link, overwrite), dry_run)
    except FileHeldBack as error:
        raise FileHeldBack(f"{error} Add --overwrite to replace it.") from error
    _tell(done, dry_run)


@app.command()
def deliver(
    config_id: ReportIdOption,
    overwrite: OverwriteOption = False,
    dry_run: DryRunOption = False,
    folder: ProjectOption = HERE,
) -> None:
    """Write the linked files that are out of date or gone, from the data as it is now."""
    _tell(apply(folder, reports.DeliverReport(config_id, overwrite), dry_run), dry_run)


@app.command()
def unlink(
    config_id: ReportIdOption,
    output: Annotated[Path, Option(help="The linked file, as `report show` gives it.")],
    folder: ProjectOption = HERE,
) -> None:
    """Stop keeping a file current. The file stays."""
    _edit(folder, reports.UnlinkReport(config_id, output))


add_document_commands(app, "report", "--config-id", "--report-id")


def _common(table_id: str, title: str, where: list[str] | None) -> dict[str, Any]:
    """Several values for one column keep the rows that have any of them."""
    values: dict[str, list[str]] = {}
    for column, is_pair, value in (text.partition("=") for text in where or ()):
        if not is_pair:
            raise BadParameter(f'Write --where as COLUMN=VALUE, not "{column}".')
        values.setdefault(column, []).append(value)
    return {"table": table_id, "title": title, "where": tuple(Filter.one_of(*each) for each in values.items())}


def _edit(folder: Path, operation: Operation[Saved[Report]]) -> None:
    with opened(folder) as (project, task):
        _show(project, project.apply(operation, task).result.document, task)


def _show(project: Project, report: Report, task: Task) -> None:
    state = project.deliveries.states([report], project.storage.tables(task))[report.id]
    lines = [report.name, *(f"Filter: {each}" for each in report.filters)]
    for part in report.parts:
        source = one_line(part.text)[:60] if isinstance(part, TextPart) else part.table
        lines.append("  " + " · ".join(filter(None, [f"{part.id}: {noun_of(part)}", title_of(part), source])))
    for each in state.links:
        split = f", one for each {each.link.split_by}" * bool(each.link.split_by)
        lines.append(f"Linked: {each.link.file}{split}: {each.status}. {each.why}".strip())
    links = [{"file": e.link.file, "split_by": e.link.split_by, "state": e.status, "why": e.why} for e in state.links]
    data = {"id": report.id, "name": report.name, "filters": report.filters, "parts": report.parts, "links": links}
    console.answer({**data, "problems": state.problems}, "\n".join([*lines, *state.problems]))


def _tell(done: Delivered, dry_run: bool) -> None:
    text = str(done).replace("Wrote", "Would write", int(dry_run))
    if done.held_back:
        raise FileHeldBack(f"{text} Add --overwrite to replace it.")
    if done.failures:
        raise InvalidInput(text)
    console.answer({"files": list(map(str, done.written))}, text)
