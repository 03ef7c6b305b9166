"""What can be done at the cursor of a script's page."""

from typing import NamedTuple

from tablemill.engine.previews.previewer import Spot
from tablemill.model import edits
from tablemill.model.mappings import covers
from tablemill.model.steps import step_in
from tablemill.sql.editor.cursor import made_at
from tablemill.sql.editor.describing import meaning_at
from tablemill.sql.editor.formatting import format_sql
from tablemill.sql.editor.scope import Relation
from tablemill.ui.script.assistant import Mark
from tablemill.ui.script.page import ScriptPage


class Caret(NamedTuple):
    key: int
    code_index: int
    script: str
    span: tuple[int, int]


def caret_of(page: ScriptPage) -> Caret | None:
    """In the editor with the focus, else at the start of the code with the focus."""
    if editor := page.focused_editor():
        key, start, end = editor.advice.locate(editor.text, editor.span[0])
        span = (max(0, min(editor.span[0], end) - start), max(0, min(editor.span[1], end) - start))
    else:
        key, span = page.blocks.focused_key(), (0, 0)
    codes = enumerate(code for _, code in page.document.linked.codes())
    return next((Caret(key, at, code.script, span) for at, code in codes if code.key == key), None)


def preview_at_caret(page: ScriptPage) -> None:
    """With the focus elsewhere, the last code."""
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
    """To the CTE or the code that makes the table at the caret, else to the table in Storage."""
    caret, value = caret_of(page), page.document.linked
    table = caret and meaning_at(caret.script, caret.span[0], page.assistant.known_before(caret.key))
    if not (caret and isinstance(table, Relation)):
        page.session.tell("Put the cursor on the name of a table to go to where it is made.")
        return
    name = table.alias_of or table.name
    for _, code in reversed(list(value.codes())[: caret.code_index + 1]):
        offset = made_at(code.script, name, value.language, caret.span[0] if code.key == caret.key else None)
        if offset is not None and not code.disabled:
            page.reveal(Mark(code.key, offset, "", []))
            return
    mapped = (
        m.source.rstrip("*") + name[len(m.destination.rstrip("*")) :]
        for m in value.inputs
        if covers(m.destination, name)
    )
    page.session.show_origin(next(mapped, name))
