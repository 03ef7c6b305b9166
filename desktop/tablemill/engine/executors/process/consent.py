"""What the user must agree to before a script runs. Every job, preview and workspace passes through `obtain`."""

from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from tablemill.engine.executors.process.packages import Packages
from tablemill.model.errors import Cancelled, InvalidInput
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.project.folder import ProjectFolder
from tablemill.project.permissions import RUN_SCRIPTS, Permission
from tablemill.storage.database import Database


class Question(NamedTuple):
    title: str
    text: str
    verb: str


Ask = Callable[[Question, Task], bool]  # waits for the answer


class Consent:
    """With nobody to `ask`, the caller's command is itself the wish to run, but not to download."""

    def __init__(self, folder: ProjectFolder) -> None:
        self.ask: Ask | None = None
        self.trust = Permission(folder, RUN_SCRIPTS)
        self._packages = folder.private / "packages"

    def packages(self, document: Transformation) -> Packages:
        return Packages(self._packages, document)

    def obtain(self, document: Transformation, task: Task) -> None:
        """Raises unless the script may run, with its packages in place."""
        if self.ask and not self.trust.is_granted:
            if not self.ask(_about_trust(document), task):
                raise InvalidInput(f"{document.name} was not run: the scripts of this project are not trusted.")
            self.trust.set(True)
        packages = self.packages(document)
        if missing := ", ".join(packages.missing(task)):
            if self.ask is None:
                advice = f"To download: tablemill transformation install --config-id {document.id}"
                raise InvalidInput(f"{document.name} needs packages that are not installed: {missing}. {advice}")
            if not self.ask(_about_download(document, missing), task):
                raise Cancelled
            packages.install(task)


_consents = WeakKeyDictionary[Database, Consent]()


def consent_of(database: Database) -> Consent:
    """One for each open project."""
    return _consents.setdefault(database, Consent(ProjectFolder(database.folder)))


def _about_trust(document: Transformation) -> Question:
    text = (
        f"{document.name} is in {document.language.label}, and this project has scripts that were made elsewhere. "
        "A script can do all that you can on this computer: read and delete files, and use the network. "
        "Run it only if you trust its author. You are asked once for this project."
    )
    return Question("Trust this project's scripts?", text, "Trust and run")


def _about_download(document: Transformation, names: str) -> Question:
    text = (
        f"{document.name} needs {names}. Packages come from {document.language.label}'s package index, "
        "with what they depend on, and are kept in this project only."
    )
    return Question("Download packages?", text, "Download and run")
