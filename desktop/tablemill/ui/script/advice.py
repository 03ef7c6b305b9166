"""Answers an editor's questions about one place in a script."""

import html
from collections.abc import Callable
from typing import NamedTuple

from tablemill.model.languages import Language
from tablemill.model.tables import Column
from tablemill.sql.editor.completion import Completions, complete
from tablemill.sql.editor.describing import meaning_at
from tablemill.sql.editor.scope import Relation
from tablemill.sql.editor.script_completion import complete_script
from tablemill.ui.kit.theme import colour
from tablemill.ui.kit.widgets import plain_tip
from tablemill.ui.script.assistant import Assistant
from tablemill.ui.script.document import Document

_MOST_COLUMNS_IN_A_TIP = 24


class Stretch(NamedTuple):
    """Where one code lies in an editor's text."""

    key: int
    start: int
    end: int


class Advice:
    def __init__(self, document: Document, assistant: Assistant, locate: Callable[[str, int], Stretch]) -> None:
        """`locate` finds the code at an offset in the editor's text."""
        self._document, self._assistant, self.locate = document, assistant, locate

    @property
    def language(self) -> Language:
        return self._document.value.language

    def complete(self, text: str, offset: int) -> Completions:
        key, start, end = self.locate(text, offset)
        if not start <= offset <= end:
            return Completions(offset, offset)
        place = (text[start:end], offset - start, self._assistant.known_before(key))
        found = complete(*place) if self.language.is_sql else complete_script(*place, self._document.linked)
        return found._replace(start=start + found.start, end=start + found.end)

    def describe(self, text: str, offset: int) -> str:
        """A tooltip."""
        key, start, end = self.locate(text, offset)
        meaning = meaning_at(text[start:end], offset - start, self._assistant.known_before(key))
        if isinstance(meaning, Relation):
            return _table_tip(meaning)
        return plain_tip(
            f"{meaning.name}: {meaning.type or 'column'}" if isinstance(meaning, Column) else meaning or ""
        )


def _table_tip(table: Relation) -> str:
    muted, shown = colour("muted").name(), table.columns[:_MOST_COLUMNS_IN_A_TIP]
    cells = [(column.name, column.type_label) for column in shown]
    cells += [("", f"and {len(table.columns) - len(shown)} more")] * (shown != table.columns)
    rows = "".join(
        f"<tr><td>{html.escape(name)}&nbsp;&nbsp;&nbsp;</td><td style='color: {muted}'>{html.escape(kind)}</td></tr>"
        for name, kind in cells
    )
    return f"<b>{html.escape(table.alias_of or table.name)}</b><table>{rows}</table>"
