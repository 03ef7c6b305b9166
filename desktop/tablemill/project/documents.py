"""The store for one kind of document: its files, its versions, its trash, and the lock under which they change."""

import os
import time
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Generic

import msgspec
from filelock import FileLock, Timeout

from tablemill.model.changes import DocumentChange
from tablemill.model.documents import D, Deleted, KindName, Listing, Saved, Version, check_name, merge, with_fields
from tablemill.model.errors import DamagedFile, InvalidInput, NotFound
from tablemill.model.file_names import composed, folded
from tablemill.model.names import id_from_name, match_name, one_line, unused_name
from tablemill.model.task import Task
from tablemill.model.wording import signed
from tablemill.project.atomic import write_text
from tablemill.project.disk import move, remove
from tablemill.project.folder import ProjectFolder, fingerprint
from tablemill.project.history import History
from tablemill.project.textfiles import check_size, read_definition, read_toml, updated_toml
from tablemill.project.versions import Content, NewVersion, Versions

_RETRY_SECONDS = 0.05

# Is told each id that a document takes, and when it left that id if it comes back from the trash.
OnIdTaken = Callable[[str, datetime | None], None]


class DocumentKind(ABC, Generic[D]):
    """How documents of one kind are laid out on disk, and what makes one valid.

    A document's `place` is its file or its folder, named after its id.
    """

    suffix = ""

    def __init__(self, noun: KindName, folder: str) -> None:
        self.noun, self.folder = noun, folder

    def place(self, root: Path, id: str) -> Path:
        """An id stays the same where a copy by macOS has stored the accents of its file's name apart."""
        place, decomposed = root / f"{id}{self.suffix}", root / unicodedata.normalize("NFD", f"{id}{self.suffix}")
        return decomposed if decomposed != place and not place.exists() and decomposed.exists() else place

    def ids(self, root: Path) -> Iterable[str]:
        return (composed(place.name.removesuffix(self.suffix)) for place in self.places(root))

    @abstractmethod
    def places(self, root: Path) -> Iterable[Path]: ...

    @abstractmethod
    def files(self, place: Path) -> list[Path]:
        """The files that it may have. It exists if the first one does."""

    @abstractmethod
    def blank(self, id: str, name: str) -> D: ...

    @abstractmethod
    def read(self, place: Path, id: str) -> D: ...

    @abstractmethod
    def check(self, document: D, stored: D | None) -> None:
        """Refuses a document that must not be saved in place of `stored`."""

    @abstractmethod
    def render(self, place: Path, document: D, stored: D | None) -> dict[Path, str | None]:
        """The new text of each file that differs from `stored`, in the order of writing. None removes the file."""

    @abstractmethod
    def as_text(self, document: D) -> str:
        """All of it as one text, in which two versions can be compared."""

    @abstractmethod
    def to_version(self, document: D) -> Content: ...

    @abstractmethod
    def from_version(self, id: str, content: Content) -> D: ...


class TomlKind(DocumentKind[D]):
    """A kind whose document is a `Strict` struct in one file, `<folder>/<id>.toml`."""

    suffix = ".toml"

    def __init__(self, noun: KindName, folder: str, shape: type[D], check: Callable[[D], None]) -> None:
        super().__init__(noun, folder)
        self._shape, self._check = shape, check

    def places(self, root: Path) -> Iterable[Path]:
        """On a shared disk, macOS puts a `._name.toml` beside each. Windows globs in any letter case."""
        return (path for path in root.glob("[!.]*.toml") if path.suffix == self.suffix)

    def files(self, place: Path) -> list[Path]:
        return [place]

    def blank(self, id: str, name: str) -> D:
        return msgspec.convert({"id": id, "name": name}, self._shape)

    def read(self, place: Path, id: str) -> D:
        document = with_fields(read_toml(place, self._shape), id=id)
        try:
            self._check(document)
        except InvalidInput as error:
            raise DamagedFile(f"{place} is damaged: {error}") from error
        return document

    def check(self, document: D, stored: D | None) -> None:
        self._check(document)

    def render(self, place: Path, document: D, stored: D | None) -> dict[Path, str | None]:
        text, before = (read_definition(place), with_fields(stored, id="")) if stored else ("", None)
        return {place: updated_toml(text, before, with_fields(document, id=""))}

    def as_text(self, document: D) -> str:
        return updated_toml("", None, with_fields(document, id=""))

    def to_version(self, document: D) -> Content:
        return Content.of(with_fields(document, id=""))

    def from_version(self, id: str, content: Content) -> D:
        return with_fields(msgspec.json.decode(content.settings, type=self._shape), id=id)


