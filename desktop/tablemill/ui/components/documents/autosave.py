"""An open document: one immutable value that is changed only by undoable edits, and is saved automatically."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from tablemill.model.errors import InvalidInput, TablemillError, explain
from tablemill.model.names import match_name
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.background import Failure, Lane
from tablemill.ui.kit.widgets import configured

_RETRY_MILLISECONDS = 3000
_TYPING_PAUSE_SECONDS = 1.0


class NamedDocument(Protocol):
    """What every kind of document has, be it a transformation or a flow."""

    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...


T = TypeVar("T", bound=NamedDocument)


Answer = TypeVar("Answer")  # of the store, to a save


class AutosavedDocument(QObject, Generic[T, Answer]):
    _SAVE_MILLISECONDS = 0  # after the first unsaved edit, however fast the next ones come
    changed = Signal()
    save_state_changed = Signal()

    def __init__(self, session: ProjectSession, stored: T) -> None:
        super().__init__(session)
        self._session = session
        self.value = self._stored = stored
        self.save_error = ""
        self.undo_stack = QUndoStack(self)
        self._last_edit = ("", False)  # its description, and whether it was typing
        self._typed_at = 0.0
        self._saving = self._save_again = False
        self._after_save: list[Callable[[], object]] = []
        self._timer = configured(QTimer(self), singleShot=True)
        self._timer.timeout.connect(self.sync)

    @property
    def is_saved(self) -> bool:
        return self.value == self._stored

    @property
    def save_state(self) -> str:
        return "saved" if self.is_saved else "not saved" if self.save_error else "saving"

    @property
    def is_being_typed_in(self) -> bool:
        return time.monotonic() - self._typed_at < _TYPING_PAUSE_SECONDS

    def edit(self, description: str, value: T, typing: bool = False) -> None:
        """Makes an undoable edit. Keystrokes with one description and no pause between them undo together."""
        if value != self.value:
            self._typed_at = time.monotonic() if typing else 0
            self.undo_stack.push(_Edit(self, description, value, typing))

    def become(self, value: T, description: str, typing: bool) -> None:
        """Changes the value without leaving anything to undo."""
        self.value, self._last_edit = value, (description, typing)
        if not self._timer.isActive():
            self._timer.start(self._SAVE_MILLISECONDS)
        self.changed.emit()
        self.save_state_changed.emit()

    def notice(self, stored: T | None) -> None:
        """Syncs if the files no longer hold what was last saved. `stored` is None if they are unreadable."""
        if stored != self._stored or self.save_error:
            self.sync()

    def sync(self, then: Callable[[], object] | None = None) -> None:
        """Saves our edits and picks up those made elsewhere. `then` is called if that succeeds."""
        self._timer.stop()
        if then:
            self._typed_at = 0  # a command ends the typing
            self._after_save.append(then)
        self._save_again = self._saving
        if not self._saving:
            self._saving = True
            save, waiting, self._after_save = self._saver(), self._after_save, []
            done = partial(self._saved, self.value, waiting)
            self._session.background.run(lambda _: save(), done, failed=self._failed, lane=Lane.SAVE, owner=self)

    def save_now(self) -> None:
        """Saves before it returns, blocking the UI thread. This is for when closing or running cannot wait."""
        self._session.background.finish(Lane.SAVE)
        if not self.is_saved:
            try:
                self._saved(self.value, [], self._saver()())
            except (TablemillError, OSError) as error:
                self._failed(error)

    def _saver(self) -> Callable[[], Answer]:
        """Returns the background work that stores the edits so far on top of what the files hold."""
        raise NotImplementedError

    def _take(self, answer: Answer) -> T:
        """Returns what the files hold after the save."""
        raise NotImplementedError

    def _merged(self, base: T, mine: T, theirs: T) -> T:
        """Merges two edits of `base`. Where both changed the same thing, `theirs` wins."""
        raise NotImplementedError

    def _clash(self, base: T, mine: T, theirs: T) -> bool:
        return self._merged(base, mine, theirs) != self._merged(base, theirs, mine)

    def _saved(self, sent: T, waiting: list[Callable[[], object]], answer: Answer) -> None:
        stored = self._take(answer)
        if self._clash(self._stored, sent, stored) or self._clash(sent, self.value, stored):
            self._session.warn(
                f"{stored.name} was changed outside Tablemill while you edited it. Undo brings yours back."
            )
        self._stored, self.save_error, self._saving = stored, "", False
        self.edit("Changes made outside Tablemill", self._merged(sent, self.value, stored))
        self.save_state_changed.emit()
        if self._save_again:
            self.sync()
        for call in waiting:
            call()

    def _failed(self, error: Failure) -> None:
        self.save_error, self._saving, self._after_save = explain(error), False, []
        if not self.is_saved:
            self._timer.start(_RETRY_MILLISECONDS)
        self.save_state_changed.emit()


def save_now(documents: list[AutosavedDocument[Any, Any]]) -> list[str]:
    """Saves the documents before it returns, with a sentence for each that could not be saved."""
    for document in documents:
        document.save_now()
    return [f"{each.value.name} is not saved. {each.save_error}" for each in documents if not each.is_saved]


class _Edit(QUndoCommand):
    def __init__(
        self, document: AutosavedDocument[Any, Any], description: str, after: NamedDocument, typing: bool
    ) -> None:
        super().__init__(description)
        self._document, self._before, self._after, self._typing = document, document.value, after, typing
        self._at = time.monotonic()

    def redo(self) -> None:
        self._document.become(self._after, self.text(), self._typing)

    def undo(self) -> None:
        self._document.become(self._before, f"Undo: {self.text()}", False)

    def id(self) -> int:
        return 1 if self._typing else -1

    def mergeWith(self, other: QUndoCommand) -> bool:
        assert isinstance(other, _Edit)
        if other.text() != self.text() or other._at - self._at > _TYPING_PAUSE_SECONDS:
            return False
        self._after, self._at = other._after, other._at
        return True


def check_name(name: str, document: NamedDocument, everything: Iterable[NamedDocument]) -> None:
    if not name:
        raise InvalidInput("It needs a name.")
    if name != document.name and match_name(name, {other.name for other in everything if other.id != document.id}):
        raise InvalidInput(f'The name "{name}" is taken.')
