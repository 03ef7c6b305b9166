"""The rows that features give to the navigator, and what dragging a table's row carries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QMimeData

from tablemill.ui.components.session import Address
from tablemill.ui.kit.actions import Action

TABLES_MIME = "application/x-tablemill-tables"


@dataclass(frozen=True)
class NavigatorNode:
    address: Address
    label: str
    icon: str = ""
    icon_colour: str = "muted"
    detail: str = ""  # at the right edge
    is_badge: bool = False  # the detail stands out
    is_quiet: bool = False  # the label does not
    tip: str = ""
    keywords: str = ""  # by which search finds it, besides its label
    children: Sequence["NavigatorNode"] = ()
    starts_open: bool = False
    open: Callable[[], object] | None = None  # a click; without it a click folds or unfolds the children
    add: Action | None = None  # the + of a section
    menu: Callable[[], list[Action]] = list  # an entry's shortcut works while the row has the focus
    table_id: str = ""  # what dragging it carries
    bucket_id: str = ""  # where files dropped on it go


def dragged_tables(data: QMimeData) -> list[str]:
    return bytes(data.data(TABLES_MIME).data()).decode().split()
