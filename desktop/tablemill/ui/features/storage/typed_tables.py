"""Typed tables in the window: their tabs and versions, and the rows of those that Storage could not take."""

from collections.abc import Callable
from functools import partial

from tablemill.api.operations.documents import AddDocument, DeleteDocument
from tablemill.model.documents import with_fields
from tablemill.model.names import table_name_from
from tablemill.model.tables import Table
from tablemill.model.typed_tables import TypedTable
from tablemill.ui.components.documents.document_tab import DocumentTab
from tablemill.ui.components.documents.open_document import OpenDocuments
from tablemill.ui.components.documents.versions import VersionsPage
from tablemill.ui.components.navigation import NavigatorNode
from tablemill.ui.components.session import Address, DocumentLibrary, ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.features.storage.cell_grid import CellGrid
from tablemill.ui.features.storage.table_page import TableActions
from tablemill.ui.features.storage.typed_page import OpenTypedTable, TypedTablePage
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.background import Lane


class TypedTableTabs:
    def __init__(self, session: ProjectSession, tabs: Tabs, actions: Callable[[Table], TableActions]) -> None:
        self._session, self._tabs = session, tabs
        session.libraries.append(library := DocumentLibrary(session.project.typed_tables, session))
        self._documents = documents = OpenDocuments(session, library, OpenTypedTable)
        page = partial(TypedTablePage, session, actions=actions)
        tabs.register("typed table", lambda id: DocumentTab(documents, id, page))
        tabs.register("typed table versions", lambda id: VersionsPage(session, documents, id, self._store_copy))

    def save_now(self) -> list[str]:
        grids: list[CellGrid] = list(self._tabs.findChildren(CellGrid))
        for grid in grids:
            grid.finish_typing()
        return self._documents.save_all_now()

    def problem_rows(self) -> list[NavigatorNode]:
        """For the typed tables that have no table in Storage, such as one whose file is damaged."""
        session = self._session
        stored = {table.typed.id for table in session.tables.values() if table.typed}

        def node(id: str, why: str) -> NavigatorNode:
            show, delete = partial(session.show, "typed table", id), DeleteDocument("typed table", id)
            menu = [Action("Open", show), Action("Move to the trash", partial(session.apply, delete, lane=Lane.SAVE))]
            address = Address("typed table", id)
            return NavigatorNode(address, id, "warning-fill", "bad", "not stored", tip=why, open=show, menu=menu.copy)

        return [node(id, why) for id, why in session.project.typed_tables.problems.items() if id not in stored]

    def _store_copy(self, model: TypedTable) -> None:
        bucket, _, name = model.name.rpartition(".")
        copy = AddDocument("typed table", with_fields(model, name=f"{bucket}.{table_name_from(name)}"))
        self._session.apply(copy, lambda saved: self._session.show("typed table", saved.document.id), lane=Lane.SAVE)
