"""What can be known about a script without running any of it."""

import ast
import warnings
from collections.abc import Iterator

from tablemill.engine.checking.binding import Binding, bind_inputs
from tablemill.engine.executors.openrefine.recipes import problems_of
from tablemill.engine.executors.process.inputs import check_file_name
from tablemill.engine.executors.process.program import Program
from tablemill.model.errors import InvalidInput
from tablemill.model.jobs import Problem
from tablemill.model.languages import Language
from tablemill.model.packages import check_packages
from tablemill.model.tables import Column
from tablemill.model.transformation import Transformation
from tablemill.sql.editor.scope import Relation, by_name
from tablemill.storage.catalog import Catalog


def bind_script(document: Transformation, catalog: Catalog, unsure_ids: set[str]) -> Binding:
    binding = Binding(may_make_anything=True)
    inputs = bind_inputs(document, catalog, unsure_ids, binding)
    chosen = {m.destination: m.columns or [c.destination or c.source for c in m.column_types] for m in document.inputs}
    relations = [
        Relation(i.name, tuple(Column(n, "") for n in chosen.get(i.name, ())) or i.table.columns) for i in inputs
    ]
    tables = {**binding.tables, **by_name(relations)}
    binding.before = {index: tables for index, _ in enumerate(document.codes())}
    binding.tables = {}
    so_far = repr([(each.query, each.table.version) for each in inputs])
    for index, _, code in document.enabled_codes():
        so_far = f"{hash((so_far, code.script))}"
        binding.signatures[index] = so_far.encode()
    if document.language is Language.OPENREFINE:
        binding.problems += problems_of(document)
        return binding
    try:
        check_packages(document.packages)
        for each in () if document.connection else inputs:
            check_file_name(each.name)
    except InvalidInput as error:
        binding.problems.append(Problem(str(error)))
    if document.language is Language.PYTHON:
        binding.problems += _python_problems(Program(document))
    return binding


def _python_problems(program: Program) -> Iterator[Problem]:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(program.source)
    except SyntaxError as error:
        yield Problem(f"{type(error).__name__}: {error.msg}", program.place(error.lineno or 1, error.offset or 1))
    except (ValueError, RecursionError, MemoryError):
        yield Problem("The script is nested too deeply, or holds a character that Python cannot read.")
