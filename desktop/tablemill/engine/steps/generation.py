"""Keeps the SQL of steps true to their forms, their macros, the language and the columns that they find."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from tablemill.dialects.abort import ABORT_VARIABLE
from tablemill.dialects.functions import functions_of
from tablemill.engine.checking.checker import Checker, Report
from tablemill.engine.checking.findings import Finding, about_outputs
from tablemill.engine.resolving import place_in
from tablemill.engine.staging.diagnosis import OPEN_TRANSACTION
from tablemill.model import edits
from tablemill.model.errors import Cancelled, InvalidInput, NotFilledIn, NotFound, TablemillError
from tablemill.model.jobs import Problem
from tablemill.model.languages import Language
from tablemill.model.steps import Step, step_in, steps_of
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.model.wording import counted
from tablemill.sql.editor.scope import Relations
from tablemill.storage.database import Database

if TYPE_CHECKING:
    from tablemill.catalog.arguments import Rows, Setting
    from tablemill.catalog.library import StepLibrary

UNFINISHED = f"SET {ABORT_VARIABLE} = 'A step is not finished. Its form says what it needs.';"
MOST_ROWS = 2000  # of an answer to a macro
_ANSWERS_KEPT = 64
_SHUFFLING = ("join_by_id", "join_on_keys", "anti_join", "group_by")
_SORTING = ("sort", "pivot", "pivot_table", "compare_with_budget")
# What macros have asked of the data, by the query and all that ran before it. A text says why there is no answer.
_Answers = dict[tuple[str, bytes], "Rows | str"]


class StepChecker(Checker):
    """The document in its report has the steps' SQL generated anew."""

    def __init__(self, database: Database, library: Callable[[], "StepLibrary"]) -> None:
        super().__init__(database)
        self._library = library
        self._answers: _Answers = {}

    def check(self, document: Transformation, others: Sequence[Transformation], task: Task) -> Report:
        functions_of(
            document.language
        )  # slow the first time, and completion asks the report for them as a key is typed
        report, failures = self.generate(document, others, task, is_for_check=True)
        unmade = {step.result.lower() for index, _, step in steps_of(report.document) if index in failures}
        waiting = replace(report.document, outputs=tuple(m for m in document.outputs if m.source.lower() in unmade))
        of_outputs = [each.problem for each in about_outputs(waiting, (), report.binding)] if waiting.outputs else []

        def follows_from_failure(problem: Problem) -> bool:
            is_in_step = problem.place is not None and problem.place.index in failures
            return is_in_step or problem in of_outputs or (problem.missing_table or "").lower() in unmade

        def is_blank(problem: Problem) -> bool:
            return problem.place is not None and isinstance(failures.get(problem.place.index), NotFilledIn)

        of_steps = (each for each in problems_of(report, failures) if each not in report.binding.problems)
        own = [Finding(each, is_blank=is_blank(each)) for each in of_steps]
        rest = [finding for finding in report.findings if not follows_from_failure(finding.problem)]
        return report._replace(findings=[*own, *rest])

    def check_as_written(self, document: Transformation, others: Sequence[Transformation], task: Task) -> Report:
        return super().check(document, others, task)

    def generate(
        self, document: Transformation, others: Sequence[Transformation], task: Task, is_for_check: bool = False
    ) -> tuple[Report, dict[int, TablemillError]]:
        """Also says which steps have no SQL, by index. New SQL can change the columns below it, so it repeats.

        A step that follows the data reads it anew, except that a check may use what an earlier check has read.
        """
        if len(self._answers) > _ANSWERS_KEPT:
            self._answers = {}
        answers = self._answers if is_for_check else {}
        report, failures = super().check(document, others, task), dict[int, TablemillError]()
        if document.language is Language.SPARK:
            from tablemill.engine.steps.on_spark import with_spark_steps

            return with_spark_steps(report, self._library, self._database.folder)
        if document.takes_steps and (count := len(steps_of(document))):
            library = self._library()
            for _ in range(count + 1):
                document, failures = _regenerated(library, report, partial(self._read, answers, report, task))
                if document == report.document:
                    break
                report = super().check(document, others, task)
        return report, failures

    def _read(self, answers: _Answers, report: Report, task: Task, index: int, query: str) -> "Rows":
        from tablemill.catalog.rendering import ColumnsUnknown
        from tablemill.engine.steps.questions import answer_at

        key = query, b"".join(signature for at, signature in report.binding.signatures.items() if at < index)
        if key not in answers:
            try:
                answers[key] = answer_at(self._database, report.document, index, query, MOST_ROWS, task)[1]
            except (InvalidInput, NotFound) as error:
                answers[key] = str(error)
        if isinstance(answer := answers[key], str):
            raise ColumnsUnknown(f"This step takes its columns from the data, which cannot be read. {answer}")
        return answer


