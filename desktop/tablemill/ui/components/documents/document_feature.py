"""What every kind of document has in the window: a section of the navigator, tabs, a menu, versions and the trash."""

from collections.abc import Callable
from functools import partial
from typing import Generic

from PySide6.QtCore import Signal

from tablemill.api.operations.documents import AddDocument, DeleteDocument, RestoreDocument
from tablemill.model.documents import D, KindName, Saved, merge, with_fields
from tablemill.model.names import one_line
from tablemill.ui.components.documents.document_tab import DocumentPage, DocumentTab
from tablemill.ui.components.documents.open_document import Open, OpenDocuments
from tablemill.ui.components.documents.versions import VersionsPage
from tablemill.ui.components.feature import Feature
from tablemill.ui.components.navigation import NavigatorNode
from tablemill.ui.components.session import Address, ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.kit.actions import UNDO_KEYS, Action
from tablemill.ui.kit.background import Lane
from tablemill.ui.kit.dialogs import Dialog, confirm, form
from tablemill.ui.kit.fields import LineEdit


class DocumentFeature(Feature, Generic[D, Open]):
    """A subclass supplies the page and the look of a row."""

    _DETAILS_LABEL = "Rename or describe…"
    _DELETION_LANE = Lane.SAVE
    _SHOWS_WHEN_EMPTY = False  # in the navigator
    page_made = Signal(object)  # a DocumentPage, for other features to add to

    def __init__(
        self, session: ProjectSession, tabs: Tabs, documents: OpenDocuments[D, Open], shortcut: str = ""
    ) -> None:
        super().__init__(session, tabs)
        self.documents, self._library, self._kind = documents, documents.library, documents.library.kind
        self.document_actions: list[Callable[[Open], Action]] = []  # features add to a document's menu here
        self.section_actions: list[Action] = []  # the menu of the section's heading
        self.section_rows: list[Callable[[], list[NavigatorNode]]] = []  # shown below the documents
        self._new = Action(f"New {self._kind}…", self.create, tuple(shortcut.split()), "File")
        self._shown: object = None
        tabs.register(self._kind, lambda id: DocumentTab(documents, id, self._announced_page))
        tabs.register(f"{self._kind} versions", lambda id: VersionsPage(session, documents, id, self.store_copy))
        documents.changed.connect(self._announce)

    def commands(self) -> list[Action]:
        return [self._new]

    def save_now(self) -> list[str]:
        return self.documents.save_all_now()

    def create(self) -> None:
        """Asks for the details of a new document, and stores it."""
        raise NotImplementedError

    def store_copy(self, model: D, then: Callable[[D], object] = lambda _: None, show: bool = True) -> None:
        """Stores a copy of `model` under a free name and id."""

        def stored(saved: Saved[D]) -> None:
            if show:
                self._session.show(self._kind, saved.document.id)
                self._tabs.take_focus()
            then(saved.document)

        self._session.apply(AddDocument(self._kind, model), stored, lane=Lane.SAVE)

    def section(self) -> NavigatorNode:
        kind, children = self._kind, self._nodes(sorted(self.documents.current(), key=lambda d: d.name.lower()))
        for id, why in self._library.listing.damaged.items():
            show = partial(self._session.show, kind, id)
            children.append(NavigatorNode(Address(kind, id), id, "warning-fill", "bad", "damaged", tip=why, open=show))
        hint = NavigatorNode(Address("hint", kind), f"New {kind}", "plus", is_quiet=True, open=self.create)
        rows = [
            *(children or [hint] * self._SHOWS_WHEN_EMPTY),
            *(row for source in self.section_rows for row in source()),
        ]
        title = self._library.store.kind.folder.replace("-", " ").capitalize()
        return NavigatorNode(Address(kind), title, children=rows, add=self._new, menu=self.section_actions.copy)

    def _look(self, document: D) -> tuple[str, str, str]:
        """The icon of a row, its colour and the row's detail."""
        raise NotImplementedError

    def _make_page(self, document: Open) -> DocumentPage:
        raise NotImplementedError

    def _ask_for_details(self, document: D, then: Callable[[D], object]) -> None:
        """Asks for its name and the like. A `document` without an id is a new one."""
        name, description = LineEdit(document.name), LineEdit(document.description)
        description.setCursorPosition(0)

        def accept() -> None:
            self.documents.check_name(text := one_line(name.text()), document)
            then(with_fields(document, name=text, description=description.text()))

        dialog = Dialog(self._tabs, *(("Details", "Apply") if document.id else (f"New {self._kind}", "Create")), accept)
        dialog.add(form({"Name": name, "Description": description}))
        name.setFocus()
        dialog.open()

    def _deletion_effect(self, document: D) -> str:
        """A sentence for the confirmation, on what else deleting the document does."""
        raise NotImplementedError

    def _tip(self, document: D) -> str:
        return document.description

    def _nodes(self, documents: list[D]) -> list[NavigatorNode]:
        return [self._node(document) for document in documents]

    def _node(self, document: D) -> NavigatorNode:
        show = partial(self._session.show, self._kind, document.id)
        return NavigatorNode(
            Address(self._kind, document.id),
            document.name,
            *self._look(document),
            tip=self._tip(document),
            open=show,
            menu=lambda: [Action("Open", show), *self._menu(document.id)],
        )

    def _row_state(self, document: D) -> object:
        """All that its row depends on."""
        return document.id, document.name, self._tip(document), self._look(document)

    def _announce(self) -> None:
        """Emits `section_changed` only if a row has changed, which most edits do not cause."""
        if (
            shown := (list(map(self._row_state, self.documents.current())), self._library.listing.damaged)
        ) != self._shown:
            self._shown = shown
            self.section_changed.emit()

    def _menu(self, id: str) -> list[Action]:
        if not (document := self.documents.get(id)):
            return []

        def duplicate() -> None:
            self.store_copy(with_fields(document.value, name=f"{document.value.name} copy"))

        return [
            Action(self._DETAILS_LABEL, partial(self._edit_details, document), ("F2",), group=1),
            Action("Duplicate", duplicate, group=1),
            Action("Versions", document.show_versions, group=1),
            *(action(document) for action in self.document_actions),
            Action("Delete…", partial(self._ask_to_delete, document), ("Del",), group=9),
        ]

    def _edit_details(self, document: Open) -> None:
        before = document.value
        self._ask_for_details(
            before, lambda new: document.edit("Change details", merge(before, document.value, new)[0])
        )

    def _announced_page(self, document: Open) -> DocumentPage:
        page = self._make_page(document)
        self.page_made.emit(page)
        return page

    def _ask_to_delete(self, document: Open) -> None:
        session, doomed = self._session, document.value
        undo = Action("Undo", partial(restore_document, session, self._kind, doomed.id), UNDO_KEYS)

        def delete() -> None:
            operation = DeleteDocument(self._kind, doomed.id, force=True)
            session.apply(operation, lambda _: session.tell(f"Deleted {doomed.name}", undo), lane=self._DELETION_LANE)

        text = f"It moves to the trash. {self._deletion_effect(doomed)}"
        confirm(self._tabs, f"Delete {doomed.name}?", text, "Delete", partial(document.sync, delete))


def restore_document(session: ProjectSession, kind: KindName, id: str) -> None:
    """Brings a document back from the trash and opens it."""
    session.apply(RestoreDocument(kind, id), lambda saved: session.show(kind, saved.document.id), lane=Lane.SAVE)
