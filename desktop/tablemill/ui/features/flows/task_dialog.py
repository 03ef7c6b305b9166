"""The dialog that adds a task to a flow, or changes one."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QListWidget, QListWidgetItem, QSpinBox, QWidget

from tablemill.api.operations.flows import AllowOverwriting
from tablemill.model import flow_edits
from tablemill.model.errors import InvalidInput
from tablemill.model.flows import (
    MAX_RETRIES,
    MAX_RETRY_SECONDS,
    ExportTask,
    Flow,
    FlowTask,
    ReloadTask,
    ReportTask,
    RunTask,
    WriteTask,
    check_flow,
    subject_of,
)
from tablemill.model.mappings import is_pattern
from tablemill.model.transfers import Destination, WriteMode
from tablemill.model.transformation import Transformation
from tablemill.ui.components.documents.open_document import OpenDocument
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.transfers.place_fields import DestinationFields
from tablemill.ui.kit.dialogs import choose_destination, form
from tablemill.ui.kit.fields import Choice, LineEdit, check_box
from tablemill.ui.kit.tab_order import OrderedDialog
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import STRETCH, button, column, configured, label, panel, refill, row, scrolling

_TITLES = {
    RunTask: "Run a transformation",
    ReloadTask: "Reload a table",
    ExportTask: "Export a table",
    WriteTask: "Write a table to a database",
    ReportTask: "Deliver a report",
}
_SUBJECTS: dict[type[FlowTask], str] = {RunTask: "Transformation", ReportTask: "Report"}
_NONE_TO_CHOOSE = {
    RunTask: "The project has no transformation yet.",
    ReloadTask: "No table came from a file or a database yet. Import one first.",
    ExportTask: "The project has no table yet.",
    WriteTask: "The project has no table yet.",
    ReportTask: "No report has a linked file yet. Export one, and choose to keep its files current.",
}
_TALLEST = 170


class TaskDialog(OrderedDialog):
    def __init__(
        self,
        parent: QWidget,
        session: ProjectSession,
        document: OpenDocument[Flow],
        kind: type[FlowTask],
        phase: int,
        task: FlowTask | None,
        titles: dict[str, str],
    ) -> None:
        super().__init__(parent, _TITLES[kind], "Save" if task else "Add", self._store)
        self._session, self._document, self._kind, self._phase, self._task = session, document, kind, phase, task
        self._transformations = {each.id: each for each in session.transformations.listing.documents}
        options = self._subjects()
        chosen = subject_of(task) if task else next(iter(options), "")
        self._subject = Choice(options, chosen)
        self._values = TaskValues()
        self._file = configured(LineEdit(task.file if isinstance(task, ExportTask) else ""), accessibleName="File")
        self._place: DestinationFields | None = None
        if kind is WriteTask:
            own = task if isinstance(task, WriteTask) else None
            to = own.to if own else Destination("", mode=WriteMode.REPLACE)
            self._place = DestinationFields(self, session, own.connection if own else "", to, may_stop=False)
            self._place.read_lists()
        self._retries = configured(QSpinBox(), maximum=MAX_RETRIES, suffix=" times", accessibleName="Retries")
        self._pause = configured(QSpinBox(), maximum=MAX_RETRY_SECONDS, suffix=" s apart", accessibleName="Pause")
        self._retries.setValue(task.retries if task else 0)
        self._pause.setValue(task.retry_seconds if task else 10)
        self._goes_on = check_box("Continue with the next phase all the same")
        self._goes_on.setChecked(bool(task and task.continue_on_failure))
        others = [[each.id for each in p.tasks if each != task] for p in document.value.phases[: phase + 1]]
        self._after = _TaskList(chain(*others), titles, task.after if task else ())
        self._causes = _TaskList(chain(*others[:phase]), titles, task.on_failure_of if task else ())
        self._lay_out()
        self._subject.currentIndexChanged.connect(self._show_subject)
        self._show_subject()

    def _subjects(self) -> dict[str, str]:
        if self._kind is RunTask:
            return {id: each.name for id, each in self._transformations.items()}
        if self._kind is ReportTask:
            return {each.id: each.name for each in self._session.reports.listing.documents if each.links}
        ids = [id for id, table in self._session.tables.items() if table.can_reload or self._kind is not ReloadTask]
        if self._kind is not ReloadTask:  # a flow may export what it is yet to make
            mapped = (m.destination for each in self._transformations.values() for m in each.outputs)
            ids = [*(id for id in mapped if not is_pattern(id) and "{{" not in id), *ids]
        return {id: id for id in ids}

    def _lay_out(self) -> None:
        fields: dict[str, QWidget | QLayout] = {_SUBJECTS.get(self._kind, "Table"): self._subject}
        if self._kind is RunTask:
            fields["Values"] = self._values
        elif self._kind is ExportTask:
            fields["File"] = row(self._file, button("Browse…", self._browse))
        elif self._place:
            fields |= self._place.fields
        fields |= {"If it fails, retry": row(self._retries, self._pause, STRETCH), "": self._goes_on}
        lists = {"Only if one fails": self._causes, "Runs after": self._after}
        self._form = form(fields | {name: tasks for name, tasks in lists.items() if tasks.count()})
        self.add(self._form)
        if self._after.count():
            self.add(label("It waits for the tasks that it runs after, and is skipped if one fails.", "muted"))
        self.setMinimumWidth(580)
        self._subject.setFocus()

    def _show_subject(self) -> None:
        subject, task = self._subject.value, self._task
        self._file.setPlaceholderText(f"exports/{subject.rpartition('.')[2]}.xlsx")
        if self._kind is RunTask:
            own = task if isinstance(task, RunTask) and task.transformation == subject else None
            self._values.show_variables(self._transformations.get(subject), own)
            self._form.setRowVisible(self._values, not self._values.is_empty)

    def _browse(self) -> None:
        proposal = self._session.project.path / Path(self._file.text() or self._file.placeholderText()).name
        choose_destination(self, "Export to", str(proposal), lambda path: self._file.setText(str(path)))

    def _store(self) -> None:
        flow, old, subject = self._document.value, self._task, self._subject.value
        if not subject:
            raise InvalidInput(_NONE_TO_CHOOSE[self._kind])
        common: dict[str, Any] = {
            "id": old.id if old else flow_edits.unused_task_id(flow, self._kind, subject),
            "enabled": old.enabled if old else True,
            "continue_on_failure": self._goes_on.isChecked(),
            "retries": self._retries.value(),
            "retry_seconds": self._pause.value(),
            "after": self._after.ticked,
            "on_failure_of": self._causes.ticked,
        }
        task = self._made(subject, common)
        if not old and self._phase >= len(flow.phases):
            return
        flow = flow_edits.change_task(flow, task) if old else flow_edits.place_task(flow, task, self._phase)
        if isinstance(task, ExportTask) and task.enabled:
            check_flow(flow)
            self._session.project.flows.sharing_file(flow, task)
        self._document.edit("Change a task" if old else "Add a task", flow)

    def _made(self, subject: str, common: dict[str, Any]) -> FlowTask:
        old = self._task
        if self._kind is RunTask:
            value_set, variables = self._values.chosen
            return RunTask(transformation=subject, value_set=value_set, variables=variables, **common)
        if self._kind is ReloadTask:
            return ReloadTask(table=subject, **common)
        if self._kind is ReportTask:
            return ReportTask(report=subject, **common)
        if place := self._place:
            to, id = place.destination, place.connection_id
            return WriteTask(
                table=subject, connection=id, destination=to.table, schema=to.schema, mode=to.mode, **common
            )
        file = self._file.text().strip() or self._file.placeholderText()
        if not (isinstance(old, ExportTask) and old.file == file):  # an unchanged file is not a consent to it
            [file] = self._session.project.apply(AllowOverwriting((Path(file),))).result
        return ExportTask(table=subject, file=file, **common)


class _TaskList(QListWidget):
    """Other tasks of the flow, to tick."""

    def __init__(self, ids: Iterable[str], titles: dict[str, str], ticked: tuple[str, ...]) -> None:
        super().__init__()
        self.setMaximumHeight(scaled(96))
        self._items = {id: QListWidgetItem(titles[id], self) for id in ids}
        for id, item in self._items.items():
            item.setCheckState(Qt.CheckState.Checked if id in ticked else Qt.CheckState.Unchecked)

    @property
    def ticked(self) -> tuple[str, ...]:
        return tuple(id for id, item in self._items.items() if item.checkState() is Qt.CheckState.Checked)


class TaskValues(QWidget):
    """A choice of value set, and a field for each variable. An empty field shows in grey the value that applies."""

    def __init__(self) -> None:
        super().__init__()
        self._document: Transformation | None = None
        self._fields: dict[str, LineEdit] = {}
        self._blanked: set[str] = set()  # the task gives these an empty text, which no field can show
        self._value_set = configured(Choice({"": "Defaults"}, ""), accessibleName="Value set")
        self._value_set.currentIndexChanged.connect(self._show_fallbacks)
        self._lines = column()
        self._area = scrolling(panel(self._lines))
        self.setLayout(column(self._value_set, self._area))

    @property
    def is_empty(self) -> bool:
        return self._value_set.isHidden() and not self._fields

    @property
    def chosen(self) -> tuple[str, dict[str, str | int]]:
        """The name of the chosen value set, and the values that override it."""
        texts = {name: field.text() for name, field in self._fields.items()}
        return self._value_set.value, {name: text for name, text in texts.items() if text or name in self._blanked}

    def show_variables(self, document: Transformation | None, task: RunTask | None) -> None:
        """Makes a field for each variable. `document` is None if the task's transformation was deleted."""
        given, sets = task.variables if task else {}, document.value_sets if document else {}
        self._document, self._blanked = document, {name for name, value in given.items() if value == ""}
        self._value_set.show_options({"": "Defaults"} | {name: name for name in sets}, task.value_set if task else "")
        self._value_set.setHidden(self._value_set.count() == 1)
        self._fields = {
            name: LineEdit(str(given.get(name, ""))) for name in (document.variables if document else given)
        }
        lines = form({**self._fields})
        lines.setRowWrapPolicy(lines.RowWrapPolicy.WrapLongRows)
        lines.setContentsMargins(0, 0, 0, 0)
        refill(self._lines, body := panel(lines))
        self._area.setFixedHeight(min(body.sizeHint().height(), _TALLEST))
        self._show_fallbacks()

    def _show_fallbacks(self) -> None:
        if document := self._document:
            values = {**document.variables, **document.value_sets.get(self._value_set.value, {})}
            for name, field in self._fields.items():
                field.setPlaceholderText("empty" if name in self._blanked else values[name])
