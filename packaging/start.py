"""Starts Tablemill from a checkout, on a machine that has only Python.

python3 packaging/start.py            the window
python3 packaging/start.py test ...   ruff, import-linter, mypy for each system, and the tests; the rest goes to pytest
python3 packaging/start.py slow ...   the tests on heavy programs, which they set up themselves
python3 packaging/start.py trial ...  postgresql, mariadb or spark on this computer, to try a connection
python3 packaging/start.py bundle     a desktop bundle that needs no Python, in dist/
python3 packaging/start.py job ...    anything else goes to the command line
"""

import ctypes.util
import hashlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")

# Each library that Qt loads, with its package on Debian and on Fedora.
QT_LIBRARIES = {
    "EGL": ("libegl1", "libglvnd-egl"),
    "GL": ("libgl1", "libglvnd-glx"),
    "glib-2.0": ("libglib2.0-0", "glib2"),
    "dbus-1": ("libdbus-1-3", "dbus-libs"),
    "fontconfig": ("libfontconfig1 fonts-inter fonts-jetbrains-mono", "fontconfig dejavu-sans-fonts"),
    "xkbcommon": ("libxkbcommon0", "libxkbcommon"),
    "xkbcommon-x11": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
    "ICE": ("libice6", "libICE"),
    "SM": ("libsm6", "libSM"),
    "X11-xcb": ("libx11-xcb1", "libX11-xcb"),
    "xcb-cursor": ("libxcb-cursor0", "xcb-util-cursor"),
    "xcb-icccm": ("libxcb-icccm4", "xcb-util-wm"),
    "xcb-image": ("libxcb-image0", "xcb-util-image"),
    "xcb-keysyms": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "xcb-randr": ("libxcb-randr0", "libxcb"),
    "xcb-render-util": ("libxcb-render-util0", "xcb-util-renderutil"),
    "xcb-shape": ("libxcb-shape0", "libxcb"),
    "xcb-sync": ("libxcb-sync1", "libxcb"),
    "xcb-xfixes": ("libxcb-xfixes0", "libxcb"),
    "xcb-xkb": ("libxcb-xkb1", "libxcb"),
}
# The tests drive a real mouse on a virtual screen, run real R, and look at processes.
TEST_PROGRAMS = {
    "Xvfb": ("xvfb", "xorg-x11-server-Xvfb"),
    "xdotool": ("xdotool", "xdotool"),
    "Rscript": ("r-base-core", "R-core"),
    "ps": ("procps", "procps-ng"),
}
CHECKS = [
    ["ruff", "check"],
    ["ruff", "format", "--check"],
    ["lint-imports"],
    *(["mypy", f"--platform={each}", f"--cache-dir=.mypy_cache/{each}"] for each in ("linux", "darwin", "win32")),
]


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script runs before anything has checked the version
        sys.exit("Tablemill needs Python 3.11 or newer.")
    if arguments[:1] == ["trial"]:
        if os.name == "nt":
            sys.exit("The trial servers run on Linux and macOS only.")
        make_environment(".[dev,spark]" if "spark" in arguments else ".[dev]")
        os.chdir(ROOT)
        os.execv(PROGRAMS / "python", [str(PROGRAMS / "python"), "-m", "tests.trial", *arguments[1:]])
    testing, bundling = arguments[:1] in (["test"], ["slow"]), arguments == ["bundle"]
    has_screen = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    with ThreadPoolExecutor() as pool:  # the two installations do not wait for each other
        made = pool.submit(make_environment, ".[dev]" if testing else ".[bundle]" if bundling else ".")
        if sys.platform == "linux" and (testing or bundling or (has_screen and arguments[:1] in ([], ["open"]))):
            install_system_packages(missing_system_packages(TEST_PROGRAMS if testing else {}))
        made.result()
    if bundling:
        return subprocess.call([PROGRAMS / "python", ROOT / "packaging/bundle.py"])
    if not testing:
        typed = as_typed([Path(sys.executable).name, sys.argv[0]])  # for advice that names the command
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C reaches Tablemill too, which ends in its own time
        return subprocess.call([PROGRAMS / "tablemill", *arguments], env=os.environ | {"TABLEMILL_COMMAND": typed})
    if os.name == "nt":
        os.environ["PYTHONUTF8"] = "1"  # the tests read and write their own files without naming an encoding
    if arguments[0] == "slow":
        return subprocess.call([PROGRAMS / "pytest", "-q", "-m", "slow", *arguments[1:]], cwd=ROOT)
    with ThreadPoolExecutor(len(CHECKS)) as pool:
        passed = list(pool.map(passes, CHECKS))
    workers = str((os.cpu_count() or 1) + 1)  # one more than the cores, since many tests wait for a timer or the disk
    tests = [str(PROGRAMS / "pytest"), "-q", "-n", workers, "--dist", "worksteal", *arguments[1:]]
    return subprocess.call(tests, cwd=ROOT) or int(not all(passed))


