"""Transformations: their section of the navigator, their pages, and running them."""

from collections.abc import Callable
from functools import partial

from tablemill.model.jobs import Status
from tablemill.model.transformation import Transformation
from tablemill.ui.components.documents.script_document import ScriptDocument
from tablemill.ui.components.script.script_feature import ScriptFeature
from tablemill.ui.components.script.script_page import script_in_front
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.components.update_states import UpdateStates, state_colour
from tablemill.ui.features.transformations.running import JobLauncher, announce_job
from tablemill.ui.features.transformations.transformation_page import TransformationPage
from tablemill.ui.kit.actions import Action

Use = Callable[[TransformationPage], object]
_DOT = "mdi6.circle-medium"


class TransformationFeature(ScriptFeature):
    SECTION_RANK = 20
    _SHOWS_WHEN_EMPTY = True

    def __init__(self, session: ProjectSession, tabs: Tabs, states: UpdateStates) -> None:
        super().__init__(session, tabs, session.transformations, "Ctrl+N")
        self._runs, self._states = JobLauncher(session), states
        self._running: set[str] = set()
        self._runs.ended.connect(lambda run: announce_job(session, run.job, tabs.address))
        session.jobs_changed.connect(self._jobs_changed)
        states.changed.connect(self.section_changed)

    def commands(self) -> list[Action]:
        def command(label: str, keys: str, menu: str, run: Use, when: Use) -> Action:
            def on_page(use: Use) -> Callable[[], object]:
                return lambda: isinstance(page := script_in_front(self._tabs), TransformationPage) and use(page)

            return Action(label, on_page(run), tuple(keys.split()), menu, 1, on_page(when))

        return [
            *super().commands(),
            command("Run with…", "Ctrl+F5", "Run", lambda p: p.run_with(), lambda p: p.can_run_with),
            command("Show as DuckDB SQL", "", "View", lambda p: p.show_translation(), lambda p: p.is_translated),
        ]

    def _jobs_changed(self) -> None:
        self._running = {job.transformation_id for job in self._session.jobs if job.status is Status.RUNNING}
        self._announce()

    def _look(self, document: Transformation) -> tuple[str, str, str]:
        if document.id in self._running:
            return _DOT, "accent", "running"
        state = self._states.of(document.id)
        return (_DOT, state_colour(state), state.label) if state else (_DOT, "faint", "")

    def _tip(self, document: Transformation) -> str:
        state = self._states.of(document.id)
        return f"{document.description}\n\n{state.explanation if state else ''}".strip()

    def _make_page(self, document: ScriptDocument) -> TransformationPage:
        menu = partial(self._menu, document.value.id)
        return TransformationPage(self._session, self.documents, document, menu, self._runs)

    def _menu(self, id: str) -> list[Action]:
        document = self.documents.get(id)
        return [Action("Run", partial(self._runs.start, document)), *super()._menu(id)] if document else []

    def _deletion_effect(self, document: Transformation) -> str:
        return "The tables that it wrote stay in Storage."
