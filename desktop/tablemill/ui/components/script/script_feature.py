"""What transformations, workspaces and shared code have in common: a navigator section, tabs and a menu."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import groupby

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QPlainTextEdit, QSpinBox, QWidget

from tablemill.api.transformations import Saved
from tablemill.model import edits
from tablemill.model.languages import Language
from tablemill.model.names import one_line, unused_name
from tablemill.model.task import Task
from tablemill.model.transformation import MAX_QUERY_TIMEOUT, Transformation
from tablemill.ui.components.documents.autosave import check_name
from tablemill.ui.components.documents.script_document import OpenScripts, ScriptDocument
from tablemill.ui.components.documents.trash import TrashItem, restore
from tablemill.ui.components.documents.versions import VersionsPage
from tablemill.ui.components.feature import Feature
from tablemill.ui.components.navigation import NavigatorNode
from tablemill.ui.components.script.script_page import ScriptPage, ScriptTab, script_in_front
from tablemill.ui.components.session import Address, ProjectSession, ScriptLibrary
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.kit.actions import UNDO_KEYS, Action
from tablemill.ui.kit.background import Lane
from tablemill.ui.kit.dialogs import Dialog, confirm, form
from tablemill.ui.kit.fields import LineEdit
from tablemill.ui.kit.widgets import configured


class ScriptFeature(Feature):
    """A subclass supplies the page and the look of a row. Other features extend each page from `page_made`."""

    _DELETION_LANE = Lane.SAVE
    page_made = Signal(object)  # a ScriptPage, for other features to add to

    def __init__(self, session: ProjectSession, tabs: Tabs, library: ScriptLibrary, shortcut: str) -> None:
        super().__init__(session, tabs)
        self._library, self._kind, self.trash_changed = library, library.kind, library.changed
        self.documents = OpenScripts(session, library)
        self.document_actions: list[Callable[[ScriptDocument], Action]] = []  # features add to a script's menu here
        self.section_actions: list[Action] = []  # the menu of the section's heading
        self.section_rows: list[Callable[[], list[NavigatorNode]]] = []  # shown below the scripts
        self._new = Action(f"New {self._kind}…", self.create, tuple(shortcut.split()), "File")
        self._shown: object = None
        tabs.register(self._kind, lambda id: ScriptTab(library, self.documents, id, self._announced_page))
        tabs.register(
            f"{self._kind} versions", lambda id: VersionsPage(session, library, self.documents, id, self.store_copy)
        )
        self.documents.changed.connect(self._announce)

    def commands(self) -> list[Action]:
        return [self._new]

    def save_now(self) -> list[str]:
        return self.documents.save_all_now()

    def trash(self) -> list[TrashItem]:
        library = self._library
        return [
            TrashItem(each.deleted_at, each.name, self._kind, partial(restore, self._session, library, each.id, each))
            for each in library.store.trash()
        ]

    def create(self, folder: str = "") -> None:
        def store(details: Transformation) -> None:
            self.store_copy(edits.insert_block(details, edits.new_block(details)))

        ask_for_details(self._tabs, self._kind, Transformation("", "", folder=folder), self.documents.current(), store)

    def store_copy(
        self, model: Transformation, then: Callable[[Transformation], object] = lambda _: None, show: bool = True
    ) -> None:
        """Stores a copy of `model` under a free name and id."""
        store, name = self._library.store, unused_name(model.name, (other.name for other in self.documents.current()))

        def stored(saved: Saved) -> None:
            self._session.refresh()
            if show:
                self._session.show(self._kind, saved.document.id)
                self._tabs.take_focus()
            then(saved.document)

        def create(_: Task) -> Saved:
            return store.create(replace(model, id=store.draft(name).id, name=name))

        self._session.background.run(create, stored, lane=Lane.SAVE)

    def reveal(self, id: str, index: int, offset: int) -> None:
        """Opens a document at a place in one of its codes."""
        self._session.show(self._kind, id)
        if page := script_in_front(self._tabs):
            for _, code in list(page.document.value.codes())[index : index + 1]:
                page.reveal(code.key, offset)

    def section(self) -> NavigatorNode:
        kind, children = self._kind, []
        ordered = sorted(self.documents.current(), key=lambda d: (not d.folder, d.folder, d.name.lower()))
        for folder, group in groupby(ordered, lambda document: document.folder):
            nodes = [self._node(document) for document in group]
            children += [self._folder_node(folder, nodes)] if folder else nodes
        for id, why in self._library.listing.damaged.items():
            show = partial(self._session.show, kind, id)
            children.append(NavigatorNode(Address(kind, id), id, "warning-fill", "bad", "damaged", tip=why, open=show))
        hint = NavigatorNode(Address("hint", kind), f"New {kind}", "plus", is_quiet=True, open=self.create)
        rows = [*(children or [hint]), *(row for source in self.section_rows for row in source())]
        return NavigatorNode(
            Address(kind), self._library.store.title, children=rows, add=self._new, menu=self.section_actions.copy
        )

    def _look(self, id: str) -> tuple[str, str, str]:
        """The icon of a row, its colour and the row's detail."""
        raise NotImplementedError

    def _make_page(self, document: ScriptDocument) -> ScriptPage:
        raise NotImplementedError

    def _deletion_effect(self, document: Transformation) -> str:
        """A sentence for the confirmation, on what else deleting the script does."""
        raise NotImplementedError

    def _folder_node(self, folder: str, nodes: list[NavigatorNode]) -> NavigatorNode:
        menu = [Action(f"New {self._kind} here…", partial(self.create, folder))]
        return NavigatorNode(
            Address(f"{self._kind} folder", folder), folder, children=nodes, starts_open=True, menu=lambda: menu
        )

    def _node(self, document: Transformation) -> NavigatorNode:
        show = partial(self._session.show, self._kind, document.id)
        return NavigatorNode(
            Address(self._kind, document.id),
            document.name,
            *self._look(document.id),
            tip=document.description,
            open=show,
            menu=lambda: [Action("Open", show), *self._menu(document.id)],
        )

    def _announce(self) -> None:
        """Emits `section_changed` only if a row has changed, which most edits do not cause."""
        rows = [(d.id, d.name, d.folder, d.description, self._look(d.id)) for d in self.documents.current()]
        if (shown := (rows, self._library.listing.damaged)) != self._shown:
            self._shown = shown
            self.section_changed.emit()

    def _menu(self, id: str) -> list[Action]:
        if not (document := self.documents.get(id)):
            return []
        return [
            Action("Rename, describe or move…", partial(self._ask_for_details, document), ("F2",), group=1),
            Action(
                "Duplicate",
                lambda: self.store_copy(replace(document.value, name=f"{document.value.name} copy")),
                group=1,
            ),
            Action("Versions", partial(self._session.show, f"{self._kind} versions", id), group=1),
            *(action(document) for action in self.document_actions),
            Action("Delete…", partial(self._ask_to_delete, document), ("Del",), group=9),
        ]

    def _ask_for_details(self, document: ScriptDocument) -> None:
        before = document.value

        def apply(edited: Transformation) -> None:
            document.edit("Change details", edits.merge(before, document.value, edited)[0])

        ask_for_details(self._tabs, self._kind, before, self.documents.current(), apply)

    def _announced_page(self, document: ScriptDocument) -> ScriptPage:
        page = self._make_page(document)
        self.page_made.emit(page)
        return page

    def _ask_to_delete(self, document: ScriptDocument) -> None:
        session, doomed = self._session, document.value
        undo = Action("Undo", partial(restore, session, self._library, doomed.id), UNDO_KEYS)

        def delete() -> None:
            done = session.after_change(f"Deleted {doomed.name}", undo)
            session.background.run(partial(self._delete, doomed.id), done, lane=self._DELETION_LANE)

        text = f"It moves to the trash. {self._deletion_effect(doomed)}"
        confirm(self._tabs, f"Delete {doomed.name}?", text, "Delete", partial(document.sync, delete))

    def _delete(self, id: str, task: Task) -> None:
        self._library.store.delete(id)


