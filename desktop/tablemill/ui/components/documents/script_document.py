"""A transformation, a workspace or a snippet of shared code while it is open for editing."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal

from tablemill.api.transformations import Saved
from tablemill.model.edits import merge
from tablemill.model.shared_code import linked
from tablemill.model.transformation import Transformation
from tablemill.ui.components.documents.autosave import AutosavedDocument, save_now
from tablemill.ui.components.session import ProjectSession, ScriptLibrary


class ScriptDocument(AutosavedDocument[Transformation, Saved]):
    _SAVE_MILLISECONDS = 400

    def __init__(self, session: ProjectSession, library: ScriptLibrary, stored: Transformation) -> None:
        super().__init__(session, stored)
        self._store = library.store
        self.place = f"{library.kind}/{stored.id}"  # where the window remembers things about it
        self.version = 0  # known after the first sync
        self.linked = self._with_shared_code(stored)
        session.shared_code.changed.connect(self._relink)

    def index_of(self, key: int) -> int:
        """The position of the code with this key among all codes, in written order."""
        return [code.key for _, code in self.value.codes()].index(key)

    def become(self, value: Transformation, description: str, typing: bool) -> None:
        self.linked = self._with_shared_code(value)
        super().become(value, description, typing)

    def _with_shared_code(self, value: Transformation) -> Transformation:
        return linked(value, self._session.shared_code.listing.documents)

    def _relink(self) -> None:
        if (now := self._with_shared_code(self.value)) != self.linked:
            self.linked = now
            self.changed.emit()

    def _saver(self) -> Callable[[], Saved]:
        return partial(self._store.save, self._stored, self.value, *self._last_edit)

    def _take(self, answer: Saved) -> Transformation:
        self.version = answer.version
        return answer.document

    def _merged(self, base: Transformation, mine: Transformation, theirs: Transformation) -> Transformation:
        return merge(base, mine, theirs)[0]


class OpenScripts(QObject):
    """The scripts of one kind that were opened or edited. They stay open after their tabs close, so undo lasts."""

    changed = Signal()

    def __init__(self, session: ProjectSession, library: ScriptLibrary) -> None:
        super().__init__(session)
        self._session, self._library = session, library
        self.kind = library.kind
        self._open: dict[str, ScriptDocument] = {}
        library.changed.connect(self._listing_changed)

    def current(self) -> list[Transformation]:
        """Every readable transformation, unsaved edits included."""
        return [self._open[d.id].value if d.id in self._open else d for d in self._library.listing.documents]

    def get(self, id: str) -> ScriptDocument | None:
        if id not in self._open and (stored := next((d for d in self.current() if d.id == id), None)):
            document = self._open[id] = ScriptDocument(self._session, self._library, stored)
            document.save_state_changed.connect(self.changed)
            document.sync()
        return self._open.get(id)

    def save_all_now(self) -> list[str]:
        """Saves the open scripts before it returns, with a sentence for each that could not be saved."""
        return save_now([*self._open.values()])

    def _listing_changed(self) -> None:
        documents, damaged = self._library.listing
        stored = {document.id: document for document in documents}
        for id, document in list(self._open.items()):
            if id in stored or id in damaged or not document.is_saved:
                document.notice(stored.get(id))
            else:
                self._open.pop(id).deleteLater()
        self.changed.emit()
