"""Sets up the real programs that tests need. What is installed is kept for the next run."""

import hashlib
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

_HOME = Path(sys.prefix) / "programs"
_HOME.mkdir(exist_ok=True)


def python_environment(*requirements):
    """The `bin` folder of an environment of its own with these packages, which would crowd Tablemill's."""
    folder = _HOME / hashlib.sha256(" ".join(requirements).encode()).hexdigest()[:12]
    with FileLock(f"{folder}.lock"):
        if not (folder / "installed").exists():
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            subprocess.run([folder / "bin/pip", "install", "-q", *requirements], check=True, env=plain_environment())
            (folder / "installed").touch()
    return folder / "bin"


def debian_program(name, package):
    """The path of a program, after installing its Debian package if it is missing."""
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    with FileLock(_HOME / "apt.lock"):
        if not shutil.which(name, path=path):
            as_root = [] if os.geteuid() == 0 else ["sudo", "-n"]
            for command in (["update"], ["install", "-y", package]):
                subprocess.run([*as_root, "apt-get", "-qq", *command], check=True)
    return shutil.which(name, path=path)


def plain_environment():
    """This process's variables, without those that would give another Python our packages."""
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
