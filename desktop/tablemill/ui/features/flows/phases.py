"""The phases of a flow with their tasks, which can be dragged into order."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from tablemill.model import flow_edits
from tablemill.model.flow_runs import FlowRun
from tablemill.model.flows import (
    ExportTask,
    Flow,
    FlowTask,
    Phase,
    ReloadTask,
    ReportTask,
    RunTask,
    WriteTask,
    notes_on,
    title_of,
)
from tablemill.model.wording import counted
from tablemill.ui.components.documents.open_document import OpenDocument
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.features.flows.flow_runs import FLOW_LOOKS
from tablemill.ui.features.flows.task_dialog import TaskDialog
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.dragging import INNER_HEIGHT, OUTER_HEIGHT, DragHandle, DropGap, ReorderDrag, under_a_rule
from tablemill.ui.kit.fields import NameField
from tablemill.ui.kit.screen_readers import WidgetList, WidgetListItem, describe, position
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    Glyph,
    button,
    column,
    label,
    panel,
    plain_tip,
    refill,
    restyle,
    row,
    scrolling,
    styled,
)

_ADDERS: dict[str, type[FlowTask]] = {
    "+ Reload": ReloadTask,
    "+ Transformation": RunTask,
    "+ Export": ExportTask,
    "+ Write": WriteTask,
    "+ Report": ReportTask,
}
TASK_ICONS: dict[type[FlowTask], str] = {
    RunTask: "code",
    ReloadTask: "upload-simple",
    ExportTask: "download-simple",
    WriteTask: "database",
    ReportTask: "presentation-chart",
}


class PhasesView(QWidget):
    """For dragging, a task's key is its place among all tasks, and a phase's is `~position`."""

    def __init__(self, session: ProjectSession, document: OpenDocument[Flow]) -> None:
        super().__init__()
        self._session, self._document = session, document
        self._cards = column(spacing=12)
        add = button("+ Phase", lambda: document.edit("Add a phase", flow_edits.add_phase(document.value)), "link")
        phases = WidgetList("Phases", self._cards)
        self._content = panel(column(phases, row(add, STRETCH), STRETCH, margins=(0, 0, 0, 12)))
        area = scrolling(self._content)
        self.drag = ReorderDrag(area, self._gaps, self._drop)
        self.setLayout(column(area))
        self.lines: dict[str, DragHandle] = {}  # by the id of the task
        self._headings: dict[str, DragHandle] = {}  # by the name of the phase
        self._phase_cards: list[QWidget] = []
        self._statuses: dict[str, Glyph] = {}
        self._run: FlowRun | None = None
        self._titles: dict[str, str] = {}
        document.changed.connect(self._show)
        session.transformations.changed.connect(self._show_new_titles)
        self._show()

    def show_run(self, run: FlowRun | None) -> None:
        self._run, ran = run, {task.id: task for task in run.tasks} if run else {}
        for phase in self._document.value.phases:
            for at, task in enumerate(phase.tasks):
                result, glyph = ran.get(task.id), self._statuses[task.id]
                word, *look = FLOW_LOOKS[result.status] if result else ("", "circle", "faint")
                outcome = result.text if result else ""
                glyph.show_icon(*look)
                glyph.setToolTip(plain_tip(outcome))
                facts = (position("task", at, len(phase.tasks)), *notes_on(task, self._titles), word, outcome)
                describe(self.lines[task.id], self._titles[task.id], *facts)

    def _current_titles(self) -> dict[str, str]:
        names = {each.id: each.name for each in self._session.transformations.listing.documents}
        return {task.id: title_of(task, names) for task in self._document.value.tasks()}

    def _show_new_titles(self) -> None:
        if self._current_titles() != self._titles:
            self._show()

    def _show(self) -> None:
        focused = next((name for name, handle in self._handles().items() if handle.hasFocus()), "")
        self.drag.abandon()
        self._titles, self.lines, self._headings, self._statuses = self._current_titles(), {}, {}, {}
        self._phase_cards = [self._card(at, phase) for at, phase in enumerate(self._document.value.phases)]
        refill(self._cards, *self._phase_cards)
        self.show_run(self._run)
        if handle := self._handles().get(focused):
            handle.setFocus()

    def _handles(self) -> dict[str, DragHandle]:
        """Every draggable row, under a name that stays the same when the row is moved."""
        return self.lines | {f"phase {name}": heading for name, heading in self._headings.items()}

    def _card(self, at: int, phase: Phase) -> QWidget:
        document, name = self._document, NameField("heading")
        name.label.setText(phase.name)
        name.setMinimumWidth(scaled(60))
        name.renamed.connect(
            lambda text: document.edit("Rename a phase", flow_edits.change_phase(document.value, at, name=text))
        )
        adders = [button(text, partial(self._ask, kind, at), "link") for text, kind in _ADDERS.items()]
        heading = DragHandle(
            self.drag, ~at, OUTER_HEIGHT, [name, STRETCH, *adders], partial(self._phase_menu, at, name)
        )
        self._headings[phase.name] = heading
        place = position("phase", at, len(document.value.phases))
        describe(heading, phase.name, place, counted(len(phase.tasks), "task"))
        hint = row(label("Add a task, or drag one here.", "muted"), margins=(24, 0, 0, 10))
        lines = [self._line(at, task) for task in phase.tasks]
        tasks = column(*(WidgetListItem(line, under_a_rule(line)) for line in lines), spacing=0)
        body = WidgetList("Tasks", tasks) if lines else hint
        return styled(WidgetListItem(heading, column(heading, body, spacing=0, margins=(6, 0, 8, 1))), "card")

    def _line(self, at: int, task: FlowTask) -> DragHandle:
        title, notes = self._titles[task.id], " · ".join(notes_on(task, self._titles))
        status = self._statuses[task.id] = Glyph()
        name, note = restyle(ElidedLabel(title), "off", not task.enabled), ElidedLabel(notes, "muted")
        note.setToolTip(plain_tip(notes))
        parts = [status, Glyph(TASK_ICONS[type(task)]), name, STRETCH, note]
        edit = partial(self._ask, type(task), at, task)
        line = DragHandle(self.drag, len(self.lines), INNER_HEIGHT, parts, partial(self._task_menu, task, edit), edit)
        self.lines[task.id] = line
        return line

    def _ask(self, kind: type[FlowTask], phase: int, task: FlowTask | None = None) -> None:
        TaskDialog(self, self._session, self._document, kind, phase, task, self._titles).open()

    def _phase_menu(self, at: int, name: NameField) -> list[Action]:
        flow, edit = self._document.value, self._document.try_edit
        up, down = (flow_edits.move_phase(flow, at, before) for before in (at - 1, at + 2))
        return [
            Action("Rename", name.start_editing, ("F2",)),
            *self._moves("Move a phase", up, down),
            Action("Delete", partial(edit, "Delete a phase", flow_edits.remove_phase(flow, at)), ("Del",), group=9),
        ]

    def _task_menu(self, task: FlowTask, ask: Callable[[], object]) -> list[Action]:
        flow, edit = self._document.value, self._document.try_edit
        toggled = flow_edits.change_task(flow, replace(task, enabled=not task.enabled))
        up, down = (flow_edits.nudge_task(flow, task, step) for step in (-1, 1))
        return [
            Action("Edit…", ask, ("Return",)),
            Action("Disable" if task.enabled else "Enable", partial(edit, "Switch a task", toggled)),
            *self._moves("Move a task", up, down),
            Action("Delete", partial(edit, "Delete a task", flow_edits.remove_task(flow, task.id)), ("Del",), group=9),
        ]

    def _moves(self, description: str, up: Flow, down: Flow) -> list[Action]:
        flow, edit = self._document.value, partial(self._document.try_edit, description)
        return [
            Action("Move up", partial(edit, up), ("Ctrl+Up",), group=1, enabled=lambda: up != flow),
            Action("Move down", partial(edit, down), ("Ctrl+Down",), group=1, enabled=lambda: down != flow),
        ]

    def _gaps(self, key: int) -> list[DropGap]:
        cards, keys = self._phase_cards, {id: key for key, id in enumerate(self.lines)}
        if key < 0:
            above = [DropGap(self.drag.line_at(card, -6), at) for at, card in enumerate(cards)]
            return [*above, DropGap(self.drag.line_at(cards[-1], cards[-1].height() + 6), None)]
        gaps = []
        for at, (phase, card) in enumerate(zip(self._document.value.phases, cards, strict=True)):
            gaps += [DropGap(self.drag.line_at(self.lines[task.id], 0), keys[task.id], at) for task in phase.tasks]
            gaps.append(DropGap(self.drag.line_at(card, card.height() - 4), None, at))
        return gaps

    def _drop(self, key: int, gap: DropGap) -> None:
        flow, tasks = self._document.value, list(self._document.value.tasks())
        if gap.card is None:
            self._document.try_edit("Move a phase", flow_edits.move_phase(flow, ~key, gap.before))
        else:
            before = None if gap.before is None else tasks[gap.before].id
            self._document.try_edit("Move a task", flow_edits.place_task(flow, tasks[key], gap.card, before))
