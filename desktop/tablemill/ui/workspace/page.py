"""A workspace's page: its script, the tables that it holds, and Load and Unload."""

from collections.abc import Callable
from functools import partial

from tablemill.dialects.functions import functions_of
from tablemill.engine.previews.previewer import Spot
from tablemill.engine.sheets.sheet import Sheet
from tablemill.model.languages import Language
from tablemill.model.mappings import covers
from tablemill.model.task import Task
from tablemill.model.wording import counted
from tablemill.sql.editor.completion import Known, stored_relations
from tablemill.sql.editor.scope import Relation, by_name
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.background import Lane
from tablemill.ui.kit.dialogs import confirm
from tablemill.ui.kit.widgets import button
from tablemill.ui.script.document import Document, Documents
from tablemill.ui.script.page import ScriptPage
from tablemill.ui.session import Session
from tablemill.ui.workspace.tables import TablesCard


class WorkspacePage(ScriptPage):
    TITLE = "{} (workspace)"
    PREVIEW_TITLE = "Result"
    PREVIEW_HINT = "Add inputs and load them. Ctrl+Enter runs what the cursor is in; the tables that it makes stay."

    def __init__(
        self, session: Session, documents: Documents, document: Document, menu: Callable[[], list[Action]]
    ) -> None:
        super().__init__(session, documents, document, menu)
        self._workspace = session.project.workspaces.open(document.value.id)
        self._script_runner = session.project.scripts.previewer()
        self.destroyed.connect(partial(session.background.clean_up, self._script_runner.close))
        self._sheets: list[Sheet] = []
        self._functions: dict[str, str] = {}
        self.tables = TablesCard(self.previews.show_sheet, self._ask_to_remove)
        self.cards.insertWidget(0, self.tables)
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
            value = self.document.linked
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
        load = partial(
            self._change, partial(self._workspace.load, value), f"Loaded {counted(len(value.inputs), 'input')}"
        )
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
        self._change(partial(self._workspace.unload, value), f"Wrote {written}")

    def _ask_to_remove(self, name: str) -> None:
        remove = partial(self._change, partial(self._workspace.remove, [name]), "")
        text = "It is removed from this workspace for good. Storage is not touched."
        confirm(self, f"Drop {name}?", text, "Drop", remove, is_final=True)

    def _change(self, work: Callable[[Task], object], said: str) -> None:
        self.session.background.run(work, self.session.after_change(said), lane=Lane.WRITE)
