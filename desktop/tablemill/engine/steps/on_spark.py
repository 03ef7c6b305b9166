"""Steps on Spark. A macro writes DuckDB SQL as it does here, and that is translated, so a step means the same."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from tablemill.engine.checking.checker import Report
from tablemill.engine.steps.generation import UNFINISHED, setting_among, statement_of
from tablemill.model import edits
from tablemill.model.errors import InvalidInput, SqlError, TablemillError
from tablemill.model.steps import Step, step_in
from tablemill.model.tables import Column
from tablemill.model.transformation import Transformation
from tablemill.project.seen_columns import SeenColumns
from tablemill.sql.editor.scope import Relation, Relations

if TYPE_CHECKING:
    from tablemill.catalog.arguments import Rows
    from tablemill.catalog.library import StepLibrary


def spark_step(
    library: "StepLibrary",
    step: Step,
    document: Transformation,
    tables: Relations,
    read: Callable[[str], "Rows"] | None = None,
) -> tuple[str, tuple[Column, ...]]:
    """Its SQL, and the columns of its result. `read` answers the queries in Spark SQL that its macro asks."""
    from tablemill.catalog.rendering import ColumnsUnknown, with_rows

    setting = setting_among(library, step, document, tables)
    for table in (table for table in setting.inputs if not table.columns):
        raise ColumnsUnknown(f"The columns of {table.name} are known after a run or a preview.")
    generate = partial(statement_of, library, step.script())
    translate = partial(_translated, setting.inputs, tuple(document.variables.items()))
    sql = with_rows(generate, setting, lambda query: read(translate(query)[0])) if read else generate(setting)
    return translate(sql, step.result)


@lru_cache(maxsize=256)
def _translated(
    inputs: tuple[Relation, ...], variables: tuple[tuple[str, str], ...], sql: str, result: str = ""
) -> tuple[str, tuple[Column, ...]]:
    from tablemill.sql.to_spark.translator import Translator

    try:
        with closing(Translator({table.name: table.columns for table in inputs}, dict(variables))) as translator:
            return translator.translate(sql), translator.columns(result) if result else ()
    except SqlError as error:
        raise InvalidInput(f"This step cannot run on Spark. {error}") from error


def with_spark_steps(
    report: Report, library: Callable[[], "StepLibrary"], project: Path
) -> tuple[Report, dict[int, TablemillError]]:
    """Generates what can be without the cluster, from Storage's columns and from those that the last run has seen."""
    document, binding, failures = report.document, report.binding, dict[int, TablemillError]()
    seen, before = SeenColumns(project, document.id).tables(), dict(binding.before)

    def known(tables: Relations) -> Relations:
        """A table on the cluster has no types here, even if its mapping names its columns."""
        return {
            key: table if table.columns and table.columns[0].type else table._replace(columns=seen.get(key, ()))
            for key, table in tables.items()
        }

    results: dict[str, Relation] = {}
    for index, _, code in document.enabled_codes():
        before[index] = known({**before[index], **results})
        if step := step_in(code.script):
            from tablemill.catalog.rendering import ColumnsUnknown

            try:
                sql, seen[step.result.lower()] = spark_step(library(), step, document, before[index])
                document = edits.change(document, code.key, script=step.script(sql))
            except ColumnsUnknown:
                pass  # It keeps its SQL, and a run generates that anew.
            except TablemillError as error:
                failures[index], document = error, edits.change(document, code.key, script=step.script(UNFINISHED))
            results[step.result.lower()] = Relation(step.result)
    tables = known({**binding.tables, **results})
    binding = replace(binding, before=before, tables=tables, unsure={key for key in tables if not tables[key].columns})
    return report._replace(document=document, binding=binding), failures
