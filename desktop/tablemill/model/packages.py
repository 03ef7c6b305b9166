"""The packages that a Python or R transformation declares."""

import re
from collections.abc import Iterable

from tablemill.model.errors import InvalidInput

_VERSION = r"[<>=!~]=?\s*[\w.*+!]+"
_PACKAGE = re.compile(rf"[A-Za-z0-9][\w.-]*(\[[\w,-]+\])?(\s*{_VERSION}(\s*,\s*{_VERSION})*)?", re.ASCII)
_ARCHIVES = (".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz")


def check_packages(packages: Iterable[str]) -> None:
    """Refuses all but names with versions: an option, address or path would fetch from a place not shown."""
    for package in packages:
        if not _PACKAGE.fullmatch(package) or package.lower().partition("[")[0].endswith(_ARCHIVES):
            raise InvalidInput(f'"{package}" cannot name a package. Write a name, such as pandas or pandas==2.2.3.')
