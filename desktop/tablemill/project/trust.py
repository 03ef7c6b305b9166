"""The scripts that this user trusts in one project folder. They are noted outside it, so trust never travels."""

from collections.abc import Iterable, Sequence

import msgspec

from tablemill.model import trust
from tablemill.model.transformation import Transformation
from tablemill.model.variables import Values
from tablemill.project.folder import ProjectFolder
from tablemill.project.permissions import UserRecord

_KEPT_OF_A_SCRIPT = 500  # digests; typing adds two with each save
_KEPT_FOREIGN = 2000


class Trusted(msgspec.Struct):
    """Its texts are the digests of model/trust.py."""

    scripts: dict[str, list[str]] = {}  # with their codes, by the id of the document that had them, the latest last
    settings: set[str] = set()  # values and packages
    foreign: list[str] = []  # what an edit found in a document without trust, so that Redo cannot pass it off as typed

    def digests(self) -> set[str]:
        return self.settings.union(*self.scripts.values())

    def add_script(self, document: Transformation) -> None:
        new = [*trust.code_digests(document), *trust.script_digests(document)]
        older = [digest for digest in self.scripts.get(document.id, ()) if digest not in new]
        self.scripts[document.id] = [*older[-_KEPT_OF_A_SCRIPT:], *new]

    def note_foreign(self, digests: Iterable[str]) -> None:
        self.foreign = [*self.foreign, *set(digests).difference(self.foreign, self.digests())][-_KEPT_FOREIGN:]


class TrustedScripts(UserRecord[Trusted]):
    """Documents have their shared code linked in."""

    def __init__(self, folder: ProjectFolder) -> None:
        super().__init__(folder, "trust", Trusted)

    def covers(self, document: Transformation, values: Values) -> bool:
        return trust.script_digests(document) | _settings(document, [values]) <= self.read().digests()

    def add(self, document: Transformation, value_sets: Sequence[Values]) -> None:
        with self.changing() as trusted:
            trusted.add_script(document)
            trusted.settings |= _settings(document, value_sets)


def _settings(document: Transformation, value_sets: Sequence[Values]) -> set[str]:
    used = (trust.values_in_code(document, values) for values in value_sets)
    return trust.package_digests(document) | trust.value_digests(used)
