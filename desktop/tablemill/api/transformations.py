"""The project's transformations. Every save is a version, and none overwrites an edit made elsewhere."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from filelock import FileLock

from tablemill.model.edits import merge
from tablemill.model.errors import DamagedFile, InvalidInput, NotFound
from tablemill.model.names import match_name, one_line, transformation_id, unused_name
from tablemill.model.packages import check_packages
from tablemill.model.transformation import MAX_QUERY_TIMEOUT, Transformation
from tablemill.model.variables import check_names
from tablemill.project.folder import DocumentKind, ProjectFolder
from tablemill.project.history import History
from tablemill.project.textfiles import read_text
from tablemill.project.transformations import TransformationFiles, as_text
from tablemill.project.versions import Version, Versions

__all__ = ["Deleted", "Listing", "Saved", "Transformations", "Version", "read_text"]

# Told each id that a document takes, and when it left that id if it comes back from the trash. Jobs go by id.
OnIdTaken = Callable[[str, datetime | None], None]


class Listing(NamedTuple):
    documents: list[Transformation]
    damaged: dict[str, str]  # what is wrong, by id


class Saved(NamedTuple):
    document: Transformation  # as it is on disk now
    version: int
    clashes: tuple[str, ...] = ()  # fields in which an edit made elsewhere stood in place of ours


class Deleted(NamedTuple):
    id: str
    name: str
    deleted_at: datetime
    entry: str  # its folder in the trash


class Transformations:
    """Workspaces and shared code are documents of the same shape, each kind in a store of its own."""

    def __init__(
        self, folder: ProjectFolder, history: History, kind: DocumentKind, on_id_taken: OnIdTaken = lambda *_: None
    ) -> None:
        self._on_id_taken = on_id_taken
        self.noun, self.title = kind.noun, kind.folder.replace("-", " ").capitalize()
        self._files = TransformationFiles(folder.path / kind.folder, kind)
        self._trash = TransformationFiles(folder.private / "trash" / kind.folder, kind)
        self._versions = Versions(history, kind)
        self._lock = FileLock(folder.private / f"{kind.folder}.lock")
        self._names: dict[tuple[str, object], str] = {}  # by id and fingerprint

    def listing(self) -> Listing:
        """One damaged transformation hides no other."""
        listing = Listing([], {})
        for id in self._files.ids():
            try:
                listing.documents.append(self._files.read(id))
            except (DamagedFile, NotFound) as error:
                listing.damaged[id] = str(error)
        listing.documents.sort(key=lambda document: document.name.lower())
        return listing

    def get(self, id: str) -> Transformation:
        return self._files.read(id)

    def fingerprint(self) -> object:
        return {id: self._files.fingerprint(id) for id in self._files.ids()}

    def draft(self, name: str) -> Transformation:
        """An empty transformation with a free id, to fill in and `create`."""
        return Transformation(self._files.unused_id(transformation_id(name)), one_line(name))

    def create(self, document: Transformation, description: str = "Created") -> Saved:
        with self._lock:
            self._check(document, stored=None)
            if document.id in self._files.ids():
                raise InvalidInput(f'The id "{document.id}" is taken.')
            self._files.write(document, stored=None)
            self._on_id_taken(document.id, None)
            return Saved(document, self._versions.record(document, description))

    def save(self, base: Transformation, edited: Transformation, description: str, typing: bool = False) -> Saved:
        """Stores the changes from `base` to `edited` on top of what the files hold now.

        With no changes it only picks up the files. Edits that lose a clash are kept as a version.
        """
        with self._lock:
            stored = self._files.read(base.id)
            merged, clashes = merge(base, edited, stored)
            self._check(merged, stored)
            if clashes:
                self._versions.record(edited, f"{description} (set aside for an edit made elsewhere)")
            if stored != base or not typing:
                self._versions.record(stored)
            self._files.write(merged, stored)
            return Saved(merged, self._versions.record(merged, description, typing), tuple(clashes))

    def versions(self, id: str) -> list[Version]:
        """Newest first, with an edit made by another program as the newest."""
        with self._lock:
            self._versions.record(self.get(id))
        return self._versions.all(id)

    def version(self, id: str, number: int) -> Transformation:
        return self._versions.get(id, number)

    def to_roll_back_to(self, id: str, number: int) -> Transformation:
        """The version, under today's name if another has taken its own since."""
        old = self.version(id, number)
        with self._lock:
            return replace(old, name=self.get(id).name) if match_name(old.name, self._taken_names()) else old

    def version_of(self, document: Transformation) -> int:
        return self._versions.number_of(document)

    def as_text(self, document: Transformation) -> str:
        """All of it, in a form to compare."""
        return as_text(document)

    def delete(self, id: str) -> None:
        """Moves it to the trash, with its versions."""
        with self._lock:
            entry = f"{id}@{time.time_ns()}"
            self._files.move(id, self._trash, entry)
            self._versions.move(id, entry)

    def trash(self) -> list[Deleted]:
        """Last deleted first."""
        found = []
        for entry in self._trash.ids():
            id, _, at = entry.rpartition("@")
            name = id
            with suppress(DamagedFile):
                name = self._trash.read(entry).name
            found.append(Deleted(id, name, datetime.fromtimestamp(int(at) / 1e9, UTC), entry))
        return sorted(found, key=lambda each: each.deleted_at, reverse=True)

    def last_deleted(self, id: str) -> Deleted:
        trash = self.trash()
        if deleted := next((each for each in trash if each.id == id), None):
            return deleted
        raise NotFound.among(f"deleted {self.noun}", id, (each.id for each in trash))

    def restore(self, deleted: Deleted) -> Saved:
        """Under its old id and name where they are still free."""
        with self._lock:
            name = unused_name(deleted.name, (document.name for document in self.listing().documents))
            id = self._files.unused_id(deleted.id)
            self._trash.move(deleted.entry, self._files, id)
            self._versions.move(deleted.entry, id)
            self._on_id_taken(id, deleted.deleted_at if id == deleted.id else None)
            stored = self.get(id)
            return self.save(stored, replace(stored, name=name), "Restored from the trash")

    def _check(self, document: Transformation, stored: Transformation | None) -> None:
        if not document.name.strip():
            raise InvalidInput(f"The {self.noun} needs a name.")
        check_names(document.variables.keys() - (stored.variables.keys() if stored else ()))
        check_packages(set(document.packages) - set(stored.packages if stored else ()))
        if not 0 < document.query_timeout <= MAX_QUERY_TIMEOUT:
            raise InvalidInput(f"The query timeout must be between 1 and {MAX_QUERY_TIMEOUT:,} seconds.")
        if stored is None and match_name(document.name, self._taken_names()):
            raise InvalidInput(f'A {self.noun} named "{document.name}" exists already.')

    def _taken_names(self) -> set[str]:
        """Reads only what has changed, since an import asks once for each of hundreds."""
        known, self._names = self._names, {}
        for id in self._files.ids():
            with suppress(DamagedFile, NotFound):
                state = (id, self._files.fingerprint(id))
                self._names[state] = known[state] if state in known else self._files.read(id).name
        return set(self._names.values())
