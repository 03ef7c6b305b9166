"""Gives the page of each transformation its steps, patterns and canvas."""

from collections.abc import Callable
from functools import partial

from tablemill.ui.canvas.page import CanvasPage
from tablemill.ui.catalog.commands import ask_for_step, code_actions, form_for
from tablemill.ui.catalog.grid_menu import step_actions
from tablemill.ui.catalog.shelves import LiveShelf
from tablemill.ui.catalog.steps import PageSteps
from tablemill.ui.kit.actions import Action
from tablemill.ui.patterns.dialog import ScdDialog
from tablemill.ui.script.feature import ScriptFeature
from tablemill.ui.script.page import CANVAS, ScriptPage
from tablemill.ui.session import Session


class CatalogFeature:
    def __init__(
        self, session: Session, transformations: ScriptFeature, current: Callable[[], ScriptPage | None]
    ) -> None:
        self.library, self._current = LiveShelf(session), current
        transformations.page_made.connect(self._equip)

    def commands(self) -> list[Action]:
        def command(label: str, keys: str, menu: str, group: int, run: Callable[[PageSteps], object]) -> Action:
            return Action(
                label, lambda: (steps := self._steps()) and run(steps), tuple(keys.split()), menu, group, self._steps
            )

        return [
            command("Add step…", "Ctrl+Alt+S", "Edit", 3, ask_for_step),
            command("Slowly changing dimension…", "", "Edit", 3, lambda steps: ScdDialog(steps).open()),
            command("Canvas", "Ctrl+3", "View", 1, lambda steps: steps.page.views.choose(CANVAS)),
        ]

    def _steps(self) -> PageSteps | None:
        page = self._current()
        return page.findChild(PageSteps) if page and page.document.value.language.is_sql else None

    def _equip(self, page: ScriptPage) -> None:
        self.library.look()
        steps = PageSteps(page, self.library)
        page.blocks.offer_steps(lambda block_key: ask_for_step(steps, block_key=block_key), partial(form_for, steps))
        page.blocks.code_actions.append(partial(code_actions, steps))
        page.previews.data.more_commands.append(partial(step_actions, steps))
        page.offer_canvas(partial(CanvasPage, steps))
        steps.added.connect(page.show_code)
