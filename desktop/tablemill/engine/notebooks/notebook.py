"""One workspace's notebook: its folder, the user's trust in that, and the JupyterLab that runs there."""

import threading
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

import msgspec

from tablemill.engine.executors.process.child import kernel
from tablemill.engine.executors.process.consent import consent_of
from tablemill.engine.notebooks import ipynb
from tablemill.engine.notebooks.exchange import Exchange
from tablemill.engine.notebooks.server import JupyterServer, find_jupyterlab
from tablemill.engine.resolving import resolve
from tablemill.model.errors import Cancelled, InvalidInput, NotFound
from tablemill.model.languages import Language
from tablemill.model.notebooks import News
from tablemill.model.questions import Question
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.project.folder import ProjectFolder
from tablemill.project.permissions import UserRecord
from tablemill.storage.database import Database

_NOT_THE_USERS = ("in", "out", "config.json", ".exchange.json", ".ipynb_checkpoints", ipynb.PACKAGE)
_MOST_NAMED = 8  # files in a question


class _Trusted(msgspec.Struct):
    folders: dict[str, str] = {}  # a digest of each notebook's folder as the user last left it


class Notebook:
    """Its methods take the workspace's definition with the shared code linked in."""

    def __init__(self, database: Database, id: str) -> None:
        project = ProjectFolder(database.folder)
        self.file = project.notebooks / id / "notebook.ipynb"
        self.server: JupyterServer | None = None
        self._database, self._id, self._folder = database, id, self.file.parent
        self._exchange, self._trusted = Exchange(database, self._folder), UserRecord(project, "notebooks", _Trusted)
        self._switching = threading.RLock()  # held while the server starts or ends
        self._is_r = False
        self._exchanged: object = None  # the fingerprint at the last exchange

    @property
    def is_running(self) -> bool:
        return (server := self.server) is not None and server.is_running

    def open(self, workspace: Transformation, task: Task) -> News:
        """Starts JupyterLab unless it is running. It runs until `close`, or the end of Tablemill."""
        with self._switching:
            if self.is_running:
                return News()
            self.close()
            find_jupyterlab()
            resolved = resolve(workspace)
            self._is_r = workspace.language is Language.R
            has_content = self.own_files() or any(self._folder.glob("out/*/*"))
            if has_content and self._trusted.read().folders.get(self._id) != self._digest():
                self._obtain(self._about_folder(workspace), task)
            if not (self.file.exists() or workspace.language.is_sql):
                consent_of(self._database).obtain_trust(resolved, task)
            news = self._exchange.start(resolved.document, task)
            if not self.file.exists():
                ipynb.create_notebook(self.file, resolved.document)
            with suppress(InvalidInput):  # JupyterLab says what is wrong with it, and can mend it
                ipynb.upgrade_notebook(self.file)
            self._trust_folder()
            variables = {"PYTHONSTARTUP": str(ipynb.write_package(self._folder)), "KBC_DATADIR": f"{self._folder}/"}
            self.server = JupyterServer(self.file, variables, task)
            if self._is_r and not self.server.has_kernel("ir"):
                self.close()
                raise NotFound(
                    'JupyterLab has no kernel for R. In R, run: install.packages("IRkernel"); IRkernel::installspec()'
                )
            return news

    def has_news(self) -> bool:
        """Whether `exchange` may have something to do. It is cheap enough to be asked every second."""
        if self.server and not self.is_running:  # it was shut down from its own menu
            self.close()
        self._give_receipts_for_r()
        return self._folder.is_dir() and self._exchanged != self._fingerprint()

    def exchange(self, workspace: Transformation, task: Task) -> News:
        """Takes the tables that the notebook has written, and brings its inputs up to date."""
        if not task.is_preview:
            self._give_receipts_for_r()
            self._exchanged = self._fingerprint()
        return self._exchange.update(resolve(workspace).document, task, self.is_running)

    def close(self) -> None:
        """Ends JupyterLab and its kernels. The next exchange takes what they have left."""
        with self._switching:
            if server := self.server:
                self._give_receipts_for_r()
                server.close()
                self.server = None
                with suppress(OSError):  # then the next start asks
                    self._trust_folder()

    def abandon(self) -> None:
        """For a workspace that is deleted: no copy of its tables stays."""
        self.close()
        with suppress(InvalidInput):  # what a link leads to is not the workspace's
            self._exchange.clear()

    def own_files(self) -> list[Path]:
        """The notebook and what else lies beside it, apart from what Tablemill keeps there."""
        return sorted(path for path in self._folder.glob("*") if path.name not in _NOT_THE_USERS)

    def _fingerprint(self) -> object:
        return self.is_running, self._exchange.fingerprint()

    def _give_receipts_for_r(self) -> None:
        """R's kernel cannot watch its cells, so a file counts as written when no kernel is at work."""
        if self._is_r and (server := self.server) and (changed := self._exchange.unreceipted()):
            with suppress(OSError):  # the server has just ended
                for path, stamp in changed.items() if server.is_idle() else ():
                    kernel.write_receipt(path, kernel.Receipt(stamp, is_whole=True))

    def _digest(self) -> str:
        paths = sorted(path for top in self.own_files() for path in (top, *top.rglob("*")))
        stamps = [(str(path), (status := path.lstat()).st_size, status.st_mtime_ns) for path in paths]
        return blake2b(repr(stamps).encode(), digest_size=16).hexdigest()

    def _trust_folder(self) -> None:
        with self._trusted.changing() as trusted:
            trusted.folders[self._id] = self._digest()

    def _obtain(self, question: Question, task: Task) -> None:
        if not (ask := consent_of(self._database).ask):
            raise InvalidInput("The notebook was not opened, because it is not trusted. Open it in the window.")
        if not ask(question, task):
            raise Cancelled

    def _about_folder(self, workspace: Transformation) -> Question:
        """A kernel imports from its folder, so a file there can run before any cell does."""
        others, script = [path.name for path in self.own_files() if path != self.file], ""
        named = ", ".join(others[:_MOST_NAMED]) + (
            f" and {len(others[_MOST_NAMED:])} more" if others[_MOST_NAMED:] else ""
        )
        with suppress(InvalidInput, NotFound):
            script = "\n\n".join(cell.text for cell in ipynb.read_notebook(self.file).cells if cell.cell_type == "code")
        text = (
            "This notebook may have been written or changed somewhere else. Its cells can do all that you can on this "
            "computer." + f" So can the files beside it, which may run as soon as it opens: {named}." * bool(others)
        )
        language = Language.R if self._is_r else Language.PYTHON
        return Question(f"Trust the notebook of {workspace.name}?", text, "Trust and open", script, language)
