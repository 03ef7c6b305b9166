"""Sets up the real programs that tests need. What is installed is kept for the next run."""

import hashlib
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from filelock import FileLock

IS_ROOT = os.name != "nt" and os.geteuid() == 0
_BIN = "Scripts" if os.name == "nt" else "bin"
_HOME = Path(sys.prefix) / "programs"
_HOME.mkdir(exist_ok=True)


def python_environment(*requirements):
    """The `bin` folder of an environment of its own with these packages, which would crowd Tablemill's."""
    folder = _HOME / hashlib.sha256(" ".join(requirements).encode()).hexdigest()[:12]
    with FileLock(f"{folder}.lock"):
        if not (folder / "installed").exists():
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            subprocess.run([folder / _BIN / "pip", "install", "-q", *requirements], check=True, env=plain_environment())
            (folder / "installed").touch()
    return folder / _BIN


def debian_program(name, package):
    """The path of a program, after installing its Debian package if it is missing."""
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    with FileLock(_HOME / "apt.lock"):
        if not shutil.which(name, path=path):
            if not shutil.which("apt-get"):
                pytest.skip(f"Needs {package}, which the tests can install only on Debian and Ubuntu")
            as_root = [] if IS_ROOT else ["sudo", "-n"]
            for command in (["update"], ["install", "-y", package]):
                subprocess.run([*as_root, "apt-get", "-qq", *command], check=True)
    return shutil.which(name, path=path)


def plain_environment():
    """This process's variables, without those that would give another Python our packages."""
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def is_alive(pid):
    """Not by signal 0, which on Windows is Ctrl+C, and elsewhere also finds a process that only waits to be reaped."""
    if os.name == "nt":
        return f'"{pid}"'.encode() in subprocess.check_output(["tasklist", "/FI", f"PID eq {pid}", "/FO", "CSV"])
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout.strip()
    return state[:1] not in (b"", b"Z")


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
