"""The tables that this project's runs have made on servers. A run replaces no other unless its mapping says so."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import msgspec

from tablemill.project.atomic import write_text
from tablemill.project.disk import patiently
from tablemill.project.folder import ProjectFolder


class MadeTables:
    """Each is known by its address, its name and its columns. One that someone has reshaped is no longer ours."""

    def __init__(self, folder: ProjectFolder, url: str, transformation_id: str) -> None:
        self._path, self._prefix = folder.private / "made-tables.json", f"{transformation_id} {url} "

    def has(self, table: str, columns: Sequence[str]) -> bool:
        return self._read().get(self._prefix + table) == sorted(columns)

    @contextmanager
    def making(self, tables: Mapping[str, Sequence[str]]) -> Iterator[None]:
        """Notes them first, so that a crash cannot leave one unknown. The caller holds Storage, so jobs take turns."""
        before = self._read()
        self._write(before | {self._prefix + table: sorted(columns) for table, columns in tables.items()})
        try:
            yield
        except Exception:
            self._write(before)
            raise

    def _read(self) -> dict[str, list[str]]:
        with suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.json.decode(patiently(self._path.read_bytes), type=dict[str, list[str]])
        return {}

    def _write(self, tables: dict[str, list[str]]) -> None:
        write_text(self._path, msgspec.json.encode(tables).decode())
