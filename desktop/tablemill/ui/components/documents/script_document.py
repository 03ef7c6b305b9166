"""A transformation, a workspace or a snippet of shared code while it is open for editing."""

from tablemill.model.shared_code import linked
from tablemill.model.transformation import Transformation
from tablemill.ui.components.documents.open_document import OpenDocument, OpenDocuments
from tablemill.ui.components.session import DocumentLibrary, ProjectSession


class ScriptDocument(OpenDocument[Transformation]):
    """An open document that also knows its code with the shared code linked in."""

    _SAVE_MILLISECONDS = 400

    def __init__(
        self, session: ProjectSession, library: DocumentLibrary[Transformation], stored: Transformation
    ) -> None:
        super().__init__(session, library, stored)
        self.linked = self._with_shared_code(stored)
        session.shared_code.changed.connect(self._relink)

    def index_of(self, key: int) -> int:
        """The position of the code with this key among all codes, in written order."""
        return [code.key for _, code in self.value.codes()].index(key)

    def to_try(self) -> Transformation:
        """What a preview runs. Code that needs trust is saved first, since that is when it becomes trusted."""
        if not self.value.is_local_sql:
            self.save_now()
        return self.linked

    def become(self, value: Transformation, description: str, typing: bool) -> None:
        self.linked = self._with_shared_code(value)
        super().become(value, description, typing)

    def _with_shared_code(self, value: Transformation) -> Transformation:
        return linked(value, self._session.shared_code.listing.documents)

    def _relink(self) -> None:
        if (now := self._with_shared_code(self.value)) != self.linked:
            self.linked = now
            self.changed.emit()


OpenScripts = OpenDocuments[Transformation, ScriptDocument]
