"""Makes documents follow Storage's renames, also when the process died between Storage's commit and their edits.

Before work that may rename, a file notes which of the ledger's renames are in effect. While that file exists, the
documents still have to follow whatever differs from it. Following a rename twice does no harm.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import msgspec

from tablemill.api.services import Services
from tablemill.model.changes import StorageChange, UndoState
from tablemill.model.errors import InvalidInput
from tablemill.model.flow_edits import with_renamed_tables
from tablemill.model.reports import with_tables_renamed
from tablemill.model.task import Task
from tablemill.project.atomic import write_text
from tablemill.project.disk import remove
from tablemill.project.documents import DocumentStore
from tablemill.sql.renaming import with_renames


@contextmanager
def following_renames(project: Services, task: Task) -> Iterator[None]:
    """Surrounds work that renames tables or buckets, or undoes or redoes that."""
    with project.database.writing(task):
        if task.is_preview:
            known = len(task.changes.storage)
            yield
            for change in task.changes.storage[known:]:
                follow(project, _in_effect(change), task)
            return
        finish_renames(project, task)
        done = [change.id for change in _renames(project, task) if change.standing is not UndoState.UNDONE]
        write_text(project.folder.unfinished_renames, msgspec.json.encode(done).decode())
        try:
            yield
        finally:
            finish_renames(project, task.without_cancel())


def finish_renames(project: Services, task: Task) -> None:
    """It waits for a process that is still at work, and then finds nothing to do."""
    with project.database.writing(task):
        try:
            done = msgspec.json.decode(project.folder.unfinished_renames.read_bytes(), type=set[int])
        except FileNotFoundError:
            return
        except msgspec.DecodeError:
            remove(project.folder.unfinished_renames)
            return
        for change in reversed(_renames(project, task)):
            if (change.standing is UndoState.UNDONE) == (change.id in done):
                follow(project, _in_effect(change), task)
        remove(project.folder.unfinished_renames)


def follow(project: Services, renamed: dict[str, str], task: Task) -> None:
    """`renamed` has the new id of a table or a bucket by its old one.

    Only a preview refuses a document that cannot follow. Once Storage has changed, that must not hold the others back.
    """
    description = "; ".join(f"{old} was renamed to {new}" for old, new in renamed.items())
    scripts = (project.transformations, project.workspaces, project.shared_code)
    edits: dict[DocumentStore[Any], Any] = {**dict.fromkeys(scripts, with_renames), project.flows: with_renamed_tables}
    edits[project.reports] = with_tables_renamed
    for store, edit in edits.items() if renamed else ():
        for document in store.listing().documents:
            if edit(document, renamed) != document:
                with suppress(*() if task.is_preview else [InvalidInput]):
                    store.edit(document.id, partial(edit, renamed=renamed), description, task)


def _renames(project: Services, task: Task) -> list[StorageChange]:
    return [change for change in project.storage.history.changes(task) if change.renamed]


def _in_effect(change: StorageChange) -> dict[str, str]:
    return {new: old for old, new in change.renamed.items()} if change.standing is UndoState.UNDONE else change.renamed
