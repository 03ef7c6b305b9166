"""A job's codes in Spark SQL. Each step is generated just before it runs, for the columns that it then finds."""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from tablemill.dialects.server.statements import server_statements
from tablemill.engine.executors.remote.executor import RemoteExecutor
from tablemill.engine.staging.runner import Outcome
from tablemill.model.connections import ServerError
from tablemill.model.errors import DamagedFile, InvalidInput, NotFound, SqlError
from tablemill.model.jobs import ProblemError
from tablemill.model.languages import Language
from tablemill.model.steps import Step, steps_of
from tablemill.project.seen_columns import SeenColumns
from tablemill.sql.editor.scope import Relation, by_name
from tablemill.sql.substitution import substitute

if TYPE_CHECKING:
    from tablemill.catalog.arguments import Rows
    from tablemill.catalog.library import StepLibrary
    from tablemill.engine.executors.spark.site import SparkSite


class SparkSqlExecutor(RemoteExecutor):
    _site: "SparkSite"

    def _run_codes(self) -> None:
        try:
            super()._run_codes()
        except ProblemError:
            self._remember_columns()
            raise
        self._remember_columns()

    def _run_code(self, index: int) -> Outcome:
        if not (step := next((step for at, _, step in steps_of(self._document) if at == index), None)):
            return super()._run_code(index)
        try:
            self._statements[index] = server_statements(self._sql_of(step), Language.SPARK)
            return super()._run_code(index)
        except (InvalidInput, NotFound, DamagedFile, SqlError) as error:  # its place is in SQL that no code holds
            raise SqlError(str(error)) from error

    def _sql_of(self, step: Step) -> str:
        from tablemill.engine.steps.generation import MOST_ROWS
        from tablemill.engine.steps.on_spark import spark_step

        site, values = self._site, {**self._document.variables, **self._recorder.job.variables}
        inputs = set(map(str.lower, step.inputs))
        tables = by_name(
            Relation(name, site.typed_columns(site.relation(name)) if name.lower() in inputs else ())
            for name in site.tables()
        )

        def read(query: str) -> "Rows":
            rows = site.rows(f"SELECT * FROM ({substitute(query, values, Language.SPARK).text}) LIMIT {MOST_ROWS}")
            return tuple(tuple(None if cell is None else str(cell) for cell in row) for row in rows)

        sql, _ = spark_step(self._library, step, self._document.with_variables(values), tables, read)
        return substitute(sql, values, Language.SPARK).text

    @cached_property
    def _library(self) -> "StepLibrary":
        from tablemill.catalog.library import read_library

        return read_library(self._job.database.folder)

    def _remember_columns(self) -> None:
        """The editor never asks the cluster, so it offers the columns that the last run has seen."""
        site, seen = self._site, {}
        with suppress(ServerError):
            for name in site.tables():
                seen[name.lower()] = site.typed_columns(site.relation(name))
        SeenColumns(self._job.database.folder, self._document.id).add(seen)