def passes(check: list[str]) -> bool:
    """Its output is printed in one piece, since the checks run side by side."""
    done = subprocess.run([PROGRAMS / check[0], *check[1:]], cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    sys.stdout.buffer.write(f"$ {' '.join(check)}\n".encode() + done.stdout)
    sys.stdout.buffer.flush()
    return done.returncode == 0


def as_typed(command: list[str]) -> str:
    return subprocess.list2cmdline(command) if os.name == "nt" else shlex.join(command)


def make_environment(requirement: str) -> None:
    """Installs the locked versions into `.venv`, unless it has them already."""
    recipe = b"".join([*((ROOT / name).read_bytes() for name in ("pyproject.toml", "requirements.lock")), bytes(ROOT)])
    stamp = ENVIRONMENT / f"installed-{hashlib.sha256(recipe + requirement.encode()).hexdigest()[:16]}"
    if stamp.exists():
        return
    print("Installing Tablemill's libraries into .venv. This happens once.", flush=True)
    install = [str(PROGRAMS / "python"), "-m", "pip", "install", "-q", "-c", "requirements.lock", "-e", requirement]
    precompile = [str(PROGRAMS / "python"), "-m", "compileall", "-q", "desktop"]  # as pip does for all else
    for command in ([sys.executable, "-m", "venv", str(ENVIRONMENT)], install, precompile):
        if subprocess.call(command, cwd=ROOT):
            sys.exit(f"This failed: {as_typed(command)}")
    stamp.touch()


def missing_system_packages(programs: dict[str, tuple[str, str]]) -> list[tuple[str, str]]:
    libraries = [packages for name, packages in QT_LIBRARIES.items() if not ctypes.util.find_library(name)]
    return libraries + [packages for name, packages in programs.items() if not shutil.which(name)]


def install_system_packages(missing: list[tuple[str, str]]) -> None:
    """Installs them where no password is needed, and otherwise says how."""
    if not missing:
        return
    debian, fedora = (sorted({name for names in column for name in names.split()}) for column in zip(*missing))  # noqa: B905
    if shutil.which("apt-get"):
        commands = [["apt-get", "update", "-qq"], ["apt-get", "install", "-y", "-qq", *debian]]
    elif shutil.which("dnf"):
        commands = [["dnf", "install", "-y", *fedora]]
    else:
        sys.exit(f"Qt needs system libraries. Install your system's equivalents of Debian's: {' '.join(debian)}")
    as_root = [] if sys.platform == "linux" and os.geteuid() == 0 else ["sudo", "-n"]
    if (as_root and not shutil.which("sudo")) or any(subprocess.call([*as_root, *each]) for each in commands):
        advice = " && ".join(f"sudo {shlex.join(command)}" for command in commands)
        sys.exit(f"Qt needs system libraries. Install them, then start again:\n\n    {advice}\n")


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback
    sys.exit(main(sys.argv[1:]))
