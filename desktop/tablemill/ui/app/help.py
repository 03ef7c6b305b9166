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
from PySide6.QtWidgets import (
    QHeaderView,
    QListWidget,
    QListWidgetItem,
    QTextBrowser,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.dialogs import Dialog
from tablemill.ui.kit.screen import room_for
from tablemill.ui.kit.theme import RESOURCES, colour, font, scaled
from tablemill.ui.kit.widgets import button, column, configured, label, row, styled

_CONTENTS, _FOR_DEVELOPERS = "contents.md", "architecture.md"
_MARGIN = 24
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
    return checkout if (checkout / _CONTENTS).exists() else RESOURCES.parent / "tablemill_manual"


@cache
def _page_text(name: str) -> str:
    return (manual_folder() / name).read_text(encoding="utf-8")


class ContentsLine(NamedTuple):
    """A page under its short name, or the title of a group, which has no page."""

    text: str
    page: str


@cache
def manual_contents() -> list[ContentsLine]:
    """The contents page itself, and then its groups and pages in its order."""
    found = re.findall(r"^## (.+)|^- \[(.+?)\]\((.+?)\)", _page_text(_CONTENTS), re.MULTILINE)
    return [ContentsLine("Contents", _CONTENTS), *(ContentsLine(group or name, page) for group, name, page in found)]


class Heading(NamedTuple):
    text: str
    page_title: str
    link: str


@cache
def manual_headings() -> list[Heading]:
    """The titles of all pages come first."""
    found = []
    for name in (line.page for line in manual_contents() if line.page):
        prose = re.sub(r"^```.*?^```", "", _page_text(name), flags=re.MULTILINE | re.DOTALL)
        texts = [text.replace("`", "") for text in re.findall(r"^#+ (.+)", prose, re.MULTILINE)]
        texts = texts[:1] if name == _FOR_DEVELOPERS else texts
        found += [Heading(text, texts[0], f"{name}#{_anchor(text)}") for text in texts]
    return sorted(found, key=lambda heading: heading.text != heading.page_title)


def _anchor(heading: str) -> str:
    return "-".join(re.sub(r"[^\w\s-]", "", heading.lower()).split())


def show_manual(parent: QWidget, link: str = _CONTENTS) -> None:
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
        self._pages = [line.page for line in manual_contents()]
        self._left_places: list[tuple[int, int]] = []  # the row and the scroll position at each link that was followed
        self.contents = _contents_list()
        self.back = configured(button("Back", self._go_back), enabled=False)
        self.text = styled(configured(_MarkdownBrowser(), accessibleName="Page", openLinks=False), "page")
        self.text.anchorClicked.connect(self._follow_from_here)
        self.contents.currentRowChanged.connect(lambda at: self.text.show_page(_page_text(self._pages[at])))
        self.contents.setCurrentRow(0)
        QShortcut(QKeySequence.StandardKey.Back, self).activated.connect(self.back.click)
        QShortcut(QKeySequence.StandardKey.Cancel, self).activated.connect(self.close)
        side = column(row(self.back, margins=(8, 8, 8, 0)), self.contents)
        styled(self, "canvas").setLayout(row(side, self.text, spacing=1, grow=self.text))
        self.resize(QSize(scaled(1160), scaled(760)).boundedTo(room_for(self)))
        self.text.setFocus()

    def follow(self, link: QUrl) -> None:
        if link.path() and link.path() in self._pages:
            self.contents.setCurrentRow(self._pages.index(link.path()))
        self.text.show_heading(link.fragment())

    def _follow_from_here(self, link: QUrl) -> None:
        if link.scheme():
            QDesktopServices.openUrl(link)
            return
        self._left_places.append((self.contents.currentRow(), self.text.verticalScrollBar().value()))
        self.back.setEnabled(True)
        self.follow(link)

    def _go_back(self) -> None:
        at, scrolled = self._left_places.pop()
        self.back.setEnabled(bool(self._left_places))
        self.contents.setCurrentRow(at)
        self.text.scroll_to(scrolled)


def _contents_list() -> QListWidget:
    made = styled(configured(QListWidget(), accessibleName="Contents"), "bare")
    made.setFixedWidth(scaled(230))
    made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    for line in manual_contents():
        item = QListWidgetItem(line.text if line.page else line.text.upper(), made)
        if not line.page:
            item.setFlags(Qt.ItemFlag.NoItemFlags)
            item.setFont(font(11, 700))
            item.setForeground(colour("muted"))
            item.setTextAlignment(Qt.AlignmentFlag.AlignBottom)
            item.setSizeHint(QSize(0, scaled(38)))
    return made


class _MarkdownBrowser(QTextBrowser):
    def show_page(self, markdown: str) -> None:
        """Shows a page, with more space between its paragraphs than Qt leaves in Markdown."""
        document = self.document()
        # Qt garbles the first cell of a table that follows code, unless a paragraph stands between them.
        document.setMarkdown(markdown.replace("```\n\n|", "```\n\n&nbsp;\n\n|"))
        document.setDocumentMargin(_MARGIN)
        styling = QTextCursor(document)
        styling.beginEditBlock()  # or the page would be laid out again for each paragraph and cell
        block = document.firstBlock()
        while block.isValid():
            cursor, style = QTextCursor(block), block.blockFormat()
            if style.hasProperty(_CODE):
                style.setBackground(colour("canvas"))
                style.setNonBreakableLines(False)
                style.setTopMargin(0 if block.previous().blockFormat().hasProperty(_CODE) else 10)
            elif not cursor.currentTable():
                style.setTopMargin(20 if style.headingLevel() > 1 else 8)
            cursor.setBlockFormat(style)
            block = block.next()
        for table in (frame for frame in document.rootFrame().childFrames() if isinstance(frame, QTextTable)):
            _rule_table(table)
        styling.endEditBlock()
        self.moveCursor(QTextCursor.MoveOperation.Start)

    def show_heading(self, anchor: str) -> None:
        block = self.document().firstBlock()
        while block.isValid():
            if block.blockFormat().headingLevel() and _anchor(block.text()) == anchor:
                self.scroll_to(round(self.document().documentLayout().blockBoundingRect(block).top()))
                return
            block = block.next()

    def scroll_to(self, position: int) -> None:
        self.document().size()  # Qt lays out a long page bit by bit, and asking for its size finishes that
        self.verticalScrollBar().setValue(position)

    def loadResource(self, type: int, name: QUrl | str) -> QImage | None:
        """Loads the manual's own pictures, and nothing else."""
        if type != QTextDocument.ResourceType.ImageResource:
            return None
        picture, ratio = QImage(str(manual_folder() / QUrl(name).path())), self.devicePixelRatioF()
        room = self.width() - 3 * _MARGIN  # the third margin is for the scroll bar
        picture = picture.scaledToWidth(
            round(min(picture.width(), room) * ratio), Qt.TransformationMode.SmoothTransformation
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
