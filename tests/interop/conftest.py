import json

import pytest

from tablemill.api.operations.migration import ImportProject
from tablemill.interop.target import write_files


@pytest.fixture
def bring(project, tmp_path):
    """Writes the files of a foreign project, and imports the folder or one file of it."""

    def bring(origin, files, language=None, file=""):
        texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in files.items()}
        write_files(tmp_path / "foreign", texts)
        return project.apply(ImportProject(origin, tmp_path / "foreign" / file, language)).result

    return bring
