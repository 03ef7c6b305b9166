"""Storage: its section of the navigator, and everything that can be done to buckets and tables."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtGui import QGuiApplication

from tablemill.api.operations.files import ExportTable, LinkFile, ReloadTable
from tablemill.model.errors import Cancelled, HistoryAtRisk, explain
from tablemill.model.folders import ColumnsRenamed
from tablemill.model.imports import Upload
from tablemill.model.names import TableId
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Bucket, Table, column_changes
from tablemill.model.task import Task
from tablemill.model.updates import Choice
from tablemill.ui.components.column_fields import KIND_ICONS
from tablemill.ui.components.column_questions import ask_about_columns
from tablemill.ui.components.data_view.export_dialog import ExportDialog
from tablemill.ui.components.feature import Feature
from tablemill.ui.components.navigation import NavigatorNode
from tablemill.ui.components.session import Address, ProjectSession
from tablemill.ui.components.storage_work import (
    FILE_FILTER,
    ask_about_history,
    change_storage,
    import_summary,
    reverse_change,
)
from tablemill.ui.components.table_choice import table_in_front
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.components.update_states import UpdateStates
from tablemill.ui.features.storage.history_page import StorageHistoryPage
from tablemill.ui.features.storage.import_proposals import last_options, proposed_upload, stacked_upload
from tablemill.ui.features.storage.overview import StorageOverview, undo_and_redo
from tablemill.ui.features.storage.storage_dialogs import StorageDialogs
from tablemill.ui.features.storage.table_commands import table_commands
from tablemill.ui.features.storage.table_page import TableActions, TablePage
from tablemill.ui.features.storage.typed_tables import TypedTableTabs
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.background import Failure
from tablemill.ui.kit.dialogs import choose_files, choose_folder

_MOST_TABLES_SHOWN_AT_FIRST = 40


class StorageFeature(Feature):
    SECTION_RANK = 10

    def __init__(
        self,
        session: ProjectSession,
        tabs: Tabs,
        states: UpdateStates,
        update: Callable[[TableId], object],
        take_databases: Callable[[list[Path]], list[Path]],
    ) -> None:
        """`update` brings one table up to date. `take_databases` deals with those files, and returns the others."""
        super().__init__(session, tabs)
        self._states, self._update, self._take_databases = states, update, take_databases
        self.table_uses: dict[str, Callable[[Table], object]] = {}  # what other features start from a table, by label
        self.rarer_uses: dict[str, Callable[[Table], object]] = {}  # These are in its menu, and have no button.
        self._overview = StorageOverview(session)
        self._dialogs = StorageDialogs(tabs, session, self._overview)
        self._import = Action("Import files…", self.choose_files, ("Ctrl+I",), "File", 1)
        tabs.register("table", lambda table_id: TablePage(session, table_id, self._table_actions, states))
        tabs.register("history", lambda _: StorageHistoryPage(session, self._overview, self._dialogs))
        self._typed = TypedTableTabs(session, tabs, self._table_actions)
        session.tables_changed.connect(self.section_changed)
        states.changed.connect(self.section_changed)
        self._overview.changed.connect(self.section_changed)

    def commands(self) -> list[Action]:
        last = self._overview.last_change
        return [
            self._import,
            Action("Import a folder…", self._choose_folder, (), "File", 1),
            Action("Load from a database…", self._load, (), "File", 1),
            Action("Export table…", self._export_open_table, ("Ctrl+Shift+E",), "File", 1, self._open_table),
            Action("New typed table…", self._dialogs.new_typed_table, (), "File", 1),
            Action("New bucket…", self._dialogs.new_bucket, (), "File", 1),
            Action("New empty table…", self._dialogs.new_table, (), "File", 1),
            Action("Undo last change to Storage", partial(self._reverse, False), (), "Edit", 8, partial(last, False)),
            Action("Redo change to Storage", partial(self._reverse, True), (), "Edit", 8, partial(last, True)),
            Action("Storage history", partial(self._session.show, "history"), ("Ctrl+Shift+H",), "View"),
        ]

    def searchable(self) -> dict[str, list[NavigatorNode]]:
        return {"Actions": table_commands(self._session, self._tabs, lambda table: self._table_actions(table).menu)}

    def save_now(self) -> list[str]:
        return self._typed.save_now()

    def choose_files(self, bucket_id: str = "") -> None:
        self._choose_files("Import files", partial(self.import_files, bucket_id=bucket_id))

    def import_files(self, paths: list[Path], bucket_id: str) -> None:
        """Several files of one shape are proposed as one table."""
        if not (paths := self._take_databases(paths)):
            return
        session, tables = self._session, list(self._session.tables.values())
        uploads = [proposed_upload(session, path, bucket_id or "in.c-main") for path in paths]

        def grouped(task: Task) -> list[Upload]:
            task.step("Looking at the files")
            is_one = session.project.files.have_one_shape(paths, tables, task)
            return [stacked_upload(session, uploads)] if is_one else uploads

        if len(uploads) > 1 and not any(each.path.is_dir() or session.table(each.table_id) for each in uploads):
            session.background.run(grouped, self._ask_to_import, owner=self)
        else:
            self._ask_to_import(uploads)

    def section(self) -> NavigatorNode:
        tables = defaultdict[str, list[Table]](list)
        for table in self._session.tables.values():
            tables[table.id.bucket.id.lower()].append(table)
        buckets = [self._bucket_node(bucket, tables[bucket.id.id.lower()]) for bucket in self._overview.buckets]
        buckets += self._typed.problem_rows()
        if not buckets and not self._session.storage_is_loaded:
            buckets = [NavigatorNode(Address("hint", "storage"), "Opening…", is_quiet=True)]
        elif not buckets:
            hint = Address("hint", "storage")
            buckets = [NavigatorNode(hint, "Drop a file here", "upload-simple", is_quiet=True, open=self.choose_files)]
        return NavigatorNode(Address("storage"), "Storage", children=buckets, add=self._import, menu=self.commands)

    def _bucket_node(self, bucket: Bucket, tables: list[Table]) -> NavigatorNode:
        dialogs, id = self._dialogs, bucket.id
        return NavigatorNode(
            Address("bucket", id.id),
            id.label,
            detail=id.stage.upper(),
            is_badge=True,
            tip=f"{id}\n{bucket.description}".strip(),
            children=[self._table_node(table) for table in tables],
            starts_open=len(self._session.tables) <= _MOST_TABLES_SHOWN_AT_FIRST,
            menu=lambda: [
                Action("Import files here…", partial(self.choose_files, id.id)),
                Action("New typed table…", partial(dialogs.new_typed_table, id.id)),
                Action("New empty table…", partial(dialogs.new_table, id.id)),
                Action("Rename…", partial(dialogs.rename_bucket, bucket), ("F2",), group=1),
                Action("Describe…", partial(dialogs.describe_bucket, bucket), group=1),
                Action("Delete…", partial(dialogs.delete_bucket, bucket), ("Del",), group=9),
            ],
            bucket_id=id.id,
        )

    def _table_node(self, table: Table) -> NavigatorNode:
        table_id = str(table.id)
        why_behind = self._states.why_behind(table_id)
        address = Address("typed table", table.typed.id) if table.typed else Address("table", table_id)
        show = partial(self._session.show, *address)
        columns = [
            NavigatorNode(
                Address("column", f"{table_id}.{column.name}"),
                column.name,
                "key" if column.name in table.primary_key else KIND_ICONS[column.kind],
                detail=column.type_label,
                is_quiet=True,
                tip=f"{column.name}: {column.type}",
                open=show,
            )
            for column in table.columns
        ]
        return NavigatorNode(
            address,
            table.id.name,
            "link" if table.alias else "table",
            "warning" if self._states.is_behind(table_id) else "muted",
            detail=" · ".join(filter(None, [_origin_label(table), f"{table.row_count:,}"])),
            tip="\n".join(filter(None, [table_id, table.description, why_behind])),
            children=columns,
            open=show,
            menu=lambda: [Action("Open", show), *self._table_actions(table).menu],
            table_id=table_id,
            bucket_id=table.id.bucket.id,
        )

    def _table_actions(self, table: Table) -> TableActions:
        dialogs, full_name = self._dialogs, quote_name(table.id.bucket.id, table.id.name)
        export = Action("Export…", partial(self._export, table), group=1)
        reload = Action(f"Reload from {table.source_noun}", partial(self._reload, table), group=1)
        settings = Action("Import settings…", partial(self._import_again, table), group=1)
        if table.database:
            settings = Action("Load settings…", partial(self._load, table), group=1)
        whole = Action("Reload all rows", partial(self._reload, table, Choice.REBUILD), group=1)
        update = Action("Update this table", partial(self._update, table.id), group=1)
        is_linked = table.database.linked if table.database else bool(table.source and table.source.options.linked)
        link = Action(
            f"Linked to its {table.source_noun}",
            partial(self._link, table, not is_linked),
            group=1,
            checked=lambda: is_linked,
        )
        loading = [
            Action("Import into this table…", partial(self._import_into, table), group=1),
            Action("Delete all rows…", partial(dialogs.truncate, table), group=9),
        ]
        uses = [Action(label, partial(start, table)) for label, start in self.table_uses.items()]
        if table.typed:
            uses.insert(0, Action("Edit cells", partial(self._session.show, "typed table", table.typed.id)))
        menu = [
            *uses,
            *(Action(label, partial(start, table)) for label, start in self.rarer_uses.items()),
            Action("Copy its name for SQL", lambda: QGuiApplication.clipboard().setText(full_name)),
            export,
            Action("Write to a database…", partial(self._write, table), group=1),
            update,
            *([] if table.alias or table.typed else loading),
            *([reload, link, settings] if table.can_reload else []),
            *([whole] if table.database and table.database.watermark else []),
            Action("Rename…", partial(dialogs.rename_table, table), ("F2",), group=2),
            Action("Describe…", partial(dialogs.describe_table, table), group=2),
            *([] if table.alias else [Action("Primary key…", partial(dialogs.set_key, table), group=2)]),
            Action("Take a snapshot…", partial(dialogs.new_snapshot, table), group=3),
            Action("Make an alias…", partial(dialogs.new_alias, table), group=3),
            Action("Storage history", partial(self._session.show, "history"), group=3),
            Action("Delete…", partial(dialogs.delete_table, table), ("Del",), group=9),
        ]
        undoing = undo_and_redo(self._tabs, self._session, self._overview, str(table.id))
        return TableActions(export, update, reload, settings, menu, undoing, uses)

    def _choose_files(self, title: str, then: Callable[[list[Path]], object]) -> None:
        choose_files(self._tabs, title, FILE_FILTER, then, self._session.memory.recall("import", str, ""))

    def _choose_folder(self) -> None:
        start = Path(self._session.memory.recall("import", str, "") or self._session.project.path)
        choose_folder(self._tabs, "Import a folder", start, lambda path: self.import_files([path], ""))

    def _load(self, into: Table | None = None) -> None:
        from tablemill.ui.components.transfers.load_dialog import LoadDialog

        LoadDialog(self._tabs, self._session, into=into).open()

    def _write(self, table: Table) -> None:
        from tablemill.ui.components.transfers.write_dialog import WriteDialog

        WriteDialog(self._tabs, self._session, table).open()

    def _import_into(self, table: Table) -> None:
        self._choose_files(
            f"Import into {table.id}",
            lambda paths: self._ask_to_import([Upload(str(table.id), path, last_options(table)) for path in paths]),
        )

    def _ask_to_import(self, uploads: list[Upload]) -> None:
        self._session.memory.keep("import", str(uploads[0].path.parent))
        from tablemill.ui.features.storage.import_dialog import ImportDialog  # the start does not wait for it

        ImportDialog(self._tabs, self._session, [bucket.id.id for bucket in self._overview.buckets], uploads).open()

    def _import_again(self, table: Table) -> None:
        if upload := self._session.project.files.source_of(table):
            self._ask_to_import([upload])

    def _reload(self, table: Table, choice: Choice | None = None, matches: dict[str, str] | None = None) -> None:
        answered = matches or {}

        def ask_or_warn(error: Failure) -> None:
            if isinstance(error, HistoryAtRisk):
                ask_about_history(self._tabs, table.id.name, str(error), partial(self._reload, table))
            elif isinstance(error, ColumnsRenamed):
                ask_about_columns(
                    self._tabs, table.id.name, error.questions, lambda new: self._reload(table, choice, answered | new)
                )
            elif not isinstance(error, Cancelled):
                self._session.warn(explain(error))

        def summary(new: Table) -> str:
            if table.database and new.version == table.version:
                return f"The database has nothing new for {table.id}"
            changes = column_changes(table, new) if table.folder or table.database else []
            return "\n".join([import_summary([new]), *changes])

        change_storage(self._session, ReloadTable(str(table.id), choice, matches=answered), summary, ask_or_warn)

    def _link(self, table: Table, is_linked: bool) -> None:
        when = f"when its {table.source_noun} has changed"
        text = f"An update {'now' if is_linked else 'no longer'} reloads {table.id} {when}"
        change_storage(self._session, LinkFile(str(table.id), is_linked), lambda _: text)

    def _export(self, table: Table) -> None:
        project, page = self._session.project, self._tabs.page
        if isinstance(page, TablePage) and self._open_table() == table and page.data.rows.view.narrows:
            page.data.export()  # It asks whether to write the filtered rows or all.
            return
        ExportDialog(
            self._tabs,
            self._session,
            table.id.name,
            lambda path, exact, task: project.apply(ExportTable(str(table.id), path, exact), task).result,
        ).open()

    def _open_table(self) -> Table | None:
        return table_in_front(self._session, self._tabs)

    def _export_open_table(self) -> None:
        if table := self._open_table():
            self._export(table)

    def _reverse(self, undone: bool) -> None:
        if change := self._overview.last_change(undone):
            reverse_change(self._session, change)


def _origin_label(table: Table) -> str:
    """What the navigator says before a table's number of rows."""
    if table.typed:
        return "typed"
    if table.database:
        return table.database.connection
    return table.folder.size_label if table.folder else ""
