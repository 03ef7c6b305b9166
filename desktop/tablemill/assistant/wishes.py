"""What the user asks the panel for, and what a model needs to know of the project for that."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from tablemill.api import Project
from tablemill.assistant.answers import typed_name
from tablemill.assistant.previews import checked
from tablemill.model.documents import KindName
from tablemill.model.jobs import Job
from tablemill.model.markers import format_script
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column, Table
from tablemill.model.task import Task
from tablemill.model.transformation import Code, Transformation
from tablemill.sql.code_titles import code_title

_MOST_TABLES, _MOST_COLUMNS = 12, 60  # in one prompt
_WITHHELD = "The reason may quote the data, so only the user can see it. Look for what could fail there."


class Intent(StrEnum):
    """The value says it to the model."""

    ANYTHING = ""
    TRANSFORMATION = "Create a transformation for this, and then run it."
    CHANGE = "Change this code."
    QUERY = "Answer with a query. Change nothing."
    REPORT = "Create a report for this."
    FIX = "Fix the problem."
    EXPLAIN = "Explain the problem in a few plain sentences, and say how to mend it. Change nothing."


class Subject(NamedTuple):
    """The code that is selected, or where something went wrong."""

    kind: KindName
    id: str  # empty if the document is gone
    code_index: int | None = None  # None stands for all its code
    selection: str = ""
    problem: str = ""  # it may quote the data
    line: int = 0  # of the problem
    job_id: int | None = None


class Wish(NamedTuple):
    text: str
    intent: Intent = Intent.ANYTHING
    subject: Subject | None = None
    plan_first: bool = False


class Surroundings:
    """The tables and the code that a wish is about. Without `with_values`, none of its texts comes from a cell."""

    def __init__(self, project: Project, wish: Wish, with_values: bool, task: Task) -> None:
        self.wish, self._with_values = wish, with_values
        self.stored = _by_short_name(project.storage.tables(task))
        self.document: Transformation | None = None
        self.code: Code | None = None
        self.own: dict[str, Sequence[Column]] = {}  # the inputs, and what earlier codes make
        self._checkers_messages: list[str] = []
        if (subject := wish.subject) and subject.id:
            self.document = document = project.documents(subject.kind).get(subject.id)
            report = checked(project, document, task)
            codes = [code for _, code in document.codes()]
            self.code = next((c for at, c in enumerate(codes) if at == subject.code_index or len(codes) == 1), None)
            known = report.known_before(subject.code_index or 0).tables
            self.own = {table.name: table.columns for key, table in known.items() if key not in report.storage}
            self._checkers_messages = [finding.problem.message for finding in report.findings]

    @property
    def script(self) -> str:
        if self.code:
            return self.code.script
        return format_script(self.document.blocks, self.document.language) if self.document else ""

    @property
    def unmapped(self) -> dict[str, Table]:
        """The tables of Storage that the document could still take as inputs, under their short names."""
        mapped = {mapping.source for mapping in self.document.inputs} if self.document else set()
        taken = set(map(str.lower, self.own))
        return {n: table for n, table in self.stored.items() if n.lower() not in taken and str(table.id) not in mapped}

    def tables_text(self) -> str:
        """With few tables it is the same for each wish, so that a server need not read it again."""
        words, others = _words(f"{self.wish.text} {self.script}"), self.unmapped

        def relevance(name: str) -> int:
            return 5 * len(words & _words(name)) + len(words & _words(" ".join(c.name for c in others[name].columns)))

        chosen = sorted(others, key=relevance, reverse=True)[:_MOST_TABLES]
        tables = self.own | {name: table.columns for name, table in others.items() if name in chosen}
        return "\n".join(f"{sql_name(name)}({_columns_text(columns)})" for name, columns in tables.items())

    def subject_text(self) -> str:
        if not (subject := self.wish.subject):
            return ""
        parts = [f"{self.document.language.label} code:\n{self.script}"] if self.document else []
        if subject.selection.strip():
            parts.append(f"The selected part:\n{subject.selection}")
        if subject.problem:
            is_told = self._with_values or subject.problem in self._checkers_messages
            place = f" in line {subject.line}" if subject.line and self.code else ""
            parts.append(f"Problem{place}: {subject.problem[:2000] if is_told else _WITHHELD}")
        return "\n\n".join(parts)

    def subject_address(self) -> str:
        """How the tools name it."""
        subject, document = self.wish.subject, self.document
        parts = [f"The job_id is {subject.job_id}."] if subject and subject.job_id else []
        if subject and document:
            parts.append(f"The user is in the {subject.kind} with the config_id {document.id}.")
            for b, block in enumerate(document.blocks):
                parts += [f"The code_id is b{b}.c{c}." for c, code in enumerate(block.codes) if code is self.code]
        return " ".join(parts)


def subject_of_job(job: Job, document: Transformation | None) -> Subject:
    """The document may have changed since the job ran, so the failed code is looked for by its name."""
    place = job.problem and job.problem.place
    names = [(block.name, code_title(code, document.language)) for block, code in document.codes()] if document else []
    found = [at for at, name in enumerate(names) if place and name == (place.block, place.code)]
    index = place.index if place and place.index in found else next(iter(found), None)
    problem = job.problem.message if job.problem else ""
    return Subject(
        "transformation", document.id if document else "", index, "", problem, place.line if place else 0, job.id
    )


def sql_name(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else quote_name(name)


def _by_short_name(tables: list[Table]) -> dict[str, Table]:
    """Small models get quoted ids wrong. A table goes by its name, with its bucket only where two have that name."""
    counts = Counter(table.id.name.lower() for table in tables)
    return {t.id.name if counts[t.id.name.lower()] == 1 else re.sub(r"\W", "_", str(t.id)): t for t in tables}


def _columns_text(columns: Iterable[Column]) -> str:
    return ", ".join(f"{sql_name(each['name'])} {each['type']}" for each in [*map(typed_name, columns)][:_MOST_COLUMNS])


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", text.lower())}
