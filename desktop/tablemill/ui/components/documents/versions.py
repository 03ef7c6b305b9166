"""The page of a document's versions: compare any two side by side, roll back, or copy one."""

from collections.abc import Callable
from difflib import SequenceMatcher
from functools import partial
from typing import Any, NamedTuple

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QTextCursor, QTextFormat
from PySide6.QtWidgets import QHeaderView, QPlainTextEdit, QTextEdit, QTreeWidget, QTreeWidgetItem, QWidget

from tablemill.api.operations.documents import RollBackDocument
from tablemill.model.documents import Version, with_fields
from tablemill.model.languages import Language
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.model.wording import moment
from tablemill.ui.components.documents.open_document import OpenDocuments
from tablemill.ui.components.editor.code_edit import without_ligatures
from tablemill.ui.components.editor.highlighter import Highlighter
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Page
from tablemill.ui.kit.background import Lane
from tablemill.ui.kit.theme import colour
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    button,
    column,
    configured,
    headed_list,
    label,
    plain_tip,
    row,
    rule,
    splitter,
    styled,
)


class ComparedText(NamedTuple):
    title: str
    text: str = ""
    language: Language = Language.DUCKDB


class TextComparison(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.old, self.new = _ComparedSide("Older", "bad_soft"), _ComparedSide("Newer", "accent_soft")
        for side, other in ((self.old, self.new), (self.new, self.old)):
            side.verticalScrollBar().valueChanged.connect(other.verticalScrollBar().setValue)
            side.horizontalScrollBar().valueChanged.connect(other.horizontalScrollBar().setValue)
        self.setLayout(
            row(column(self.old.title, self.old), column(self.new.title, self.new), margins=(12, 10, 12, 12))
        )

    def compare(self, old: ComparedText, new: ComparedText) -> None:
        """Shows both texts, with blank lines added so that equal lines stay level."""
        before, after = old.text.split("\n"), new.text.split("\n")
        left: list[tuple[str, bool]] = []
        right: list[tuple[str, bool]] = []
        for kind, a, b, c, d in SequenceMatcher(None, before, after).get_opcodes():
            for side, lines in ((left, before[a:b]), (right, after[c:d])):
                side += [(line, kind != "equal") for line in lines] + [("", False)] * (max(b - a, d - c) - len(lines))
        self.old.fill(old, left)
        self.new.fill(new, right)
        first = next((at for at, pair in enumerate(zip(left, right, strict=True)) if pair[0] != pair[1]), 0)
        self.new.verticalScrollBar().setValue(max(0, first - 3))


class _ComparedSide(QPlainTextEdit):
    def __init__(self, name: str, shade: str) -> None:
        super().__init__()
        self._differing: list[int] = []
        self.title, self._shade, self.highlighter = label(role="heading"), shade, Highlighter(self)
        styled(configured(without_ligatures(self), readOnly=True, accessibleName=name), "editor")
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)

    def fill(self, text: ComparedText, lines: list[tuple[str, bool]]) -> None:
        self.title.setText(text.title)
        self.highlighter.follow(text.language)
        self.setPlainText("\n".join(line for line, _ in lines))
        self._differing = [at for at, (_, differs) in enumerate(lines) if differs]
        self._shade_lines()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange:  # perhaps to another theme
            self._shade_lines()

    def _shade_lines(self) -> None:
        self.setExtraSelections([self._shaded(at) for at in self._differing])

    def _shaded(self, line: int) -> QTextEdit.ExtraSelection:
        marking = QTextEdit.ExtraSelection()
        marking.cursor = QTextCursor(self.document().findBlockByNumber(line))  # type: ignore[attr-defined,unused-ignore]
        style = marking.format  # type: ignore[attr-defined,unused-ignore]
        style.setBackground(colour(self._shade))
        style.setProperty(QTextFormat.Property.FullWidthSelection, True)
        return marking


class VersionsPage(Page):
    def __init__(
        self, session: ProjectSession, documents: OpenDocuments[Any, Any], id: str, copy: Callable[[Any], object]
    ) -> None:
        super().__init__()
        self._session, self._documents, self._id, self._copy = session, documents, id, copy
        self._library = library = documents.library
        self._versions: list[Version] = []
        self._title = ElidedLabel(role="title")
        self.list = headed_list("Versions", "No.", "Saved", "Change")
        self.list.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        for at in (0, 1):
            self.list.header().setSectionResizeMode(at, QHeaderView.ResizeMode.ResizeToContents)
        self.list.itemSelectionChanged.connect(self._compare)
        self.comparison = TextComparison()
        self._roll_back = button("Roll back to it", self._restore, "primary")
        self._copy_it = button(f"Copy to a new {library.kind}", self._duplicate)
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

        def text_of(number: int) -> ComparedText:
            version = store.version(self._id, number)
            language = version.language if isinstance(version, Transformation) else Language.PYTHON  # it suits TOML
            return ComparedText(f"Version {number}", store.kind.as_text(version), language)

        def read(_: Task) -> tuple[ComparedText, ComparedText]:
            older = chosen[0] - (len(chosen) == 1)
            return text_of(older) if older else ComparedText("Before"), text_of(chosen[-1])

        if chosen:
            self._session.background.run(
                read, lambda sides: self.comparison.compare(*sides), owner=self, name="compare"
            )

    def _restore(self) -> None:
        [number], kind = self._chosen(), self._library.kind
        if document := self._documents.get(self._id):
            show = partial(self._session.show, kind, self._id)
            document.apply(RollBackDocument(kind, self._id, number), lambda _: show(), f"Roll back to version {number}")

    def _duplicate(self) -> None:
        [number] = self._chosen()
        self._session.background.run(
            lambda _: self._library.store.version(self._id, number),
            lambda old: self._copy(with_fields(old, name=f"{old.name} version {number}")),
            owner=self,
        )
