"""Runs the example in a step's specification, and compares the result with its "after" table."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import islice, product

from tablemill.catalog.arguments import Rows, Setting
from tablemill.catalog.library import StepLibrary
from tablemill.catalog.rendering import statement_for, with_rows
from tablemill.catalog.specification import Example, Parameter, Specification
from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.runners import runner_for
from tablemill.model.errors import Cancelled, InvalidInput, TablemillError
from tablemill.model.languages import Language
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.steps import Step, Value
from tablemill.model.task import Task
from tablemill.sql.editor.scope import Relation
from tablemill.storage.catalog import columns_of
from tablemill.storage.database import Database
from tablemill.storage.failures import explained

_TYPES = {
    "BIGINT": r"-?(0|[1-9]\d{0,17})",
    "DECIMAL(28,9)": r"-?(0|[1-9]\d{0,17})(\.\d{1,9})?",
    "BOOLEAN": r"(?i)true|false",
    "DATE": r"\d{4}-\d\d-\d\d",
    "TIMESTAMP": r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d+)?)?",
}
_MOST_GUESSES = 40
_SECONDS = 30


def fault_in_example(
    database: Database, library: StepLibrary, id: str, language: Language, given: Mapping[str, Value], task: Task
) -> str | None:
    """None if the example holds."""
    specification, fault = library.get(id), None
    if not (specification.examples_before and specification.examples_after):
        return "It has no example."
    try:
        for parameters in islice(_candidates(specification, given), _MOST_GUESSES):
            with database.holding(task), closing(Staging(database, task, _SECONDS)) as staging:
                if not (fault := _fault(staging, library, specification, language, parameters)):
                    break
    except InvalidInput as error:
        return str(error)
    return fault


def _candidates(specification: Specification, given: Mapping[str, Value]) -> Iterator[dict[str, Value]]:
    """Kuwala's examples hold no parameters, but columns, new names and options can be tried in turn."""
    known, before = {**specification.example_parameters, **given}, specification.examples_before

    def guesses(parameter: Parameter) -> list[Value]:
        columns = before[min(parameter.input, len(before) - 1)].columns
        new = [name for name in specification.examples_after[0].columns if name not in columns]
        found = {"column": list(columns), "new_column": new}.get(parameter.type, [o.id for o in parameter.options])
        if not found or parameter.is_list:
            raise InvalidInput(f'Its example needs a value for "{parameter.name}". Add it to example_parameters.')
        return [*found]

    open = [each for each in specification.macro_parameters if each.id not in known and each.default is None]
    for values in product(*map(guesses, open)):
        yield known | {parameter.id: value for parameter, value in zip(open, values, strict=True)}


def _fault(
    staging: Staging,
    library: StepLibrary,
    specification: Specification,
    language: Language,
    parameters: dict[str, Value],
) -> str | None:
    runner, after = runner_for(language, staging), specification.examples_after[0]
    names = tuple(["first", "second"][at] if at < 2 else f"t{at}" for at in range(len(specification.examples_before)))

    def read(query: str) -> Rows:
        runner.run(query)
        return tuple(staging.execute_own(f"SELECT COLUMNS(*)::VARCHAR FROM {runner.result()}"))

    try:
        with explained():
            for name, example in zip(names, specification.examples_before, strict=True):
                runner.stage(name, _query(example))
            setting = Setting(language, tuple(Relation(name, runner.tables()[name]) for name in names))
            step = Step(specification.id, names, "outcome", parameters)
            runner.run(with_rows(partial(statement_for, library, step), setting, read))
            relation = runner.output("outcome") or ""
            columns = tuple(column.name for column in columns_of(staging.cursor, relation))
            rows = staging.execute_own(f"SELECT COLUMNS(*)::VARCHAR FROM {relation} LIMIT {len(after.rows) + 100}")
    except Cancelled:
        raise
    except TablemillError as error:
        return str(error)
    if columns != after.columns:
        return f"It gives the columns {list(columns)}, not {list(after.columns)}."
    if _tally(rows) != _tally(after.cells()):
        return f"It gives the rows {[list(row) for row in rows[:10]]}, not {after.cells()[:10]}."
    return None


def _query(example: Example) -> str:
    """A column has the first type that all its cells fit."""
    rows, values = example.cells(), []
    for at, name in enumerate(example.columns):
        cells = [row[at] for row in rows]
        filled = [cell for cell in cells if cell is not None]
        fitting = (type for type, shape in _TYPES.items() if filled and all(re.fullmatch(shape, c) for c in filled))
        texts = ", ".join("NULL" if cell is None else quote_text(cell) for cell in cells)
        values.append(f"unnest([{texts}]::VARCHAR[])::{next(fitting, 'VARCHAR')} AS {quote_name(name)}")
    return f"SELECT {', '.join(values)}"


def _tally(rows: Iterable[Sequence[str | None]]) -> Counter[tuple[str | None, ...]]:
    return Counter(tuple(map(_comparable, row)) for row in rows)


def _comparable(cell: str | None) -> str | None:
    """Numbers count as numbers, to twelve digits."""
    if cell and re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?", cell):
        return f"{float(cell) + 0:.12g}"
    return cell.lower() if cell and re.fullmatch(_TYPES["BOOLEAN"], cell) else cell
