from typing import NamedTuple

import pytest

from tablemill.api.operations.files import UploadFiles
from tablemill.model.imports import ImportOptions, Upload
from tests.support import rows


class Imported(NamedTuple):
    names: list
    kinds: list
    rows: list
    notes: str


@pytest.fixture
def load(project, tmp_path):
    """Imports a path, or text or bytes saved under `name`."""

    def load(content, name="file.csv", table="t", **options):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        table_id = f"in.c-a.{table}"
        table = project.apply(UploadFiles((Upload(table_id, path, ImportOptions(**options)),))).result[0]
        names, kinds = [c.name for c in table.columns], [c.kind for c in table.columns]
        return Imported(names, kinds, rows(project, table_id), " ".join(note.text for note in table.notes))

    return load
