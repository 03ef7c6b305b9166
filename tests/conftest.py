import os

import pytest
from hypothesis import settings

from tablemill.api import Project
from tests.support import upload

_PRIVILEGE_NOT_HELD = 1314
pytest_plugins = ["tests.servers", "tests.assistant.scripted_server"]
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
if os.name == "nt":  # where Qt finds no fonts without a screen
    os.environ.setdefault("QT_QPA_FONTDIR", os.path.expandvars(r"%WINDIR%\Fonts"))


def pytest_runtest_setup(item):
    if os.name == "nt" and (mark := item.get_closest_marker("unix")):
        pytest.skip(f"Needs {mark.args[0]}, which Windows lacks")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except OSError as error:
        if getattr(error, "winerror", None) == _PRIVILEGE_NOT_HELD:
            pytest.skip("Making a symlink takes a privilege on Windows")
        raise


@pytest.fixture(autouse=True)
def user_folder(tmp_path_factory, monkeypatch):
    """Keeps what the tests allow their projects out of the user's own settings."""
    folder = tmp_path_factory.mktemp("user")
    for variable in ("XDG_CONFIG_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):  # for the processes that they start
        monkeypatch.setenv(variable, str(folder))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")  # and out of the user's keychain
    monkeypatch.setattr("platformdirs.user_config_path", lambda *_, **__: folder / "tablemill")


@pytest.fixture
def project(tmp_path):
    with Project.create(tmp_path / "project") as project:
        yield project


@pytest.fixture
def farm(project):
    """A project with one table, in.c-farm.eggs."""
    upload(project, "in.c-farm.eggs", "hen,n\na,3\nb,5\na,4\n")
    return project
