"""An open document: one immutable value that is changed only by undoable edits, and is saved automatically."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from tablemill.api.operation import Operation, Outcome, R
from tablemill.api.operations.documents import SaveDocument
from tablemill.model.documents import AnyDocument, D, Saved, check_name, merge
from tablemill.model.errors import InvalidInput, TablemillError, explain
from tablemill.ui.components.session import DocumentLibrary, ProjectSession
from tablemill.ui.kit.background import Failure, Lane
from tablemill.ui.kit.notices import REFUSAL
from tablemill.ui.kit.widgets import configured

_RETRY_MILLISECONDS = 3000
_TYPING_PAUSE_SECONDS = 1.0
_OUTSIDE_EDIT = "Changes made outside Tablemill"


class OpenDocument(QObject, Generic[D]):
    _SAVE_MILLISECONDS = 0  # after the first unsaved edit, however fast the next ones come
    changed = Signal()
    save_state_changed = Signal()

    def __init__(self, session: ProjectSession, library: DocumentLibrary[D], stored: D) -> None:
        super().__init__(session)
        self._session, self._library = session, library
        self.value = self._stored = stored
        self.kind = library.kind
        self.place = f"{library.kind}/{stored.id}"  # where the window remembers things about it
        self.version = 0  # known after the first sync
        self.save_error = ""
        self.undo_stack = QUndoStack(self)
        self._last_edit = ("", False)  # its description, and whether it was typing
        self._incoming_edit = _OUTSIDE_EDIT  # describes the change that the next sync finds in the files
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

    def edit(self, description: str, value: D, typing: bool = False) -> None:
        """Makes an undoable edit, or refuses one that could not be saved. A burst of `typing` undoes as one."""
        self._library.store.kind.check(value, self.value)
        self._push(description, value, typing)
        if not typing:
            self._session.outdated.emit(REFUSAL)

    def try_edit(self, description: str, value: D) -> None:
        """Makes an edit outside any dialog, so a refusal is shown as a notice."""
        try:
            self.edit(description, value)
        except InvalidInput as error:
            self._session.refuse(str(error))

    def apply(
        self,
        operation: Operation[R],
        then: Callable[[R], object],
        description: str,
        failed: Callable[[Failure], object] | None = None,
        lane: Lane = Lane.SAVE,
    ) -> None:
        """Saves, carries out an operation on the stored document, and takes its change over as an undoable edit."""

        def applied(result: R) -> None:
            self.take_over(description, partial(then, result))

        self.sync(partial(self._session.apply, operation, applied, failed=failed, lane=lane))

    def take_over(self, description: str, then: Callable[[], object]) -> None:
        """Makes an undoable edit of what an operation has just done to the stored document."""
        self._incoming_edit = description
        self.sync(then)

    def show_versions(self) -> None:
        self._session.show(f"{self._library.kind} versions", self.value.id)

    def become(self, value: D, description: str, typing: bool) -> None:
        """Changes the value without leaving anything to undo."""
        self.value, self._last_edit = value, (description, typing)
        if not self._timer.isActive():
            self._timer.start(self._SAVE_MILLISECONDS)
        self.changed.emit()
        self.save_state_changed.emit()

    def notice(self, stored: D | None) -> None:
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
            waiting, self._after_save = self._after_save, []
            save = partial(self._session.project.apply, self._saving_operation())
            done = partial(self._saved, self.value, waiting)
            self._session.background.run(save, done, failed=self._failed, lane=Lane.SAVE, owner=self)

    def save_now(self) -> None:
        """Saves before it returns, blocking the UI thread. This is for when closing or running cannot wait."""
        self._session.background.finish(Lane.SAVE)
        if not self.is_saved:
            try:
                self._saved(self.value, [], self._session.project.apply(self._saving_operation()))
            except (TablemillError, OSError) as error:
                self._failed(error)

    def _push(self, description: str, value: D, typing: bool = False) -> None:
        if value != self.value:
            self._typed_at = time.monotonic() if typing else 0
            self.undo_stack.push(_Edit(self, description, value, typing))

    def _saving_operation(self) -> SaveDocument[D]:
        return SaveDocument(self._library.kind, self._stored, self.value, *self._last_edit)

    def _saved(self, sent: D, waiting: list[Callable[[], object]], outcome: Outcome[Saved[D]]) -> None:
        stored, self.version, clashes = outcome.result
        value, later_clashes = merge(sent, self.value, stored)  # with what was edited while the save ran
        if clashes == ("name",) and stored.name == self._stored.name:
            self._session.warn(f'The name "{sent.name}" is taken by now, so {stored.name} keeps its own.')
        elif clashes or later_clashes:
            self._session.warn(
                f"{stored.name} was changed outside Tablemill while you edited it. Undo brings yours back."
            )
        self._stored, self.save_error, self._saving = stored, "", False
        self._push(self._incoming_edit, value)
        self._incoming_edit = _OUTSIDE_EDIT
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


Open = TypeVar("Open", bound=OpenDocument[Any])


class OpenDocuments(QObject, Generic[D, Open]):
    """The documents of one kind that were opened or edited. They stay open after their tabs close, so undo lasts."""

    changed = Signal()

    def __init__(
        self,
        session: ProjectSession,
        library: DocumentLibrary[D],
        make: Callable[[ProjectSession, DocumentLibrary[D], D], Open],
    ) -> None:
        super().__init__(session)
        self._session, self.library, self._make = session, library, make
        self._open: dict[str, Open] = {}
        library.changed.connect(self._listing_changed)

    def current(self) -> list[D]:
        """Every readable document, unsaved edits included."""
        return [self._open[d.id].value if d.id in self._open else d for d in self.library.listing.documents]

    def get(self, id: str) -> Open | None:
        if id not in self._open and (stored := next((d for d in self.current() if d.id == id), None)):
            document = self._open[id] = self._make(self._session, self.library, stored)
            document.save_state_changed.connect(self.changed)
            document.sync()
        return self._open.get(id)

    def check_name(self, name: str, document: D) -> None:
        """Refuses a name as the store would, but at once. A `document` without an id is a new one."""
        check_name(self.library.kind, name, document.name if document.id else None, (d.name for d in self.current()))

    def save_all_now(self) -> list[str]:
        """Saves the open documents before it returns, with a sentence for each that could not be saved."""
        documents = list(self._open.values())
        for document in documents:
            document.save_now()
        return [f"{each.value.name} is not saved. {each.save_error}" for each in documents if not each.is_saved]

    def _listing_changed(self) -> None:
        documents, damaged = self.library.listing
        stored = {document.id: document for document in documents}
        for id, document in list(self._open.items()):
            if id in stored or id in damaged or not document.is_saved:
                document.notice(stored.get(id))
            else:
                self._open.pop(id).deleteLater()
        self.changed.emit()


class _Edit(QUndoCommand):
    def __init__(self, document: OpenDocument[Any], description: str, after: AnyDocument, typing: bool) -> None:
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
