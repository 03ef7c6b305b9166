"""What Python and R transformations need beside a job: consent, previews and tagged files."""

from typing import TYPE_CHECKING

from tablemill.engine.executors.process.consent import Ask, consent_of
from tablemill.model.stored_files import StoredFile
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.model.trust import value_digests
from tablemill.model.variables import Values
from tablemill.storage.database import Database
from tablemill.storage.stored_files import StoredFiles

if TYPE_CHECKING:  # these load when they are first used, so that the window's start does not wait for them
    from tablemill.engine.previews.recipes import RecipePreviewer
    from tablemill.engine.previews.recipes import RefineSession as RefineSession  # the window holds one
    from tablemill.engine.previews.script_previewer import ScriptPreviewer


class Scripts:
    def __init__(self, database: Database) -> None:
        self._database, self._consent = database, consent_of(database)
        self.trust, self.packages = self._consent.trust, self._consent.packages

    def ask_with(self, ask: Ask) -> None:
        """From now on no untrusted script runs, and no package is downloaded, unless `ask` answers yes."""
        self._consent.ask = ask

    def trust_values(self, values: Values) -> None:
        """For those that the user has typed for one run."""
        with self.trust.changing() as trusted:
            trusted.settings |= value_digests([values])

    def previewer(self) -> "ScriptPreviewer":
        """A previewer of Python and R. It holds its last table in memory until it is closed."""
        from tablemill.engine.previews.script_previewer import ScriptPreviewer

        return ScriptPreviewer(self._database)

    def recipe_previewer(self) -> "RecipePreviewer":
        from tablemill.engine.previews.recipes import RecipePreviewer

        return RecipePreviewer(self._database)

    def open_refine(self, document: Transformation, task: Task) -> "RefineSession":
        """Starts an OpenRefine with the recipe's input, and replays its codes there. The caller closes it."""
        from tablemill.engine.previews.recipes import RefineSession

        return RefineSession(self._database, document, task)

    def files(self, task: Task) -> list[StoredFile]:
        """The tagged files, newest first."""
        with self._database.reading(task) as cursor:
            return StoredFiles(cursor).all()
