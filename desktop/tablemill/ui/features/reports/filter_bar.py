"""The filters of a whole report: a chip for each, and the dialogs that change them."""

from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QSpinBox, QWidget

from tablemill.model import reports
from tablemill.model.errors import explain
from tablemill.model.names import one_line
from tablemill.model.reports import CALENDAR_PERIODS, LONGEST_WINDOW, Report, ReportFilter
from tablemill.model.tables import Column, ColumnKind, Table
from tablemill.reports.contents import Contents
from tablemill.reports.problems import column_in
from tablemill.ui.components.documents.open_document import OpenDocument
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.actions import Action, pop_up
from tablemill.ui.kit.dialogs import Dialog, form
from tablemill.ui.kit.fields import Choice, search_field
from tablemill.ui.kit.theme import icon
from tablemill.ui.kit.widgets import STRETCH, button, column, configured, label, panel, plain_tip, refill, row

_WIDEST_CHIP = 220
_FIRST_WINDOW = 6
_MOST_LISTED = 1000


class FilterBar(QWidget):
    def __init__(self, session: ProjectSession, document: OpenDocument[Report]) -> None:
        super().__init__()
        self._session, self._document = session, document
        self._shown: object = None
        self._chips: dict[str, QWidget] = {}
        self._line, self._problems = row(spacing=5), label(role="bad", wrap=True)
        self._add = button("+ Filter", self._offer_columns, "link")
        top = row(self._line, self._add, STRETCH, spacing=3)
        top.addStrut(30)
        self.setLayout(column(top, self._problems, spacing=4))
        self._problems.hide()
        document.changed.connect(self._show)
        self._show()

    def show_contents(self, contents: Contents) -> None:
        for name, chip in self._chips.items():
            chip.setToolTip(plain_tip(contents.filters.get(name.lower(), "")[:500]))
        self._problems.setText(" ".join(contents.filter_problems))
        self._problems.setVisible(bool(contents.filter_problems))

    def _show(self) -> None:
        if (filters := self._document.value.filters) != self._shown:
            self._shown, self._chips = filters, {each.column: self._chip(each) for each in filters}
            refill(self._line, *self._chips.values())

    def _chip(self, filter: ReportFilter) -> QWidget:
        text = self.fontMetrics().elidedText(one_line(str(filter)), Qt.TextElideMode.ElideRight, _WIDEST_CHIP)
        chip = button(f"{text} ", partial(self._ask, filter))
        chip.setIcon(icon("caret-down"))
        chip.setLayoutDirection(Qt.LayoutDirection.RightToLeft)  # which puts the icon after the text
        return configured(chip, minimumWidth=40, accessibleName=f"Filter on {filter.column}")

    def _offer_columns(self) -> None:
        report, found = self._document.value, dict[str, tuple[Table, Column]]()
        for table in report_tables(self._session, report):
            for each in table.columns:
                found.setdefault(each.name.lower(), (table, each))
        for filter in report.filters:
            found.pop(filter.column.lower(), None)
        if found:
            pop_up(self._add, [Action(one_line(c.name), partial(self._start, t, c)) for t, c in found.values()])
        else:
            self._session.tell("Add a part first: a filter is on a column of the report's tables.")

    def _start(self, table: Table, subject: Column) -> None:
        """Dates get a moving window at once, and any other column asks for its values."""
        if subject.kind in (ColumnKind.DATE, ColumnKind.TIMESTAMP):
            window = ReportFilter(subject.name, last=_FIRST_WINDOW, table=str(table.id))
            self._document.try_edit("Filter the report", reports.set_filter(self._document.value, window))
        else:
            self._ask(ReportFilter(subject.name))

    def _ask(self, filter: ReportFilter) -> None:
        FilterDialog(self, self._session, self._document, filter).open()


def report_tables(session: ProjectSession, report: Report) -> list[Table]:
    return list(filter(None, map(session.table, report.table_ids)))


