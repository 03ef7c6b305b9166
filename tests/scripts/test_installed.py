"""Finding programs off the PATH. Windows and macOS are simulated: their folders, variables and registry."""

import sys
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from tablemill.engine.executors.process import installed
from tablemill.model.errors import NotFound

pytestmark = pytest.mark.unix("programs without an extension, to stand in for both systems")


@pytest.fixture
def computer(tmp_path, monkeypatch):
    """Gives a function that installs a program on a system with a bare PATH."""
    monkeypatch.setattr(installed, "_ROOT", tmp_path)
    monkeypatch.setattr(installed, "sys", SimpleNamespace(platform="darwin", executable=str(tmp_path / "app/python")))
    for name in ("PATH", "HOME", "ProgramFiles", "LOCALAPPDATA", "APPDATA"):
        monkeypatch.setenv(name, str(tmp_path / name))

    def install(path):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch(0o755)
        return str(tmp_path / path)

    return install


@pytest.fixture
def registry(computer, monkeypatch):
    """Makes it Windows. The user's own hive has no key for R."""
    versions = {}

    def open_key(parent, name):
        if parent == "user" or (parent != "machine" and not versions[name]):
            raise FileNotFoundError
        assert parent != "machine" or name == r"Software\R-core\R"
        return nullcontext(versions if parent == "machine" else {"InstallPath": versions[name]})

    winreg = SimpleNamespace(
        HKEY_CURRENT_USER="user",
        HKEY_LOCAL_MACHINE="machine",
        OpenKey=open_key,
        QueryInfoKey=lambda key: (len(key), 0, 0),
        EnumKey=lambda key, index: list(key)[index],
        QueryValueEx=lambda key, name: (key[name], 1),
    )
    monkeypatch.setitem(sys.modules, "winreg", winreg)
    installed.sys.platform = "win32"
    return versions


def test_windows_gives_the_newest_r_wherever_it_is(computer, registry, tmp_path):
    registry |= {"5.0.0": str(tmp_path / "removed"), "3.6.0": None}
    with pytest.raises(NotFound, match="R is not installed"):
        installed.rscript()
    for home in ("ProgramFiles/R/R-4.9.1", "LOCALAPPDATA/Programs/R/R-4.9.2", "ProgramFiles/R/R-4.10.0"):
        assert computer(f"{home}/bin/Rscript.exe") == installed.rscript()
    registry["4.11.0 patched"] = str(tmp_path / "D/tools")
    assert computer("D/tools/bin/Rscript.exe") == installed.rscript()


def test_macos_prefers_the_path_and_then_the_framework(computer):
    for folder in ("usr/local/bin", "opt/homebrew/bin", "Library/Frameworks/R.framework/Resources/bin", "PATH"):
        assert computer(f"{folder}/Rscript") == installed.rscript()


def test_jupyterlab_is_found_on_macos(computer):
    assert installed.python_program("jupyter-lab") is None
    pythons = ("opt/homebrew", "HOME/miniforge3", "HOME/Library/Python/3.9", "HOME/Library/Python/3.12", "HOME/.local")
    for python in pythons:
        assert computer(f"{python}/bin/jupyter-lab") == installed.python_program("jupyter-lab")


def test_jupyterlab_is_found_on_windows(computer, registry):
    for python in ("HOME/anaconda3", "APPDATA/Python/Python39", "LOCALAPPDATA/Programs/Python/Python312"):
        assert computer(f"{python}/Scripts/jupyter-lab.exe") == installed.python_program("jupyter-lab")
