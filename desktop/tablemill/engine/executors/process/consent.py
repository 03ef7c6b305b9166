"""What the user must agree to before a script runs. Every job, preview and workspace passes through `obtain`."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

from tablemill.engine.executors.process.packages import Packages
from tablemill.engine.resolving import Resolved
from tablemill.model.errors import Cancelled, InvalidInput
from tablemill.model.questions import Question
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.model.trust import script_to_read
from tablemill.project.folder import ProjectFolder
from tablemill.project.trust import TrustedScripts
from tablemill.storage.database import Database

Ask = Callable[[Question, Task], bool]  # waits for the answer


class Consent:
    """Asks the user. Where `ask` is None, as on the command line, a script may run but nothing is downloaded."""

    def __init__(self, folder: ProjectFolder) -> None:
        self.ask: Ask | None = None
        self.trust = TrustedScripts(folder)
        self._packages = folder.private / "packages"

    def packages(self, document: Transformation) -> Packages:
        return Packages(self._packages, document)

    def obtain(self, resolved: Resolved, task: Task, is_preview: bool = False) -> None:
        """Raises unless the script may run, with its packages in place. Schedules and assistants ask nobody."""
        document, ask = resolved.document, self.ask if task.is_attended else None
        if ask or is_preview or not task.is_attended:
            self.obtain_trust(resolved, task)
        packages = self.packages(document)
        if missing := ", ".join(packages.missing(task)):
            if ask is None:
                advice = f"To download: tablemill transformation install --config-id {document.id}"
                raise InvalidInput(f"{document.name} needs packages that are not installed: {missing}. {advice}")
            if not ask(_about_download(document, missing), task):
                raise Cancelled
            packages.install(task)

    def obtain_trust(self, resolved: Resolved, task: Task) -> None:
        document, ask = resolved.document, self.ask if task.is_attended else None
        if not self.trust.covers(resolved.written, resolved.values):
            if not (ask and ask(_about_trust(document), task)):
                command = f"tablemill transformation trust --config-id {document.id}"
                advice = "" if ask else f" Run it once in the window, or read and trust it with: {command}"
                raise InvalidInput(f"{document.name} was not run, because this script is not trusted.{advice}")
            self.trust.add(resolved.written, [resolved.values])


_consents = WeakKeyDictionary[Database, Consent]()


def consent_of(database: Database) -> Consent:
    """Each open project has one `Consent`."""
    return _consents.setdefault(database, Consent(ProjectFolder(database.folder)))


def _about_trust(document: Transformation) -> Question:
    """`document` is resolved, so the question shows shared code and values where they will run."""
    if document.language.is_sql:
        text = (
            f"This SQL was written or changed somewhere else, or has not run on {document.connection} before. There it "
            "can do all that your account may: read, change and delete tables. Tablemill cannot limit that, and Undo "
            "cannot take it back. Run it only if you trust it. You are asked again if someone else changes it."
        )
        return Question(f"Trust {document.name}?", text, "Trust and run", script_to_read(document), document.language)
    packages = f" It uses the packages {', '.join(document.packages)}." if document.packages else ""
    text = (
        f"This {document.language.label} script was written or changed somewhere else.{packages} "
        "A script can do all that you can on this computer: read and delete files, and use the network. "
        "Run it only if you trust it. You are asked again if someone else changes it."
    )
    return Question(f"Trust {document.name}?", text, "Trust and run", script_to_read(document), document.language)


def _about_download(document: Transformation, names: str) -> Question:
    text = (
        f"{document.name} needs {names}. Packages come from {document.language.label}'s package index, "
        "with what they depend on, and are kept in this project only."
    )
    return Question("Download packages?", text, "Download and run")