class FilterDialog(Dialog):
    def __init__(
        self, parent: QWidget, session: ProjectSession, document: OpenDocument[Report], filter: ReportFilter
    ) -> None:
        super().__init__(parent, f"Filter by {one_line(filter.column)}", "Apply", self._apply)
        self._document, self._filter, report = document, filter, document.value
        self._values, self._ticked = list(filter.values), dict.fromkeys(filter.values)
        found = {str(t.id): c for t in report_tables(session, report) if (c := column_in(t, filter.column))}
        self._by_window = Choice({False: "Chosen values", True: "The last periods of the data"}, bool(filter.last))
        self._search, self.list = search_field("Find a value"), configured(QListWidget(), accessibleName="Values")
        self._hint = label("Reading the values…", "muted")
        self._last = configured(QSpinBox(), minimum=1, maximum=LONGEST_WINDOW, accessibleName="Periods")
        self._last.setValue(filter.last or _FIRST_WINDOW)
        self._period = configured(
            Choice({p: f"{p}s" for p in CALENDAR_PERIODS}, filter.period), accessibleName="Period"
        )
        self._table = Choice({id: id for id in found}, filter.table or next(iter(found), ""))
        window = form({"The last": row(self._last, self._period), "Up to the latest date in": self._table})
        self._window = panel(column(window))
        self._choices = panel(column(self._search, self.list, self._hint))
        self.add(configured(self._by_window, accessibleName="Keep"), self._window, self._choices)
        may_be_dates = any(
            each.kind in (ColumnKind.DATE, ColumnKind.TIMESTAMP, ColumnKind.TEXT) for each in found.values()
        )
        self._by_window.setVisible(may_be_dates or bool(filter.last))
        if filter in report.filters:
            self.footer.insertWidget(0, button("Remove the filter", self._remove, "danger"))
        self._by_window.currentIndexChanged.connect(self._switch)
        self._search.textChanged.connect(self._fill)
        self.list.itemChanged.connect(self._tick)
        self._switch()
        session.background.run(
            lambda task: session.project.reports.evaluation(replace(report, filters=()), task).values_of(filter.column),
            self._take,
            failed=lambda error: self._hint.setText(explain(error)),
            owner=self,
            name="values",
        )

    def _switch(self) -> None:
        self._window.setVisible(self._by_window.value)
        self._choices.setVisible(not self._by_window.value)
        (self._last if self._by_window.value else self._search).setFocus()
        self.adjustSize()

    def _take(self, values: list[str]) -> None:
        self._values = list(dict.fromkeys([*values, *self._ticked]))
        self._fill()

    def _fill(self) -> None:
        matching = [value for value in self._values if self._search.text().lower() in value.lower()]
        self.list.blockSignals(True)
        self.list.clear()
        for value in matching[:_MOST_LISTED]:
            item = QListWidgetItem(one_line(value[:200]) or "(empty)", self.list)
            item.setData(Qt.ItemDataRole.UserRole, value)
            item.setCheckState(Qt.CheckState.Checked if value in self._ticked else Qt.CheckState.Unchecked)
        self.list.blockSignals(False)
        more = f"The first {_MOST_LISTED:,} of {len(matching):,}. Type to find another."
        self._hint.setText(more if len(matching) > _MOST_LISTED else "With none ticked, the report shows all.")

    def _tick(self, item: QListWidgetItem) -> None:
        self._ticked.pop(value := item.data(Qt.ItemDataRole.UserRole), None)
        if item.checkState() is Qt.CheckState.Checked:
            self._ticked[value] = None

    def _apply(self) -> None:
        new = ReportFilter(self._filter.column, tuple(self._ticked))
        if self._by_window.value:
            new = ReportFilter(new.column, (), self._last.value(), self._period.value, self._table.value)
        self._document.edit("Filter the report", reports.set_filter(self._document.value, new))

    def _remove(self) -> None:
        report = self._document.value
        kept = tuple(each for each in report.filters if each != self._filter)
        self._document.try_edit("Remove a filter", replace(report, filters=kept))
        self.reject()
