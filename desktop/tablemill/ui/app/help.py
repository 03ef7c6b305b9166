"""The Help menu: the list of shortcuts, About, and the manual, which is read offline in a window of its own."""

import re
from functools import cache
from itertools import product, starmap
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import (
    QDesktopServices,
    QImage,
    QKeySequence,
    QShortcut,
    QTextBlockFormat,
    QTextCursor,
    QTextDocument,
    QTextFrameFormat,
    QTextTable,
)
from PySide6.QtWidgets import QHeaderView, QListWidget, QTextBrowser, QTreeWidget, QTreeWidgetItem, QWidget

from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.dialogs import Dialog
from tablemill.ui.kit.screen import room_for
from tablemill.ui.kit.theme import RESOURCES, colour, font, scaled
from tablemill.ui.kit.widgets import configured, label, row, styled

_FIRST_PAGE, _FOR_DEVELOPERS = "tutorial.md", "architecture.md"
_IMAGE_WIDTH = 720
_CODE = QTextBlockFormat.Property.BlockCodeFence


def show_shortcuts(parent: QWidget, menus: dict[str, list[Action]]) -> None:
    table = configured(QTreeWidget(), rootIsDecorated=False, headerHidden=True, columnCount=2, indentation=12)
    table.setAccessibleName("Keyboard shortcuts")
    for title, actions in menus.items():
        menu = QTreeWidgetItem(table, [title])
        menu.setFont(0, font(13, 600))
        ordered = sorted(actions, key=lambda action: action.group)
        menu.addChildren([QTreeWidgetItem([a.label.rstrip("…"), a.shortcut_text]) for a in ordered if a.shortcuts])
    table.expandAll()
    table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    table.setMinimumHeight(440)
    _show_dialog(parent, "Keyboard shortcuts", table)


def show_about(parent: QWidget) -> None:
    from importlib.metadata import version  # slow to load, and the first frame waits for this module

    parts = {"Tablemill": "tablemill", "DuckDB": "duckdb", "Qt for Python (LGPL)": "PySide6-Essentials"}
    _show_dialog(
        parent, "About Tablemill", label("\n".join(f"{name} {version(package)}" for name, package in parts.items()))
    )


def _show_dialog(parent: QWidget, title: str, content: QWidget) -> None:
    dialog = Dialog(parent, title, "Close", lambda: None)
    dialog.cancel.hide()
    dialog.add(content, grow=content)
    dialog.open()


def manual_folder() -> Path:
    """A checkout's `docs`, or the copy that a wheel or a bundle carries."""
    checkout = RESOURCES.parents[1] / "docs"
    return checkout if (checkout / _FIRST_PAGE).exists() else RESOURCES.parent / "tablemill_manual"


@cache
def manual_pages() -> dict[str, str]:
    """Their texts by file name, in the order of the contents."""
    texts = {page.name: page.read_text(encoding="utf-8") for page in manual_folder().glob("*.md")}
    return dict(sorted(texts.items(), key=lambda page: (page[0] != _FIRST_PAGE, page[1])))


class Heading(NamedTuple):
    text: str
    page_title: str
    link: str


@cache
def manual_headings() -> list[Heading]:
    """The titles of all pages come first."""
    found = []
    for name, page in manual_pages().items():
        prose = re.sub(r"^```.*?^```", "", page, flags=re.MULTILINE | re.DOTALL)
        texts = [text.replace("`", "") for text in re.findall(r"^#+ (.+)", prose, re.MULTILINE)]
        texts = texts[:1] if name == _FOR_DEVELOPERS else texts
        found += [Heading(text, texts[0], f"{name}#{_anchor(text)}") for text in texts]
    return sorted(found, key=lambda heading: heading.text != heading.page_title)


def _anchor(heading: str) -> str:
    return "-".join(re.sub(r"[^\w\s-]", "", heading.lower()).split())


def show_manual(parent: QWidget, link: str = _FIRST_PAGE) -> None:
    window = parent.window()
    manual = window.findChild(Manual) or Manual(window)
    manual.show()
    manual.activateWindow()
    manual.follow(QUrl(link))


class Manual(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Tablemill manual")
        self._pages = manual_pages()
        self.contents = styled(configured(QListWidget(), accessibleName="Contents", maximumWidth=scaled(260)), "bare")
        self.contents.setWordWrap(True)
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.contents.addItems([text.partition("\n")[0].lstrip("# ") for text in self._pages.values()])
        self.text = styled(configured(_MarkdownBrowser(), accessibleName="Page", openLinks=False), "page")
        self.text.anchorClicked.connect(self.follow)
        self.contents.currentRowChanged.connect(lambda at: self.text.show_page(list(self._pages.values())[at]))
        self.contents.setCurrentRow(0)
        QShortcut(QKeySequence.StandardKey.Cancel, self).activated.connect(self.close)
        styled(self, "canvas").setLayout(row(self.contents, self.text, spacing=1))
        self.resize(QSize(scaled(1060), scaled(760)).boundedTo(room_for(self)))

    def follow(self, link: QUrl) -> None:
        if link.scheme():
            QDesktopServices.openUrl(link)
            return
        if link.path() in self._pages:
            self.contents.setCurrentRow(list(self._pages).index(link.path()))
        self.text.show_heading(link.fragment())


class _MarkdownBrowser(QTextBrowser):
    def show_page(self, markdown: str) -> None:
        """Shows a page, with more space between its paragraphs than Qt leaves in Markdown."""
        document = self.document()
        document.setMarkdown(markdown)
        document.setDocumentMargin(24)
        block = document.firstBlock()
        while block.isValid():
            cursor, style = QTextCursor(block), block.blockFormat()
            if style.hasProperty(_CODE):
                style.setBackground(colour("canvas"))
                style.setTopMargin(0 if block.previous().blockFormat().hasProperty(_CODE) else 10)
            elif not cursor.currentTable():
                style.setTopMargin(20 if style.headingLevel() > 1 else 8)
            cursor.setBlockFormat(style)
            block = block.next()
        for table in (frame for frame in document.rootFrame().childFrames() if isinstance(frame, QTextTable)):
            _rule_table(table)
        self.moveCursor(QTextCursor.MoveOperation.Start)

    def show_heading(self, anchor: str) -> None:
        block = self.document().firstBlock()
        while block.isValid():
            if block.blockFormat().headingLevel() and _anchor(block.text()) == anchor:
                self.verticalScrollBar().setValue(
                    round(self.document().documentLayout().blockBoundingRect(block).top())
                )
            block = block.next()

    def loadResource(self, type: int, name: QUrl | str) -> QImage | None:
        """Loads the manual's own pictures, and nothing else."""
        if type != QTextDocument.ResourceType.ImageResource:
            return None
        picture, ratio = QImage(str(manual_folder() / QUrl(name).path())), self.devicePixelRatioF()
        picture = picture.scaledToWidth(
            round(min(picture.width(), _IMAGE_WIDTH) * ratio), Qt.TransformationMode.SmoothTransformation
        )
        picture.setDevicePixelRatio(ratio)
        return picture


def _rule_table(table: QTextTable) -> None:
    layout = table.format()
    layout.setCellPadding(6)
    layout.setTopMargin(10)
    layout.setBorderBrush(colour("border"))
    table.setFormat(layout)
    for cell in starmap(table.cellAt, product(range(table.rows()), range(table.columns()))):
        style = cell.format().toTableCellFormat()
        style.setBorder(1)
        style.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
        style.setBorderBrush(colour("border"))
        cell.setFormat(style)
