"""Shared code in the navigator, and what a script's page can do with it."""

from functools import partial

from tablemill.model import edits
from tablemill.model.shared_code import holding, link_to, linked_id, users_of
from tablemill.model.transformation import Code, Transformation
from tablemill.model.wording import counted
from tablemill.ui.kit.actions import Action
from tablemill.ui.script.document import Document
from tablemill.ui.script.feature import ScriptFeature
from tablemill.ui.script.page import ScriptPage
from tablemill.ui.session import Session
from tablemill.ui.shared_code.dialog import InsertDialog
from tablemill.ui.shared_code.page import SnippetPage
from tablemill.ui.shell.tabs import Tabs


class SharedCodeFeature(ScriptFeature):
    def __init__(self, session: Session, tabs: Tabs, users: list[ScriptFeature]) -> None:
        super().__init__(session, tabs, session.shared_code, "")
        for feature in users:
            feature.page_made.connect(self._equip)
        for library in (session.transformations, session.workspaces):
            library.changed.connect(self._announce)

    def _users(self, id: str) -> list[tuple[str, Transformation]]:
        libraries = (self._session.transformations, self._session.workspaces)
        return [(library.kind, user) for library in libraries for user in users_of(id, library.listing.documents)]

    def _look(self, id: str) -> tuple[str, str, str]:
        return "link", "muted", counted(len(self._users(id)), "use")

    def _make_page(self, document: Document) -> SnippetPage:
        id = document.value.id
        return SnippetPage(self._session, self.documents, document, partial(self._menu, id), partial(self._users, id))

    def _loss(self, document: Transformation) -> str:
        users = ", ".join(user.name for _, user in self._users(document.id))
        return f"These link to it, and will fail until it is restored: {users}." if users else "Nothing links to it."

    def _equip(self, page: ScriptPage) -> None:
        page.blocks.adders.append(("+ Shared", partial(self._ask_to_insert, page)))
        page.blocks.code_actions.append(partial(self._code_actions, page.document))

    def _code_actions(self, document: Document, code: Code) -> list[Action]:
        if id := linked_id(code):
            return [
                Action("Open the shared code", partial(self._session.show, self._kind, id), group=2),
                Action("Turn into a copy", partial(_unlink, document, code.key), group=2),
            ]
        return [Action("Make it shared code", partial(self._share, document, code), group=2)]

    def _share(self, document: Document, code: Code) -> None:
        def link(snippet: Transformation) -> None:
            now = edits.find(document.value, code.key)
            if isinstance(now, Code) and now.script == code.script:
                changes = {"script": link_to(snippet).script, "is_shared": True}
                document.edit(f"Share code {code.name}", edits.change(document.value, code.key, **changes))

        self.adopt(
            holding(Transformation("", code.name, language=document.value.language), code.script), link, show=False
        )

    def _ask_to_insert(self, page: ScriptPage, block_key: int) -> None:
        language = page.document.value.language
        if snippets := [snippet for snippet in self.documents.current() if snippet.language is language]:
            InsertDialog(page, page.document, block_key, snippets).open()
        else:
            self._session.tell(f"There is no shared code for {language.label} yet. A code's ⋯ menu makes some.")


def _unlink(document: Document, key: int) -> None:
    if isinstance(filled := edits.find(document.linked, key), Code) and not filled.is_shared:
        copy = edits.change(document.value, key, script=filled.script, is_shared=False)
        document.edit(f"Turn code {filled.name} into a copy", copy)
