"""Whether each report is sound and delivered, looked at again after every change and now and then for its files."""

from PySide6.QtCore import QObject, QTimer, Signal

from tablemill.model.deliveries import LinkStatus, ReportState
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.update_states import UpdateStates

_FILE_POLL_MILLISECONDS = 2000
_COLOURS = {"": "muted", "problem": "bad", LinkStatus.HELD_BACK: "bad", LinkStatus.DELIVERED: "good"}


class ReportStates(QObject):
    changed = Signal()

    def __init__(self, session: ProjectSession, updates: UpdateStates) -> None:
        super().__init__(session)
        self._session, self._updates = session, updates
        self._states: dict[str, ReportState] = {}
        session.tables_changed.connect(self.look_again)
        session.reports.changed.connect(self.look_again)
        updates.changed.connect(self.changed)
        timer = QTimer(self)
        timer.timeout.connect(self._look_at_files)
        timer.start(_FILE_POLL_MILLISECONDS)

    def of(self, id: str) -> ReportState | None:
        return self._states.get(id)

    def look(self, id: str) -> tuple[str, str]:
        """Its state in a word or two, and the colour that goes with it."""
        words = state.label if (state := self.of(id)) else ""
        if words == LinkStatus.DELIVERED and self.why_behind(id):
            words = "waiting"
        return words, _COLOURS.get(words, "warning")

    def explanation(self, id: str) -> str:
        return (state.explanation if (state := self.of(id)) else "") or self.why_behind(id)

    def why_behind(self, id: str) -> str:
        """Says which of its tables is out of date."""
        reports = (each for each in self._session.reports.listing.documents if each.id == id)
        behind = [table_id for each in reports for table_id in each.table_ids if self._updates.is_behind(table_id)]
        return f"{behind[0]} is out of date. Update (F6) brings it and the report up to date." if behind else ""

    def look_again(self) -> None:
        session = self._session
        reports, tables = session.reports.listing.documents, list(session.tables.values())
        if session.storage_is_loaded and (reports or self._states):
            session.background.run(
                lambda _: session.project.deliveries.states(reports, tables),
                self._take,
                failed=lambda _: None,  # Writing the file says what is wrong with it.
                owner=self,
                name="states",
            )

    def _look_at_files(self) -> None:
        if any(state.links for state in self._states.values()):
            self.look_again()

    def _take(self, states: dict[str, ReportState]) -> None:
        if states != self._states:
            self._states = states
            self.changed.emit()
