"""How a mapping looks on its card."""

from collections.abc import Callable

from PySide6.QtWidgets import QPushButton

from tablemill.model.languages import Language
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import STRETCH, ElidedLabel, Glyph, Item, button, column, icon_button, row

_READABLE_WIDTH = 76


def code_noun(language: Language) -> str:
    return "the SQL" if language.is_sql else "the script"


def staging_name(name: str) -> ElidedLabel:
    return ElidedLabel(name, "mono")


def storage_name(table_id: str, is_missing: bool = False) -> ElidedLabel:
    """A label with the table's id, without the prefix of its bucket."""
    return ElidedLabel(table_id.removeprefix("in.c-").removeprefix("out.c-"), "bad" if is_missing else "muted")


def mapping_row(
    left: ElidedLabel,
    right: ElidedLabel,
    tip: str,
    edit: Callable[[], object],
    remove: Callable[[], object],
    left_width: int = 0,
    is_filtered: bool = False,
    summary: str = "",
) -> QPushButton:
    """A row for one mapping, which a click edits. `left_width` lines up the arrows of several rows."""
    for name, width in ((left, left_width), (right, 0)):  # A long name must not squeeze the other one out.
        name.ensurePolished()
        name.setMinimumWidth(max(scaled(width), min(name.sizeHint().width(), scaled(_READABLE_WIDTH))))
    made = button("", edit, "row", tip[:1000])
    made.setAccessibleName(f"{left.text()} to {right.text()}")
    made.setFixedHeight(scaled(44 if summary else 26))
    marks = [Glyph("funnel", "accent", 14)] if is_filtered else []
    close = icon_button("x", f"Remove {left.text()}", remove, "faint")
    names = row(left, Glyph("arrow-right", size=12), right, STRETCH, *marks, close, spacing=7)
    below: list[Item] = [ElidedLabel(summary, "muted"), 4] if summary else []
    made.setLayout(column(names, *below, spacing=0, margins=(7, 0, 3, 0)))
    return made
