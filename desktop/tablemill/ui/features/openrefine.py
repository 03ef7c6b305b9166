"""Opens a table in OpenRefine's own page, and brings the steps that were done there back as a code."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import QTimer, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from tablemill.api.operations.recipes import KeepRefineSteps
from tablemill.model.documents import Saved
from tablemill.model.errors import Cancelled, TablemillError, explain
from tablemill.model.languages import Language
from tablemill.model.mappings import InputMapping
from tablemill.model.recipes import RefineWork, Step
from tablemill.model.tables import Table
from tablemill.model.transformation import Transformation
from tablemill.model.wording import counted
from tablemill.ui.components.feature import Feature
from tablemill.ui.components.navigation import NavigatorNode
from tablemill.ui.components.script.script_feature import ScriptFeature
from tablemill.ui.components.script.script_page import ScriptPage
from tablemill.ui.components.session import Address, ProjectSession
from tablemill.ui.components.tabs import Page, Tabs
from tablemill.ui.kit.background import Failure, Lane
from tablemill.ui.kit.cards import ListCard
from tablemill.ui.kit.dialogs import confirm
from tablemill.ui.kit.widgets import STRETCH, button, column, configured, label, panel, row, scrolling

if TYPE_CHECKING:
    from tablemill.api.scripts import RefineSession

_KIND = "openrefine"
_POLL_MILLISECONDS = 1000
_MOST_SHOWN = 200
_STARTING, _BUSY = "Starting OpenRefine. Your browser opens when the table is there.", "Bringing the steps back…"
_NOT_REPEATABLE = (
    "A change to one cell or row cannot be repeated. Undo it, and use a facet or Apply to all identical cells."
)
_ADVICE = (
    "Clean the table in your browser. Each step shows up here. Bring them back, and a transformation "
    "repeats them on every run."
)


class OpenRefineFeature(Feature):
    """Work is known by the id of its table or transformation. It is remembered until it is brought back or dropped."""

    SECTION_RANK = 15

    changed = Signal()

    def __init__(self, session: ProjectSession, tabs: Tabs, transformations: ScriptFeature) -> None:
        super().__init__(session, tabs)
        self.work = session.memory.recall(_KIND, dict[str, RefineWork], {})
        self.running: dict[str, RefineSession] = {}
        self.news: dict[str, str] = {}  # why there is no OpenRefine for that work
        self.destroyed.connect(partial(_close_all, self.running))
        self._timer = configured(QTimer(self), interval=_POLL_MILLISECONDS)
        self._timer.timeout.connect(self._poll)
        tabs.register(_KIND, lambda key: RefinePage(self, key))
        transformations.page_made.connect(self._extend_page)

    def section(self) -> NavigatorNode | None:
        nodes = [
            NavigatorNode(
                Address(_KIND, key),
                work.source.destination,
                "diamond",
                detail=counted(len(work.new_steps), "new step") if work.new_steps else "open",
                open=partial(self._session.show, _KIND, key),
            )
            for key, work in self.work.items()
        ]
        section = NavigatorNode(Address("section", _KIND), "In OpenRefine", children=nodes, starts_open=True)
        return section if nodes else None

    def reasons_to_stay(self) -> list[str]:
        for key, opened in list(self.running.items()):
            with suppress(TablemillError):  # then the steps of the last look are kept
                self._take_steps(key, opened, opened.steps())
        return [
            f"{counted(len(work.new_steps), 'step')} on {work.source.destination} did not come back from OpenRefine "
            "yet. Closing ends OpenRefine. You can still bring the steps back when you next open the project."
            for key, work in self.work.items()
            if work.new_steps and key in self.running
        ]

    def open_table(self, table: Table) -> None:
        inputs = (InputMapping(str(table.id), table.id.name),)
        self._open(str(table.id), Transformation("", table.id.name, language=Language.OPENREFINE, inputs=inputs))

    def show_in_browser(self, key: str) -> None:
        if not QDesktopServices.openUrl(QUrl(page := self.running[key].page)):
            self._session.warn(f"No browser could be started. Open this address in one: {page}")

    def bring_back(self, key: str) -> None:
        def keep() -> None:
            work = self.work[key]
            joins = work.continues and self._session.transformations.holds(work.id)
            steps = work.new_steps if joins else work.steps
            if work.new_steps:
                request = KeepRefineSteps(tuple(steps), work.source, work.id * joins)
                self._session.apply(request, partial(kept, work.steps), failed=failed, lane=Lane.SAVE)
            else:
                self._set_news(key, "")

        def kept(steps: list[Step], saved: Saved[Transformation]) -> None:
            self.news.pop(key, None)
            work = self.work.get(key) if key in self.running else None
            self._put(key, work and replace(work, id=saved.document.id, kept=steps))
            self._session.show("transformation", saved.document.id)

        def failed(error: Failure) -> None:
            self._set_news(key, "")
            self._session.warn(explain(error))

        self._set_news(key, _BUSY)
        self._look(key, keep)

    def ask_to_stop(self, key: str) -> None:
        def ask() -> None:
            if (work := self.work.get(key)) and work.new_steps:
                text = f"{counted(len(work.new_steps), 'step')} did not come back yet, and will be lost."
                confirm(self._tabs, "Drop the steps?", text, "Drop", partial(self._drop, key), is_final=True)
            else:
                self._drop(key)

        self._look(key, ask)

    def _extend_page(self, page: ScriptPage) -> None:
        def go_on() -> None:
            id = page.document.value.id
            self._open(next((key for key, work in self.work.items() if work.id == id), id), page.document.to_try())

        def refresh() -> None:
            card.setVisible(page.document.value.language is Language.OPENREFINE)

        tip = "Opens the input in your browser, as these codes leave it. What you do there comes back as a new code."
        card = button("Continue in OpenRefine", go_on, tip=tip)
        page.add_card(card, at_top=True)
        page.document.changed.connect(refresh)
        refresh()

    def _open(self, key: str, document: Transformation) -> None:
        """Starts again with today's rows, unless steps are waiting."""

        def start() -> None:
            if (work := self.work.get(key)) and work.new_steps:
                if key in self.running:
                    self.show_in_browser(key)
            elif self.news.get(key) != _STARTING:
                self._stop(key)
                self.news[key] = _STARTING
                self._put(key, None)
                begin = partial(self._session.project.scripts.open_refine, document)
                self._session.background.run(begin, started, failed=failed, owner=self, name=f"start {key}")
            self._session.show(_KIND, key)

        def started(opened: "RefineSession") -> None:
            self.running[key] = opened
            del self.news[key]
            self._put(key, RefineWork(opened.source, document.id, opened.replayed, opened.replayed))
            self._timer.start()
            self.show_in_browser(key)

        def failed(error: Failure) -> None:
            self._set_news(key, "" if isinstance(error, Cancelled) else explain(error))

        self._look(key, start)

    def _poll(self) -> None:
        if not self.running:
            self._timer.stop()
        for key in self.running:
            self._look(key, lambda: None, f"poll {key}")

    def _look(self, key: str, then: Callable[[], object], name: str = "") -> None:
        """Reads the history as it is now, if OpenRefine still runs."""

        if key not in self.running:
            then()
            return
        opened, run = self.running[key], self._session.background.run

        def take(steps: list[Step] | None) -> None:
            if steps is not None:
                self._take_steps(key, opened, steps)
            elif self.running.get(key) is opened and not opened.is_running:
                self._stop(key)
                self._set_news(key, "OpenRefine has stopped. It may have run out of memory.")
            then()

        run(lambda _: opened.steps(), take, failed=lambda _: take(None), owner=self, name=name)

    def _take_steps(self, key: str, opened: "RefineSession", steps: list[Step]) -> None:
        if self.running.get(key) is opened and steps != self.work[key].steps:
            self._put(key, replace(self.work[key], steps=steps))

    def _stop(self, key: str) -> None:
        if opened := self.running.pop(key, None):
            self._session.background.clean_up(opened.close)

    def _drop(self, key: str) -> None:
        self._session.background.drop(self, f"start {key}")
        self._stop(key)
        self.news.pop(key, None)
        self._put(key, None)

    def _set_news(self, key: str, text: str) -> None:
        self.news[key] = text
        self.changed.emit()

    def _put(self, key: str, work: RefineWork | None) -> None:
        self.work = {k: each for k, each in (self.work | {key: work}).items() if each}
        self._session.memory.keep(_KIND, {k: each for k, each in self.work.items() if each.new_steps})
        self._session.memory.flush()
        self.section_changed.emit()
        self.changed.emit()


