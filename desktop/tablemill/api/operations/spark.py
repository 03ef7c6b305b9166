"""Moving a transformation to a Spark cluster."""

from dataclasses import replace

from tablemill.api.operation import Operation
from tablemill.api.services import Services
from tablemill.model.connections import System
from tablemill.model.errors import InvalidInput
from tablemill.model.spark_moves import Moved, ResultsDiffer, Translation
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation


class MoveToSpark(Operation[Moved], frozen=True):
    """Translates a DuckDB transformation to Spark SQL, and lets it run on a cluster from now on.

    Both versions first run on today's rows, publishing nothing, and the move is refused unless they give the same
    tables. A preview compares them too. Steps stay steps, and the version before the move stays in the history.
    """

    id: str
    connection: str  # the name of a connection to Spark

    def perform(self, project: Services, task: Task) -> Moved:
        from tablemill.engine.moving_to_spark import compare_results, translate

        connection, stored = project.connections.find(self.connection), project.transformations.get(self.id)
        if connection.system is not System.SPARK:
            raise InvalidInput(f"{connection.name} leads to {connection.system.label}, not to Spark.")
        local = project.jobs.linked(stored)
        translation = _with_notes(translate(local, project.database, task), stored)
        if translation.problem:
            raise InvalidInput(f"{stored.name} was not moved. {translation.problem}")
        project.connections.open(connection.id, task).version(task)
        moved = replace(translation.document, connection=connection.id)
        tables = tuple(compare_results(local, moved, project.database, task))
        if not all(table.is_same for table in tables):
            raise ResultsDiffer(stored.name, tables)

        def move(current: Transformation) -> Transformation:
            if current != stored:
                raise InvalidInput(f"{stored.name} was not moved, because it was edited during the comparison.")
            return moved

        if not task.is_preview:
            project.scripts.trust.add(moved, [moved.values(name) for name in ["", *moved.value_sets]])
        project.transformations.edit(self.id, move, f"Moved to {connection.name}", task)
        return Moved(translation.codes, tables, translation.notes)


def spark_translation(project: Services, document: Transformation, task: Task) -> Translation:
    """What a move would make of its codes. No cluster is asked."""
    from tablemill.engine.moving_to_spark import translate

    return _with_notes(translate(project.jobs.linked(document), project.database, task), document)


def _with_notes(translation: Translation, stored: Transformation) -> Translation:
    shared = (code.name for _, code in stored.codes() if code.is_shared)
    notes = (f'The shared code "{name}" becomes a copy, which later edits to it do not reach.' for name in shared)
    return translation._replace(notes=(*notes, *translation.notes))