def ask_for_details(
    parent: QWidget,
    kind: str,
    document: Transformation,
    everything: list[Transformation],
    then: Callable[[Transformation], object],
) -> None:
    """Asks for a script's name, folder, language and settings. A `document` without an id is a new one."""
    name = LineEdit(document.name)
    folder = configured(QComboBox(), editable=True)
    folder.addItems(sorted({other.folder for other in everything}))
    folder.setCurrentText(document.folder)
    language = QComboBox()
    language.addItems([each.label for each in Language])
    language.setCurrentText(document.language.label)
    description = configured(QPlainTextEdit(document.description), tabChangesFocus=True)
    description.setFixedHeight(84)
    timeout = configured(
        QSpinBox(), minimum=1, maximum=MAX_QUERY_TIMEOUT, suffix=" s for each statement or script code"
    )
    timeout.setValue(document.query_timeout)

    def accept() -> None:
        check_name(one_line(name.text()), document, everything)
        then(
            replace(
                document,
                name=one_line(name.text()),
                folder=one_line(folder.currentText()),
                language=list(Language)[language.currentIndex()],
                description=description.toPlainText(),
                query_timeout=timeout.value(),
            )
        )

    dialog = Dialog(parent, *(("Details", "Apply") if document.id else (f"New {kind}", "Create")), accept)
    dialog.add(
        form(
            {"Name": name, "Folder": folder, "Language": language, "Description": description, "Query timeout": timeout}
        )
    )
    dialog.open()
    name.selectAll()
    name.setFocus()
