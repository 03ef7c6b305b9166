"""Opens and creates projects, carries out operations, and has the few calls that a notebook needs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tablemill.api.operation import Operation, Outcome, R
from tablemill.api.operations.jobs import RunTransformation
from tablemill.api.services import Services
from tablemill.files.stream import RowStream
from tablemill.model.changes import DocumentChange
from tablemill.model.errors import InvalidInput, TablemillError
from tablemill.model.jobs import Job, succeeded
from tablemill.model.names import TableId
from tablemill.model.tables import Table
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.model.updates import UpdateItem
from tablemill.project.folder import ProjectFolder
from tablemill.storage.catalog import Catalog
from tablemill.storage.layout import view_of
from tablemill.storage.loading import Load

if TYPE_CHECKING:
    import polars


class Project(Services):
    def __init__(self, path: Path | str) -> None:
        super().__init__(path)
        with suppress(TablemillError, OSError):  # it still opens, and the next operation tries again and says why
            self._finish_renames(Task())
            if (self.private_folder / "scripts.token").exists():
                from tablemill.api.trust import adopt_project_trust

                adopt_project_trust(self)

    @classmethod
    def create(cls, path: Path | str, example: str | None = None) -> Self:
        """Makes `path` a project: empty, or a copy of the named example."""
        from tablemill.api.examples import find_example, install_example

        source = find_example(example) if example else None
        project = cls(ProjectFolder.create(Path(path)).path)
        if source:
            install_example(source, project)
        return project

    def apply(self, operation: Operation[R], task: Task | None = None) -> Outcome[R]:
        """Carries an operation out. A refusal is raised as a `TablemillError`."""
        task = (task or Task()).for_operation(is_preview=False)
        self._finish_renames(task.for_operation(is_preview=False))
        outcome = Outcome(operation.perform(self, task), task.changes)
        if operation.is_users_own and not (task.is_preview or task.is_assistant):
            for change in filter(_may_need_trust, task.changes.documents):
                from tablemill.api.trust import trust_own_edit

                with suppress(OSError):  # with no place to note the trust, the window asks for it
                    trust_own_edit(self, change, operation.gives_whole_script)
        return outcome

    def preview(self, operation: Operation[R], task: Task | None = None) -> Outcome[R]:
        """Answers and refuses as `apply` would, by the same code, but changes nothing and runs no transformation."""
        return self.apply(operation, (task or Task()).for_operation(is_preview=True))

    def run(self, transformation_id: str, variables: Mapping[str, object] | None = None, value_set: str = "") -> Job:
        """Runs a transformation and waits for it. A failure raises `JobFailed`."""
        texts = {name: str(value) for name, value in (variables or {}).items()}
        return succeeded(self.apply(RunTransformation(transformation_id, texts, value_set)).result)

    def read(self, table_id: str) -> "polars.DataFrame":
        import polars  # slow to load, and only a notebook needs it

        from tablemill.engine.executors.process.frames import for_polars

        with self.database.reading(Task()) as cursor:
            table = Catalog(cursor).get(TableId.parse(table_id))
            query = f"SELECT {', '.join(map(for_polars, table.columns))} FROM {view_of(table.id)}"
            return polars.DataFrame(RowStream(cursor, query))

    def write(
        self, table_id: str, frame: "polars.DataFrame", incremental: bool = False, primary_key: Sequence[str] = ()
    ) -> Table:
        """Creates or replaces the table, or adds to it. It can be undone like any change to Storage."""
        import polars

        from tablemill.engine.executors.process.child.frames import storable

        key = (primary_key,) if isinstance(primary_key, str) else tuple(primary_key)
        try:
            frame = storable(frame.lazy(), table_id, takes_durations=True).collect()
        except (TypeError, ValueError, polars.exceptions.InvalidOperationError) as error:
            raise InvalidInput(str(error)) from error
        with self.storage.changing("A Python script", Task()) as change:
            change.cursor.register("frame", _ArrowStream(frame))
            return change.load(TableId.parse(table_id), "frame", Load(incremental, key, may_change_key=not incremental))

    def _finish_renames(self, task: Task) -> None:
        """Those of a process that was killed."""
        if self.folder.unfinished_renames.exists() and not task.is_preview:
            from tablemill.api.renames import finish_renames

            finish_renames(self, task)

    def _update(self) -> list[UpdateItem]:
        from tablemill.api.operations.updates import Update

        return self.apply(Update()).result.done

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _may_need_trust(change: DocumentChange) -> bool:
    """Any shared code may be linked from a transformation that runs on a server."""
    is_code = isinstance(change.after, Transformation) and not change.after.is_local_sql
    return is_code or change.kind in ("flow", "shared code")


class _ArrowStream:
    """Hides that it is a Polars frame, which DuckDB would convert through pyarrow."""

    def __init__(self, frame: "polars.DataFrame") -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__()
