"""The parts of a dbt project, as plain SQL with markers where dbt's Jinja will stand."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from tablemill.model.errors import TablemillError
from tablemill.model.mappings import OutputMapping
from tablemill.model.transformation import Transformation

# A marker is a plain word, so that it passes through any reading of SQL. Translation may put it in quotes.
_MARKER = re.compile(r"""(["`]?)tm_(table|bare)_(\d+)_\1|tm_(text|name)_(\d+)_""", re.IGNORECASE)


class Refused(TablemillError):
    """dbt or the target dialect cannot express it."""


@dataclass(eq=False)
class Model:
    name: str  # in the script
    sql: str
    place: str
    output: OutputMapping | None = None
    is_view: bool = False
    is_created: bool = False  # by a statement of the script, and not for a mapping
    required: tuple[str, ...] = ()  # the columns that are declared NOT NULL
    session: tuple[tuple[str, str], ...] = ()  # the settings that it is built under, each with its value as SQL


@dataclass(eq=False)
class Test:
    name: str
    sql: str  # the offending rows
    is_warning: bool = False


@dataclass(frozen=True)
class Variable:
    name: str


Meaning = Model | Variable | str  # what a marker stands for; a text is the id of a Storage table


@dataclass
class Plan:
    """The models and tests that one transformation becomes."""

    document: Transformation
    models: list[Model] = field(default_factory=list)
    tests: list[Test] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    meanings: list[Meaning] = field(default_factory=list)

    def marker(self, meaning: Meaning, kind: str = "table") -> str:
        """The kind of a variable says where it stands: `bare`, or in quotes as `text` or as a `name`."""
        if meaning not in self.meanings:
            self.meanings.append(meaning)
        return f"tm_{kind}_{self.meanings.index(meaning)}_"

    def filled(self, sql: str, spell: Callable[[Meaning, str], str]) -> str:
        def fill(found: re.Match[str]) -> str:
            return spell(self.meanings[int(found[3] or found[5])], (found[2] or found[4]).lower())

        return _MARKER.sub(fill, sql)

    def used_in(self, sql: str) -> list[Meaning]:
        return [self.meanings[int(found[3] or found[5])] for found in _MARKER.finditer(sql)]

    def tables_read(self, with_tests: bool = True) -> list[str]:
        parts: list[Model | Test] = [*self.models, *(self.tests if with_tests else ())]
        return list(dict.fromkeys(each for part in parts for each in self.used_in(part.sql) if isinstance(each, str)))
