"""A report's page: its filters and parts, beside the panel of the selected part and its delivered files."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent

from tablemill.model import reports
from tablemill.model.reports import ChartPart, DataPart, FigurePart, Part, PivotPart, Report, TablePart, TextPart
from tablemill.model.tables import Table
from tablemill.model.task import Task
from tablemill.model.wording import moment
from tablemill.reports.contents import Contents, Section
from tablemill.ui.components.documents.document_tab import DocumentPage
from tablemill.ui.components.documents.header import DocumentHeader
from tablemill.ui.components.documents.open_document import OpenDocument, OpenDocuments
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.features.reports.delivering import DeliveredCard, ExportReportDialog
from tablemill.ui.features.reports.filter_bar import FilterBar
from tablemill.ui.features.reports.part_cards import PartCards
from tablemill.ui.features.reports.part_panel import PartPanel
from tablemill.ui.features.reports.report_states import ReportStates
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.folding import SidePanel
from tablemill.ui.kit.theme import icon
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    button,
    column,
    configured,
    label,
    panel,
    plain_tip,
    row,
    scrolling,
    styled,
)

_KINDS: dict[str, type[Part]] = {
    "+ Figure": FigurePart,
    "+ Chart": ChartPart,
    "+ Pivot": PivotPart,
    "+ Table": TablePart,
    "+ Text": TextPart,
}
_PAUSE_MILLISECONDS = 60
_SIDE_WIDTH = 276


class ReportPage(DocumentPage):
    def __init__(
        self,
        session: ProjectSession,
        states: ReportStates,
        documents: OpenDocuments[Report, OpenDocument[Report]],
        document: OpenDocument[Report],
        menu: Callable[[], list[Action]],
    ) -> None:
        super().__init__()
        self.document, self._session, self._states = document, session, states
        self.contents: Contents | None = None
        self._grounds: object = None  # the filters and tables that `contents` rests on
        adders = panel(row(*(button(t, partial(self._add, kind), "link") for t, kind in _KINDS.items()), spacing=0))
        header = DocumentHeader(session, documents, document, menu, label("Report", "chip"), adders)
        configured(header.run, text=" Export…", accessibleName="Export", icon=icon("download-simple", "on_accent"))
        header.run_wanted.connect(self._export)
        header.show_running(False)
        self.filters, self._as_of = FilterBar(session, document), ElidedLabel(role="muted")
        self.cards, self.panel = PartCards(session, document), PartPanel(session, document)
        self.delivered = DeliveredCard(session, states, document, self._export)
        self.cards.selection_changed.connect(self.panel.show_part)
        self.panel.show_part(self.cards.selected)
        top = row(self.filters, self._as_of, grow=self.filters)
        top.setAlignment(self._as_of, Qt.AlignmentFlag.AlignVCenter)
        side = scrolling(panel(column(self.panel, self.delivered, STRETCH, spacing=12, margins=(0, 0, 0, 12))))
        main = column(top, self.cards, spacing=10, grow=self.cards)
        self._side = SidePanel(side, _SIDE_WIDTH)
        body = row(main, self._side, spacing=0, grow=main)
        self.setLayout(column(header, body, spacing=11, margins=(21, 13, 20, 0), grow=body))
        self._pause = configured(QTimer(self), singleShot=True, interval=_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._work_out)
        for signal in (document.changed, session.tables_changed):
            signal.connect(self._outdate)
        states.changed.connect(self._show_age)
        self._outdate()

    def commands(self) -> list[Action]:
        stack = self.document.undo_stack
        return [
            Action("Undo", stack.undo, enabled=stack.canUndo),
            Action("Redo", stack.redo, enabled=stack.canRedo),
            Action("Versions", self.document.show_versions),
        ]

    def showEvent(self, event: QShowEvent) -> None:
        self._outdate()

    def _export(self) -> None:
        ExportReportDialog(self, self._session, self._states, self.document).open()

    def _add(self, kind: type[Part]) -> None:
        part: Part = TextPart()
        if not issubclass(kind, TextPart):
            if (table := self._likely_table()) is None:
                self._session.refuse("The project has no table yet. Import a file first.")
                return
            part = reports.first_part(kind, str(table.id), table.columns)
        self.document.try_edit(f"Add a {reports.noun_of(part)}", reports.add_part(self.document.value, part))
        self._side.set_open(True)
        if isinstance(part, TextPart):
            self.panel.start_writing()

    def _likely_table(self) -> Table | None:
        """That of the selected part or the last one, or else the newest that a transformation has made."""
        parts: list[DataPart] = sorted(self.document.value.data_parts(), key=lambda p: p.id == self.cards.selected)
        used = (self._session.table(part.table) for part in reversed(parts))
        tables = self._session.tables.values()
        newest = max(tables, key=lambda t: (bool(t.updated_by.transformation_id), t.updated_at), default=None)
        return next(filter(None, used), newest)

    def _outdate(self) -> None:
        self.setWindowTitle(self.document.value.name)
        self._pause.start()

    def _work_out(self) -> None:
        """Parts that have not changed are not worked out again."""
        if not self.isVisible():
            return
        session, report = self._session, self.document.value
        grounds = (report.filters, report.table_ids, list(map(session.table, report.table_ids)))
        kept: list[Section] = self.contents.sections if self.contents and grounds == self._grounds else []
        known = {section.part: section for section in kept if not section.problem}

        def work(task: Task) -> Contents:
            return session.project.reports.evaluation(report, task).contents(known=known)

        session.background.run(work, partial(self._take, grounds), owner=self, name="contents")

    def _take(self, grounds: object, contents: Contents) -> None:
        self.contents, self._grounds = contents, grounds
        self.cards.show_sections(contents.sections)
        self.filters.show_contents(contents)
        self._show_age()

    def _show_age(self) -> None:
        as_of, why = self.contents and self.contents.as_of, self._states.why_behind(self.document.value.id)
        self._as_of.setText(f"Data as of {moment(as_of)}{' · F6 updates it' * bool(why)}" if as_of else "")
        styled(self._as_of, "note" if why else "muted").setToolTip(plain_tip(why))