def _regenerated(
    library: "StepLibrary", report: Report, read: Callable[[int, str], "Rows"]
) -> tuple[Transformation, dict[int, TablemillError]]:
    from tablemill.catalog.rendering import with_rows

    document, failures, unsettled = report.document, {}, set[str]()
    for index, code, step in steps_of(document):
        is_waiting = not unsettled.isdisjoint(map(str.lower, step.inputs))
        try:
            generate, setting = partial(statement_of, library, step.script()), setting_of(library, step, report, index)
            can_read = not is_waiting and document is report.document  # The SQL above it is final.
            script = step.script(with_rows(generate, setting, partial(read, index)) if can_read else generate(setting))
        except Cancelled:
            raise
        except TablemillError as error:
            failures[index] = error
            # Old SQL stays where the fault lies above, and for Turn into SQL where the macro is gone.
            script = code.script if is_waiting or step.id not in library.steps else step.script(UNFINISHED)
        if script != code.script:
            document = edits.change(document, code.key, script=script)
        if is_waiting or script != code.script or index in failures:
            unsettled.add(step.result.lower())
    return document, failures


def problems_of(report: Report, failures: dict[int, TablemillError]) -> list[Problem]:
    """Why steps have no SQL. Where that only follows from a problem above, it is that problem, and only once."""
    document, problems, unmade = report.document, list[Problem](), set[str]()
    for index, _, step in steps_of(document):
        is_consequence = not unmade.isdisjoint(map(str.lower, step.inputs))
        if index in failures and not is_consequence:
            causes = _causes(failures[index], step, index, report, problems)
            problem = next(causes, Problem(str(failures[index]), place_in(document, index, 0)))
            problems += [problem] * (problem not in problems)
        if index in failures or is_consequence:
            unmade.add(step.result.lower())
    return problems


def _causes(
    failure: TablemillError, step: Step, index: int, report: Report, of_steps: list[Problem]
) -> Iterator[Problem]:
    """The problems above a step that may have left its tables without known columns, or not made at all."""
    from tablemill.catalog.rendering import ColumnsUnknown

    scripts = [code.script.lower() for _, code in report.document.codes()]
    absent = {name.lower() for name in step.inputs if name} - report.binding.before.get(index, {}).keys()
    for problem in (*of_steps, *report.binding.problems):
        place = problem.place
        if problem.message != OPEN_TRANSACTION and (place is None or place.index < index):
            would_make_input = place is not None and any(name in scripts[place.index] for name in absent)
            if isinstance(failure, ColumnsUnknown) or would_make_input:
                yield problem


def setting_of(library: "StepLibrary", step: Step, report: Report, index: int) -> "Setting":
    return setting_among(library, step, report.document, report.binding.before.get(index, {}), report.binding.unsure)


def setting_among(
    library: "StepLibrary", step: Step, document: Transformation, tables: Relations, unsure: Container[str] = ()
) -> "Setting":
    """For Spark, a macro writes DuckDB SQL, which is then translated."""
    from tablemill.catalog.arguments import Setting  # only a transformation with steps loads the catalog

    specification, names = library.get(step.id), [name for name in step.inputs if name]
    if len(names) < (least := specification.min_number_of_input_blocks):
        raise NotFilledIn(f"{specification.name} needs {counted(least, 'input table')}.")
    if len(names) > (most := max(least, specification.max_number_of_input_blocks)):
        raise InvalidInput(f"{specification.name} takes only {counted(most, 'input table')}.")
    if not step.result.strip():
        raise InvalidInput("Name the result.")
    if step.result.lower() in tables:
        raise InvalidInput(f'There is a table "{step.result}" already. Give the result another name.')
    for name in names:
        if name.lower() not in tables:
            raise NotFound.among("input or earlier result called", name, (table.name for table in tables.values()))
    if step.id == "fill_down" and not step.parameters.get("order_by") and (earlier := _shuffler_of(step, document)):
        raise InvalidInput(
            f'The rows are in no order after "{library.get(earlier.id).name}". '
            'Fill down before that step, or choose a column under "In order of".'
        )
    inputs = (tables[name.lower()] for name in names)
    known = tuple(table._replace(columns=()) if table.name.lower() in unsure else table for table in inputs)
    language = Language.DUCKDB if document.language is Language.SPARK else document.language
    return Setting(language, known, frozenset(document.variables))


def _shuffler_of(step: Step, document: Transformation) -> Step | None:
    """The join or grouping above a step that leaves its rows in no order, unless they were sorted since."""
    makers = {each.result.lower(): each for _, _, each in steps_of(document)}
    while (maker := makers.pop("".join(step.inputs[:1]).lower(), None)) and maker.id not in _SORTING:
        if (step := maker).id in _SHUFFLING:
            return step
    return None


def statement_of(library: "StepLibrary", form: str, setting: "Setting") -> str:
    if isinstance(outcome := _rendered(library, form, setting), TablemillError):
        raise outcome.with_traceback(None)
    return outcome


@lru_cache(maxsize=1024)
def _rendered(library: "StepLibrary", form: str, setting: "Setting") -> str | TablemillError:
    """Failures are remembered too: a macro that runs into its time limit does so once."""
    from tablemill.catalog.rendering import statement_for

    step = step_in(form)
    assert step
    try:
        return statement_for(library, step, setting)
    except TablemillError as error:
        return error
