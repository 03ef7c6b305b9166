"""What the last import brought, kept beside the transformation. The next one tells the user's work from it."""

from pathlib import Path

import msgspec

from tablemill.model.errors import DamagedFile
from tablemill.model.markers import format_script
from tablemill.model.transformation import Transformation
from tablemill.project.atomic import write_text
from tablemill.project.transformations import TRANSFORMATIONS, Settings

_FILE = "dbt-import.json"


class ImportRecord(msgspec.Struct):
    dbt_project: str
    bucket: str  # after `in.c-` and `out.c-`
    seeds: dict[str, str]  # the description of each, by its table's id
    settings: Settings
    script: list[str]  # in lines, which git can compare

    @classmethod
    def of(cls, dbt_project: str, bucket: str, seeds: dict[str, str], document: Transformation) -> "ImportRecord":
        return cls(dbt_project, bucket, seeds, Settings.of(document), format_script(document.blocks).split("\n"))

    def document(self, id: str) -> Transformation:
        return self.settings.document(id, "\n".join(self.script))

    def write(self, project: Path, id: str) -> None:
        write_text(
            project / TRANSFORMATIONS.folder / id / _FILE, msgspec.json.format(msgspec.json.encode(self)).decode()
        )


def last_import(project: Path, dbt_project: str) -> tuple[str, ImportRecord] | None:
    """The id of the transformation that the dbt project became, and the record of that."""
    for file in sorted((project / TRANSFORMATIONS.folder).glob(f"*/{_FILE}")):
        try:
            record = msgspec.json.decode(file.read_bytes(), type=ImportRecord)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise DamagedFile(f"{file} is damaged: {error}. Delete it to import as a new transformation.") from error
        if record.dbt_project == dbt_project:
            return file.parent.name, record
    return None
