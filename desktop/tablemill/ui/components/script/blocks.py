"""The block editor. It turns gestures on blocks and codes into edits, and redraws from the document."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QBoxLayout, QWidget

from tablemill.model import edits
from tablemill.model.jobs import Status
from tablemill.model.steps import step_in
from tablemill.model.transformation import Block, Code, Transformation
from tablemill.model.wording import counted, duration
from tablemill.ui.components.documents.script_document import ScriptDocument
from tablemill.ui.components.editor.sql_editor import CodeSpan, SqlEditor
from tablemill.ui.components.script.analysis import CodeResult, ProblemMark, ScriptAdvice, ScriptAnalysis
from tablemill.ui.components.script.problem_list import ProblemList
from tablemill.ui.components.statuses import LOOKS
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.dragging import (
    INNER_HEIGHT,
    OUTER_HEIGHT,
    DragHandle,
    DropGap,
    ReorderDrag,
    is_unmodified,
    under_a_rule,
)
from tablemill.ui.kit.fields import NameField
from tablemill.ui.kit.memory import Memory
from tablemill.ui.kit.screen_readers import WidgetList, WidgetListItem, describe, position
from tablemill.ui.kit.theme import icon
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    Glyph,
    Item,
    button,
    column,
    configured,
    icon_button,
    label,
    panel,
    position_in,
    restyle,
    row,
    scrolling,
    styled,
)

CodeActions = Callable[[Code], list[Action]]
_ADD_STEP = "+ Step"
_CARD_SPACING = 12
_SETTLING_MILLISECONDS = 500  # a new form grows in several rounds of layout


class BlockFolds:
    def __init__(self, memory: Memory, place: str, document: Transformation) -> None:
        """At first only the last code is unfolded."""
        self._memory, self._entry = memory, f"{place}/folded"
        names = _names(document)
        at_first = {names[code.key] for _, code in list(document.codes())[:-1]}
        folded = memory.recall(self._entry, set[str], at_first)
        self._folded = {key for key, name in names.items() if name in folded}

    def is_open(self, key: int) -> bool:
        return key not in self._folded

    def set_open(self, document: Transformation, key: int, is_open: bool) -> None:
        self._folded = self._folded - {key} if is_open else self._folded | {key}
        self._memory.keep(self._entry, [name for each, name in _names(document).items() if each in self._folded])


def _names(document: Transformation) -> dict[int, str]:
    """A name to remember each block and code by, since their keys change when the project is opened again."""
    blocks = {block.key: f"block {block.name}" for block in document.blocks}
    return blocks | {code.key: f"code {code.name}" for _, code in document.codes()}


class BlockHost(Protocol):
    """What a block or code asks of the view that holds it."""

    drag: ReorderDrag
    adders: list[tuple[str, Callable[[int], object]]]
    make_form: Callable[[int], QWidget] | None

    def menu(self, key: int) -> list[Action]: ...
    def rename(self, key: int, name: str) -> None: ...
    def toggle(self, key: int) -> None: ...
    def make_editor(self, key: int) -> SqlEditor: ...
    def preview(self, key: int) -> None: ...


class FoldingHandle(DragHandle):
    """The top line of a block or code. A click folds and unfolds it, as do Left and Right."""

    def __init__(self, host: BlockHost, key: int, height: int, name: NameField, parts: list[Item]) -> None:
        toggle = partial(host.toggle, key)
        self._name, self._fold = name, icon_button("caret-right", "Expand or collapse", toggle)
        self._fold.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        name.renamed.connect(partial(host.rename, key))
        super().__init__(host.drag, key, height, [self._fold, *parts], partial(host.menu, key), toggle)

    def show_state(self, name: str, is_open: bool, is_off: bool, *facts: str) -> None:
        """Screen readers say the `facts` after the name."""
        self._name.label.setText(name)
        restyle(self._name.label, "off", is_off)
        self._fold.setIcon(icon("caret-down" if is_open else "caret-right"))
        self.show_expanded(is_open)
        describe(self, name, *facts)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == (Qt.Key.Key_Left if self.is_expanded else Qt.Key.Key_Right) and is_unmodified(event):
            self.press()
        else:
            super().keyPressEvent(event)


class BlockCard(WidgetListItem):
    def __init__(self, host: BlockHost, key: int) -> None:
        self.name = NameField("heading")
        self._note = ElidedLabel(role="muted")
        self._adders = {text: button(text, partial(add, key), "link") for text, add in host.adders}
        self.handle = FoldingHandle(
            host, key, OUTER_HEIGHT, self.name, [self.name, STRETCH, self._note, *self._adders.values()]
        )
        self.codes = column(spacing=0)
        self.body = WidgetList("Codes", self.codes)
        super().__init__(self.handle, column(self.handle, self.body, spacing=0, margins=(6, 0, 8, 1)))
        styled(self, "card")

    def show_block(self, block: Block, place: str, is_open: bool, takes_steps: bool) -> None:
        if add_step := self._adders.get(_ADD_STEP):
            add_step.setVisible(takes_steps)
        size = counted(len(block.codes), "code")
        self.handle.show_state(block.name, is_open, block.disabled, place, "disabled" * block.disabled, size)
        self.body.setVisible(is_open)
        self._note.setText("disabled" if block.disabled else "" if is_open else size)


class CodeRow(WidgetListItem):
    def __init__(self, host: BlockHost, key: int) -> None:
        self.key = key
        self._host = host
        self.form: QWidget | None = None  # a step has one, and shows its SQL only when asked
        self.editor: SqlEditor | None = None  # made when first unfolded
        self.name = NameField()
        self.status = Glyph()
        self._kind = label(role="variable")
        self._badge = Glyph("link", "marker", 14)
        self._badge.setToolTip("Shared code. Edit it through the ⋯ menu.")
        self.note = ElidedLabel(role="muted")
        self._show_sql = icon_button("code", "Show the step's SQL", self._show_editor)
        self._show_sql.setCheckable(True)
        preview = icon_button("play", "Preview this code", partial(host.preview, key), "accent")
        preview.setIconSize(QSize(13, 13))
        facts = (self._kind, self._badge, self.note)
        parts: list[Item] = [self.status, 2, self.name, STRETCH, *facts, 4, self._show_sql, preview]
        self.handle = FoldingHandle(host, key, INNER_HEIGHT, self.name, parts)
        self.marks = ProblemList()
        self._inside = column(self.marks, spacing=5, margins=(5, 0, 3, 10))
        self.body = panel(self._inside)
        super().__init__(self.handle, under_a_rule(self.handle, self.body))
        self._shown: object = None

    def show_code(
        self, code: Code, place: str, is_open: bool, is_off: bool, result: CodeResult | None, marks: list[ProblemMark]
    ) -> None:
        language = self.editor and self.editor.advice.language
        state = (code, place, is_open, is_off, result, [(*mark[:3], mark.is_error) for mark in marks], language)
        if state == self._shown:
            return
        self._shown = state
        self._badge.setVisible(code.is_shared)
        self._kind.setText("step" if step_in(code.script) else "")
        self._show_result(code.name, is_off, result, marks)
        facts = (self._kind.text(), "shared" * code.is_shared, self.note.text(), *(mark.message for mark in marks[:1]))
        self.handle.show_state(code.name, is_open, is_off, place, *facts)
        if is_open and self.editor is None:
            self.editor = self._host.make_editor(self.key)
            self._inside.insertWidget(0, self.editor)
        self._show_form(code, is_open)
        if self.editor:
            self.editor.show_text(code.script)
            self.editor.setReadOnly(code.is_shared or self.form is not None)
            self.editor.underline([mark.offset for mark in marks if mark.is_error])
        self.marks.show_marks(marks)
        self.body.setVisible(is_open)

    def _show_form(self, code: Code, is_open: bool) -> None:
        make_form = self._host.make_form if step_in(code.script) and not code.is_shared else None
        if make_form and is_open and not self.form:
            self.form = make_form(self.key)
            self._inside.insertWidget(0, self.form)
        elif self.form and not make_form:
            self.form.hide()
            self.form.deleteLater()
            self.form = None
        self._show_sql.setVisible(is_open and self.form is not None)
        self._show_editor()

    def _show_editor(self) -> None:
        if self.editor:
            self.editor.setVisible(self.form is None or self._show_sql.isChecked())

    def _show_result(self, title: str, is_off: bool, result: CodeResult | None, marks: list[ProblemMark]) -> None:
        glyph, note, errors = ("circle", "faint"), "", sum(mark.is_error for mark in marks)
        if is_off:
            glyph, note = ("prohibit", "faint"), "disabled"
        elif errors:
            glyph, note = LOOKS[Status.ERROR][1:], counted(errors, "problem")
        elif marks:
            note = "not filled in yet"
        elif result and result.run.status is Status.SUCCESS:
            run = result.run
            rows = None if run.rows is None else counted(run.rows, "row")
            table = None if run.table == title else run.table
            facts = [table, rows, duration(run.seconds) if result.is_current else "out of date"]
            glyph, note = (
                LOOKS[run.status][1:] if result.is_current else ("clock-clockwise", "warning"),
                " · ".join(filter(None, facts)),
            )
        elif result and result.run.status is not Status.ERROR:
            glyph, note = LOOKS[result.run.status][1:], LOOKS[result.run.status].word.lower()
        self.status.show_icon(*glyph)
        self.note.setText(note)
        restyle(self.note, "role", "bad" if errors and not is_off else "muted")


class BlocksView(QWidget):
    def __init__(self, memory: Memory, document: ScriptDocument, analysis: ScriptAnalysis) -> None:
        super().__init__()
        self._document, self._analysis = document, analysis
        self._folds = BlockFolds(memory, document.place, document.value)
        self.adders: list[tuple[str, Callable[[int], object]]] = [("+ Code", self.add_code)]  # each takes a block's key
        self._code_actions: list[CodeActions] = []
        self.make_form: Callable[[int], QWidget] | None = None  # for the step with that key
        self.cards: dict[int, BlockCard] = {}
        self.rows: dict[int, CodeRow] = {}
        self._stack = column(spacing=_CARD_SPACING)
        self._add_block = button("+ Block", self.add_block, "link")
        self._next_step = button("+ Next step", self._add_next_step, "link")  # A form pushes "+ Step" out of sight.
        footer = row(self._next_step, self._add_block, STRETCH)
        blocks = WidgetList("Blocks", self._stack)
        self._content = panel(column(blocks, footer, STRETCH, spacing=6, margins=(0, 0, 0, 8)))
        self.area = scrolling(self._content)
        self.drag = ReorderDrag(self.area, self._gaps, self._drop)
        self.setLayout(column(self.area))
        self._settling = configured(QTimer(self), singleShot=True, interval=_SETTLING_MILLISECONDS)
        self.area.verticalScrollBar().rangeChanged.connect(self._follow_form)
        document.changed.connect(self._show)
        analysis.changed.connect(self._show)

    def showEvent(self, event: object) -> None:
        self._show()

    # What features can add

    def offer_steps(
        self, add: Callable[[int], object], make_form: Callable[[int], QWidget], actions: CodeActions
    ) -> None:
        """`add` takes a block's key and `make_form` a step's. These come before what other features add."""
        self.adders.insert(1, (_ADD_STEP, add))
        self.make_form = make_form
        self._code_actions.insert(0, actions)

    def add_block_button(self, text: str, on_click: Callable[[int], object]) -> None:
        """Puts a button on every block. `on_click` takes the block's key."""
        self.adders.append((text, on_click))

    def add_code_actions(self, actions: CodeActions) -> None:
        """Adds entries to the menu of every code."""
        self._code_actions.append(actions)

    # Edits

    def _add_next_step(self) -> None:
        dict(self.adders)[_ADD_STEP](self._value.blocks[-1].key)

    def add_block(self) -> None:
        block = edits.new_block(self._value)
        self._document.edit(f"Add block {block.name}", edits.insert_block(self._value, block))
        self.focus_editor(block.codes[0].key)

    def add_code(self, block_key: int | None = None) -> None:
        """Adds a code to the given block, else to the one with the focus, else to the last."""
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
            *(action for source in self._code_actions if isinstance(part, Code) for action in source(part)),
        ]

    # Finding one's way

    def toggle(self, key: int) -> None:
        self._folds.set_open(self._value, key, not self._folds.is_open(key))
        self._show()

    def focused_key(self) -> int:
        """The key of the code or block that has the focus, or 0."""
        focus, parts = self.window().focusWidget(), self.rows | self.cards
        return next((key for key, part in parts.items() if focus and self.isVisible() and part.isAncestorOf(focus)), 0)

    def editor_of(self, key: int) -> SqlEditor:
        """Unfolds a code and its block, and returns the code's editor."""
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
        """Focuses the first open editor, else the first block. Nothing unfolds."""
        editors = (editor for editor in self.editors().values() if editor.isVisible())
        [*editors, *(card.handle for card in self.cards.values()), self._add_block][0].setFocus()

    def reveal(self, key: int, offset: int) -> None:
        editor = self.editor_of(key)
        editor.select(offset, offset)
        self.focus_editor(key)
        QTimer.singleShot(40, editor, lambda: self.area.ensureWidgetVisible(self.rows[key].marks, 0, 16))
        QTimer.singleShot(41, editor, partial(self._follow_cursor, editor))

    def preview(self, key: int) -> None:
        self._analysis.preview_wanted.emit(key)

    def make_editor(self, key: int) -> SqlEditor:
        editor = SqlEditor(
            ScriptAdvice(self._document, self._analysis, lambda text, _: CodeSpan(key, 0, len(text))), grows=True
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
            what = f"block {part.name}" if isinstance(part, Block) else f"code {self._analysis.title_of(part)}"
            self._document.edit(f"{verb} {what}", value, typing)

    def _move(self, key: int, value: Transformation) -> None:
        focus, moved = self.window().focusWidget(), self._widget(key)
        self._edit("Move", key, value)
        self._unfold_around(key)
        self._show()
        (focus if focus and moved.isAncestorOf(focus) else moved.handle).setFocus()
        QTimer.singleShot(30, moved, lambda: self.area.ensureWidgetVisible(moved.handle, 0, 40))

    def _drop(self, key: int, gap: DropGap) -> None:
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

    def _gaps(self, key: int) -> list[DropGap]:
        if key in self.cards:
            return list(self._gaps_among(self._value.blocks, None, _CARD_SPACING // 2))
        gaps: list[DropGap] = []
        for block in self._value.blocks:
            if block.codes and self._folds.is_open(block.key):
                gaps += self._gaps_among(block.codes, block.key, 0)
            else:
                card = self.cards[block.key]
                gaps.append(DropGap(self.drag.line_at(card, card.height() - 4), None, block.key))
        return gaps

    def _gaps_among(self, parts: Sequence[Block | Code], block_key: int | None, spacing: int) -> Iterator[DropGap]:
        for part in parts:
            yield DropGap(self.drag.line_at(self._widget(part.key), -spacing), part.key, block_key)
        last = self._widget(parts[-1].key)
        yield DropGap(self.drag.line_at(last, last.height() + spacing), None, block_key)

    def _show(self) -> None:
        """Redraws from the document. Widgets are reused by key, so an editor keeps its cursor through any edit."""
        texts = {code.key: code.script for _, code in self._document.linked.codes()}
        value, results, marks = self._value, self._analysis.results(), self._analysis.marks()
        cards = {block.key: self.cards.get(block.key) or BlockCard(self, block.key) for block in value.blocks}
        rows = {code.key: self.rows.get(code.key) or CodeRow(self, code.key) for _, code in value.codes()}
        gone = [part for key, part in (self.cards | self.rows).items() if key not in cards and key not in rows]
        self.cards, self.rows = cards, rows
        _arrange(self._stack, list(cards.values()))
        for block_at, block in enumerate(value.blocks):
            _arrange(cards[block.key].codes, [rows[code.key] for code in block.codes])
            place = position("block", block_at, len(value.blocks))
            cards[block.key].show_block(block, place, self._folds.is_open(block.key), value.takes_steps)
            for at, code in enumerate(block.codes):
                place = position("code", at, len(block.codes))
                own_marks = [mark for mark in marks if mark.key == code.key]
                is_open, is_off = self._folds.is_open(code.key), block.disabled or code.disabled
                shown = replace(code, name=self._analysis.title_of(code), script=texts[code.key])
                rows[code.key].show_code(shown, place, is_open, is_off, results.get(code.key), own_marks)
        last = [code for block in value.blocks[-1:] for code in block.codes[-1:]]
        self._next_step.setVisible(bool(self.make_form and value.takes_steps and last and step_in(last[0].script)))
        had_focus = self.isAncestorOf(self.window().focusWidget())
        for part in gone:
            part.hide()
            part.deleteLater()
        if had_focus and not self.isAncestorOf(self.window().focusWidget()):
            self._add_block.setFocus()  # not the navigator, where one more Del means the whole transformation


def _arrange(layout: QBoxLayout, widgets: Sequence[QWidget]) -> None:
    has_moved = False
    for at, widget in enumerate(widgets):
        if layout.indexOf(widget) != at:
            layout.removeWidget(widget)
            layout.insertWidget(at, widget)
            widget.show()
            has_moved = True
        if has_moved:
            widget.raise_()  # screen readers follow the order of stacking
