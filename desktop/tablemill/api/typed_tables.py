"""Tables typed by hand: their text in the project, and the tables of Storage that are kept in step with it.

The text decides. Storage catches up with it before any work, so no reader needs to ask. Only a change that begins in
Storage, such as a rename or an Undo, goes the other way; if the process dies halfway, the text takes it back.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from msgspec.structs import replace

from tablemill.model.documents import with_fields
from tablemill.model.errors import DamagedFile, InvalidInput, NotFound, TablemillError
from tablemill.model.imports import Note
from tablemill.model.names import TableId, unused_name
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.tables import Column, Origin, Table, TypedText
from tablemill.model.task import Task
from tablemill.model.typed_tables import TypedTable, misfits_of, stored_columns
from tablemill.project.documents import DocumentStore
from tablemill.project.folder import ProjectFolder
from tablemill.project.history import History
from tablemill.project.typed_tables import TYPED_TABLES
from tablemill.storage.catalog import Catalog
from tablemill.storage.changes import Change, changing
from tablemill.storage.database import Database
from tablemill.storage.loading import Load


class TypedTables(DocumentStore[TypedTable]):
    """A document's name is the id of its table."""

    def __init__(self, folder: ProjectFolder, history: History, database: Database) -> None:
        super().__init__(TYPED_TABLES, folder, history)
        self._database = database
        self._caught_up_with: object = None
        self.problems: dict[str, str] = {}  # why Storage does not hold what the text says, by the document's id
        database.catch_up = self._catch_up

    def named(self, table_id: str) -> TypedTable:
        documents = self.listing().documents
        if found := next((each for each in documents if each.name.lower() == table_id.lower()), None):
            return found
        raise NotFound.among("typed table", table_id, (each.name for each in documents))

    def free_name(self, name: str, task: Task) -> str:
        return unused_name(name, self._names(task), "_")

    def with_usable_name(self, document: TypedTable, stored: TypedTable, task: Task) -> TypedTable:
        """An old version does not bring back its name, since the mappings would not follow."""
        return with_fields(document, name=stored.name)

    @contextmanager
    def following(self, description: str, task: Task) -> Iterator[None]:
        """Makes the text follow what is changed in Storage inside. The caller is inside `Database.writing`."""
        known = len(task.changes.tables)
        yield
        changes = task.changes.tables[known:]
        sides = [
            (table.typed.id, at, table) for pair in changes for at, table in enumerate(pair) if table and table.typed
        ]
        before, after = ({id: table for id, at, table in sides if at == side} for side in (0, 1))
        for id in before | after:
            self._caught_up_with = None
            with suppress(DamagedFile, NotFound), self.locked(task):  # then Storage goes back to what the text says
                if id not in after:
                    self.delete(id, task)
                    continue
                if id not in before:
                    self._bring_back(id, after[id], task)
                self.edit(id, partial(self._like, after[id], before.get(id)), description, task)

    def _bring_back(self, id: str, table: Table, task: Task) -> None:
        if id not in self.fingerprint():
            if deleted := next((each for each in self.trash() if each.id == id), None):
                self.restore(deleted, task)
            else:  # its file was removed by another program
                self.create(self._version_behind(id, table), "Restored by Undo", task)

    def _like(self, table: Table, before: Table | None, document: TypedTable) -> TypedTable:
        if table.typed != _Contents(document).text:
            document = self._version_behind(document.id, table)
        elif before and before.primary_key != table.primary_key:
            document = replace(document, primary_key=table.primary_key)
        return replace(document, name=str(table.id), description=table.description)

    def _version_behind(self, id: str, table: Table) -> TypedTable:
        for version in self._versions.all(id):
            if _Contents(document := self.version(id, version.number)).text == table.typed:
                return document
        raise NotFound(f"No version of {table.id} has those cells.")

    def _catch_up(self) -> None:
        if (state := self._state()) == self._caught_up_with:
            return
        (documents, problems), task = self.listing(), Task()
        with self._database.reading(task) as cursor:
            tables = {table.typed.id: table for table in Catalog(cursor) if table.typed}
        names = {document.name.lower() for document in documents if document.id not in tables}
        for id in tables.keys() - problems.keys() - {document.id for document in documents}:
            if str(tables[id].id).lower() not in names:  # else only its file has another name
                with (
                    self._database.cursor() as cursor,
                    changing(cursor, Origin(f"Deletion of {tables[id].id}"), task) as change,
                ):
                    change.delete_table(tables[id].id)
        ids = {*problems, *(document.id for document in documents)}
        for document in documents:
            try:
                self._store(document, tables.get(document.id), ids, task)
            except TablemillError as error:
                problems[document.id] = f"The typed table {document.name} cannot be stored. {error}"
        self.problems = problems
        self._caught_up_with = (state[0], self._state()[1])

    def _state(self) -> tuple[object, object]:
        """A change to Storage may mend a problem, such as a name that was taken."""
        return self.fingerprint(), self.problems and self._database.fingerprint()

    def _store(self, document: TypedTable, table: Table | None, ids: set[str], task: Task) -> None:
        contents, table_id = _Contents(document), TableId.parse(document.name)
        notes = misfits_of(document)
        wanted = (contents.text, document.name.lower(), document.description, document.primary_key, notes)
        if table and (table.typed, str(table.id).lower(), table.description, table.primary_key, table.notes) == wanted:
            return
        self.version_of(document, task)  # so that an Undo in Storage finds these cells again
        origin = Origin(f"Edit of {document.name}")
        with self._database.cursor() as cursor, changing(cursor, origin, task) as change:
            there = change.catalog.find(table_id)
            if there and not (there.typed and (there.typed.id == document.id or there.typed.id not in ids)):
                raise InvalidInput("Another table has that name. Rename or delete that one.")
            if table and not there:
                there = change.rename_table(table.id, table_id)
            if not there or there.typed != contents.text:
                there = contents.load(change, there, table_id)
            try:
                there = change.set_primary_key(table_id, document.primary_key)
            except (InvalidInput, NotFound) as error:
                notes += (Note(f"{error} Until that is corrected, it has no primary key."),)
            change.put(replace(there, description=document.description, notes=notes))


