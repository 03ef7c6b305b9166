"""Work on Storage as the window does it: in the background, with progress, and with an offer to undo it."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from PySide6.QtWidgets import QRadioButton, QWidget

from tablemill.api.operation import Operation, Outcome
from tablemill.api.operations.files import ReloadTable, UploadFiles
from tablemill.api.operations.storage import Redo, Undo
from tablemill.api.operations.transfers import LoadTable
from tablemill.model.changes import StorageChange, UndoState
from tablemill.model.errors import Cancelled, ChangeWasRead, explain
from tablemill.model.imports import IMPORT_SUFFIXES
from tablemill.model.tables import Table
from tablemill.model.task import Task
from tablemill.model.updates import Choice
from tablemill.model.wording import counted
from tablemill.ui.components.session import ProjectSession, topic_of
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.background import Failure, Lane
from tablemill.ui.kit.dialogs import Dialog
from tablemill.ui.kit.widgets import ElidedLabel, ProgressBar, column, label, panel, row

T = TypeVar("T")
_DATABASES = "Databases (*.sqlite *.sqlite3 *.db *.duckdb)"
FILE_FILTER = f"Tables ({' '.join(f'*{suffix}' for suffix in IMPORT_SUFFIXES)});;{_DATABASES};;All files (*)"


def change_storage(
    session: ProjectSession,
    operation: Operation[T],
    then: Callable[[T], str],
    failed: Callable[[Failure], object] | None = None,
    undo_keys: tuple[str, ...] = (),
) -> Task:
    """Changes Storage in the background, and offers Undo. `then` turns the result into the notice's text.

    For an import or a load, the first line of that gets the numbers of rows.
    """

    def announce(outcome: Outcome[T]) -> None:
        made = [change for change in outcome.changes.storage if change.standing is UndoState.DONE]
        undo = Action("Undo", partial(reverse_change, session, made[-1]), undo_keys) if made else None
        session.refresh()
        text = then(outcome.result)
        if isinstance(operation, UploadFiles | ReloadTable | LoadTable):
            headline, *more = text.split("\n")
            result: Any = outcome.result
            rows = outcome.changes.rows_of(result if isinstance(result, list) else [result])
            text = "\n".join([f"{headline}: {rows}", *more])
        session.tell(text, undo)

    work = partial(session.project.apply, operation)
    return session.background.run(work, announce, failed=failed, lane=Lane.WRITE, topic=topic_of(operation))


def reverse_change(session: ProjectSession, change: StorageChange) -> None:
    """Undoes a change, or redoes one that is undone."""
    is_redo = change.standing is UndoState.UNDONE

    def announce(now: StorageChange) -> None:
        text = f'{"Redid" if is_redo else "Undid"} "{now.origin.description}"'
        session.tell(text, Action("Undo" if is_redo else "Redo", partial(reverse_change, session, now)))

    def explain_refusal(error: Failure) -> None:
        with_runs = Action("Undo those too", partial(session.apply, Undo(change.id, with_later_runs=True), announce))
        if not isinstance(error, Cancelled):
            session.warn(explain(error), with_runs if isinstance(error, ChangeWasRead) else None)

    session.apply(Redo(change.id) if is_redo else Undo(change.id), announce, failed=explain_refusal)


def ask_about_history(parent: QWidget, name: str, text: str, then: Callable[[Choice], object]) -> None:
    """Offers the two ways on, where bringing something up to date would lose rows that nothing can make again."""
    keep, rebuild = QRadioButton("Apply to new rows only"), QRadioButton("Rebuild from what is there")
    keep.setChecked(True)
    dialog = Dialog(
        parent,
        f"Keep the history of {name}?",
        "Continue",
        lambda: then(Choice.NEW_ROWS_ONLY if keep.isChecked() else Choice.REBUILD),
    )
    kept = label("The earlier rows stay as they are.", "muted", wrap=True)
    rebuilt = label(
        "The earlier rows are replaced by what the sources give today. Undo brings them back.", "muted", wrap=True
    )
    options = (
        column(each, row(why, margins=(22, 0, 0, 0)), spacing=2) for each, why in ((keep, kept), (rebuild, rebuilt))
    )
    dialog.add(label(text, wrap=True), *options)
    dialog.open()


class WorkDialog(Dialog):
    """Stays open while its work runs, so that a failure can be mended where it was made. Cancel stops the work."""

    def __init__(
        self, parent: QWidget, session: ProjectSession, title: str, verb: str, start: Callable[[], object]
    ) -> None:
        """`start` checks the fields, and calls `change` or `run`."""
        super().__init__(parent, title, verb, start)
        self._session = session
        self._task: Task | None = None
        self._activity = ElidedLabel(role="muted")
        self._bar = ProgressBar()
        self._progress = panel(row(self._bar, self._activity, spacing=10))
        self.footer.insertWidget(0, self._progress)
        self._progress.hide()
        session.background.activity_changed.connect(self._show_progress)

    def change(self, operation: Operation[T], then: Callable[[T], str], undo_keys: tuple[str, ...] = ()) -> None:
        """Applies an operation that changes Storage, as `change_storage` does."""
        self._set_task(change_storage(self._session, operation, partial(self._finish, then), self._fail, undo_keys))

    def run(self, work: Callable[[Task], T], then: Callable[[T], object]) -> None:
        """Runs other work, such as an export."""
        self._set_task(self._session.background.run(work, partial(self._finish, then), failed=self._fail))

    def accept(self) -> None:
        if self._task is None:
            self._attempt()

    def reject(self) -> None:
        if self._task:
            self._task.cancel()
        else:
            super().reject()

    def _finish(self, then: Callable[[Any], T], result: object) -> T:
        self._set_task(None)
        self.done(Dialog.DialogCode.Accepted)
        return then(result)

    def _fail(self, error: Failure) -> None:
        self._set_task(None)
        self.show_error("Cancelled. Nothing was changed." if isinstance(error, Cancelled) else explain(error))

    def _set_task(self, task: Task | None) -> None:
        self._task = task
        self.ok.setEnabled(task is None)
        self._show_progress()

    def _show_progress(self) -> None:
        work = next((work for work in self._session.background.pending if work.task is self._task), None)
        self._progress.setVisible(work is not None)
        text, fraction = work.progress if work and work.progress else ("", None)
        self._activity.setText(text)
        self._bar.show_fraction(fraction)


def import_summary(tables: list[Table]) -> str:
    what = str(tables[0].id) if len(tables) == 1 else counted(len(tables), "table")
    return f"Imported {what}"
