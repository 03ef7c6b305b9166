"""The questions that come before a change to a bucket, a table or a snapshot."""

from collections.abc import Callable
from datetime import date
from functools import partial
from typing import NamedTuple, TypeVar

from PySide6.QtWidgets import QComboBox, QLayout, QWidget

from tablemill.api.operation import Operation
from tablemill.api.operations import storage
from tablemill.api.operations.typed_tables import CreateTypedTable
from tablemill.model.column_types import parse_column
from tablemill.model.names import BucketId, TableId, unused_name
from tablemill.model.tables import Bucket, Snapshot, Table, Usage
from tablemill.model.typed_tables import TypedTable
from tablemill.model.wording import counted, file_size
from tablemill.ui.components.column_fields import FilterField, WordsField
from tablemill.ui.components.session import Address, ProjectSession
from tablemill.ui.components.storage_work import WorkDialog
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.features.storage.overview import StorageOverview
from tablemill.ui.kit.actions import UNDO_KEYS
from tablemill.ui.kit.dialogs import form
from tablemill.ui.kit.fields import LineEdit, check_box, open_choice
from tablemill.ui.kit.widgets import label

T = TypeVar("T")
_UNDOABLE = "You can undo this from Storage history."
Fields = dict[str, QWidget | QLayout]


class _TableIdFields(NamedTuple):
    """The two fields that name a table."""

    bucket: QComboBox
    name: LineEdit

    @property
    def fields(self) -> Fields:
        return {"Bucket": self.bucket, "Table": self.name}

    @property
    def table_id(self) -> str:
        return str(TableId(BucketId(self.bucket.currentText().strip()), self.name.text().strip()))


