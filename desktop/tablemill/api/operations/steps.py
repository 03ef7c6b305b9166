"""Adding steps to a transformation, and code patterns, which are steps that bring their own mappings."""

from msgspec import field

from tablemill.api.operation import Operation
from tablemill.api.patterns import generate_scd
from tablemill.api.services import Services
from tablemill.model import edits, step_edits
from tablemill.model.errors import NotFound
from tablemill.model.names import TableId
from tablemill.model.spellings import SpellingGroup, with_reviewed
from tablemill.model.steps import Step, Value, sql_in, steps_of, with_step
from tablemill.model.task import Task
from tablemill.model.transformation import Code, Transformation


class AddStep(Operation[Code], frozen=True):
    """Adds a step from the catalog to the end of a transformation, and answers with its code."""

    id: str
    step_id: str
    result: str  # the name of the table that it makes
    inputs: tuple[str, ...] = ()  # the tables that it reads, by their names in the SQL
    parameters: dict[str, Value] = field(default_factory=dict)

    def perform(self, project: Services, task: Task) -> Code:
        values, title = dict(self.parameters), project.catalog.library().get(self.step_id).name
        sides = tuple(str(values.pop(side)) for side in ("left_block", "right_block") if side in values)
        step = Step(self.step_id, sides if len(sides) == 2 else self.inputs, self.result, values)

        def edit(stored: Transformation) -> Transformation:
            code = step_edits.new_step_code(stored, title, step)
            return project.catalog.finish(step_edits.append(stored, code), code.key, task)

        with project.database.holding(task):  # its SQL depends on the tables, and Storage comes before the store's lock
            return project.transformations.edit(self.id, edit, f"Add step {title}", task).document.blocks[-1].codes[-1]


class TurnStepIntoSql(Operation[str], frozen=True):
    """Replaces a step or a pattern by the plain SQL that it stands for, and answers with that SQL."""

    id: str
    result: str  # names the step by the table that it makes

    def perform(self, project: Services, task: Task) -> str:
        with project.database.holding(task), project.transformations.locked(task):
            stored = project.transformations.get(self.id)
            key, _ = _step_making(stored, self.result)
            sql = next(sql_in(c.script) for _, c in project.catalog.finish(stored, key, task).codes() if c.key == key)
            edited = edits.change(stored, key, script=sql)
            project.transformations.save(stored, edited, f"Turn {self.result} into SQL", task=task)
        return sql


class ReviewSpellings(Operation[list[SpellingGroup]], frozen=True):
    """Answers with the groups of a Group similar spellings step, after storing any decisions on them in the step."""

    id: str
    result: str  # names the step by the table that it makes
    accept: tuple[str, ...] = ()  # the names of groups to merge
    reject: tuple[str, ...] = ()  # the names of groups to keep apart
    accept_new: bool = False  # merges every new spelling that is not rejected

    def perform(self, project: Services, task: Task) -> list[SpellingGroup]:
        with project.database.holding(task), project.transformations.locked(task):
            stored = project.transformations.get(self.id)
            key, step = _step_making(stored, self.result)
            found = project.catalog.spelling_groups(project.catalog.check(stored, task), key, task)
            groups = {group.name: group for group in found}
            for name in {*self.accept, *self.reject} - groups.keys():
                raise NotFound.among("group of spellings", name, groups)
            decided = {group.name: group.with_new_merged() for group in found if self.accept_new and group.is_new}
            decided |= {name: groups[name].merged(name not in self.reject) for name in (*self.accept, *self.reject)}
            if decided:
                edited = project.catalog.finish(
                    with_step(stored, key, with_reviewed(step, decided.values())), key, task
                )
                project.transformations.save(stored, edited, f"Review the spellings of {self.result}", task=task)
        return list((groups | decided).values())


def _step_making(document: Transformation, result: str) -> tuple[int, Step]:
    """The step with that result, after the key of its code."""
    steps = {step.result: (code.key, step) for _, code, step in steps_of(document)}
    if result not in steps:
        raise NotFound.among("step with the result", result, steps)
    return steps[result]


class GenerateScd(Operation[str], frozen=True):
    """Makes a transformation keep the history of a table, as a slowly changing dimension.

    Answers with the id of the history table, which is created empty if it is new.
    """

    id: str
    table_id: str
    parameters: dict[str, Value] = field(default_factory=dict)

    def perform(self, project: Services, task: Task) -> str:
        store = project.transformations
        with project.database.writing(task), store.locked(task):
            stored = store.get(self.id)
            document, history = generate_scd(project, stored, TableId.parse(self.table_id), self.parameters, task)
            store.save(stored, document, "Generate a slowly changing dimension", task=task)
        return str(history)
