"""The pane with the result of the code that was last tried."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget

from tablemill.engine.previews.previewer import Preview
from tablemill.engine.sheets.sheet import Sheet
from tablemill.model.errors import explain
from tablemill.model.jobs import CodeRun, Status
from tablemill.model.mappings import InputMapping
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.model.wording import duration
from tablemill.ui.components.data_view.data_view import DataView
from tablemill.ui.components.script.analysis import ScriptAnalysis
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.background import Failure, Lane
from tablemill.ui.kit.widgets import Message, button, label


class PreviewPane(QStackedWidget):
    ended = Signal(bool)  # whether a code failed
    filled = Signal()  # a preview has started, or a table was put on show

    def __init__(self, session: ProjectSession, analysis: ScriptAnalysis, hint: str) -> None:
        super().__init__()
        self._session, self._analysis = session, analysis
        self._hint = hint
        self._failed_on: tuple[InputMapping, ...] | None = None  # the inputs of the preview whose problem is on show
        self.task: Task | None = None
        self._running_key = 0
        self.shown_key = 0  # of the code whose result is on show
        self.data = DataView(session)
        self._cancel = button("Cancel", self.cancel)
        self._message = Message(hint, self._cancel)
        self._refusal = label(role="bad", wrap=True)
        self._refusal.setContentsMargins(12, 6, 12, 6)
        self.data.add_above(self._refusal)
        self.addWidget(self._message)
        self.addWidget(self.data)
        self._cancel.hide()

    def start(self, document: Transformation, index: int, work: Callable[[Task], Preview], lane: Lane) -> None:
        """Runs a preview. A newer one cancels it, unless it runs in a lane that changes data."""
        self._stop_showing_progress()
        block, code = list(document.codes())[index]
        self._running_key, title = code.key, self._analysis.title_of(code)
        self._analysis.show_runs(document, [CodeRun(index, block.name, title, Status.RUNNING)], None)
        self._say(f"Running {title}…")
        self._cancel.show()
        self.filled.emit()
        take, name = partial(self._take, document), "preview" * (lane is Lane.READ)
        self.task = self._session.background.run(work, take, failed=self._fail, lane=lane, owner=self, name=name)

    def cancel(self) -> None:
        if self.task:
            self.task.cancel()

    def follow_inputs(self, inputs: tuple[InputMapping, ...]) -> None:
        """Takes a problem away once the inputs have changed, since it may name the very table that was added."""
        if self._failed_on not in (None, inputs):
            self._say(self._hint)

    def show_sheet(self, sheet: Sheet, caption: str = "") -> None:
        self._put(sheet, caption)
        self.filled.emit()

    def _put(self, sheet: Sheet, caption: str) -> None:
        self.shown_key, self._failed_on = 0, None
        self._refusal.hide()
        self.data.show_sheet(sheet, caption)
        self.setCurrentWidget(self.data)

    def _take(self, document: Transformation, preview: Preview) -> None:
        key = self._running_key
        self._stop_showing_progress()
        self._analysis.show_runs(document, preview.codes, preview.problem)
        if preview.sheet:
            self.data.input_tables = [mapping.source for mapping in document.inputs]
            self._put(preview.sheet, " · ".join(filter(None, [duration(preview.seconds), preview.note])))
            self.shown_key = key
            self._refusal.setText(str(preview.problem or ""))
            self._refusal.setVisible(bool(preview.problem))
        else:
            self._say(str(preview.problem or "Done. That made no table to show."))
            self._failed_on = document.inputs if preview.problem else None
        self.ended.emit(bool(preview.problem and preview.problem.place))

    def _fail(self, error: Failure) -> None:
        self._stop_showing_progress()
        self._say(explain(error))
        self.ended.emit(False)

    def _stop_showing_progress(self) -> None:
        self._analysis.forget_run(self._running_key)
        self.task, self._running_key = None, 0
        self._cancel.hide()

    def _say(self, text: str) -> None:
        self._failed_on = None
        self.data.pause()
        self._message.say(text)
        self.setCurrentWidget(self._message)
