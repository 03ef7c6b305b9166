"""Exporting a report, and the card that lists the files that Update keeps current."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from tablemill.api.operations.reports import DeliverReport, ExportReport
from tablemill.model.deliveries import Delivered, FileHeldBack, LinkState, LinkStatus
from tablemill.model.errors import Cancelled, InvalidInput, explain
from tablemill.model.file_names import NOT_IN_NAMES
from tablemill.model.names import one_line
from tablemill.model.reports import REPORT_FORMATS, Link, Report
from tablemill.model.tables import ColumnKind
from tablemill.model.wording import moment
from tablemill.ui.components.documents.open_document import OpenDocument
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.features.reports.filter_bar import report_tables
from tablemill.ui.features.reports.report_states import ReportStates
from tablemill.ui.kit.actions import Action, pop_up
from tablemill.ui.kit.background import Failure, Lane
from tablemill.ui.kit.cards import ListCard, list_entry
from tablemill.ui.kit.dialogs import Dialog, choose_folder, confirm, form
from tablemill.ui.kit.fields import Choice, LineEdit, check_box
from tablemill.ui.kit.paths import typed_path
from tablemill.ui.kit.widgets import STRETCH, ElidedLabel, button, configured, label, panel, plain_tip, row

_PROMISE = "Written again by Update when the data or the report has changed."


class Exporter:
    """Writes a report's files in the background, and asks before it overwrites one that was left alone."""

    def __init__(
        self, parent: QWidget, session: ProjectSession, states: ReportStates, document: OpenDocument[Report]
    ) -> None:
        self._window, self._session, self._states, self._document = parent.window(), session, states, document

    def export(self, request: ExportReport) -> None:
        self._document.apply(request, self._announce, "Link a file", partial(self._failed, request), Lane.WRITE)

    def deliver(self) -> None:
        self._document.apply(DeliverReport(self._document.value.id), self._announce, "", lane=Lane.WRITE)

    def _announce(self, done: Delivered) -> None:
        self._states.look_again()
        if not done.went_well:
            self._session.warn(str(done))
        else:
            shown = [Action("Show in folder", partial(open_file, path.parent)) for path in done.written[:1]]
            self._session.tell(str(done), *shown)

    def _failed(self, request: ExportReport, error: Failure) -> None:
        self._states.look_again()
        if isinstance(error, FileHeldBack) and not request.overwrite:
            text = f"{error}\n\nWhat is overwritten cannot be brought back."
            again = partial(self.export, replace(request, overwrite=True))
            confirm(self._window, "Overwrite all the same?", text, "Overwrite", again, is_final=True)
        elif not isinstance(error, Cancelled):
            self._session.warn(explain(error))


class ExportReportDialog(Dialog):
    """Its defaults deliver a workbook and a PDF to the project's folder of exports, and keep them current."""

    def __init__(
        self, parent: QWidget, session: ProjectSession, states: ReportStates, document: OpenDocument[Report]
    ) -> None:
        super().__init__(parent, "Export the report", "Export", self._export)
        report, self._project = document.value, session.project.path
        self._id, self._exporter = report.id, Exporter(parent, session, states, document)
        last = self._project / (report.links[-1].file if report.links else "exports/")
        self._formats = {suffix: check_box(name, suffix != ".html") for suffix, name in REPORT_FORMATS.items()}
        self._name = LineEdit(last.stem if report.links else NOT_IN_NAMES.sub("_", report.name))
        self._folder = configured(LineEdit(str(last.parent if report.links else last)), accessibleName="Folder")
        columns = (each for table in report_tables(session, report) for each in table.columns)
        splits = {
            c.name: f"One for each {one_line(c.name)}"
            for c in columns
            if c.kind not in (ColumnKind.FLOAT, ColumnKind.DECIMAL)
        }
        self._split = Choice({"": "One for the whole report", **splits}, "")
        self._link = check_box("Keep the files current with Update (F6)", True)
        browse = button("Browse…", self._browse)
        fields = form({"As": row(*self._formats.values(), STRETCH, spacing=16), "Name": self._name})
        for name, field in (("Folder", row(self._folder, browse)), ("Files", self._split), ("", self._link)):
            fields.addRow(label(name, "hint"), field)
        self._split.setAccessibleName("Files")
        self.add(fields)
        self.setMinimumWidth(560)
        self.ok.setFocus()

    def _browse(self) -> None:
        choose_folder(self, "Export to", Path(self._folder.text()), lambda path: self._folder.setText(str(path)))

    def _export(self) -> None:
        name, folder = self._name.text().strip(), self._project / typed_path(self._folder)
        if not name or NOT_IN_NAMES.search(name):
            raise InvalidInput('Give the files a name without any of < > : " / \\ | ? *')
        paths = tuple(folder / f"{name}{suffix}" for suffix, box in self._formats.items() if box.isChecked())
        if not paths:
            raise InvalidInput("Tick at least one kind of file.")
        request = ExportReport(self._id, paths, self._split.value, self._link.isChecked(), keep_existing=True)
        self._exporter.export(request)


