"""The columns that a transformation's tables had when it last ran on a cluster."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from tablemill.model.tables import Column
from tablemill.project.atomic import write_text
from tablemill.project.disk import patiently
from tablemill.project.folder import ProjectFolder

Tables = dict[str, tuple[Column, ...]]  # by their names in lower case


class SeenColumns:
    def __init__(self, project: Path, transformation_id: str) -> None:
        self._path, self._id = ProjectFolder(project).private / "seen-columns.json", transformation_id

    def tables(self) -> Tables:
        return self._read().get(self._id, {})

    def add(self, tables: Mapping[str, tuple[Column, ...]]) -> None:
        """A run that stopped early leaves the later tables as they were seen before."""
        write_text(self._path, msgspec.json.encode(self._read() | {self._id: {**self.tables(), **tables}}).decode())

    def _read(self) -> dict[str, Tables]:
        with suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.json.decode(patiently(self._path.read_bytes), type=dict[str, Tables])
        return {}