class StorageDialogs:
    def __init__(self, tabs: Tabs, session: ProjectSession, overview: StorageOverview) -> None:
        self._tabs, self._session, self._overview = tabs, session, overview

    def new_bucket(self) -> None:
        name, description = LineEdit("in.c-"), LineEdit()
        self._ask(
            "New bucket",
            "Create",
            {"Bucket": name, "Description": description},
            lambda: storage.CreateBucket(name.text().strip(), description.text()),
            lambda _: f"Created {name.text()}",
            "Begin the name with in.c- for what you bring in, or out.c- for results.",
        )

    def describe_bucket(self, bucket: Bucket) -> None:
        self._describe(bucket.id.label, bucket.description, partial(storage.DescribeBucket, bucket.id.id))

    def rename_bucket(self, bucket: Bucket) -> None:
        name = LineEdit(bucket.id.id)
        self._ask(
            f"Rename {bucket.id.label}",
            "Rename",
            {"Bucket": name},
            lambda: storage.RenameBucket(bucket.id.id, name.text().strip()),
            partial(self._renamed, bucket.id.id),
            "Mappings, SQL and flows that use it follow.",
        )

    def delete_bucket(self, bucket: Bucket) -> None:
        tables = [table for table in self._session.tables.values() if table.id.bucket == bucket.id]
        what = f"{bucket.id} and its {counted(len(tables), 'table')}"
        self._delete(bucket.id.label, what, tables, storage.DeleteBucket(bucket.id.id, force=True))

    def new_table(self, bucket_id: str = "") -> None:
        place = self._place(bucket_id or "in.c-main", "")
        columns, key = WordsField((), "id:INTEGER, name, opened:DATE"), WordsField((), "None")

        def request() -> Operation[Table]:
            return storage.CreateTable(place.table_id, tuple(map(parse_column, columns.words)), tuple(key.words))

        fields = place.fields | {"Columns": columns, "Primary key": key}
        hint = "A column is text, or after a colon INTEGER, NUMERIC, FLOAT, BOOLEAN, DATE or TIMESTAMP."
        self._ask("New empty table", "Create", fields, request, self._created, hint)

    def new_typed_table(self, bucket_id: str = "") -> None:
        inputs = (bucket.id.id for bucket in self._overview.buckets if bucket.id.stage == "in")
        place = self._place(bucket_id or next(inputs, "in.c-main"), "")

        def show(document: TypedTable) -> str:
            self._session.show("typed table", document.id)
            self._tabs.take_focus()
            return f"Created {document.name}"

        hint = "For a lookup or corrections: type its cells, or paste them from a spreadsheet."
        self._ask("New typed table", "Create", place.fields, lambda: CreateTypedTable(place.table_id), show, hint)

    def describe_table(self, table: Table) -> None:
        self._describe(table.id.name, table.description, partial(storage.DescribeTable, str(table.id)))

    def rename_table(self, table: Table) -> None:
        place = self._place(table.id.bucket.id, table.id.name)
        place.name.selectAll()

        def follow(left_behind: list[str]) -> str:
            if self._tabs.address == Address("table", str(table.id)):
                self._session.show("table", place.table_id)
            return self._renamed(str(table.id), left_behind)

        self._ask(
            f"Rename {table.id.name}",
            "Rename",
            place.fields,
            lambda: storage.RenameTable(str(table.id), place.table_id),
            follow,
            "Mappings, SQL and flows that use it follow.",
        )

    def set_key(self, table: Table) -> None:
        key = WordsField(table.primary_key, "None")
        key.offer([column.name for column in table.columns])
        self._ask(
            f"Primary key of {table.id.name}",
            "Apply",
            {"Columns": key},
            lambda: storage.SetPrimaryKey(str(table.id), tuple(key.words)),
            lambda _: f"Changed the primary key of {table.id}",
            "The key tells rows apart. An incremental load updates the row that has the same key.",
        )

    def new_alias(self, table: Table) -> None:
        place = self._place(table.id.bucket.id, f"{table.id.name}_alias")
        rows = FilterField(None, [column.name for column in table.columns])
        self._ask(
            f"Alias of {table.id.name}",
            "Create",
            place.fields | {"Only rows where": rows},
            lambda: storage.CreateAlias(place.table_id, str(table.id), rows.filter),
            self._created,
            "An alias shows this table under another name. It is read-only and always current.",
        )

    def truncate(self, table: Table) -> None:
        self._ask(
            f"Empty {table.id.name}?",
            "Delete rows",
            {},
            lambda: storage.TruncateTable(str(table.id)),
            lambda _: f"Emptied {table.id}",
            f"Its {counted(table.row_count, 'row')} will be deleted; its columns and key stay. {_UNDOABLE}",
        )

    def delete_table(self, table: Table) -> None:
        what = f"{table.id} and its {counted(table.row_count, 'row')}"
        self._delete(table.id.name, what, [table], storage.DeleteTable(str(table.id), force=True))

    def new_snapshot(self, table: Table) -> None:
        name = LineEdit(date.today().isoformat())
        name.selectAll()
        self._ask(
            f"Snapshot of {table.id.name}",
            "Create",
            {"Name": name},
            lambda: storage.CreateSnapshot(str(table.id), name.text()),
            lambda snapshot: f'Kept {table.id} as "{snapshot.name}"',
            "It keeps the table as it is now until you delete it. Restore it from Storage history.",
        )

    def restore(self, snapshot: Snapshot) -> None:
        old = snapshot.table.id
        place = self._place(old.bucket.id, unused_name(str(old), self._session.tables, "_").rpartition(".")[2])
        replace = check_box("Replace the table if it exists")
        self._ask(
            f"Restore {snapshot.name}",
            "Restore",
            place.fields | {"": replace},
            lambda: storage.RestoreSnapshot(snapshot.id, place.table_id, replace.isChecked()),
            self._created,
            f"{counted(snapshot.table.row_count, 'row')} of {old}.",
        )

    def reclaim_space(self) -> None:
        forget = check_box("Also forget the history, so that no earlier change can be undone")

        def start() -> None:
            dialog.change(storage.ReclaimSpace(forget.isChecked()), lambda saved: f"Freed {file_size(saved)}")

        dialog = WorkDialog(self._tabs, self._session, "Reclaim space", "Reclaim", start)
        dialog.add(
            label("This rewrites the Storage file without its gaps. Tables and snapshots stay.", wrap=True), forget
        )
        dialog.open()

    def _describe(self, name: str, text: str, describe: Callable[[str], Operation[None]]) -> None:
        field = LineEdit(text)
        fields: Fields = {"Description": field}
        self._ask(f"Describe {name}", "Apply", fields, lambda: describe(field.text()), lambda _: f"Described {name}")

    def _delete(self, name: str, what: str, tables: list[Table], delete: Operation[Usage]) -> None:
        def ask(usage: Usage) -> None:
            lines = [f"{what} will be removed. {_UNDOABLE}"]
            if usage.aliases:
                lines.append(f"Its aliases go with it: {', '.join(map(str, usage.aliases))}.")
            if usage.users:
                lines.append(f"Used by: {', '.join(usage.users)}.")
            text = "\n\n".join(lines)
            self._ask(f"Delete {name}?", "Delete", {}, lambda: delete, lambda _: f"Deleted {name}", text, UNDO_KEYS)

        self._session.background.run(partial(self._session.project.storage.usage, [table.id for table in tables]), ask)

    def _place(self, bucket_id: str, name: str) -> _TableIdFields:
        return _TableIdFields(
            open_choice([bucket.id.id for bucket in self._overview.buckets], bucket_id), LineEdit(name)
        )

    def _created(self, table: Table) -> str:
        self._session.show("table", str(table.id))
        return f"Created {table.id}"

    def _renamed(self, old: str, left_behind: list[str]) -> str:
        if left_behind:
            self._session.warn(f"These still use the name {old}, and need an edit: {', '.join(left_behind)}.")
        return f"Renamed {old}"

    def _ask(
        self,
        title: str,
        verb: str,
        fields: Fields,
        request: Callable[[], Operation[T]],
        then: Callable[[T], str],
        text: str = "",
        undo_keys: tuple[str, ...] = (),
    ) -> None:
        """Opens a dialog for one change. `request` reads the fields, and returns the operation to apply."""
        dialog: WorkDialog = WorkDialog(
            self._tabs, self._session, title, verb, lambda: dialog.change(request(), then, undo_keys)
        )
        dialog.add(form(fields) if fields else 0, label(text, "muted" if fields else "", wrap=True) if text else 0)
        dialog.open()
        if isinstance(first := fields.get("Table") or next(iter(fields.values()), None), QWidget):
            first.setFocus()
