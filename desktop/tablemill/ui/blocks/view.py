"""The block editor. It turns gestures into edits, and redraws from the document."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QBoxLayout, QWidget

from tablemill.model import edits
from tablemill.model.steps import step_in
from tablemill.model.transformation import Block, Code, Transformation
from tablemill.ui.blocks.drag import Drag, Gap
from tablemill.ui.blocks.folds import Folds
from tablemill.ui.blocks.parts import ADD_STEP, BlockCard, CodeRow
from tablemill.ui.editor.sql_editor import SqlEditor
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.memory import Memory
from tablemill.ui.kit.widgets import STRETCH, button, column, configured, panel, position_in, row, scrolling
from tablemill.ui.script.advice import Advice, Stretch
from tablemill.ui.script.assistant import Assistant, Mark
from tablemill.ui.script.document import Document

_CARD_SPACING = 12
_SETTLING_MILLISECONDS = 500  # a new form grows in several rounds of layout


class BlocksView(QWidget):
    def __init__(self, memory: Memory, document: Document, assistant: Assistant) -> None:
        super().__init__()
        self._document, self._assistant = document, assistant
        self._folds = Folds(memory, document.place, document.value)
        self.adders: list[tuple[str, Callable[[int], object]]] = [("+ Code", self.add_code)]  # each takes a block's key
        self.code_actions: list[Callable[[Code], list[Action]]] = []  # from other features
        self.make_form: Callable[[int], QWidget] | None = None  # for the step with that key
        self.cards: dict[int, BlockCard] = {}
        self.rows: dict[int, CodeRow] = {}
        self._stack = column(spacing=_CARD_SPACING)
        self._add_block = button("+ Block", self.add_block, "link")
        footer = row(self._add_block, STRETCH)
        self._content = panel(column(self._stack, footer, STRETCH, spacing=6, margins=(0, 0, 0, 8)))
        self.area = scrolling(self._content)
        self.drag = Drag(self.area, self._gaps, self._drop)
        self.setLayout(column(self.area))
        self._settling = configured(QTimer(self), singleShot=True, interval=_SETTLING_MILLISECONDS)
        self.area.verticalScrollBar().rangeChanged.connect(self._follow_form)
        document.changed.connect(self._show)
        assistant.changed.connect(self._show)

    def showEvent(self, event: object) -> None:
        self._show()

    def offer_steps(self, add: Callable[[int], object], make_form: Callable[[int], QWidget]) -> None:
        self.adders.insert(1, (ADD_STEP, add))
        self.make_form = make_form

    # Edits

    def add_block(self) -> None:
        block = edits.new_block(self._value)
        self._document.edit(f"Add block {block.name}", edits.insert_block(self._value, block))
        self.focus_editor(block.codes[0].key)

    def add_code(self, block_key: int | None = None) -> None:
        """To the given block, else to the one with the focus, else to the last."""
        if not self._value.blocks:
            self.add_block()
            return
        focused = (key for key, card in self.cards.items() if card.isAncestorOf(self.window().focusWidget()))
        code, block_key = edits.new_code(self._value), block_key or next(focused, self._value.blocks[-1].key)
        self._document.edit(f"Add code {code.name}", edits.insert_code(self._value, code, block_key))
        self.focus_editor(code.key)

    def rename(self, key: int, name: str) -> None:
        self._edit("Rename", key, edits.change(self._value, key, name=name))

    def nudge(self, key: int, step: int) -> None:
        self._move(key, edits.nudge(self._value, key, step))

    def menu(self, key: int) -> list[Action]:
        part, value = edits.find(self._value, key), self._value
        if part is None:
            return []

        def move(label: str, keys: str, step: int) -> Action:
            run = partial(self.nudge, key, step)
            return Action(label, run, (keys,), group=1, enabled=lambda: edits.nudge(value, key, step) != value)

        switch = "Enable" if part.disabled else "Disable"
        return [
            Action("Rename", self._widget(key).name.start_editing, ("F2",)),
            Action("Duplicate", lambda: self._edit("Duplicate", key, edits.duplicate(self._value, key)), ("Ctrl+D",)),
            Action(switch, lambda: self._edit(switch, key, edits.change(self._value, key, disabled=not part.disabled))),
            move("Move up", "Alt+Up", -1),
            move("Move down", "Alt+Down", 1),
            Action("Delete", lambda: self._edit("Delete", key, edits.remove(self._value, key)), ("Del",), group=9),
            *(action for source in self.code_actions if isinstance(part, Code) for action in source(part)),
        ]

    # Finding one's way

    def toggle(self, key: int) -> None:
        self._folds.set_open(self._value, key, not self._folds.is_open(key))
        self._show()

    def focused_key(self) -> int:
        """The code or block that has the focus, or 0."""
        focus, parts = self.window().focusWidget(), self.rows | self.cards
        return next((key for key, part in parts.items() if focus and self.isVisible() and part.isAncestorOf(focus)), 0)

    def editor_of(self, key: int) -> SqlEditor:
        """Unfolds what hides the code."""
        self._unfold_around(key)
        self._folds.set_open(self._value, key, True)
        self._show()
        editor = self.rows[key].editor
        assert editor
        QTimer.singleShot(30, editor, partial(self._follow_cursor, editor))  # once the layout has made room for it
        return editor

    def focus_editor(self, key: int) -> None:
        editor = self.editor_of(key)
        if editor.isHidden() and (form := self.rows[key].form):
            form.show()
            QTimer.singleShot(0, form, partial(self._enter_form, form))  # once its fields are shown
        else:
            editor.setFocus()

    def take_focus(self) -> None:
        """The first editor that is open, else the first block. Nothing unfolds."""
        editors = (editor for editor in self.editors().values() if editor.isVisible())
        [*editors, *(card.handle for card in self.cards.values()), self._add_block][0].setFocus()

    def reveal(self, mark: Mark) -> None:
        editor = self.editor_of(mark.key)
        editor.select(mark.offset or 0, mark.offset or 0)
        self.focus_editor(mark.key)
        QTimer.singleShot(40, editor, lambda: self.area.ensureWidgetVisible(self.rows[mark.key].marks, 0, 16))
        QTimer.singleShot(41, editor, partial(self._follow_cursor, editor))

    def preview(self, key: int) -> None:
        self._assistant.preview_wanted.emit(key)

    def make_editor(self, key: int) -> SqlEditor:
        editor = SqlEditor(
            Advice(self._document, self._assistant, lambda text, _: Stretch(key, 0, len(text))), grows=True
        )
        editor.edited.connect(
            lambda text: self._edit("Edit", key, edits.change(self._value, key, script=text), typing=True)
        )
        self.area.verticalScrollBar().valueChanged.connect(editor.place_popup)
        editor.cursorPositionChanged.connect(
            lambda: editor.hasFocus() and QTimer.singleShot(0, editor, partial(self._follow_cursor, editor))
        )
        return editor

    # Find and replace

    def texts(self) -> dict[int, str]:
        return {
            code.key: code.script for _, code in self._value.codes() if not (code.is_shared or step_in(code.script))
        }

    def editors(self) -> dict[int, SqlEditor]:
        return {key: part.editor for key, part in self.rows.items() if part.editor and not part.form}

    def rewrite(self, description: str, texts: dict[int, str]) -> None:
        value = self._value
        for key, text in texts.items():
            value = edits.change(value, key, script=text)
        self._document.edit(description, value)

    @property
    def _value(self) -> Transformation:
        return self._document.value

    def _widget(self, key: int) -> BlockCard | CodeRow:
        return self.cards.get(key) or self.rows[key]

    def _edit(self, verb: str, key: int, value: Transformation, typing: bool = False) -> None:
        if part := edits.find(self._value, key):
            self._document.edit(f"{verb} {'block' if isinstance(part, Block) else 'code'} {part.name}", value, typing)

    def _move(self, key: int, value: Transformation) -> None:
        focus, moved = self.window().focusWidget(), self._widget(key)
        self._edit("Move", key, value)
        self._unfold_around(key)
        self._show()
        (focus if focus and moved.isAncestorOf(focus) else moved.handle).setFocus()
        QTimer.singleShot(30, moved, lambda: self.area.ensureWidgetVisible(moved.handle, 0, 40))

    def _drop(self, key: int, gap: Gap) -> None:
        self._move(key, edits.move(self._value, key, gap.before, gap.card))

    def _unfold_around(self, key: int) -> None:
        for block, code in self._value.codes():
            if code.key == key:
                self._folds.set_open(self._value, block.key, True)

    def _follow_cursor(self, editor: SqlEditor) -> None:
        if not editor.isHidden():
            point = position_in(self._content, editor.viewport(), editor.cursorRect().center())
            self.area.ensureVisible(0, point.y(), 0, 36)

    def _enter_form(self, form: QWidget) -> None:
        if not form.isAncestorOf(self.window().focusWidget()):
            form.setFocus()
        self._settling.start()
        self._follow_form()

    def _follow_form(self) -> None:
        if self._settling.isActive() and (part := self.rows.get(self.focused_key())):
            self.area.ensureWidgetVisible(part, 0, 16)

    def _gaps(self, key: int) -> list[Gap]:
        if key in self.cards:
            return list(self._gaps_among(self._value.blocks, None, _CARD_SPACING // 2))
        gaps: list[Gap] = []
        for block in self._value.blocks:
            if block.codes and self._folds.is_open(block.key):
                gaps += self._gaps_among(block.codes, block.key, 0)
            else:
                card = self.cards[block.key]
                gaps.append(Gap(self.drag.line_at(card, card.height() - 4), None, block.key))
        return gaps

    def _gaps_among(self, parts: Sequence[Block | Code], block_key: int | None, spacing: int) -> Iterator[Gap]:
        for part in parts:
            yield Gap(self.drag.line_at(self._widget(part.key), -spacing), part.key, block_key)
        last = self._widget(parts[-1].key)
        yield Gap(self.drag.line_at(last, last.height() + spacing), None, block_key)

    def _show(self) -> None:
        """Widgets follow their part's key, so an editor keeps its cursor through any edit."""
        texts = {code.key: code.script for _, code in self._document.linked.codes()}
        value, results, marks = self._value, self._assistant.results(), self._assistant.marks()
        cards = {block.key: self.cards.get(block.key) or BlockCard(self, block.key) for block in value.blocks}
        rows = {code.key: self.rows.get(code.key) or CodeRow(self, code.key) for _, code in value.codes()}
        gone = [part for key, part in (self.cards | self.rows).items() if key not in cards and key not in rows]
        self.cards, self.rows = cards, rows
        _arrange(self._stack, list(cards.values()))
        for block in value.blocks:
            _arrange(cards[block.key].codes, [rows[code.key] for code in block.codes])
            cards[block.key].show_block(block, self._folds.is_open(block.key), value.language.is_sql)
            for code in block.codes:
                own_marks = [mark for mark in marks if mark.key == code.key]
                is_open, is_off = self._folds.is_open(code.key), block.disabled or code.disabled
                rows[code.key].show_code(
                    replace(code, script=texts[code.key]), is_open, is_off, results.get(code.key), own_marks
                )
        had_focus = self.isAncestorOf(self.window().focusWidget())
        for part in gone:
            part.hide()
            part.deleteLater()
        if had_focus and not self.isAncestorOf(self.window().focusWidget()):
            self._add_block.setFocus()  # not the navigator, where one more Del means the whole transformation


def _arrange(layout: QBoxLayout, widgets: Sequence[QWidget]) -> None:
    for at, widget in enumerate(widgets):
        if layout.indexOf(widget) != at:
            layout.removeWidget(widget)
            layout.insertWidget(at, widget)
            widget.show()
