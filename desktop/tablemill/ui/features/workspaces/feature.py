"""A workspace's page, and the navigator's section of them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from tablemill.api.operation import Operation
from tablemill.api.operations.workspaces import DropWorkspaceTable, LoadWorkspace, UnloadWorkspace
from tablemill.dialects.functions import functions_of
from tablemill.engine.previews.previewer import Spot
from tablemill.engine.sheets.sheet import Sheet
from tablemill.model.languages import Language
from tablemill.model.mappings import covers
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Table
from tablemill.model.task import Task
from tablemill.model.transformation import Block, Code, Transformation
from tablemill.model.wording import counted
from tablemill.sql.editor.completion import Known, stored_relations
from tablemill.sql.editor.scope import Relation, by_name
from tablemill.ui.components.documents.script_document import OpenScripts, ScriptDocument
from tablemill.ui.components.script.script_feature import ScriptFeature
from tablemill.ui.components.script.script_page import ScriptPage
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.features.workspaces.jupyter import Jupyter, JupyterCard
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.background import Lane
from tablemill.ui.kit.cards import ListCard, list_entry
from tablemill.ui.kit.dialogs import confirm
from tablemill.ui.kit.widgets import STRETCH, ElidedLabel, Glyph, button, icon_button, label


class WorkspacePage(ScriptPage):
    TITLE = "{} (workspace)"
    PREVIEW_TITLE = "Result"
    PREVIEW_HINT = "Add inputs and load them. Ctrl+Enter runs what the cursor is in; the tables that it makes stay."

    def __init__(
        self,
        session: ProjectSession,
        documents: OpenScripts,
        document: ScriptDocument,
        menu: Callable[[], list[Action]],
        jupyter: Jupyter,
    ) -> None:
        super().__init__(session, documents, document, menu)
        self._jupyter = jupyter
        self._workspace = session.project.workspaces.open(document.value.id)
        self._script_runner = session.project.scripts.previewer()
        self.destroyed.connect(partial(session.background.clean_up, self._script_runner.close))
        self._sheets: list[Sheet] = []
        self._functions: dict[str, str] = {}
        self.tables = TablesCard(self.previews.show_sheet, self._ask_to_remove)
        self.add_card(JupyterCard(jupyter, document), at_top=True)
        self.add_card(self.tables, at_top=True)
        load = button("Load", self._ask_to_load, "link", "Copy the inputs from Storage into this workspace")
        unload = button("Unload", self._unload, "link", "Write the outputs to Storage")
        self.inputs.add_tool(load)
        self.outputs.add_tool(unload)
        self.previews.ended.connect(self._ran)
        session.tables_changed.connect(self._look_at_tables)
        self._ran()

    @property
    def is_running(self) -> bool:
        return self.previews.task is not None

    def run(self) -> None:
        self._start([Spot(index) for index, _, _ in self.document.value.enabled_codes()])

    def cancel(self) -> None:
        self.previews.cancel()

    def preview(self, spot: Spot) -> None:
        self._start([spot])

    def known(self) -> Known:
        language, own = self.document.value.language, [Relation(sheet.name, sheet.columns) for sheet in self._sheets]
        return Known(
            {**by_name(own), **stored_relations(self.session.tables.values(), language)}, self._functions, language
        )

    def _start(self, spots: list[Spot]) -> None:
        if spots and not self.is_running:
            value = self.document.to_try()
            run = self._workspace.run if value.language.is_sql else self._script_runner.run_in_workspace
            self.previews.start(value, spots[0].code_index, partial(run, value, spots), Lane.WRITE)
            self.header.show_running(True)

    def _ran(self) -> None:
        self.header.show_running(False)
        self._look_at_tables()

    def _look_at_tables(self) -> None:
        def look(language: Language, task: Task) -> tuple[list[Sheet], dict[str, str]]:
            return self._workspace.tables(task), functions_of(language)

        self.session.background.run(partial(look, self.document.value.language), self._take, owner=self, name="tables")

    def _take(self, found: tuple[list[Sheet], dict[str, str]]) -> None:
        self._sheets, self._functions = found
        self.tables.show_sheets(self._sheets)

    def _ask_to_load(self) -> None:
        value = self.document.value
        load = partial(self._change, LoadWorkspace(value.id), f"Loaded {counted(len(value.inputs), 'input')}")
        held = [sheet.name for sheet in self._sheets if any(covers(m.destination, sheet.name) for m in value.inputs)]
        if not value.inputs:
            self.inputs.add()
        elif held:
            text = f"This replaces the workspace's {', '.join(held)} with what Storage holds now."
            confirm(self, "Load again?", text, "Load", load, is_final=True)
        else:
            load()

    def _unload(self) -> None:
        value = self.document.value
        written = ", ".join(mapping.destination for mapping in value.outputs)
        self._jupyter.collect(value.id)
        self._change(UnloadWorkspace(value.id), f"Wrote {written}")

    def _ask_to_remove(self, name: str) -> None:
        remove = partial(self._change, DropWorkspaceTable(self.document.value.id, name), "")
        text = "It is removed from this workspace for good. Storage is not touched."
        confirm(self, f"Drop {name}?", text, "Drop", remove, is_final=True)

    def _change(self, operation: Operation[Any], said: str) -> None:
        self.document.sync(partial(self.session.apply, operation, lambda _: self.session.tell(said) if said else None))


class TablesCard(ListCard):
    def __init__(self, show: Callable[[Sheet], object], remove: Callable[[str], object]) -> None:
        super().__init__("Tables", "What you load or create stays here.")
        self._show, self._remove = show, remove
        self._shown: list[Sheet] | None = None

    def show_sheets(self, sheets: list[Sheet]) -> None:
        if sheets != self._shown:
            self._shown = sheets
            self.show_entries([self._entry(sheet) for sheet in sheets])

    def _entry(self, sheet: Sheet) -> QWidget:
        drop = icon_button("x", f"Drop {sheet.name}", partial(self._remove, sheet.name), "faint")
        name, rows = ElidedLabel(sheet.name, "mono"), label(f"{sheet.row_count:,}", "muted")
        return list_entry(sheet.name, partial(self._show, sheet), Glyph("table", size=14), name, STRETCH, rows, drop)


class WorkspaceFeature(ScriptFeature):
    SECTION_RANK = 40
    _DELETION_LANE = Lane.WRITE

    def __init__(self, session: ProjectSession, tabs: Tabs, transformations: ScriptFeature) -> None:
        super().__init__(session, tabs, session.workspaces, "Ctrl+Alt+W")
        self._jupyter = Jupyter(session, tabs)
        transformations.document_actions.append(
            lambda document: Action(
                "Copy to a new workspace", lambda: self.store_copy(document.value, self._load), group=2
            )
        )
        self.document_actions.append(
            lambda document: Action(
                "Copy to a new transformation", lambda: transformations.store_copy(document.value), group=2
            )
        )
        self.document_actions.append(
            lambda document: Action("Open in JupyterLab", partial(self._jupyter.open, document), group=2)
        )

    def query(self, table: Table) -> None:
        """Makes a workspace with a query of the table, and runs it."""
        code = Code("Query", f"SELECT *\nFROM {quote_name(table.id.bucket.id, table.id.name)}\nLIMIT 1000")
        self.open_new(Transformation("", table.id.name, blocks=(Block("Block 1", (code,)),)), lambda page: page.run())

    def _load(self, document: Transformation) -> None:
        self._session.apply(LoadWorkspace(document.id))

    def _look(self, document: Transformation) -> tuple[str, str, str]:
        return "flask", "muted", ""

    def _make_page(self, document: ScriptDocument) -> WorkspacePage:
        return WorkspacePage(
            self._session, self.documents, document, partial(self._menu, document.value.id), self._jupyter
        )

    def _deletion_effect(self, document: Transformation) -> str:
        return "Its own tables are removed for good; Storage is not touched."
