"""What can be done to a document of any kind."""

from typing import Any, ClassVar, Generic

from tablemill.api.operation import Operation
from tablemill.api.services import Services
from tablemill.model.documents import D, KindName, Saved, with_fields
from tablemill.model.errors import InvalidInput
from tablemill.model.names import one_line
from tablemill.model.shared_code import users_of
from tablemill.model.task import Task
from tablemill.project.documents import DocumentStore


class AddDocument(Operation[Saved[D]], Generic[D], frozen=True):
    """Stores a whole document as a new one. If its name is taken, it gets a number."""

    kind: KindName
    document: D
    change_description: str = "Created"

    def perform(self, project: Services, task: Task) -> Saved[D]:
        store = _store_for(project, self.kind, self.document)
        with store.locked(task):
            name = store.free_name(one_line(self.document.name), task)
            return store.create(with_fields(self.document, id="", name=name), self.change_description, task)


class SaveDocument(Operation[Saved[D]], Generic[D], frozen=True):
    """Saves the changes from `base` to `edited` on top of what the files hold now, as the window's autosave does.

    Where another program changed the same field, its edit stands and this one is kept as a version.
    """

    is_users_own: ClassVar[bool] = True
    kind: KindName
    base: D
    edited: D
    change_description: str
    typing: bool = False  # a burst of typing makes one version

    def perform(self, project: Services, task: Task) -> Saved[D]:
        if self.edited.id != self.base.id:
            raise InvalidInput(f"The id of a {self.kind} cannot be changed.")
        store = _store_for(project, self.kind, self.base)
        return store.save(self.base, self.edited, self.change_description, self.typing, task)


class RenameDocument(Operation[Saved[Any]], frozen=True):
    """Gives a document a name that no other of its kind has. Its id stays."""

    kind: KindName
    id: str
    name: str

    def perform(self, project: Services, task: Task) -> Saved[Any]:
        store, name = project.documents(self.kind), one_line(self.name)
        return store.edit(self.id, lambda stored: with_fields(stored, name=name), f"Rename to {name}", task)


class CopyDocument(Operation[Saved[Any]], frozen=True):
    """Copies a document, or an old version of it, to a new one."""

    kind: KindName
    id: str
    name: str
    version: int | None = None

    def perform(self, project: Services, task: Task) -> Saved[Any]:
        store = project.documents(self.kind)
        original = store.version(self.id, self.version) if self.version else store.get(self.id)
        return store.create(
            with_fields(original, id="", name=one_line(self.name)), f"Copied from {original.name}", task
        )


class RollBackDocument(Operation[Saved[Any]], frozen=True):
    """Makes an old version the newest, and keeps those between. A name that is taken by now does not come back."""

    kind: KindName
    id: str
    version: int

    def perform(self, project: Services, task: Task) -> Saved[Any]:
        store = project.documents(self.kind)
        old, description = store.version(self.id, self.version), f"Roll back to version {self.version}"
        return store.edit(self.id, lambda stored: store.with_usable_name(old, stored, task), description, task)


class DeleteDocument(Operation[None], frozen=True):
    """Moves a document to the trash, with its versions. The tables of a workspace are deleted permanently."""

    kind: KindName
    id: str
    force: bool = False  # although it is shared code that others link to

    def perform(self, project: Services, task: Task) -> None:
        if self.kind == "shared code" and not self.force:
            scripts = [*project.transformations.listing().documents, *project.workspaces.listing().documents]
            if users := ", ".join(user.id for user in users_of(self.id, scripts)):
                refusal = InvalidInput(f"{self.id} is used by {users}, which would fail without it.")
                raise refusal.with_command_hint("Add --force to go on.")
        project.documents(self.kind).delete(self.id, task)


class RestoreDocument(Operation[Saved[Any]], frozen=True):
    """Brings a document back from the trash, with its versions. Its id and name get a number if they are taken."""

    kind: KindName
    id: str  # stands for the last one deleted with that id; an earlier one is named by its entry in the trash

    def perform(self, project: Services, task: Task) -> Saved[Any]:
        store = project.documents(self.kind)
        with store.locked(task):
            return store.restore(store.last_deleted(self.id), task)


def _store_for(project: Services, kind: KindName, document: D) -> DocumentStore[D]:
    store = project.documents(kind)
    if type(document) is not type(store.kind.blank("", "")):
        raise InvalidInput(f"{document.name} is not a {kind}.")
    return store
