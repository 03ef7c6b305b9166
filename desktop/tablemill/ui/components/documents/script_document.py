"""A transformation, a workspace or a snippet of shared code while it is open for editing."""

from tablemill.model import edits
from tablemill.model.shared_code import linked
from tablemill.model.steps import step_in, steps_of
from tablemill.model.transformation import Transformation
from tablemill.ui.components.documents.open_document import OpenDocument, OpenDocuments
from tablemill.ui.components.session import DocumentLibrary, ProjectSession


class ScriptDocument(OpenDocument[Transformation]):
    """An open document that also knows its code as it would run.

    `shown` has the SQL that the last check generated for its steps, and `linked` also has the shared code linked in.
    """

    _SAVE_MILLISECONDS = 400

    def __init__(
        self, session: ProjectSession, library: DocumentLibrary[Transformation], stored: Transformation
    ) -> None:
        super().__init__(session, library, stored)
        self._generated: dict[int, str] = {}  # the scripts of steps, by their keys
        self._derive(stored)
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
        self._derive(value)
        super().become(value, description, typing)

    def show_generated(self, checked: Transformation) -> None:
        """Takes the SQL of steps from a checked copy. That is no edit, so nothing is saved."""
        self._generated = {code.key: code.script for _, code, _ in steps_of(checked)}
        self._relink()

    def _derive(self, value: Transformation) -> None:
        for _, code, step in steps_of(value):
            if (script := self._generated.get(code.key, code.script)) != code.script and step_in(script) == step:
                value = edits.change(value, code.key, script=script)
        self.shown, self.linked = value, linked(value, self._session.shared_code.listing.documents)

    def _relink(self) -> None:
        before = self.linked
        self._derive(self.value)
        if self.linked != before:
            self.changed.emit()


OpenScripts = OpenDocuments[Transformation, ScriptDocument]
