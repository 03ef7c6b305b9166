"""The page around a script: its views, its mappings, and the panel of results below."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QPushButton, QStackedWidget, QWidget

from tablemill.engine.previews.previewer import Spot
from tablemill.model import edits
from tablemill.sql.editor.completion import Known, stored_relations
from tablemill.sql.editor.scope import Relation, by_name
from tablemill.ui.blocks.all_queries import AllQueries
from tablemill.ui.blocks.view import BlocksView
from tablemill.ui.editor.find_bar import FindBar
from tablemill.ui.editor.sql_editor import SqlEditor
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.switcher import Segments, TabbedPanel
from tablemill.ui.kit.tab_order import OrderedWidget
from tablemill.ui.kit.widgets import STRETCH, column, panel, restyle, row, scrolling, splitter
from tablemill.ui.mappings.inputs import InputsCard
from tablemill.ui.mappings.outputs import OutputsCard
from tablemill.ui.navigator.nodes import dragged_tables
from tablemill.ui.script.assistant import Assistant, Mark
from tablemill.ui.script.document import Document, Documents
from tablemill.ui.script.header import ScriptHeader
from tablemill.ui.script.preview import PreviewPane
from tablemill.ui.session import Session
from tablemill.ui.variables.card import VariablesCard

BLOCKS, ALL_QUERIES, CANVAS = range(3)  # the views


class Canvas(QWidget):
    """The third view, which a feature brings."""

    def select_code(self, key: int) -> None:
        raise NotImplementedError


class ScriptPage(OrderedWidget):
    """A subclass says what running means, and adds its own cards and panes."""

    TITLE = "{}"  # of the tab, around the name
    PREVIEW_TITLE = ""
    PREVIEW_HINT = ""

    def __init__(
        self, session: Session, documents: Documents, document: Document, menu: Callable[[], list[Action]]
    ) -> None:
        super().__init__()
        self.session, self.document, self.undo_stack = session, document, document.undo_stack
        self.inputs, self.outputs = InputsCard(session, document), OutputsCard(session, document)
        self.variables = VariablesCard(document)
        self.assistant = Assistant(document, self.known, self.inputs.choose_for, self.variables.edit, self)
        self.assistant.preview_wanted.connect(lambda key: self.preview(Spot(document.index_of(key))))
        self.blocks = BlocksView(session.memory, document, self.assistant)
        self.all_queries = AllQueries(document, self.assistant)
        self._scripts = QStackedWidget()
        self._scripts.addWidget(self.blocks)
        self._scripts.addWidget(self.all_queries)
        self.find_bar = FindBar(self._script_view)
        self.views = Segments("Blocks", "All queries", "Canvas")
        self.canvas: Canvas | None = None  # made when it is first shown
        self._make_canvas: Callable[[], Canvas] | None = None
        self.views.chosen.connect(self._switch_view)
        self.header = ScriptHeader(session, documents, document, self.views, menu)
        self.header.run_wanted.connect(self.run)
        self.header.cancel_wanted.connect(self.cancel)
        self.previews = PreviewPane(session, self.assistant, self.PREVIEW_HINT)
        self.previews.ended.connect(lambda has_failed: self.reveal_failure() if has_failed else None)
        self.results = TabbedPanel()
        self.results.add(self.PREVIEW_TITLE, self.previews, self.previews.data.tools)
        self.cards = column(self.inputs, self.outputs, self.variables, spacing=12)
        self._place()
        self.setAcceptDrops(True)
        self._last_view = session.memory.recall(f"{document.place}/view", int, BLOCKS)
        self.views.choose(ALL_QUERIES if self._last_view == ALL_QUERIES else BLOCKS)
        document.changed.connect(self._document_changed)
        self._document_changed()

    @property
    def is_running(self) -> bool:
        raise NotImplementedError

    def run(self) -> None:
        raise NotImplementedError

    def cancel(self) -> None:
        raise NotImplementedError

    def preview(self, spot: Spot) -> None:
        raise NotImplementedError

    def known(self) -> Known:
        """The names that a code can use, as far as they are known without a check."""
        value, session = self.document.value, self.session
        inputs = [Relation(m.destination, t.columns if (t := session.table(m.source)) else ()) for m in value.inputs]
        return Known(
            {**by_name(inputs), **stored_relations(session.tables.values(), value.language)}, {}, value.language
        )

    def take_focus(self) -> None:
        if canvas := self._canvas_in_front:
            canvas.setFocus()
        else:
            self._script_view().take_focus()

    def reveal(self, mark: Mark) -> None:
        if canvas := self._canvas_in_front:
            canvas.select_code(mark.key)
        elif edits.find(self.document.value, mark.key):
            self._script_view().reveal(mark)

    def show_code(self, key: int) -> None:
        """On the canvas if that is in front, else among the blocks."""
        if canvas := self._canvas_in_front:
            canvas.select_code(key)
        else:
            self.show_blocks().focus_editor(key)

    def offer_canvas(self, make: Callable[[], Canvas]) -> None:
        self._make_canvas = make
        self._document_changed()
        if self._last_view == CANVAS and self.document.value.language.is_sql:
            self.views.choose(CANVAS)

    def reveal_failure(self) -> None:
        """Not while the user types: the next keystrokes would land in the wrong place."""
        if not self.document.is_being_typed_in:
            for mark in self.assistant.marks()[:1]:
                self.reveal(mark)

    def show_blocks(self) -> BlocksView:
        self.views.choose(BLOCKS)
        return self.blocks

    def start_finding(self, replacing: bool = False) -> None:
        """The canvas shows no text, so it gives way to the blocks."""
        if self._canvas_in_front:
            self.show_blocks()
        self.find_bar.start(replacing)

    def focused_editor(self) -> SqlEditor | None:
        widget = self.window().focusWidget()
        return widget if isinstance(widget, SqlEditor) and self.isAncestorOf(widget) else None

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if dragged_tables(event.mimeData()):
            event.acceptProposedAction()
            restyle(self.inputs, "dropTarget", True)

    def dragLeaveEvent(self, event: object) -> None:
        restyle(self.inputs, "dropTarget", False)

    def dropEvent(self, event: QDropEvent) -> None:
        self.dragLeaveEvent(event)
        self.inputs.add_tables(dragged_tables(event.mimeData()))
        event.acceptProposedAction()

    @property
    def _canvas_in_front(self) -> Canvas | None:
        return self.canvas if self.canvas and self.canvas.isVisible() else None

    def _place(self) -> None:
        self._side = side = scrolling(panel(column(self.cards, STRETCH, margins=(0, 0, 0, 12))))
        side.setFixedWidth(290)
        script = column(self.find_bar, self._scripts, grow=self._scripts)
        body = row(script, side, spacing=16, grow=script)
        upper = panel(column(self.header, body, spacing=13, margins=(21, 13, 20, 0), grow=body))
        self.setLayout(column(splitter(Qt.Orientation.Vertical, (upper, 490), (self.results, 310), grow=0)))
        self.find_bar.hide()

    def _script_view(self) -> BlocksView | AllQueries:
        return self.all_queries if self._scripts.currentWidget() is self.all_queries else self.blocks

    def _switch_view(self, index: int) -> None:
        if index == CANVAS and self._make_canvas and not self.canvas:
            self.canvas = self._make_canvas()
            self._scripts.addWidget(self.canvas)
        self._side.setVisible(index != CANVAS)
        self._scripts.setCurrentIndex(index)
        self.session.memory.keep(f"{self.document.place}/view", index)
        self.find_bar.refresh()

    def _document_changed(self) -> None:
        self.setWindowTitle(self.TITLE.format(self.document.value.name))
        has_canvas = self._make_canvas is not None and self.document.value.language.is_sql
        list(self.views.findChildren(QPushButton))[CANVAS].setVisible(has_canvas)
        if not has_canvas and self._scripts.currentIndex() == CANVAS:
            self.views.choose(BLOCKS)
        self.find_bar.refresh()
