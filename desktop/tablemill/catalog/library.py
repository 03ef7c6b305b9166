"""Finds the steps and macros in folders. One broken file hides no other."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import msgspec

from tablemill.catalog.specification import Specification
from tablemill.model.errors import DamagedFile, NotFound, explain

FOLDER = "catalog"
_MACRO = re.compile(r"\{%[-+]?\s*macro\s+(\w+)")
_LARGEST_FILE = 200_000  # bytes


class MacroFile(NamedTuple):
    label: str  # its path, as messages name it
    source: str


@dataclass(eq=False)
class StepLibrary:
    steps: dict[str, Specification] = field(default_factory=dict)
    macros: dict[str, MacroFile] = field(default_factory=dict)  # by the name of each macro in the file
    built_in: dict[str, MacroFile] = field(default_factory=dict)  # those macros, as built-in steps see them
    own: dict[str, str] = field(default_factory=dict)  # the files of the project's steps, by id
    broken: dict[str, str] = field(default_factory=dict)  # what is wrong, by file

    def macros_for(self, id: str) -> dict[str, MacroFile]:
        """The macros that a step can call. A built-in step sees none of the project's, so those cannot change it."""
        return self.macros if id in self.own else self.built_in

    def get(self, id: str) -> Specification:
        for label, why in self.broken.items():
            if Path(label).stem == id:
                raise DamagedFile(f"{label}: {why}")
        if id not in self.steps:
            raise NotFound.among("step", id, self.steps)
        return self.steps[id]


def files_in(folder: Path) -> list[Path]:
    """Hidden ones are left out: on a shared disk, macOS puts a `._name.sql` beside each."""
    return sorted(path for pattern in ("[!.]*.sql", "[!.]*.json") for path in folder.rglob(pattern))


def read_library(project: Path) -> StepLibrary:
    """The project's own step takes the place of a built-in one with the same id."""
    library, built_in, own = StepLibrary(), Path(str(resources.files("tablemill_resources")), FOLDER), project / FOLDER
    _read(library, built_in, files_in(built_in))
    library.own, library.built_in = {}, dict(library.macros)
    _read(library, own, files_in(own))
    return library


def _read(library: StepLibrary, folder: Path, paths: Iterable[Path]) -> None:
    for path in sorted(paths, key=lambda path: path.suffix == ".json"):
        label = path.relative_to(folder.parent).as_posix()
        try:
            if path.stat().st_size > _LARGEST_FILE:
                raise ValueError(f"It is larger than {_LARGEST_FILE:,} bytes.")
            text = path.read_text(encoding="utf-8-sig")
            if path.suffix == ".sql":
                library.macros |= dict.fromkeys(_MACRO.findall(text), MacroFile(label, text))
            elif path.name != "categories.json":
                _add(library, msgspec.json.decode(text, type=Specification), label)
        except OSError as error:
            library.broken[label] = explain(error)
        except (ValueError, msgspec.MsgspecError, RecursionError) as error:
            library.broken[label] = str(error)


def _add(library: StepLibrary, step: Specification, label: str) -> None:
    if library.macros.get(step.id) is library.built_in.get(step.id):
        raise ValueError(f'No .sql file defines the macro "{step.id}".')
    if step.id in library.own:
        raise ValueError(f'{library.own[step.id]} has the id "{step.id}" too.')
    library.steps[step.id], library.own[step.id] = step.with_guessed_types(), label