class DocumentStore(Generic[D]):
    """Every save is a version, and none overwrites an edit made elsewhere.

    A method that changes something tells its task, and for a task that only previews it checks all and writes nothing.
    """

    def __init__(
        self, kind: DocumentKind[D], folder: ProjectFolder, history: History, on_id_taken: OnIdTaken = lambda *_: None
    ) -> None:
        self.kind, self._on_id_taken = kind, on_id_taken
        self._root, self._trash = folder.path / kind.folder, folder.private / "trash" / kind.folder
        self._versions = Versions(history, kind.folder)
        self._lock = FileLock(folder.private / f"{kind.folder}.lock")
        self._known_names: dict[tuple[str, object], str] = {}  # by id and fingerprint

    def listing(self) -> Listing[D]:
        """The documents by name. One that is damaged hides no other."""
        listing = Listing[D]([], {})
        for id in sorted(self.kind.ids(self._root)):
            try:
                listing.documents.append(self._read(id))
            except (DamagedFile, NotFound) as error:
                listing.damaged[id] = str(error)
        listing.documents.sort(key=lambda document: document.name.lower())
        return listing

    def get(self, id: str) -> D:
        return self._read(self._as_spelled(id))

    def fingerprint(self) -> dict[str, object]:
        """For each id, a value that differs after its files were changed."""
        kind, root = self.kind, self._root
        return {id: fingerprint(*kind.files(kind.place(root, id))) for id in kind.ids(root)}

    def draft(self, name: str) -> D:
        """An empty document to fill in and `create`."""
        return self.kind.blank(self._free_id(id_from_name(name), Task()), one_line(name))

    def free_name(self, name: str, task: Task) -> str:
        """`name`, with a number after it if it is taken."""
        return unused_name(name, self._names(task))

    def with_usable_name(self, document: D, stored: D, task: Task) -> D:
        """`document`, under the name of `stored` if another document has its own."""
        try:
            check_name(self.kind.noun, document.name, stored.name, self._names(task))
        except InvalidInput:
            return with_fields(document, name=stored.name)
        return document

    def versions(self, id: str) -> list[Version]:
        """A document's versions, newest first. An edit made by another program is recorded first."""
        id = self._as_spelled(id)
        with self.locked(Task()):
            self._versions.record(id, [NewVersion(self.kind.to_version(self.get(id)))])
        return self._versions.all(id)

    def version(self, id: str, number: int) -> D:
        id = self._as_spelled(id)
        return self.kind.from_version(id, self._versions.get(id, number))

    def version_of(self, document: D, task: Task) -> int:
        """The number of the newest version that holds `document`. Later typing no longer joins that version."""
        return self._versions.number_of(document.id, self.kind.to_version(document), keep=not task.is_preview)

    def trash(self) -> list[Deleted]:
        """The deleted documents, beginning with the last one deleted."""
        found = []
        for entry in self.kind.ids(self._trash):
            id, _, at = entry.rpartition("@")
            name = id
            with suppress(DamagedFile):
                name = self.kind.read(self.kind.place(self._trash, entry), entry).name
            if at.isdecimal():
                found.append(Deleted(id, name, datetime.fromtimestamp(int(at) / 1e9, UTC), entry))
        return sorted(found, key=lambda each: each.deleted_at, reverse=True)

    def last_deleted(self, id: str) -> Deleted:
        """The last deleted document with that id. `id` may also be the `entry` of one deleted earlier."""
        trash = self.trash()
        if deleted := next((each for each in trash if id in (each.id, each.entry)), None):
            return deleted
        raise NotFound.among(f"deleted {self.kind.noun}", id, (each.id for each in trash))

    @contextmanager
    def locked(self, task: Task) -> Iterator[None]:
        """Keeps other threads and processes from changing documents of this kind. It may be nested.

        Work that also needs Storage must take Storage first, or two programs could wait for each other.
        """
        while True:
            try:
                held = self._lock.acquire(timeout=_RETRY_SECONDS)
                break
            except Timeout:
                task.step(f"Waiting for another program to save a {self.kind.noun}")
        with held:
            yield

    def create(self, document: D, description: str = "Created", task: Task | None = None) -> Saved[D]:
        """Stores a new document. Its id gets a number if it is taken, and comes from its name if it has none."""
        task = task or Task()
        with self.locked(task):
            document = with_fields(document, id=self._free_id(id_from_name(document.id or document.name), task))
            saved = self._put(document, None, description, task)
            if not task.is_preview:
                self._on_id_taken(document.id, None)
        return saved

    def edit(self, id: str, change: Callable[[D], D], description: str, task: Task) -> Saved[D]:
        """Reads, changes and writes a document under the lock, so that edits made at the same time all count."""
        with self.locked(task):
            edited = change(stored := self.get(id))
            if self.get(id) != stored:  # a text editor takes no lock
                raise InvalidInput(f"Another program changed {stored.name} at the same moment. Try again.")
            return self._put(edited, stored, description, task)

    def save(self, base: D, edited: D, description: str, typing: bool = False, task: Task | None = None) -> Saved[D]:
        """Stores the changes from `base` to `edited` on top of what the files hold now.

        With no changes it only picks up the files. Edits that lose a clash are kept as a version.
        """
        task = task or Task()
        with self.locked(task):
            stored = self.get(base.id)
            wanted, clashes = merge(base, edited, stored)
            merged = self.with_usable_name(wanted, stored, task)
            clashes += ["name"] * (merged.name != wanted.name)
            lost = f"{description} (set aside for an edit made elsewhere)"
            earlier = [NewVersion(self.kind.to_version(edited), lost)] if clashes else []
            if clashes or stored != base or not typing:
                earlier.append(NewVersion(self.kind.to_version(stored)))
            return self._put(merged, stored, description, task, typing, earlier)._replace(clashes=tuple(clashes))

    def delete(self, id: str, task: Task | None = None) -> None:
        """Moves a document to the trash, with its versions."""
        id, task, document = self._as_spelled(id), task or Task(), None
        with self.locked(task):
            with suppress(DamagedFile):
                document = self.get(id)
            if not task.is_preview:
                self._move(self._root, id, self._trash, f"{id}@{time.time_ns()}")
        task.changes.documents.append(DocumentChange(self.kind.noun, id, "Deleted", document, None))

    def restore(self, deleted: Deleted, task: Task | None = None) -> Saved[D]:
        """Brings a document back from the trash, under its old id and name where they are still free."""
        task, description = task or Task(), "Restored from the trash"
        with self.locked(task):
            old = self.kind.read(self.kind.place(self._trash, deleted.entry), deleted.entry)
            id, document = self._free_id(deleted.id, task), with_fields(old, name=self.free_name(old.name, task))
            version = self._write(self._trash, document, old, description, task)
            if not task.is_preview:
                self._move(self._trash, deleted.entry, self._root, id)
                self._on_id_taken(id, deleted.deleted_at if id == deleted.id else None)
        document = with_fields(document, id=id)
        task.changes.documents.append(DocumentChange(self.kind.noun, id, description, None, document))
        return Saved(document, version)

    def _put(
        self,
        document: D,
        stored: D | None,
        description: str,
        task: Task,
        typing: bool = False,
        earlier: Sequence[NewVersion] | None = None,
    ) -> Saved[D]:
        check_name(self.kind.noun, document.name, stored.name if stored else None, self._names(task))
        self.kind.check(document, stored)
        version = self._write(self._root, document, stored, description, task, typing, earlier)
        if document != stored:
            task.changes.documents.append(DocumentChange(self.kind.noun, document.id, description, stored, document))
        return Saved(document, version)

    def _write(
        self,
        root: Path,
        document: D,
        stored: D | None,
        description: str,
        task: Task,
        typing: bool = False,
        earlier: Sequence[NewVersion] | None = None,
    ) -> int:
        """Returns the number of the new version. The `earlier` ones, by default `stored`, are kept before it."""
        kind, id = self.kind, document.id
        texts = {} if document == stored else kind.render(kind.place(root, id), document, stored)
        for path, text in texts.items():
            check_size(path, text or "")
        if earlier is None:
            earlier = [NewVersion(kind.to_version(stored))] if stored else []
        newest = NewVersion(kind.to_version(document), signed(description, task.is_assistant), typing)
        if task.is_preview:
            return self._versions.record(id, [*earlier, newest], keep=False)
        if earlier:
            self._versions.record(id, earlier)
        for path, text in texts.items():
            if text is None:
                remove(path)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                write_text(path, text)
        return self._versions.record(id, [newest])

    def _move(self, root: Path, id: str, new_root: Path, new_id: str) -> None:
        new_root.mkdir(parents=True, exist_ok=True)
        move(self.kind.place(root, id), self.kind.place(new_root, new_id))
        self._versions.move(id, new_id)

    def _as_spelled(self, id: str) -> str:
        """An id means the same in any letter case. The disk is not asked for it, since some would find any spelling."""
        id = composed(id)
        with suppress(OSError):
            if f"{id}{self.kind.suffix}" in os.listdir(self._root):  # noqa: PTH208 - many times quicker than the ids
                return id
        return match_name(id, self.kind.ids(self._root)) or id

    def _read(self, id: str) -> D:
        return self.kind.read(self._existing(id), id)

    def _existing(self, id: str) -> Path:
        place = self.kind.place(self._root, id)
        if Path(id).name != id or not self.kind.files(place)[0].exists():
            raise NotFound.among(self.kind.noun, id, self.kind.ids(self._root))
        return place

    def _free_id(self, wish: str, task: Task) -> str:
        """A stray file or folder takes its name too, although it is no document."""
        on_disk = (folded(path.name).removesuffix(".toml") for path in self._root.glob("*"))
        return unused_name(wish, [*on_disk, *self._added_by(task)], "-", folded)

    def _names(self, task: Task) -> Iterator[str]:
        """Reads only what has changed, since an import asks once for each of hundreds, and only when it is asked."""
        known, names = self._known_names, {}
        for state in self.fingerprint().items():
            with suppress(DamagedFile, NotFound):
                names[state] = known[state] if state in known else self._read(state[0]).name
        self._known_names = names
        yield from (*names.values(), *self._added_by(task).values())

    def _added_by(self, task: Task) -> dict[str, str]:
        """The names, by id, of the documents that a preview has added so far. They are not on disk."""
        changes = task.changes.documents if task.is_preview else []
        return {c.id: c.after.name for c in changes if c.kind == self.kind.noun and c.after and not c.before}
