"""The project's catalog of steps, and the checker that generates their SQL. Both load only when they are needed."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from tablemill.engine.resolving import Resolved, resolve
from tablemill.model import edits
from tablemill.model.errors import Cancelled, DamagedFile, InvalidInput, TablemillError, explain
from tablemill.model.jobs import Problem
from tablemill.model.languages import Language
from tablemill.model.shared_code import linked
from tablemill.model.spellings import GROUP_SPELLINGS, SpellingGroup
from tablemill.model.steps import Value, steps_of
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.model.variables import Values
from tablemill.project.documents import DocumentStore
from tablemill.project.folder import fingerprint
from tablemill.storage.database import Database

if TYPE_CHECKING:
    from tablemill.catalog.library import StepLibrary
    from tablemill.engine.checking.checker import Report
    from tablemill.engine.steps.generation import StepChecker

_MOST_ANSWERS = 200  # rows


class StepCatalog:
    def __init__(
        self,
        path: Path,
        database: Database,
        transformations: DocumentStore[Transformation],
        shared_code: DocumentStore[Transformation],
    ) -> None:
        self.folder = path / "catalog"
        self._database, self._transformations, self._shared_code = database, transformations, shared_code
        self._read: tuple[object, StepLibrary] | None = None

    @cached_property
    def checker(self) -> "StepChecker":
        from tablemill.engine.steps.generation import StepChecker

        return StepChecker(self._database, self.library)

    def close(self) -> None:
        if "checker" in vars(self):  # it was used
            self.checker.close()

    def library(self) -> "StepLibrary":
        """The built-in steps and the project's own. It is the same object for as long as their files stay the same."""
        from tablemill.catalog.library import files_in, read_library

        paths = files_in(self.folder)
        state, read = (paths, fingerprint(*paths)), self._read
        if read is None or read[0] != state:
            library = read_library(self.folder.parent)
            _note_syntax_errors(library, {path.relative_to(self.folder.parent).as_posix() for path in paths})
            self._read = read = (state, library)
        return read[1]

    def digest_of_macros(self, document: Transformation) -> str:
        """A digest of the project's own steps, or an empty text if `document` uses none of them."""
        if not (self.folder.exists() and (steps := steps_of(document))):
            return ""
        library = self.library()
        own = [library.steps.get(step.id) for *_, step in steps if step.id in library.own]
        sources = sorted({*library.macros.values()} - {*library.built_in.values()})
        return blake2b(msgspec.json.encode((own, sources)), digest_size=16).hexdigest() if own else ""

    def check(self, document: Transformation, task: Task) -> "Report":
        """Finds its problems without running it, given the other transformations and the shared code on disk."""
        return self.checker.check(
            linked(document, self._shared_code.listing().documents), self._linked_transformations(), task
        )

    def check_as_written(self, document: Transformation, task: Task) -> "Report":
        """Takes the SQL of steps as it stands. So it reads no rows, and nothing in its report can come from a cell."""
        document = linked(document, self._shared_code.listing().documents)
        return self.checker.check_as_written(document, self._linked_transformations(), task)

    def ready_to_run(self, resolved: Resolved, values: Values | None, task: Task) -> Resolved:
        """Returns it with the SQL of its steps generated for the tables as they are now."""
        written = resolved.written
        if written.connection or not (written.takes_steps and steps_of(written)):  # on Spark, the run generates it
            return resolved
        from tablemill.engine.steps.generation import problems_of

        try:
            report, failures = self._generate(written if values is None else replace(written, variables=values), task)
        except Cancelled:
            return resolved  # the job notices it too, and records it
        except (TablemillError, OSError) as error:
            return resolved._replace(problems=[Problem(explain(error))])
        ready = resolve(report.document, values)
        return ready._replace(problems=[*problems_of(report, failures), *ready.problems])

    def regenerated(self, document: Transformation) -> Transformation:
        """Returns it with the SQL of its steps generated anew. `document` has its shared code linked in."""
        return self._generate(document, Task())[0].document if steps_of(document) else document

    def for_export(self, document: Transformation, task: Task) -> tuple[Transformation, list[Problem]]:
        """Returns it with the SQL that its steps would run now. A step that fails keeps the SQL that it had."""
        from tablemill.engine.steps.generation import problems_of

        if not steps_of(document):
            return document, []
        report, failures = self._generate(linked(document, self._shared_code.listing().documents), task)
        fresh = {code.key: code.script for index, code, _ in steps_of(report.document) if index not in failures}
        for _, code, _ in steps_of(document):
            document = edits.change(document, code.key, script=fresh.get(code.key, code.script))
        return document, problems_of(report, failures)

    def finish(self, document: Transformation, key: int, task: Task) -> Transformation:
        """Generates the SQL of a new step, and refuses one that is wrong. Its inputs need not be in Storage yet."""
        from tablemill.catalog.rendering import ColumnsUnknown

        if not document.language.is_sql:
            raise InvalidInput(f"Steps are for SQL, and {document.name} is written in {document.language.label}.")
        if not document.takes_steps:
            raise InvalidInput(f"Steps run on this computer, and {document.name} runs on a server. Write its SQL.")
        report, failures = self._generate(linked(document, self._shared_code.listing().documents), task)
        for index, code, _ in steps_of(report.document):
            if code.key == key:
                if index in failures and not isinstance(failures[index], ColumnsUnknown):
                    raise failures[index]
                return edits.change(document, key, script=code.script)
        return document

    def ask(self, report: "Report", key: int, macro: str, task: Task) -> list[dict[str, str | None]]:
        """The rows of a query that a macro makes from a step's form, such as the summary of a join."""
        from tablemill.catalog.rendering import query_for
        from tablemill.engine.steps.generation import setting_of
        from tablemill.engine.steps.questions import answer_at

        library, document = self.library(), report.document
        if document.connection:  # filling in a form starts no work on a cluster
            return []
        for index, _, step in (found for found in steps_of(document) if found[1].key == key):
            query = query_for(library, step, setting_of(library, step, report, index), macro)
            names, rows = answer_at(self._database, document, index, query, _MOST_ANSWERS, task)
            return [dict(zip(names, row, strict=True)) for row in rows]
        return []

    def spelling_groups(self, report: "Report", key: int, task: Task) -> list[SpellingGroup]:
        """The groups that a Group similar spellings step merges, and those that it proposes for the data as it is."""
        from tablemill.engine.steps.spellings import spelling_groups

        for index, code, step in steps_of(report.document):
            if code.key == key and step.id == GROUP_SPELLINGS:
                return spelling_groups(self._database, self.library(), report, index, step, task)
        raise InvalidInput("Only an enabled Group similar spellings step has spellings to review.")

    def test(self, id: str, language: Language, parameters: Mapping[str, Value], task: Task) -> str | None:
        """What is wrong with a step's example, if anything."""
        from tablemill.engine.steps.examples import fault_in_example

        return fault_in_example(self._database, self.library(), id, language, parameters, task)

    def _generate(self, document: Transformation, task: Task) -> tuple["Report", dict[int, TablemillError]]:
        return self.checker.generate(document, self._linked_transformations(), task)

    def _linked_transformations(self) -> list[Transformation]:
        snippets = self._shared_code.listing().documents
        return [linked(each, snippets) for each in self._transformations.listing().documents]


def _note_syntax_errors(library: "StepLibrary", labels: set[str]) -> None:
    """Marks the project's own macros that do not compile as broken, and takes their steps out of the library."""
    for name, file in library.macros.items():
        if file.label in labels:
            from tablemill.catalog.rendering import compiled

            try:
                compiled(file)
            except DamagedFile as error:
                library.broken[file.label] = str(error).removeprefix(f"{file.label}: ")
                if name in library.own:
                    del library.steps[name]
