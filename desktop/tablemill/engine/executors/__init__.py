"""Where a job's codes run. A language says what a script is written in; an executor says where it runs."""

from tablemill.engine.executors.executor import Executor
from tablemill.model.transformation import Transformation


def executor_for(document: Transformation) -> type[Executor]:
    """Chooses where the codes run. An executor's module is imported only when a job needs it."""
    if document.connection:
        from tablemill.engine.executors.remote.executor import RemoteExecutor

        return RemoteExecutor
    if document.language.is_sql:
        from tablemill.engine.executors.local.executor import LocalExecutor

        return LocalExecutor
    from tablemill.engine.executors.process.executor import ProcessExecutor

    return ProcessExecutor
