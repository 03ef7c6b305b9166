"""The Trash page and its entry in the View menu."""

from functools import partial

from tablemill.ui.components.documents.trash import TrashPage, TrashSource
from tablemill.ui.components.feature import Feature
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.kit.actions import Action


class TrashFeature(Feature):
    def __init__(self, session: ProjectSession, tabs: Tabs, sources: list[TrashSource]) -> None:
        super().__init__(session, tabs)
        tabs.register("trash", lambda _: TrashPage(session, sources))

    def commands(self) -> list[Action]:
        return [Action("Trash", partial(self._session.show, "trash"), (), "View")]
