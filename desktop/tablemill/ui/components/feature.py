"""The base class of everything in `ui.features`."""

from PySide6.QtCore import QObject, Signal

from tablemill.ui.components.navigation import NavigatorNode
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.kit.actions import Action


class Feature(QObject):
    """One part of the window, such as Storage or flows.

    A feature registers its kinds of tab with `Tabs.register` when it is made. It overrides the methods below for what
    else it has.
    """

    SECTION_RANK = 0  # the navigator shows the sections in rising order

    section_changed = Signal()

    def __init__(self, session: ProjectSession, tabs: Tabs) -> None:
        super().__init__(session)
        self._session, self._tabs = session, tabs

    def commands(self) -> list[Action]:
        """Its entries in the menu bar. Shortcuts, their list in Help and search are built from them too."""
        return []

    def section(self) -> NavigatorNode | None:
        """Its section of the navigator, which is asked for again after `section_changed`."""
        return None

    def searchable(self) -> dict[str, list[NavigatorNode]]:
        """What search can find besides its commands and its section, by the heading to list it under."""
        return {}

    def reasons_to_stay(self) -> list[str]:
        """A sentence for each thing that closing the project now would interrupt."""
        return []

    def save_now(self) -> list[str]:
        """Saves its open documents before it returns, with a sentence for each that could not be saved."""
        return []
