"""Finds the programs that the user has installed: on the PATH, or else where their installers put them.

Installers for Windows often leave the PATH alone, and an app started from macOS's Finder gets only the system's.
"""

import os
import re
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tablemill.model.errors import NotFound

_ROOT = Path("/")
_PACKAGE_MANAGERS = ("opt/homebrew/bin", "usr/local/bin", "opt/local/bin")  # Homebrew on Arm and Intel, and MacPorts
_CONDAS = ("anaconda3", "miniconda3", "miniforge3")


def rscript() -> str:
    if program := shutil.which("Rscript") or _first("Rscript", _r_folders()):
        return program
    raise NotFound(
        "R is not installed: there is no Rscript on the PATH or in R's usual folders. Get it from the R Project's "
        "site, or on Debian and Ubuntu with: sudo apt-get install r-base-core"
    )


def python_program(name: str) -> str | None:
    """A command that pip, pipx, uv, conda or Homebrew has installed, such as `jupyter-lab`."""
    return shutil.which(name) or _first(name, _python_folders())


def _r_folders() -> list[Path]:
    if sys.platform == "win32":
        parents = [*_named_by("ProgramFiles", "R"), *_named_by("LOCALAPPDATA", "Programs/R")]
        homes = [(home.name, home) for parent in parents for home in parent.glob("R-*")] + _registered_r()
        return [home / "bin" for _, home in sorted(homes, key=lambda each: _numbers(each[0]), reverse=True)]
    return [_ROOT / folder for folder in ("Library/Frameworks/R.framework/Resources/bin", *_PACKAGE_MANAGERS)]


def _registered_r() -> list[tuple[str, Path]]:
    """The version and the folder of each R in the registry of Windows, where its installer notes any folder."""
    found: list[tuple[str, Path]] = []
    if sys.platform == "win32":
        import winreg

        for hive in (winreg.HKEY_CURRENT_USER, winreg.HKEY_LOCAL_MACHINE):
            with suppress(OSError), winreg.OpenKey(hive, r"Software\R-core\R") as versions:
                for index in range(winreg.QueryInfoKey(versions)[0]):
                    version = winreg.EnumKey(versions, index)
                    with suppress(OSError), winreg.OpenKey(versions, version) as key:
                        found.append((version, Path(winreg.QueryValueEx(key, "InstallPath")[0])))
    return found


def _python_folders() -> list[Path]:
    home = Path.home()
    if sys.platform == "win32":
        parents = [*_named_by("LOCALAPPDATA", "Programs/Python"), *_named_by("APPDATA", "Python")]
        pythons = _newest_first(
            each for parent in parents + _named_by("ProgramFiles") for each in parent.glob("Python*")
        )
        pythons += [parent / conda for parent in (home, *_named_by("ProgramData")) for conda in _CONDAS]
        others = [python / "Scripts" for python in pythons]
    else:
        parents = [home / "Library/Python", _ROOT / "Library/Frameworks/Python.framework/Versions"]
        pythons = _newest_first(each for parent in parents for each in parent.glob("3.*"))
        pythons += [parent / conda for parent in (home, _ROOT / "opt") for conda in _CONDAS]
        others = [python / "bin" for python in pythons] + [_ROOT / folder for folder in _PACKAGE_MANAGERS]
    return [Path(sys.executable).parent, home / ".local/bin", *others]


def _first(name: str, folders: Iterable[Path]) -> str | None:
    files = (folder / (f"{name}.exe" if sys.platform == "win32" else name) for folder in folders)
    return next((str(file) for file in files if os.access(file, os.X_OK)), None)


def _named_by(variable: str, below: str = "") -> list[Path]:
    return [Path(os.environ[variable], below)] if os.environ.get(variable) else []


def _newest_first(folders: Iterable[Path]) -> list[Path]:
    return sorted(folders, key=lambda folder: _numbers(folder.name), reverse=True)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
