"""Building reports, and writing them to files."""

from collections.abc import Sequence
from functools import partial, reduce
from pathlib import Path

from msgspec.structs import replace

from tablemill.api.operation import Operation
from tablemill.api.services import Services
from tablemill.model import reports
from tablemill.model.deliveries import Delivered
from tablemill.model.documents import Saved
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.file_names import folded
from tablemill.model.names import TableId, one_line
from tablemill.model.reports import Part, Report, ReportFilter, TextPart
from tablemill.model.task import Task
from tablemill.reports.problems import ReportTables


class CreateReport(Operation[Saved[Report]], frozen=True):
    """Creates a report under a name that no other has. It refuses a part that its table cannot show."""

    name: str
    description: str = ""
    parts: tuple[Part, ...] = ()
    filters: tuple[ReportFilter, ...] = ()

    def perform(self, project: Services, task: Task) -> Saved[Report]:
        blank = Report(name=one_line(self.name), description=self.description)
        return project.reports.create(_filled(project, blank, self.parts, self.filters, task), task=task)


class EditReport(Operation[Saved[Report]], frozen=True):
    """Makes several changes to a report as one version. Its linked files stay as they are."""

    id: str
    parts: tuple[Part, ...] = ()  # each takes the place of the part with its id, or else is added
    filters: tuple[ReportFilter, ...] = ()  # each in place of any earlier one on its column
    remove_parts: tuple[str, ...] = ()  # by id
    remove_filters: tuple[str, ...] = ()  # by column
    change_description: str = "Edited"

    def perform(self, project: Services, task: Task) -> Saved[Report]:
        def edit(report: Report) -> Report:
            report = reduce(reports.remove_part, self.remove_parts, report)
            report = reduce(reports.remove_filter, self.remove_filters, report)
            return _filled(project, report, self.parts, self.filters, task)

        with project.database.holding(task):  # before the store's lock
            return project.reports.edit(self.id, edit, self.change_description, task)


class AddReportPart(Operation[Saved[Report]], frozen=True):
    """Adds a key figure, chart, pivot, table or text to a report. It refuses one that its table cannot show."""

    id: str
    part: Part  # with an empty id, it gets one from its title
    before: str | None = None  # the id of a part to stand above; by default a figure joins the others

    def perform(self, project: Services, task: Task) -> Saved[Report]:
        part = _checked_part(project, self.part, task)
        add = partial(reports.add_part, part=part, before=self.before)
        return project.reports.edit(self.id, add, f"Add a {reports.noun_of(part)}", task)


class MoveReportPart(Operation[Saved[Report]], frozen=True):
    """Moves a part of a report to stand above another, or last."""

    id: str
    part_id: str
    before: str | None = None

    def perform(self, project: Services, task: Task) -> Saved[Report]:
        move = partial(reports.move_part, id=self.part_id, before=self.before)
        return project.reports.edit(self.id, move, "Move a part", task)


class RemoveReportPart(Operation[Saved[Report]], frozen=True):
    """Takes a part out of a report."""

    id: str
    part_id: str

    def perform(self, project: Services, task: Task) -> Saved[Report]:
        return project.reports.edit(self.id, partial(reports.remove_part, id=self.part_id), "Delete a part", task)


class SetReportFilter(Operation[Saved[Report]], frozen=True):
    """Filters a whole report by a column, in place of any earlier filter on that column."""

    id: str
    filter: ReportFilter

    def perform(self, project: Services, task: Task) -> Saved[Report]:
        new = _checked_filter(project, project.reports.get(self.id), self.filter, task)
        return project.reports.edit(self.id, partial(reports.set_filter, new=new), "Filter the report", task)


class RemoveReportFilter(Operation[Saved[Report]], frozen=True):
    """Takes the filter on a column off a report."""

    id: str
    column: str

    def perform(self, project: Services, task: Task) -> Saved[Report]:
        remove = partial(reports.remove_filter, column=self.column)
        return project.reports.edit(self.id, remove, "Remove a filter", task)


class ExportReport(Operation[Delivered], frozen=True):
    """Writes a report to .xlsx, .pdf or .html files. A file that is open, or was edited since, stops it."""

    id: str
    paths: tuple[Path, ...]
    split_by: str = ""  # a column; each of its values gets a file that holds only its rows
    link: bool = False  # Update keeps the files current from now on
    overwrite: bool = False  # even a file that would be left alone
    keep_existing: bool = False  # also leaves a file alone that another program made

    def perform(self, project: Services, task: Task) -> Delivered:
        report = project.reports.get(self.id)
        links = {folded(link.file): link for link in (project.deliveries.link_to(p, self.split_by) for p in self.paths)}
        if not links:
            raise InvalidInput("Choose at least one file to write.")
        for file in (link.file for link in links.values()):
            if (other := project.reports.linking_to(file)) and other.id != report.id:
                raise InvalidInput(f"{file} is linked to the report {other.name}. Choose another name.")
        done = project.deliveries.export(report, list(links.values()), task, self.overwrite, self.keep_existing)

        def add_links(stored: Report) -> Report:
            return replace(stored, links=tuple(({folded(link.file): link for link in stored.links} | links).values()))

        if self.link:
            project.reports.edit(self.id, add_links, "Link a file", task)
        return done


class DeliverReport(Operation[Delivered], frozen=True):
    """Writes a report's linked files again where they are out of date or gone, from the data as it is now."""

    id: str
    overwrite: bool = False  # also those that are open, were edited, or belong to someone else

    def perform(self, project: Services, task: Task) -> Delivered:
        return project.deliveries.deliver(project.reports.linked(self.id), task, self.overwrite)


class UnlinkReport(Operation[Saved[Report]], frozen=True):
    """Stops keeping a report's file current. The file stays."""

    id: str
    path: Path

    def perform(self, project: Services, task: Task) -> Saved[Report]:
        def edit(report: Report) -> Report:
            files = [link.file for link in report.links]
            file = name if (name := self.path.as_posix()) in files else project.deliveries.link_to(self.path).file
            if file not in files:
                raise NotFound.among("link to", file, files)
            return replace(report, links=tuple(link for link in report.links if link.file != file))

        return project.reports.edit(self.id, edit, "Unlink a file", task)


def _filled(
    project: Services, report: Report, parts: Sequence[Part], filters: Sequence[ReportFilter], task: Task
) -> Report:
    for part in (_checked_part(project, each, task) for each in parts):
        if any(old.id == part.id for old in report.parts):
            report = replace(report, parts=tuple(part if old.id == part.id else old for old in report.parts))
        else:
            report = reports.add_part(report, part)
    for each in filters:
        report = reports.set_filter(report, _checked_filter(project, report, each, task))
    return report


def _checked_part(project: Services, part: Part, task: Task) -> Part:
    part = replace(part, title=one_line(part.title))
    if not isinstance(part, TextPart):
        part = replace(part, table=str(project.storage.table(TableId.parse(part.table), task).id))
        _check_shown(project, Report(name="", parts=(part,)), task)
    return part


def _checked_filter(project: Services, report: Report, wanted: ReportFilter, task: Task) -> ReportFilter:
    table, column = ReportTables(report, project.storage.tables(task)).of_filter(wanted)
    new = replace(wanted, column=column.name, table=str(table.id) if wanted.last else "")
    _check_shown(project, Report(name="", filters=(new,), parts=(reports.FigurePart(table=str(table.id)),)), task)
    return new


def _check_shown(project: Services, trial: Report, task: Task) -> None:
    if problems := project.reports.evaluation(trial, task).contents().problems:
        raise InvalidInput(problems[-1])
