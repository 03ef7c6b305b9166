"""Finds the table for a command that needs one, when it is started from search."""

from collections.abc import Callable

from tablemill.model.tables import Table
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.kit.dialogs import Dialog, form
from tablemill.ui.kit.fields import Choice


def table_in_front(session: ProjectSession, tabs: Tabs) -> Table | None:
    address = tabs.address
    if address and address.kind == "typed table":
        return next((t for t in session.tables.values() if t.typed and t.typed.id == address.id), None)
    return session.table(address.id) if address and address.kind == "table" else None


def with_table(session: ProjectSession, tabs: Tabs, title: str, then: Callable[[Table], object]) -> None:
    """Takes the table in front. Without one it asks, and proposes the table that changed last."""

    def go_on() -> None:
        if chosen := session.table(choice.value):
            then(chosen)

    if table := table_in_front(session, tabs):
        then(table)
    elif newest := max(session.tables.values(), key=lambda table: table.updated_at, default=None):
        choice = Choice({id: id for id in session.tables}, str(newest.id))
        dialog = Dialog(tabs, title, "Continue", lambda: None)
        dialog.accepted.connect(go_on)
        dialog.add(form({"Table": choice}))
        dialog.open()
        choice.setFocus()
    else:
        session.refuse("The project has no table yet. Import a file first.")
