"""The catalog as the window sees it: read when it is first needed, and kept fresh from then on."""

from PySide6.QtCore import QObject, QTimer, Signal

from tablemill.catalog.library import StepLibrary
from tablemill.catalog.specification import Specification
from tablemill.ui.kit.icon_fonts import icon_font
from tablemill.ui.kit.widgets import configured
from tablemill.ui.session import Session

_POLL_MILLISECONDS = 1000


class LiveShelf(QObject):
    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.value = StepLibrary()
        self._timer = configured(QTimer(self), interval=_POLL_MILLISECONDS)
        self._timer.timeout.connect(self.look)

    def look(self) -> None:
        self._timer.start()
        self._session.background.run(lambda _: self._session.project.catalog.library(), self._take, owner=self)

    def _take(self, library: StepLibrary) -> None:
        if library is not self.value:
            was_read, self.value = bool(self.value.steps), library
            self.changed.emit()
            if was_read:
                self._session.transformations.changed.emit()  # their pages check again


def icon_of(specification: Specification | None) -> str:
    _, known = icon_font("fa5s")
    return f"fa5s.{specification.icon if specification and specification.icon in known else 'cog'}"
