"""Each set of declared packages has a folder in the project. Nothing is downloaded until `install` is called."""

import importlib.metadata
import re
from collections import deque
from hashlib import blake2b
from pathlib import Path
from sysconfig import get_platform, get_python_version

from tablemill.engine.executors.process import processes
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.packages import check_packages
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.project.disk import move, temporary_folder

_R_MISSING = "for (name in commandArgs(TRUE)) if (!nzchar(system.file(package = name))) writeLines(name)"
_R_INSTALL = (
    "arguments <- commandArgs(TRUE); names <- arguments[-1];"
    "if ('@CRAN@' %in% getOption('repos')) chooseCRANmirror(ind = 1, local.only = TRUE);"
    "options(warn = 1); install.packages(names, arguments[1]);"
    "quit(status = !all(dir.exists(file.path(arguments[1], names))))"  # R only warns about a failure
)
_LINES_QUOTED = 8  # of a failed installer's output


class Packages:
    def __init__(self, root: Path, document: Transformation) -> None:
        check_packages(document.packages)
        self._language, self._names = document.language, sorted(document.packages)
        recipe = repr([self._language.value, self._names, get_python_version(), get_platform()])
        self.folder = root / blake2b(recipe.encode(), digest_size=8).hexdigest()

    def missing(self, task: Task) -> list[str]:
        """The packages to download, which neither the project nor the computer's Python or R has."""
        if not self._names or self.folder.is_dir():
            return []
        if self._language is Language.PYTHON:
            return [name for name in self._names if not any(importlib.metadata.distributions(name=name))]
        if odd := next((name for name in self._names if not re.fullmatch(r"[A-Za-z][A-Za-z0-9.]*", name)), None):
            raise InvalidInput(f'R cannot install "{odd}". Write the name alone, without a version.')
        said: list[str] = []
        processes.run(processes.r_command("-e", _R_MISSING, *self._names), Path.home(), {}, said.append, task.check)
        return [name for name in self._names if name in said]

    def install(self, task: Task) -> list[str]:
        """Installs all of the missing packages or none, and returns their names."""
        if not (names := self.missing(task)):
            return []
        task.step(f"Installing {', '.join(names)}")
        self.folder.parent.mkdir(exist_ok=True)
        with temporary_folder(self.folder.parent) as scratch:
            draft, said = scratch / "packages", deque[str](maxlen=100)
            draft.mkdir()
            if processes.run(self._installer(names, draft), scratch, {}, said.append, task.check):
                causes = [line for line in said if line.strip() and not line.startswith("*")]  # R stars its progress
                raise InvalidInput("\n".join([f"{', '.join(names)} could not be installed.", *causes[-_LINES_QUOTED:]]))
            move(draft, self.folder)
        return names

    def _installer(self, names: list[str], target: Path) -> list[str]:
        if self._language is Language.R:
            return processes.r_command("-e", _R_INSTALL, str(target), *names)
        options = ["--quiet", "--no-input", "--disable-pip-version-check", "--target", str(target)]
        return processes.python_command("pip", "install", *options, *names)
