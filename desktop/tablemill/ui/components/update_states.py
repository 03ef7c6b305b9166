"""Which transformations and tables are out of date, worked out again in the background after every change."""

from PySide6.QtCore import QObject, QTimer, Signal

from tablemill.api.updates import Survey
from tablemill.model.tables import Table
from tablemill.model.updates import Cause, State
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.widgets import configured

_PAUSE_MILLISECONDS = 60  # one change reaches the session as several
_FILE_POLL_MILLISECONDS = 2000
_COLOURS = {None: "good", Cause.CYCLE: "bad", Cause.FAILED: "bad", Cause.NEVER_RUN: "faint", Cause.VOLATILE: "muted"}


def state_colour(state: State) -> str:
    return _COLOURS.get(state.cause, "warning")


def _with_cause(survey: Survey) -> set[str]:
    """The transformations that are due because something changed, in them or before them."""
    found: set[str] = set()
    for id, state in survey.states.items():  # in dependency order
        causes = {reason.cause for reason in state.reasons} - {Cause.VOLATILE, Cause.UPSTREAM}
        if causes or found.intersection(survey.graph.needs[id]):
            found.add(id)
    return found


class UpdateStates(QObject):
    changed = Signal()

    def __init__(self, session: ProjectSession) -> None:
        super().__init__(session)
        self._session = session
        self.survey: Survey | None = None
        self._with_cause: set[str] = set()
        self._is_looking = self._look_again = False
        self._pause = configured(QTimer(self), singleShot=True, interval=_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._look)
        sources = (session.transformations.changed, session.shared_code.changed)
        for source in (session.tables_changed, session.jobs_changed, *sources):
            source.connect(self._look_soon)
        file_timer = QTimer(self)
        file_timer.timeout.connect(self._look_at_files)
        file_timer.start(_FILE_POLL_MILLISECONDS)

    def of(self, id: str) -> State | None:
        return self.survey.states.get(id) if self.survey else None

    def due(self) -> int:
        """How many transformations and linked tables an update would deal with."""
        plan = self.survey.plan() if self.survey else None
        return len(plan.states) + len(plan.changed_files) + len(plan.from_databases) if plan else 0

    def why_behind(self, table_id: str) -> str:
        """Says why an update would make a table again. It is empty if an update would leave the table alone."""
        if self.survey is None:
            return ""
        if table_id in self.survey.changed_files:
            table = self._session.table(table_id)
            return f"Its linked {table.source_noun if table else 'file'} has changed."
        states = (self.survey.states[id] for id in self.survey.graph.writers.get(table_id, ()))
        return "\n".join(
            f"{state.name} {'is out of date' if state.id in self._with_cause else 'always runs'}. {state.explanation}"
            for state in states
            if state.reasons
        )

    def is_behind(self, table_id: str) -> bool:
        """Whether a table is known to be out of date. That every update makes it again does not count."""
        if (survey := self.survey) is None:
            return False
        return table_id in survey.changed_files or not self._with_cause.isdisjoint(
            survey.graph.writers.get(table_id, ())
        )

    def _look_soon(self) -> None:
        self._pause.start()

    def _look(self) -> None:
        session, self._look_again = self._session, self._is_looking
        if not self._is_looking:
            self._is_looking = True
            documents, snippets = session.transformations.listing.documents, session.shared_code.listing.documents
            session.background.run(
                lambda task: session.project.updates.survey(task, documents, snippets),
                self._take,
                failed=lambda _: self._take(None),  # the session reports what is wrong with the project
                owner=self,
            )

    def _take(self, survey: Survey | None) -> None:
        old, self.survey, self._is_looking = self.survey, survey, False
        self._with_cause = _with_cause(survey) if survey else set()
        if not (old and survey and old[1:] == survey[1:]):
            self.changed.emit()
        if self._look_again:
            self._look()

    def _look_at_files(self) -> None:
        session = self._session

        def compare(changed: list[Table]) -> None:
            if self.survey and {str(table.id) for table in changed} != set(self.survey.changed_files):
                self._look()

        if linked := [table for table in session.tables.values() if table.is_linked]:
            session.background.run(lambda _: session.project.files.changed(linked), compare, owner=self, name="files")