class RefinePage(Page):
    def __init__(self, feature: OpenRefineFeature, key: str) -> None:
        super().__init__()
        self._feature, self._key = feature, key
        self._state, self._steps = label(wrap=True), ListCard("New steps", "None yet.")
        self._stop = button("", partial(feature.ask_to_stop, key))
        self._browser = button("Show in the browser", partial(feature.show_in_browser, key))
        self._keep = button("Bring the steps back", partial(feature.bring_back, key), "primary")
        body = scrolling(panel(column(self._state, self._steps, STRETCH, spacing=14, margins=(21, 16, 20, 20))))
        title = f"{key.rpartition('.')[2][:28]} in OpenRefine"
        self.lay_out(title, STRETCH, row(self._stop, self._browser, self._keep), body=body)
        feature.changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        feature, key = self._feature, self._key
        work, news, is_running = feature.work.get(key), feature.news.get(key), key in feature.running
        if not (work or news):
            QTimer.singleShot(0, self, self.gone.emit)
        steps = work.new_steps if work else []
        state = _ADVICE if is_running else "OpenRefine has ended. These steps can still be brought back."
        if work and not work.continues:
            state += " You have undone steps that are in a code already, so all steps go to a new transformation."
        self._state.setText(news or state)
        self._stop.setText(
            "Stop OpenRefine" if is_running or news == _STARTING else "Drop the steps" if steps else "Close"
        )
        self._browser.setVisible(is_running)
        self._keep.setVisible(work is not None)
        self._keep.setEnabled(bool(steps) and news != _BUSY)
        self._steps.setVisible(work is not None)
        self._steps.show_entries([_line(*numbered) for numbered in list(enumerate(steps, 1))[-_MOST_SHOWN:]])


def _line(number: int, step: Step) -> QWidget:
    text = label(f"{number}.  {str(step.get('description'))[:300]}", wrap=True)
    warning = [] if "op" in step else [label(_NOT_REPEATABLE, "bad", wrap=True)]
    return panel(column(text, *warning, spacing=2, margins=(7, 3, 7, 3)))


def _close_all(running: dict[str, "RefineSession"]) -> None:
    for opened in running.values():
        opened.close()
