"""Ctrl+C at each stage of a command. The process sends it to itself, so that the moment is exact."""

import subprocess
import sys

import pytest

from tests.support import RESULT, create, table_ids

SCRIPT = """
import atexit, os, signal, sys
from tablemill.__main__ import main

def interrupt_twice():
    for _ in range(2):
        os.kill(os.getpid(), signal.SIGINT)

def trace(frame, event, _):
    if f"{frame.f_code.co_filename} {frame.f_code.co_name}".endswith(moment):
        sys.settrace(None)
        interrupt_twice()

moment = sys.argv.pop(1)
atexit.register(interrupt_twice) if moment == "exit" else sys.settrace(trace)
main()
"""


@pytest.mark.unix("signals that a process can send itself")
@pytest.mark.parametrize(
    ("moment", "status", "said"),
    [
        ("cli/app.py <module>", -2, ""),
        ("publish_outputs", 1, "Storage is as it was"),
        ("api/project.py __exit__", 0, "success"),
        ("exit", 0, "success"),
    ],
)
def test_the_command_says_what_became_of_its_work(project, moment, status, said):
    create(project, "CREATE TABLE result AS SELECT 1 AS n")
    line = [sys.executable, "-c", SCRIPT, moment, "job", "run", "--config-id", "t", "--project", project.path]
    ended = subprocess.run(line, capture_output=True, text=True, timeout=60)
    assert (ended.returncode, table_ids(project)) == (status, [RESULT] * (status == 0))
    assert said in ended.stdout + ended.stderr and "KeyboardInterrupt" not in ended.stderr