class _Contents:
    """The columns and rows that Storage gets for a document. Empty rows are left out."""

    def __init__(self, document: TypedTable) -> None:
        stored = stored_columns(document)
        self._columns: list[Column] = [each.column for each in stored]
        self._rows = json.dumps([row for row in zip(*(each.values for each in stored), strict=True) if any(row)])
        self.text = TypedText(document.id, hashlib.sha256(f"{self._columns}{self._rows}".encode()).hexdigest())

    def load(self, change: Change, old: Table | None, table_id: TableId) -> Table:
        if old:
            old = self._with_renamed_columns(change, old)
            change.put(replace(old, primary_key=()))  # rows are stored even while they do not bear the key out
        values = ", ".join(f"cells[{at}]::{c.type} AS {quote_name(c.name)}" for at, c in enumerate(self._columns, 1))
        rows = f"""(SELECT unnest(from_json({quote_text(self._rows)}, '[["VARCHAR"]]')) AS cells)"""
        load = Load(corrects=True, supersedes=False)
        return change.load(table_id, f"(SELECT {values} FROM {rows})", load, typed=self.text)

    def _with_renamed_columns(self, change: Change, table: Table) -> Table:
        """A new name in the place of one that is gone takes over its format and the filters of aliases."""
        old, new = ([column.name for column in columns] for columns in (table.columns, self._columns))
        for was, name in zip(old, new, strict=True) if len(old) == len(new) else ():
            if was not in new and name.lower() not in (other.lower() for other in old if other != was):
                table = change.rename_column(table.id, was, name)
        return table
