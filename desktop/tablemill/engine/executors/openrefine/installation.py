"""Finds the user's OpenRefine, and the Java that runs it."""

import os
import re
import shutil
from pathlib import Path

from tablemill.model.errors import NotFound

VARIABLE = "TABLEMILL_OPENREFINE"
_SYSTEM_FOLDERS = ("/Applications", "/opt", "/usr/share")
# Below its folder: in Debian's package, in the downloads for Linux and Windows, and in the app for macOS.
_LIBRARIES = ("server/*.jar", "server/target/lib/*.jar", "Contents/Java/**/*.jar")
_WEB_APPS = ("webapp", "Contents/Resources/webapp")
_OWN_JAVAS = ("server/target/jre/bin/java.exe", "Contents/PlugIns/**/bin/java")


def java_command() -> list[str]:
    """Java with OpenRefine's libraries. Its own launchers differ by system, and read the user's settings."""
    for home in _homes():
        libraries = sorted({str(jar.parent / "*") for pattern in _LIBRARIES for jar in home.glob(pattern)})
        web_app = next((home / each for each in _WEB_APPS if (home / each / "WEB-INF/web.xml").exists()), None)
        if libraries and web_app:
            return [_java(home), "-cp", os.pathsep.join(libraries), f"-Drefine.webapp={web_app}"]
    if named := os.environ.get(VARIABLE):
        raise NotFound(f"There is no OpenRefine in {named}, which {VARIABLE} names.")
    raise NotFound(
        "OpenRefine is not installed. Get it from openrefine.org and install it, or unpack it in your home folder. "
        "On Debian and Ubuntu: sudo apt-get install openrefine"
    )


def _homes() -> list[Path]:
    """The folders that may hold it, with the newest version first."""
    if named := os.environ.get(VARIABLE):
        return [Path(named).absolute()]
    home = Path.home()
    parents = [home, home / "Applications", home / "AppData/Local/Programs", *map(Path, _SYSTEM_FOLDERS)]
    parents += [Path(folder) for name in ("ProgramFiles", "ProgramFiles(x86)") if (folder := os.environ.get(name))]
    found = [folder for parent in parents for folder in parent.glob("[Oo]pen[Rr]efine*")]
    return sorted(found, key=lambda folder: [int(each) for each in re.findall(r"\d+", folder.name)], reverse=True)


def _java(home: Path) -> str:
    own = next((str(java) for pattern in _OWN_JAVAS for java in home.glob(pattern)), None)
    chosen = shutil.which("java", path=Path(folder, "bin")) if (folder := os.environ.get("JAVA_HOME")) else None
    if java := own or chosen or shutil.which("java"):
        return java
    raise NotFound(f"The OpenRefine in {home} needs Java, which is not installed. Get it from adoptium.net.")
