"""Chooses a job's executor."""

from tablemill.engine.executors.executor import Executor
from tablemill.model.languages import Language
from tablemill.model.transformation import Transformation


def executor_for(document: Transformation) -> type[Executor]:
    """Chooses where the codes run. An executor's module is imported only when a job needs it."""
    if document.connection and document.language is Language.SPARK:
        from tablemill.engine.executors.spark.sql_executor import SparkSqlExecutor

        return SparkSqlExecutor
    if document.connection and document.language is Language.PYTHON:
        from tablemill.engine.executors.spark.python_executor import SparkPythonExecutor

        return SparkPythonExecutor
    if document.connection:
        from tablemill.engine.executors.remote.executor import RemoteExecutor

        return RemoteExecutor
    if document.language.is_sql:
        from tablemill.engine.executors.local.executor import LocalExecutor

        return LocalExecutor
    if document.language is Language.OPENREFINE:
        from tablemill.engine.executors.openrefine.executor import OpenRefineExecutor

        return OpenRefineExecutor
    from tablemill.engine.executors.process.executor import ProcessExecutor

    return ProcessExecutor
