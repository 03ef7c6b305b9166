"""A script's process ends, and is not waited for in vain, where orphans cannot be adopted as on Linux."""

import os
import runpy
import signal
import sys
from contextlib import suppress
from unittest.mock import MagicMock

import pytest

from tablemill.api import Project
from tablemill.engine.executors.process import processes
from tablemill.engine.executors.process.child import keeper
from tablemill.model.errors import Cancelled
from tablemill.model.languages import Language
from tablemill.model.task import Task
from tests.programs import is_alive, wait_for
from tests.support import draft

DETACHING = """import subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"], start_new_session=True)
print(child.pid)
"""


@pytest.fixture
def run_as_on_mac(monkeypatch, tmp_path):
    """Runs Python, and returns its status with the lines that it printed. The first is the id of a child."""
    if os.name == "nt":
        pytest.skip("Windows has no groups of processes")
    start = "import runpy, subprocess, sys; sys.platform = 'darwin'; runpy.run_module({!r}, run_name='__main__')"
    monkeypatch.setattr(
        processes, "python_command", lambda name, *rest: [sys.executable, "-c", start.format(name), *rest]
    )
    lines = []

    def run(script, cancels=False):
        def check():
            if cancels and lines:
                raise Cancelled

        with suppress(Cancelled):
            return processes.run([sys.executable, "-c", script], tmp_path, {}, lines.append, check), lines
        return None, lines

    yield run
    if is_alive(int(lines[0])):
        os.kill(int(lines[0]), signal.SIGKILL)


def test_cancel_ends_a_detached_child_on_macos(run_as_on_mac):
    _, [child] = run_as_on_mac(f"{DETACHING}time.sleep(100)", cancels=True)
    wait_for(lambda: not is_alive(int(child)))


def test_a_run_does_not_wait_for_a_child_that_outlives_its_script(run_as_on_mac):
    status, [child, *rest] = run_as_on_mac(f"{DETACHING}print('\\nlast words', end=''); sys.exit(3)")
    assert (status, rest, is_alive(int(child))) == (3, ["", "last words"], True)


def test_on_windows_the_keeper_joins_a_job_before_it_starts_anything_and_shows_no_console(monkeypatch):
    calls = MagicMock()
    calls.job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE = 0x2000
    calls.job.QueryInformationJobObject.return_value = {"BasicLimitInformation": {"LimitFlags": 0}}
    calls.subprocess.Popen().wait.return_value = 0xC0000005  # a crash
    calls.reset_mock()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        for name, module in (("win32job", "job"), ("win32api", "api"), ("subprocess",) * 2, ("threading",) * 2):
            patch.setitem(sys.modules, name, getattr(calls, module))
        status = runpy.run_path(keeper.__file__)["main"](["Rscript"])
    order = [name for name, *_ in calls.mock_calls]
    assert order.index("job.AssignProcessToJobObject") < order.index("subprocess.Popen")
    assert calls.job.SetInformationJobObject.call_args.args[2] == {"BasicLimitInformation": {"LimitFlags": 0x2000}}
    assert calls.subprocess.Popen.call_args.kwargs["creationflags"] is calls.subprocess.CREATE_NO_WINDOW
    assert status == -1073741819


def test_r_finds_the_packages_of_a_project_in_a_folder_with_brackets(tmp_path):
    with Project.create(tmp_path / "Reports [2025]") as project:
        document = draft(project, "cat(basename(.libPaths()[1]))", outputs={}, language=Language.R)
        (library := project.scripts.packages(document).folder).mkdir(parents=True)
        assert library.name in [line.text for line in project.jobs.run(document, Task()).log]
