"""The page of a script, with its views, cards and results."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QLayout, QPushButton, QStackedWidget, QWidget

from tablemill.engine.previews.previewer import Spot
from tablemill.model import edits
from tablemill.model.languages import Language
from tablemill.model.server_runs import languages_of
from tablemill.sql.editor.completion import Known, stored_relations
from tablemill.sql.editor.scope import Relation, by_name
from tablemill.ui.components.data_view.data_view import DataView
from tablemill.ui.components.documents.document_tab import DocumentPage, DocumentTab
from tablemill.ui.components.documents.header import DocumentHeader
from tablemill.ui.components.documents.script_document import OpenScripts, ScriptDocument
from tablemill.ui.components.editor.find_bar import FindBar
from tablemill.ui.components.editor.sql_editor import SqlEditor
from tablemill.ui.components.mappings.inputs import InputsCard
from tablemill.ui.components.mappings.outputs import OutputsCard
from tablemill.ui.components.mappings.server_tables import connection_name
from tablemill.ui.components.navigation import dragged_tables
from tablemill.ui.components.script.all_queries import AllQueries
from tablemill.ui.components.script.analysis import ScriptAnalysis
from tablemill.ui.components.script.blocks import BlocksView
from tablemill.ui.components.script.preview import PreviewPane
from tablemill.ui.components.script.variables import VariablesCard
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.kit.actions import Action, native_keys, pop_up
from tablemill.ui.kit.cards import ListCard
from tablemill.ui.kit.folding import SidePanel, TabbedPanel
from tablemill.ui.kit.switcher import SegmentedControl
from tablemill.ui.kit.theme import icon
from tablemill.ui.kit.widgets import (
    STRETCH,
    button,
    column,
    configured,
    literal,
    panel,
    restyle,
    row,
    scrolling,
    splitter,
)

BLOCKS, ALL_QUERIES, CANVAS = range(3)  # the views


class ScriptCanvas(QWidget):
    """The base class of a script's third view, which a feature supplies with `ScriptPage.offer_canvas`."""

    def select_code(self, key: int) -> None:
        raise NotImplementedError


class ScriptPage(DocumentPage):
    """The page of a transformation, a workspace or a snippet. A subclass says what running it means.

    Other features get each new page from `ScriptFeature.page_made`. They add to it with `add_card`, `add_pane` and
    `offer_canvas`, through `blocks`, and through `previews.data.cell_actions`.
    """

    TITLE = "{}"  # of the tab, around the name
    PREVIEW_TITLE = ""
    PREVIEW_HINT = ""

    def __init__(
        self,
        session: ProjectSession,
        documents: OpenScripts,
        document: ScriptDocument,
        menu: Callable[[], list[Action]],
    ) -> None:
        super().__init__()
        self.session, self.document, self.undo_stack = session, document, document.undo_stack
        self.inputs, self.outputs = InputsCard(session, document), OutputsCard(session, document)
        self.variables = VariablesCard(document)
        self.analysis = ScriptAnalysis(document, self.known, self.inputs.choose_for, self.variables.edit, self)
        self.outputs.columns_of = self.analysis.columns_of
        self.analysis.changed.connect(lambda: self.inputs.show_named(self.analysis.named_tables()))
        self.analysis.preview_wanted.connect(lambda key: self.preview(Spot(document.index_of(key))))
        self.blocks = BlocksView(session.memory, document, self.analysis)
        self.all_queries = AllQueries(document, self.analysis)
        self._scripts = QStackedWidget()
        self._scripts.addWidget(self.blocks)
        self._scripts.addWidget(self.all_queries)
        self.find_bar = FindBar(self._script_view)
        self.views = SegmentedControl("Blocks", "All queries", "Canvas")
        self.canvas: ScriptCanvas | None = None  # made when it is first shown
        self._make_canvas: Callable[[], ScriptCanvas] | None = None
        self.views.chosen.connect(self._switch_view)
        self.header = ScriptHeader(session, documents, document, self.views, menu)
        self.header.run_wanted.connect(self.run)
        self.header.cancel_wanted.connect(self.cancel)
        self.previews = PreviewPane(session, self.analysis, native_keys(self.PREVIEW_HINT))
        document.changed.connect(self._follow_inputs)
        self.previews.ended.connect(lambda has_failed: self.reveal_failure() if has_failed else None)
        self.results = TabbedPanel()
        self.results.add(self.PREVIEW_TITLE, self.previews, self.previews.data.tools)
        self.results.set_open(False)
        self.previews.filled.connect(lambda: self.results.show_pane(self.previews))
        self._cards = column(spacing=12)
        self._place()
        for card in (self.inputs, self.outputs, self.variables):
            self.add_card(card)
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

    def commands(self) -> list[Action]:
        views: Iterable[DataView] = self.findChildren(DataView)
        return [Action("Export table…", view.export) for view in views if view.tools.isVisible()]

    def take_focus(self) -> None:
        if canvas := self._canvas_in_front:
            canvas.setFocus()
        else:
            self._script_view().take_focus()

    def reveal(self, key: int, offset: int) -> None:
        """Puts the cursor at an offset in a code, or selects the code if the canvas is in front."""
        if canvas := self._canvas_in_front:
            canvas.select_code(key)
        elif edits.find(self.document.value, key):
            self._script_view().reveal(key, offset)

    def show_code(self, key: int) -> None:
        """Selects a code on the canvas if that is in front, else focuses it among the blocks."""
        if canvas := self._canvas_in_front:
            canvas.select_code(key)
        else:
            self.show_blocks().focus_editor(key)

    def add_card(self, card: QWidget, at_top: bool = False) -> None:
        """Adds a card to the column on the right."""
        self._cards.insertWidget(0 if at_top else -1, card)
        if isinstance(card, ListCard):
            card.entries_changed.connect(self._fold_side_if_empty)

    def add_pane(self, title: str, pane: QWidget, tools: QWidget | None = None) -> None:
        """Adds a tab to the results below the script."""
        self.results.add(title, pane, tools)

    def offer_canvas(self, make: Callable[[], ScriptCanvas]) -> None:
        """Adds the third view. `make` is called when it is first shown."""
        self._make_canvas = make
        self._document_changed()
        if self._last_view == CANVAS and self.document.value.language.is_sql:
            self.views.choose(CANVAS)

    def reveal_failure(self) -> None:
        """Goes to the first problem, unless the user is typing: the next keystrokes would land there."""
        if not self.document.is_being_typed_in:
            for mark in self.analysis.marks()[:1]:
                self.reveal(mark.key, mark.offset or 0)

    def show_blocks(self) -> BlocksView:
        self.views.choose(BLOCKS)
        return self.blocks

    def start_finding(self, replacing: bool = False) -> None:
        """Opens the find bar. The canvas shows no text, so the page switches from it to the blocks."""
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

    def _follow_inputs(self) -> None:
        self.previews.follow_inputs(self.document.value.inputs)

    @property
    def _canvas_in_front(self) -> ScriptCanvas | None:
        return self.canvas if self.canvas and self.canvas.isVisible() else None

    def _place(self) -> None:
        self._adders = panel(
            column(
                _adder("+ Input", "Add inputs", self.inputs.add),
                _adder("+ Output", "Add an output", self.outputs.add),
                _adder("+ Variable", "Add a variable", partial(self.variables.edit, "")),
                spacing=4,
            )
        )
        cards = scrolling(panel(column(self._cards, STRETCH, margins=(0, 0, 0, 12))))
        self.side = SidePanel(cards, while_folded=panel(column(6, self._adders, STRETCH)))
        script = column(self.find_bar, self._scripts, grow=self._scripts)
        body = row(script, self.side, spacing=0, grow=script)
        upper = panel(column(self.header, body, spacing=13, margins=(21, 13, 20, 0), grow=body))
        self.setLayout(column(splitter(Qt.Orientation.Vertical, (upper, 490), (self.results, 310), grow=0)))
        self.find_bar.hide()

    def _fold_side_if_empty(self) -> None:
        """A script that is not local SQL has cards to be found there, even if they are empty."""
        value = self.document.value
        cards: Iterable[ListCard] = self.side.findChildren(ListCard)
        has_entries = any(card.has_entries and not card.isHidden() for card in cards)
        self.side.follow(has_entries or not value.is_local_sql or self.inputs.isHidden())
        self._adders.setHidden(self.inputs.isHidden())

    def _script_view(self) -> BlocksView | AllQueries:
        return self.all_queries if self._scripts.currentWidget() is self.all_queries else self.blocks

    def _switch_view(self, index: int) -> None:
        if index == CANVAS and self._make_canvas and not self.canvas:
            self.canvas = self._make_canvas()
            self._scripts.addWidget(self.canvas)
        self.side.setVisible(index != CANVAS)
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
        self._fold_side_if_empty()


