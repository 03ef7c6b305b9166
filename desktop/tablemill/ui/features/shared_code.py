"""Shared code: its section of the navigator, a snippet's page, and putting snippets into scripts."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QListWidget, QWidget

from tablemill.engine.previews.previewer import Spot
from tablemill.model import edits
from tablemill.model.shared_code import fits, holding, link_to, linked_id, snippet_sql, users_of
from tablemill.model.transformation import Code, Transformation
from tablemill.model.wording import counted
from tablemill.sql.code_titles import code_title
from tablemill.ui.components.documents.script_document import OpenScripts, ScriptDocument
from tablemill.ui.components.editor.code_edit import CodeViewer
from tablemill.ui.components.script.script_feature import ScriptFeature
from tablemill.ui.components.script.script_page import ScriptPage
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.cards import ListCard, list_entry
from tablemill.ui.kit.tab_order import OrderedDialog
from tablemill.ui.kit.widgets import STRETCH, ElidedLabel, button, configured, label, row


class SnippetPage(ScriptPage):
    TITLE = "{} (shared code)"

    def __init__(
        self,
        session: ProjectSession,
        documents: OpenScripts,
        document: ScriptDocument,
        menu: Callable[[], list[Action]],
        users: Callable[[], list[tuple[str, Transformation]]],
    ) -> None:
        super().__init__(session, documents, document, menu)
        self._users = users
        self._card = ListCard("Used by", 'Nothing yet. Insert it with "+ Shared" on a block.')
        self.add_card(self._card)
        self.setAcceptDrops(False)
        for unused in (self.inputs, self.outputs, self.variables, self.results, self.header.run, self.header.cancel):
            unused.hide()
        for library in (session.transformations, session.workspaces):
            library.changed.connect(self._show_users)
        self._show_users()

    @property
    def is_running(self) -> bool:
        return False

    def run(self) -> None:
        self.session.tell("Shared code runs as a part of the transformations that use it.")

    def cancel(self) -> None:
        self.run()

    def preview(self, spot: Spot) -> None:
        self.run()

    def _show_users(self) -> None:
        self._card.show_entries([self._entry(kind, user) for kind, user in self._users()])

    def _entry(self, kind: str, user: Transformation) -> QWidget:
        show = partial(self.session.show, kind, user.id)
        return list_entry(user.name, show, ElidedLabel(user.name), STRETCH, label(kind, "muted"), 4)


class SharedCodeFeature(ScriptFeature):
    SECTION_RANK = 50

    def __init__(self, session: ProjectSession, tabs: Tabs, users: list[ScriptFeature]) -> None:
        super().__init__(session, tabs, session.shared_code, "")
        for feature in users:
            feature.page_made.connect(self._extend_page)
        for library in (session.transformations, session.workspaces):
            library.changed.connect(self._announce)

    def _users(self, id: str) -> list[tuple[str, Transformation]]:
        libraries = (self._session.transformations, self._session.workspaces)
        return [(library.kind, user) for library in libraries for user in users_of(id, library.listing.documents)]

    def _look(self, document: Transformation) -> tuple[str, str, str]:
        return "link", "muted", counted(len(self._users(document.id)), "use")

    def _make_page(self, document: ScriptDocument) -> SnippetPage:
        id = document.value.id
        return SnippetPage(self._session, self.documents, document, partial(self._menu, id), partial(self._users, id))

    def _deletion_effect(self, document: Transformation) -> str:
        users = ", ".join(user.name for _, user in self._users(document.id))
        return f"These link to it, and will fail until it is restored: {users}." if users else "Nothing links to it."

    def _extend_page(self, page: ScriptPage) -> None:
        page.blocks.add_block_button("+ Shared", partial(self._ask_to_insert, page))
        page.blocks.add_code_actions(partial(self._code_actions, page.document))

    def _code_actions(self, document: ScriptDocument, code: Code) -> list[Action]:
        if id := linked_id(code):
            return [
                Action("Open the shared code", partial(self._session.show, self._kind, id), group=2),
                Action("Turn into a copy", partial(_unlink, document, code.key), group=2),
            ]
        return [Action("Make it shared code", partial(self._share, document, code), group=2)]

    def _share(self, document: ScriptDocument, code: Code) -> None:
        title = code_title(code, document.value.language)

        def link(snippet: Transformation) -> None:
            now = edits.find(document.value, code.key)
            if isinstance(now, Code) and now.script == code.script:
                changes = {"name": title, "script": link_to(snippet).script, "is_shared": True}
                document.edit(f"Share code {title}", edits.change(document.value, code.key, **changes))

        self.store_copy(
            holding(Transformation("", title, language=document.value.language), code.script), link, show=False
        )

    def _ask_to_insert(self, page: ScriptPage, block_key: int) -> None:
        language = page.document.value.language
        if snippets := [snippet for snippet in self.documents.current() if fits(snippet, page.document.value)]:
            InsertSnippetDialog(page, page.document, block_key, snippets).open()
        else:
            self._session.tell(f"There is no shared code for {language.label} yet. A code's ⋯ menu makes some.")


def _unlink(document: ScriptDocument, key: int) -> None:
    if isinstance(filled := edits.find(document.linked, key), Code) and not filled.is_shared:
        copy = edits.change(document.value, key, script=filled.script, is_shared=False)
        document.edit(f"Turn code {filled.name} into a copy", copy)


class InsertSnippetDialog(OrderedDialog):
    def __init__(
        self, parent: QWidget, document: ScriptDocument, block_key: int, snippets: list[Transformation]
    ) -> None:
        super().__init__(parent, "Insert shared code", "Insert a link", lambda: self._insert(link_to(self._chosen)))
        self._document, self._block_key, self._snippets = document, block_key, snippets
        self._names, text = (
            configured(QListWidget(), accessibleName="Shared code", maximumWidth=220),
            CodeViewer("Code"),
        )
        text.highlighter.follow(document.value.language)
        self._names.addItems([snippet.name for snippet in snippets])
        self._names.currentRowChanged.connect(lambda: text.setPlainText(snippet_sql(self._chosen)))
        self._names.setCurrentRow(0)
        self.footer.insertWidget(2, button("Insert a copy", self._insert_copy))
        both = row(self._names, text, grow=text)
        self.add(both, label("A link follows later edits of the shared code; a copy does not.", "muted"), grow=both)
        self.resize(920, 420)
        self._names.setFocus()

    @property
    def _chosen(self) -> Transformation:
        return self._snippets[self._names.currentRow()]

    def _insert(self, code: Code) -> None:
        self._document.edit(f"Insert {code.name}", edits.insert_code(self._document.value, code, self._block_key))

    def _insert_copy(self) -> None:
        self._insert(Code(self._chosen.name, snippet_sql(self._chosen)))
        self.close()