class DeliveredCard(ListCard):
    def __init__(
        self,
        session: ProjectSession,
        states: ReportStates,
        document: OpenDocument[Report],
        export: Callable[[], object],
    ) -> None:
        super().__init__(
            "Delivered to", "Nothing yet. Export it once, and Update keeps the files current.", ("Add a file", export)
        )
        self._session, self._states, self._document = session, states, document
        self._write = button("Write now", lambda: self._exporter().deliver(), "link")
        self.add_tool(self._write)
        states.changed.connect(self._show)
        self._show()

    def _exporter(self) -> Exporter:
        return Exporter(self, self._session, self._states, self._document)

    def _show(self) -> None:
        state = self._states.of(self._document.value.id)
        links = state.links if state else ()
        held = [each.why for each in links if each.status is LinkStatus.HELD_BACK]
        words = label(f"{held[0]} Click it to overwrite it." if held else _PROMISE, "bad" if held else "muted", True)
        self.show_entries([*map(self._entry, links), panel(row(words, margins=(7, 3, 7, 0)))] if links else [])
        self._write.setVisible(bool(state and state.is_due))

    def _entry(self, state: LinkState) -> QWidget:
        file, split_by = Path(state.link.file), state.link.split_by
        name = f"{file.stem} - ‹{split_by}›{file.suffix}" if split_by else file.name
        is_current = state.written_at and not state.is_due
        when = moment(state.written_at) if state.written_at and is_current else str(state.status)
        role = "muted" if is_current else "bad" if state.status is LinkStatus.HELD_BACK else "note"
        parts = (ElidedLabel(name), STRETCH, label(when, role), 4)
        entry = list_entry(name, lambda: pop_up(entry, self._menu(state)), *parts)
        entry.setToolTip(plain_tip(f"{state.link.file}\n{state.why}".strip()))
        return entry

    def _menu(self, state: LinkState) -> list[Action]:
        link, report = state.link, self._document.value
        path = self._session.project.path / link.file
        again = ExportReport(report.id, (path,), link.split_by, keep_existing=True)
        is_ours = state.written_at is not None and not link.split_by and path.is_file() and not path.is_symlink()
        return [
            Action("Open", partial(open_file, path), enabled=lambda: is_ours),
            Action("Show in folder", partial(open_file, path.parent), enabled=path.parent.is_dir),
            Action(
                "Overwrite…" if state.status is LinkStatus.HELD_BACK else "Write again",
                partial(self._exporter().export, again),
                group=1,
            ),
            Action("Stop keeping it current", partial(self._unlink, link), group=2),
        ]

    def _unlink(self, link: Link) -> None:
        report = self._document.value
        self._document.try_edit("Unlink a file", replace(report, links=tuple(e for e in report.links if e != link)))


def open_file(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))
