"""The page on which a typed table is edited, and the open document behind it."""

from collections.abc import Callable

from tablemill.model.documents import with_fields
from tablemill.model.names import TableId
from tablemill.model.tables import Table
from tablemill.model.typed_tables import TypedTable, misfits_of
from tablemill.model.wording import counted
from tablemill.ui.components.documents.document_tab import DocumentPage
from tablemill.ui.components.documents.open_document import OpenDocument
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.features.storage.cell_grid import CellGrid
from tablemill.ui.features.storage.table_page import TableActions
from tablemill.ui.kit.actions import Action, pop_up
from tablemill.ui.kit.widgets import STRETCH, ElidedLabel, Glyph, button, column, icon_button, label, panel, row, rule

_MOST_PROBLEMS_SHOWN = 4


class OpenTypedTable(OpenDocument[TypedTable]):
    def become(self, value: TypedTable, description: str, typing: bool) -> None:
        """Undo leaves the name alone. Storage's Undo takes a rename back, together with the mappings."""
        super().become(with_fields(value, name=self._stored.name), description, typing)


class TypedTablePage(DocumentPage):
    def __init__(
        self, session: ProjectSession, document: OpenTypedTable, actions: Callable[[Table], TableActions]
    ) -> None:
        super().__init__()
        self._session, self._document, self._actions = session, document, actions
        self.grid = CellGrid(session, document)
        self._title, self._bucket = ElidedLabel(role="title"), label(role="chip")
        self._versions = button("", document.show_versions, "quiet", "All versions")
        self._versions.setAccessibleName("Versions")
        self._more = icon_button("dots-three-bold", "More", self._show_menu)
        self._facts, self._problems = ElidedLabel(role="muted"), label(role="bad", wrap=True)
        self._banner = panel(
            row(Glyph("warning-fill", "bad"), self._problems, margins=(12, 8, 12, 8), grow=self._problems), "banner"
        )
        self._explore = button("View in Storage", self._show_table, tip="Filter, pivot and chart it")
        tools = row(button("+ Row", self.grid.add_row, "link"), button("+ Column", self.grid.add_column, "link"))
        top = row(self._title, self._bucket, self._versions, STRETCH, tools, self._explore, self._more, spacing=14)
        header = column(top, self._facts, self._banner, spacing=6, margins=(21, 12, 20, 10))
        self.setLayout(column(header, rule(), self.grid, spacing=0, grow=self.grid))
        document.save_state_changed.connect(self._show)
        document.save_state_changed.connect(session.refresh)
        session.tables_changed.connect(self._show)
        self._show()

    def commands(self) -> list[Action]:
        stack = self._document.undo_stack
        return [
            Action("Undo", stack.undo, enabled=stack.canUndo),
            Action("Redo", stack.redo, enabled=stack.canRedo),
            Action("Versions", self._document.show_versions),
        ]

    def take_focus(self) -> None:
        self.grid.setFocus()

    def _table(self) -> Table | None:
        table = self._session.table(self._document.value.name)
        return table if table and table.typed and table.typed.id == self._document.value.id else None

    def _show(self) -> None:
        document, value, table = self._document, self._document.value, self._table()
        table_id = TableId.parse(value.name)
        self.setWindowTitle(table_id.name)
        self._title.setText(table_id.name)
        self._bucket.setText(table_id.bucket.id)
        self._versions.setText(f"Version {document.version} · {document.save_state}" if document.version else "")
        self._explore.setEnabled(table is not None)
        size = f"Typed by hand · {counted(sum(map(any, value.rows)), 'row')}"
        hint = "Type, or paste from a spreadsheet. Double-click a column's name to rename it or choose its type."
        self._facts.setText(f"{size} · {value.description or hint}")
        problems = [
            f"Changes cannot be saved for now. {document.save_error}" * bool(document.save_error),
            self._session.project.typed_tables.problems.get(value.id, ""),
            *(note.text for note in misfits_of(value)),
            *(note.text for note in (table.notes if table else ()) if not note.column),
        ]
        self._problems.setText("\n".join(list(filter(None, problems))[:_MOST_PROBLEMS_SHOWN]))
        self._banner.setVisible(any(problems))

    def _show_table(self) -> None:
        self._session.show("table", self._document.value.name)

    def _show_menu(self) -> None:
        self.grid.finish_typing()
        if table := self._table():
            pop_up(self._more, self._actions(table).menu)
