"""Where things are in a project folder."""

import os
from dataclasses import dataclass
from pathlib import Path

import msgspec

from tablemill.model.errors import InvalidInput, NotFound
from tablemill.project.atomic import write_text
from tablemill.project.disk import check_length, check_place_for_duckdb, real_path
from tablemill.project.textfiles import read_definition, read_toml

FORMAT = 2
MANIFEST = "tablemill.toml"
OWN_PATH_LENGTH = 109  # what the paths of its documents and its scratch space add to the project's, at most
_IGNORED = "storage.duckdb*\n.tablemill/\n.*.tmp\n"
_KEPT_AS_THEY_ARE = "*.csv -text\n*.tsv -text\n*.txt -text\n"  # or git would change the line ends inside their cells

Fingerprint = tuple[tuple[int, int, int] | None, ...]  # each file's time, size and inode


class _Manifest(msgspec.Struct):
    format: int
    text_uploads: bool = False


@dataclass(frozen=True)
class ProjectFolder:
    path: Path

    @classmethod
    def create(cls, path: Path) -> "ProjectFolder":
        """Makes `path` a project. Files that are already there stay."""
        if (path / MANIFEST).exists():
            raise InvalidInput(f"{path} is already a Tablemill project.")
        _check_place(real_path(path))
        path.mkdir(parents=True, exist_ok=True)
        with (path / ".gitignore").open("a", encoding="utf-8") as ignored:
            ignored.write(f"\n{_IGNORED}" if ignored.tell() else _IGNORED)
        if not (path / ".gitattributes").exists():
            write_text(path / ".gitattributes", _KEPT_AS_THEY_ARE)
        write_text(path / MANIFEST, f"format = {FORMAT}\n")
        return cls.open(path)

    @classmethod
    def open(cls, path: Path) -> "ProjectFolder":
        folder = cls(real_path(path))
        _check_place(folder.path)
        if not (folder.path / MANIFEST).is_file():
            raise NotFound(f"{folder.path} is not a Tablemill project: it has no {MANIFEST}.")
        if (found := read_toml(folder.path / MANIFEST, _Manifest).format) > FORMAT:
            raise InvalidInput(
                f"{folder.path} has format {found}, from a newer Tablemill. Update Tablemill to open it."
            )
        if not os.access(folder.path, os.W_OK):
            raise InvalidInput(f"{folder.path} is read-only. Copy it to a folder of your own, and open the copy.")
        folder.private.mkdir(exist_ok=True)
        if found < FORMAT:  # first, so that no older Tablemill opens Storage, which follows when it is next attached
            folder._set("format", FORMAT)
        return folder

    @property
    def text_uploads(self) -> bool:
        """Whether files become tables of text unless types are asked for."""
        return read_toml(self.path / MANIFEST, _Manifest).text_uploads

    def keep_uploads_as_text(self) -> None:
        self._set("text_uploads", True)

    def _set(self, setting: str, value: object) -> None:
        import tomlkit

        manifest = tomlkit.parse(read_definition(self.path / MANIFEST))
        manifest[setting] = value
        write_text(self.path / MANIFEST, tomlkit.dumps(manifest))

    @property
    def storage(self) -> Path:
        return self.path / "storage.duckdb"

    @property
    def private(self) -> Path:
        """The folder for history, locks and scratch space, which git ignores."""
        return self.path / ".tablemill"

    @property
    def notebooks(self) -> Path:
        """It has a folder for each workspace that was opened in JupyterLab."""
        return self.private.resolve() / "notebooks"

    @property
    def unfinished_renames(self) -> Path:
        """This file exists while documents may still have to follow a rename in Storage."""
        return self.private / "renaming.json"


def _check_place(path: Path) -> None:
    check_length(path, OWN_PATH_LENGTH)
    check_place_for_duckdb(path)


def fingerprint(*paths: Path) -> Fingerprint:
    """A value that differs after any of `paths` was written, replaced or removed."""

    def of(path: Path) -> tuple[int, int, int] | None:
        try:
            status = path.stat()
        except FileNotFoundError:
            return None
        return status.st_mtime_ns, status.st_size, status.st_ino

    return tuple(map(of, paths))
