"""The metrics and parameters that a job logged to MLflow, and the way to MLflow's own page."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QHeaderView, QTreeWidgetItem, QWidget

from tablemill.model.names import one_line
from tablemill.model.tracking import TrackedRun
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.widgets import button, column, headed_list


class TrackedRuns(QWidget):
    def __init__(self, session: ProjectSession) -> None:
        super().__init__()
        self._session = session
        self._runs: list[TrackedRun] = []  # one for each row
        self.link = button("Open in MLflow", self._open, "link")  # for the owner to place
        self.rows = headed_list("Metrics and parameters", "Run", "Kind", "Name", "Value")
        self.rows.header().setMaximumSectionSize(360)
        self.rows.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.rows.itemActivated.connect(self._open)
        self.setLayout(column(self.rows))

    def show_runs(self, runs: Sequence[TrackedRun]) -> None:
        self.rows.clear()
        self._runs = []
        for run in runs:
            for at, (kind, name, text) in enumerate(run.values() or [("", "", "")]):
                QTreeWidgetItem(
                    self.rows, [f"{one_line(cell)}  " for cell in ("" if at else run.name, kind, name, text)]
                )
                self._runs.append(run)
        self.link.setVisible(bool(runs))

    def _open(self) -> None:
        run, session = self._runs[max(self.rows.currentIndex().row(), 0)], self._session
        work = partial(session.project.mlflow.address_of, run)
        session.background.run(work, lambda address: QDesktopServices.openUrl(QUrl(address)))
