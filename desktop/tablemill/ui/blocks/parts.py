"""The widgets of one block and of one code."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QFrame, QWidget

from tablemill.model.jobs import Status
from tablemill.model.steps import step_in
from tablemill.model.transformation import Block, Code
from tablemill.model.wording import counted, duration
from tablemill.ui.blocks.drag import Drag
from tablemill.ui.blocks.handle import INNER_HEIGHT, OUTER_HEIGHT, Handle, under_a_rule
from tablemill.ui.blocks.marks import MarkList
from tablemill.ui.editor.sql_editor import SqlEditor
from tablemill.ui.jobs.looks import LOOKS
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.name_field import NameField
from tablemill.ui.kit.theme import icon
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    Glyph,
    Item,
    button,
    column,
    icon_button,
    label,
    panel,
    restyle,
    styled,
)
from tablemill.ui.script.assistant import Mark, Result

ADD_STEP = "+ Step"


class Host(Protocol):
    """What a block or code asks of the view that holds it."""

    drag: Drag
    adders: list[tuple[str, Callable[[int], object]]]
    make_form: Callable[[int], QWidget] | None

    def menu(self, key: int) -> list[Action]: ...
    def rename(self, key: int, name: str) -> None: ...
    def toggle(self, key: int) -> None: ...
    def make_editor(self, key: int) -> SqlEditor: ...
    def preview(self, key: int) -> None: ...


class FoldingHandle(Handle):
    """The top line of a block or code. A click folds it."""

    def __init__(self, host: Host, key: int, height: int, name: NameField, parts: list[Item]) -> None:
        toggle = partial(host.toggle, key)
        self._name, self._fold = name, icon_button("caret-right", "Expand or collapse", toggle)
        self._fold.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        name.renamed.connect(partial(host.rename, key))
        super().__init__(host.drag, key, height, [self._fold, *parts], partial(host.menu, key), toggle)

    def show_state(self, name: str, is_open: bool, is_off: bool) -> None:
        self._name.label.setText(name)
        restyle(self._name.label, "off", is_off)
        self._fold.setIcon(icon("caret-down" if is_open else "caret-right"))
        self.setAccessibleName(name)


class BlockCard(QFrame):
    def __init__(self, host: Host, key: int) -> None:
        super().__init__()
        self.name = NameField("heading")
        self._note = ElidedLabel(role="muted")
        self._adders = {text: button(text, partial(add, key), "link") for text, add in host.adders}
        self.handle = FoldingHandle(
            host, key, OUTER_HEIGHT, self.name, [self.name, STRETCH, self._note, *self._adders.values()]
        )
        self.codes = column(spacing=0)
        self.body = panel(self.codes)
        styled(self, "card").setLayout(column(self.handle, self.body, spacing=0, margins=(6, 0, 8, 1)))

    def show_block(self, block: Block, is_open: bool, is_sql: bool) -> None:
        if add_step := self._adders.get(ADD_STEP):
            add_step.setVisible(is_sql)
        self.handle.show_state(block.name, is_open, block.disabled)
        self.body.setVisible(is_open)
        self._note.setText("disabled" if block.disabled else "" if is_open else counted(len(block.codes), "code"))


class CodeRow(QWidget):
    def __init__(self, host: Host, key: int) -> None:
        super().__init__()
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
        self.marks = MarkList()
        self._inside = column(self.marks, spacing=5, margins=(5, 0, 3, 10))
        self.body = panel(self._inside)
        self.setLayout(under_a_rule(self.handle, self.body))
        self._shown: object = None

    def show_code(self, code: Code, is_open: bool, is_off: bool, result: Result | None, marks: list[Mark]) -> None:
        language = self.editor and self.editor.advice.language
        state = (code, is_open, is_off, result, [mark[:3] for mark in marks], language)
        if state == self._shown:
            return
        self._shown = state
        self.handle.show_state(code.name, is_open, is_off)
        self._badge.setVisible(code.is_shared)
        self._kind.setText("step" if step_in(code.script) else "")
        self._show_result(is_off, result, marks)
        if is_open and self.editor is None:
            self.editor = self._host.make_editor(self.key)
            self._inside.insertWidget(0, self.editor)
        self._show_form(code, is_open)
        if self.editor:
            self.editor.show_text(code.script)
            self.editor.setReadOnly(code.is_shared or self.form is not None)
            self.editor.underline([mark.offset for mark in marks])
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

    def _show_result(self, is_off: bool, result: Result | None, marks: list[Mark]) -> None:
        glyph, note = ("circle", "faint"), ""
        if is_off:
            glyph, note = ("prohibit", "faint"), "disabled"
        elif marks:
            glyph, note = LOOKS[Status.ERROR][1:], counted(len(marks), "problem")
        elif result and result.run.status is Status.SUCCESS:
            run = result.run
            rows = None if run.rows is None else counted(run.rows, "row")
            facts = [run.table, rows, duration(run.seconds) if result.is_current else "out of date"]
            glyph, note = (
                LOOKS[run.status][1:] if result.is_current else ("clock-clockwise", "warning"),
                " · ".join(filter(None, facts)),
            )
        elif result and result.run.status is not Status.ERROR:
            glyph, note = LOOKS[result.run.status][1:], LOOKS[result.run.status].word.lower()
        self.status.show_icon(*glyph)
        self.note.setText(note)
        restyle(self.note, "role", "bad" if marks and not is_off else "muted")
