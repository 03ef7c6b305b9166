"""What search offers to do with a table. The menus have these only once a table is chosen."""

from collections.abc import Callable, Iterable
from functools import partial

from tablemill.model.tables import Table
from tablemill.ui.components.data_view.data_view import DataView
from tablemill.ui.components.navigation import NavigatorNode
from tablemill.ui.components.session import Address, ProjectSession
from tablemill.ui.components.table_choice import with_table
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.kit.actions import Action

_ON_ITS_ROWS: dict[str, tuple[str, Callable[[DataView], object]]] = {
    "Chart a table": ("chart-line", DataView.show_chart),
    "Pivot a table": ("table", DataView.show_pivot),
    "Filter a table": ("funnel", DataView.ask_for_filter),
}
_FROM_ITS_MENU = {
    "Query a table": "Query this",
    "Transform a table": "Transform this",
    "Open in OpenRefine": "Open in OpenRefine",
    "Export a table": "Export…",
    "Write a table to a database": "Write to a database…",
    "Rename a table": "Rename…",
    "Describe a table": "Describe…",
    "Set a table's primary key": "Primary key…",
    "Take a snapshot of a table": "Take a snapshot…",
    "Make an alias of a table": "Make an alias…",
    "Delete a table": "Delete…",
}


def table_commands(
    session: ProjectSession, tabs: Tabs, menu_of: Callable[[Table], list[Action]]
) -> list[NavigatorNode]:
    def rows_in_front() -> DataView | None:
        views: Iterable[DataView] = tabs.page.findChildren(DataView) if tabs.page else ()
        return next((view for view in views if view.isVisible() and view.rows.sheet), None)

    def on_rows(title: str, use: Callable[[DataView], object]) -> None:
        def open_and_use(table: Table) -> None:
            session.show("table", str(table.id))
            if opened := rows_in_front():
                use(opened)

        if view := rows_in_front():
            use(view)
        else:
            with_table(session, tabs, title, open_and_use)

    def from_menu(entry: str, table: Table) -> None:
        if action := next((action for action in menu_of(table) if action.label == entry), None):
            action.run()
        else:
            session.refuse(f'The menu of {table.id} has no "{entry.rstrip("…")}".')

    def node(title: str, icon: str, run: Callable[[], object]) -> NavigatorNode:
        return NavigatorNode(Address("action", title), title, icon, open=run)

    return [
        *(node(title, icon, partial(on_rows, title, use)) for title, (icon, use) in _ON_ITS_ROWS.items()),
        *(
            node(title, "table", partial(with_table, session, tabs, title, partial(from_menu, entry)))
            for title, entry in _FROM_ITS_MENU.items()
        ),
    ]
