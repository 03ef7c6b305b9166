"""Operations for OpenRefine's recipes."""

from itertools import count
from typing import ClassVar

from tablemill.api.operation import Operation
from tablemill.api.services import Services
from tablemill.model.documents import Saved
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.mappings import InputMapping, OutputMapping
from tablemill.model.names import default_output
from tablemill.model.recipes import Step, with_steps
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation


class KeepRefineSteps(Operation[Saved[Transformation]], frozen=True):
    """Adds steps from OpenRefine to a transformation as its last code, or makes a new one with its mappings."""

    is_users_own: ClassVar[bool] = True
    steps: tuple[Step, ...]
    source: InputMapping  # the table that they were done on
    id: str = ""  # of an OpenRefine transformation; empty for a new one

    def perform(self, project: Services, task: Task) -> Saved[Transformation]:
        if self.id:
            return project.transformations.edit(self.id, self._extended, "Added steps from OpenRefine", task)
        table, name = self.source.destination, self._free_name(project, task)
        output = OutputMapping(table, str(default_output(name, table)))
        new = Transformation("", name, language=Language.OPENREFINE, inputs=(self.source,), outputs=(output,))
        return project.transformations.create(self._extended(new), task=task)

    def _extended(self, document: Transformation) -> Transformation:
        if document.language is not Language.OPENREFINE:
            raise InvalidInput(f"{document.name} is written in {document.language.label}, so it takes no recipe.")
        return with_steps(document, self.steps)

    def _free_name(self, project: Services, task: Task) -> str:
        """One that no transformation has, and whose output would replace no table."""
        table, others = self.source.destination, project.transformations.listing().documents
        taken = [each.name for each in others] + [m.destination for each in others for m in each.outputs]
        used = {name.lower() for name in (*taken, *(str(each.id) for each in project.storage.tables(task)))}
        names = (f"{table[:60]} refined{f' {number}' * (number > 1)}" for number in count(1))
        return next(name for name in names if used.isdisjoint([name.lower(), str(default_output(name, table)).lower()]))
