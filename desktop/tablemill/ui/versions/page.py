"""A document's versions: compare any two, roll back, or copy one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from tablemill.api.transformations import Version
from tablemill.model.edits import replace_blocks
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.model.wording import moment
from tablemill.ui.kit.background import Lane
from tablemill.ui.kit.page import Page
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    button,
    column,
    headed_list,
    label,
    plain_tip,
    row,
    rule,
    splitter,
)
from tablemill.ui.script.document import Documents
from tablemill.ui.session import Library, Session
from tablemill.ui.versions.comparison import Comparison, Text


class VersionsPage(Page):
    def __init__(
        self,
        session: Session,
        library: Library,
        documents: Documents,
        id: str,
        copy: Callable[[Transformation], object],
    ) -> None:
        super().__init__()
        self._session, self._library, self._documents, self._id, self._copy = session, library, documents, id, copy
        self._versions: list[Version] = []
        self._title = ElidedLabel(role="title")
        self.list = headed_list("Versions", "No.", "Saved", "Change")
        self.list.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        for at in (0, 1):
            self.list.header().setSectionResizeMode(at, QHeaderView.ResizeMode.ResizeToContents)
        self.list.itemSelectionChanged.connect(self._compare)
        self.comparison = Comparison()
        self._roll_back = button(
            "Roll back to it", partial(self._with_chosen, library.store.to_roll_back_to, self._restore), "primary"
        )
        self._copy_it = button(
            f"Copy to a new {library.kind}", partial(self._with_chosen, library.store.version, self._duplicate)
        )
        hint = label("Select one version to see what it changed, or two to compare them.", "muted")
        top = row(self._title, 6, hint, STRETCH, self._copy_it, self._roll_back, margins=(21, 12, 20, 12))
        body = splitter(Qt.Orientation.Horizontal, (self.list, 300), (self.comparison, 800), grow=1)
        self.setLayout(column(top, rule(), body, spacing=0, grow=body))
        self.setWindowTitle("Versions")
        library.changed.connect(self._load)
        if documents.get(id):
            self._load()

    def _load(self) -> None:
        if document := self._documents.get(self._id):
            self._title.setText(f"Versions of {document.value.name}")
            self.setWindowTitle(self._title.text())
            self._session.background.run(
                lambda _: self._library.store.versions(self._id), self._show, lane=Lane.SAVE, owner=self
            )
        elif self._id not in self._library.listing.damaged:
            self.gone.emit()

    def _show(self, versions: list[Version]) -> None:
        if versions != self._versions:
            self.list.clear()
            self._versions = versions
            for each in versions:
                item = QTreeWidgetItem(self.list, [f"{each.number} ", f"{moment(each.saved_at)} ", each.description])
                item.setToolTip(2, plain_tip(each.description))
            self.list.setCurrentIndex(self.list.model().index(0, 0))

    def _chosen(self) -> list[int]:
        return sorted(self._versions[index.row()].number for index in self.list.selectionModel().selectedRows())

    def _compare(self) -> None:
        chosen, store = self._chosen(), self._library.store
        self._copy_it.setEnabled(len(chosen) == 1)
        self._roll_back.setEnabled(len(chosen) == 1 and chosen[0] != self._versions[0].number)

        def text_of(number: int) -> Text:
            version = store.version(self._id, number)
            return Text(f"Version {number}", store.as_text(version), version.language)

        def read(_: Task) -> tuple[Text, Text]:
            older = chosen[0] - (len(chosen) == 1)
            return text_of(older) if older else Text("Before"), text_of(chosen[-1])

        if chosen:
            self._session.background.run(
                read, lambda sides: self.comparison.compare(*sides), owner=self, name="compare"
            )

    def _with_chosen(
        self, read: Callable[[str, int], Transformation], then: Callable[[int, Transformation], object]
    ) -> None:
        [number] = self._chosen()
        self._session.background.run(lambda _: read(self._id, number), partial(then, number), owner=self)

    def _restore(self, number: int, old: Transformation) -> None:
        if document := self._documents.get(self._id):
            blocks = replace_blocks(document.value, old.blocks).blocks
            document.edit(f"Roll back to version {number}", replace(old, blocks=blocks))
            self._session.show(self._library.kind, self._id)

    def _duplicate(self, number: int, old: Transformation) -> None:
        self._copy(replace(old, name=f"{old.name} version {number}"))
