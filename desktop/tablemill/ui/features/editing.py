"""The entries of the Edit, View and Run menus that act on the script in front."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tablemill.engine.previews.previewer import Spot
from tablemill.model import edits
from tablemill.model.mappings import covers
from tablemill.model.steps import step_in
from tablemill.sql.editor.cursor import made_at
from tablemill.sql.editor.describing import meaning_at
from tablemill.sql.editor.formatting import format_sql
from tablemill.sql.editor.scope import Relation
from tablemill.ui.components.editor.sql_editor import SqlEditor
from tablemill.ui.components.feature import Feature
from tablemill.ui.components.script.script_page import ALL_QUERIES, ScriptPage, script_in_front
from tablemill.ui.kit.actions import Action

Use = Callable[[ScriptPage], object]


class EditingFeature(Feature):
    def commands(self) -> list[Action]:
        return _commands(partial(script_in_front, self._tabs))


def _commands(current: Callable[[], ScriptPage | None]) -> list[Action]:
    def command(menu: str, group: int, label: str, keys: str, run: Use, when: Use = lambda _: True) -> Action:
        def on_page(use: Use) -> Callable[[], object]:
            return lambda: (page := current()) and use(page)

        return Action(label, on_page(run), tuple(keys.split()), menu, group, on_page(when))

    def in_editor(label: str, keys: str, run: Callable[[SqlEditor], object]) -> Action:
        return command(
            "Edit", 2, label, keys, lambda p: (e := p.focused_editor()) and run(e), lambda p: p.focused_editor()
        )

    def has_part(page: ScriptPage) -> object:
        return page.blocks.focused_key()

    def has_mappings(page: ScriptPage) -> bool:
        return not page.inputs.isHidden()

    return [
        command("Edit", 0, "Undo", "Ctrl+Z", lambda p: p.undo_stack.undo(), lambda p: p.undo_stack.canUndo()),
        command(
            "Edit", 0, "Redo", "Ctrl+Shift+Z Ctrl+Y", lambda p: p.undo_stack.redo(), lambda p: p.undo_stack.canRedo()
        ),
        command("Edit", 1, "Find", "Ctrl+F", lambda p: p.start_finding()),
        command("Edit", 1, "Replace", "Ctrl+H Ctrl+Alt+F", lambda p: p.start_finding(replacing=True)),
        command("Edit", 1, "Find next", "F3", lambda p: p.find_bar.step(1)),
        command("Edit", 1, "Find previous", "Shift+F3", lambda p: p.find_bar.step(-1)),
        in_editor("Complete", SqlEditor.COMPLETION_KEYS, SqlEditor.complete),
        in_editor("Toggle comment", "Ctrl+/", SqlEditor.toggle_comment),
        command("Edit", 2, "Format code", "Ctrl+Shift+F", format_code, formattable),
        command("Edit", 2, "Go to where it is made", "F12", go_to_definition, ScriptPage.focused_editor),
        command("Edit", 3, "Add code", "Ctrl+Alt+N", lambda p: p.show_blocks().add_code()),
        command("Edit", 3, "Add block", "Ctrl+Alt+B", lambda p: p.show_blocks().add_block()),
        command("Edit", 3, "Move up", "Alt+Up", lambda p: p.blocks.nudge(p.blocks.focused_key(), -1), has_part),
        command("Edit", 3, "Move down", "Alt+Down", lambda p: p.blocks.nudge(p.blocks.focused_key(), 1), has_part),
        command("Edit", 4, "Add inputs…", "", lambda p: p.inputs.add(), has_mappings),
        command("Edit", 4, "Add an output…", "", lambda p: p.outputs.add(), has_mappings),
        command("Edit", 4, "Variables…", "", lambda p: p.variables.edit(""), has_mappings),
        command("View", 1, "Versions", "", lambda p: p.header.versions.click()),
        command("View", 1, "Blocks", "Ctrl+1", lambda p: p.show_blocks()),
        command("View", 1, "All queries", "Ctrl+2", lambda p: p.views.choose(ALL_QUERIES)),
        command("Run", 0, "Run", "F5", lambda p: p.run(), lambda p: not p.is_running),
        command("Run", 0, "Preview", "Ctrl+Return Ctrl+Enter", preview_at_caret),
        command("Run", 0, "Cancel", "Shift+F5", lambda p: p.cancel(), lambda p: p.is_running),
    ]


class Caret(NamedTuple):
    key: int
    code_index: int
    script: str
    span: tuple[int, int]


def caret_of(page: ScriptPage) -> Caret | None:
    """The cursor in the editor that has the focus, else the start of the code that has the focus."""
    if editor := page.focused_editor():
        key, start, end = editor.advice.locate(editor.text, editor.span[0])
        span = (max(0, min(editor.span[0], end) - start), max(0, min(editor.span[1], end) - start))
    else:
        key, span = page.blocks.focused_key(), (0, 0)
    codes = enumerate(code for _, code in page.document.linked.codes())
    return next((Caret(key, at, code.script, span) for at, code in codes if code.key == key), None)


def preview_at_caret(page: ScriptPage) -> None:
    """Previews the code at the cursor, or the last code if the focus is elsewhere."""
    if caret := caret_of(page):
        page.preview(Spot(caret.code_index, caret.span if page.focused_editor() else None))
    elif codes := page.document.value.enabled_codes():
        page.preview(Spot(codes[-1][0]))


def formattable(page: ScriptPage) -> Caret | None:
    """The caret, if it is in SQL that is written here: not that of a step, and not shared code."""
    caret, document = caret_of(page), page.document
    if not (caret and document.value.language.is_sql) or step_in(caret.script):
        return None
    return caret if edits.find(document.value, caret.key) == edits.find(document.linked, caret.key) else None


def format_code(page: ScriptPage) -> None:
    if caret := formattable(page):
        value = page.document.value
        tidy = format_sql(caret.script, value.language)
        page.document.edit("Format a code", edits.change(value, caret.key, script=tidy))


def go_to_definition(page: ScriptPage) -> None:
    """Goes to the CTE or the code that makes the table at the cursor, else to the table in Storage."""
    caret, value = caret_of(page), page.document.linked
    table = caret and meaning_at(caret.script, caret.span[0], page.analysis.known_before(caret.key))
    if not (caret and isinstance(table, Relation)):
        page.session.tell("Put the cursor on the name of a table to go to where it is made.")
        return
    name = table.alias_of or table.name
    for _, code in reversed(list(value.codes())[: caret.code_index + 1]):
        offset = made_at(code.script, name, value.language, caret.span[0] if code.key == caret.key else None)
        if offset is not None and not code.disabled:
            page.reveal(code.key, offset)
            return
    mapped = (
        m.source.rstrip("*") + name[len(m.destination.rstrip("*")) :]
        for m in value.inputs
        if covers(m.destination, name)
    )
    page.session.show_origin(next(mapped, name))
