"""The status bar: the project on the left, the work in progress on the right."""

from PySide6.QtWidgets import QFrame, QWidget

from tablemill.model.wording import file_size
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.background import Lane, PendingWork
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import STRETCH, ElidedLabel, ProgressBar, button, panel, row, styled


class StatusBar(QFrame):
    def __init__(self, session: ProjectSession, tool: QWidget) -> None:
        super().__init__()
        self._session = session
        self._project = ElidedLabel(session.project.name, "muted")
        self.activity = ElidedLabel(role="muted")
        self._bar = ProgressBar()
        self._cancel = button("Cancel", self._cancel_work, "link")
        self._busy = panel(row(self.activity, self._bar, self._cancel, spacing=10))
        styled(self, "chrome").setLayout(row(self._project, STRETCH, self._busy, tool, margins=(14, 0, 14, 0)))
        self.setMinimumHeight(scaled(28))
        self._busy.hide()
        session.tables_changed.connect(self._show_project)
        session.background.activity_changed.connect(self._show_activity)

    def _foremost(self) -> PendingWork | None:
        reporting = [work for work in self._session.background.pending if work.progress and not work.superseded]
        return min(reporting, key=lambda work: work.lane is not Lane.WRITE, default=None)

    def _show_project(self) -> None:
        self._project.setText(f"{self._session.project.name} · storage {file_size(self._session.storage_size)}")

    def _show_activity(self) -> None:
        work = self._foremost()
        self._busy.setVisible(work is not None)
        if work and work.progress:
            text, fraction = work.progress
            queued = sum(other.lane is Lane.WRITE and other is not work for other in self._session.background.pending)
            self.activity.setText(f"{text} · {queued} more waiting" if queued else text)
            self._bar.show_fraction(fraction)
            self._cancel.setVisible(work.slot is None)  # named work is a view loading itself; it ends with the view

    def _cancel_work(self) -> None:
        if work := self._foremost():
            work.task.cancel()