def _adder(text: str, name: str, add: Callable[[], object]) -> QLayout:
    return row(configured(button(text, add, "link", name), accessibleName=name), STRETCH)


class ScriptHeader(DocumentHeader):
    """A document's header with the script's language and the place where it runs."""

    def __init__(
        self,
        session: ProjectSession,
        documents: OpenScripts,
        document: ScriptDocument,
        views: QWidget,
        menu: Callable[[], list[Action]],
    ) -> None:
        self._language = button(
            "", self._choose_language, "chip", "The language that the script is written in, and where it runs"
        )
        self._language.setIcon(icon("caret-down"))
        self._language.setIconSize(QSize(11, 11))
        self._language.setLayoutDirection(Qt.LayoutDirection.RightToLeft)
        self._language.setAccessibleName("Language")
        self.place_actions: list[Action] = []  # what features add to the menu of languages and places
        self._script, self._can_run_on_server = document, documents.library is session.transformations
        super().__init__(session, documents, document, menu, self._language, views)
        session.connections.changed.connect(self._show)

    def _show(self) -> None:
        super()._show()
        self._language.setText(
            literal(f"{self._place_label(self._script.value.language, self._script.value.connection)} ")
        )

    def _place_label(self, language: Language, connection_id: str) -> str:
        name = connection_name(self._session, connection_id)
        return f"{language.label} on {name[:24]}" if name else language.label

    def _choose_language(self) -> None:
        document = self._script

        def choice(language: Language, connection_id: str = "") -> Action:
            text, value = self._place_label(language, connection_id), document.value

            def choose() -> None:
                document.edit(f"Switch to {text}", replace(document.value, language=language, connection=connection_id))

            is_chosen = (value.language, value.connection) == (language, connection_id)
            return Action(text, choose, group=int(bool(connection_id)), checked=lambda: is_chosen)

        choices = list(map(choice, Language.local()))
        if self._can_run_on_server:
            connections = self._session.connections.listing.documents
            advice = partial(self._session.tell, "Add a connection first: choose File › New connection.")
            there = [choice(language, each.id) for each in connections for language in languages_of(each.system)]
            choices += there or [Action("On a server…", advice, group=1)]
        pop_up(self._language, [*choices, *self.place_actions])


def script_in_front(tabs: Tabs) -> ScriptPage | None:
    return tab.page if isinstance(tab := tabs.page, DocumentTab) and isinstance(tab.page, ScriptPage) else None
