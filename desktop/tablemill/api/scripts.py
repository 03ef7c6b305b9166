"""What Python and R transformations need beside a job: consent, packages, previews, tagged files and JupyterLab."""

from collections.abc import Iterable
from pathlib import Path

from tablemill.engine.executors.process.consent import Ask, Question, consent_of
from tablemill.engine.previews.notebooks import Notebooks
from tablemill.engine.previews.script_previewer import ScriptPreviewer
from tablemill.model.stored_files import StoredFile
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.project.atomic import replacing
from tablemill.storage.changes import transaction
from tablemill.storage.database import Database
from tablemill.storage.stored_files import StoredFiles

__all__ = ["Question", "ScriptPreviewer", "Scripts"]


class Scripts:
    def __init__(self, database: Database) -> None:
        self._database, self._consent = database, consent_of(database)
        self.trust = self._consent.trust
        self.notebooks = Notebooks(database)

    def ask_with(self, ask: Ask) -> None:
        """From now on no untrusted script runs, and no package is downloaded, unless `ask` answers yes."""
        self._consent.ask = ask

    def install_packages(self, document: Transformation, task: Task) -> list[str]:
        """Downloads those that are missing, and returns their names."""
        return self._consent.packages(document).install(task)

    def previewer(self) -> ScriptPreviewer:
        """It holds its last table in memory until it is closed."""
        return ScriptPreviewer(self._database)

    def files(self, task: Task) -> list[StoredFile]:
        """Newest first."""
        with self._database.reading(task) as cursor:
            return StoredFiles(cursor).all()

    def upload_files(self, paths: Iterable[Path], tags: list[str], task: Task) -> list[StoredFile]:
        with self._database.writing(task), self._database.cursor() as cursor, transaction(cursor, task):
            return [StoredFiles(cursor).put(path, tags) for path in paths]

    def download_file(self, id: int, path: Path, task: Task) -> StoredFile:
        with self._database.reading(task) as cursor, replacing(path) as draft:
            file = StoredFiles(cursor).get(id)
            StoredFiles(cursor).copy(file, draft)
        return file

    def delete_file(self, id: int, task: Task) -> None:
        """For good."""
        with self._database.writing(task), self._database.cursor() as cursor, transaction(cursor, task):
            StoredFiles(cursor).delete(StoredFiles(cursor).get(id))
