"""The tools that propose a change to the tables: runs, updates and undo."""

from dataclasses import replace
from functools import partial
from typing import Annotated

from msgspec import Meta, field

from tablemill.api import Project
from tablemill.api.operations import documents, jobs, storage, updates
from tablemill.assistant.answers import Answer, Refusal, job_answer, reading_no_rows
from tablemill.assistant.editing import propose_edit
from tablemill.assistant.previews import checked, errors_in, preview_run
from tablemill.assistant.proposals import Changing, Proposal, difference_in
from tablemill.assistant.requests import ConfigId
from tablemill.engine.resolving import resolve
from tablemill.model.changes import Changes, StorageChange, TableChange, UndoState
from tablemill.model.shared_code import linked
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation, refuse_server_run
from tablemill.model.trust import script_to_read
from tablemill.model.updates import UpdateReport
from tablemill.model.variables import Values
from tablemill.model.wording import counted


class RunJob(Changing, frozen=True):
    """Runs one transformation, and publishes its outputs to Storage."""

    config_id: ConfigId
    variables: Annotated[dict[str, str], Meta(description="For this run, and for SQL only.")] = field(
        default_factory=dict
    )
    value_set: str = ""

    def propose(self, project: Project, task: Task) -> Proposal:
        def basis(task: Task) -> tuple[Transformation, object]:
            with reading_no_rows():
                document = project.transformations.get(self.config_id)
            return linked(document, project.shared_code.listing().documents), _all_data(project, task)

        seen = document, _ = basis(task)
        with reading_no_rows():
            values = document.values(self.value_set, self.variables)
            _check_may_run(project, document, values)
        if self.variables and not document.language.is_sql:
            raise Refusal("Only the user can give values to a script.")
        errors = errors_in(checked(project, replace(document, variables=values), task))
        tables, failure, note = preview_run(project, document, task, values)
        resolved = resolve(document, values).document
        written = ", ".join(mapping.destination for mapping in resolved.outputs)
        notes = [
            f"It writes {written}." * bool(written),
            *(f"{name} = {text!r}" for name, text in values.items()),
            note,
        ]
        return Proposal(
            summary=f'Run the transformation "{document.name}".',
            notes=list(filter(None, notes)),
            code=script_to_read(resolved),
            failure=failure,
            problems=[] if document.is_local_sql else errors,
            tables=tables,
            feedback=Answer({"error": "\n".join(errors) or None}, {"error": failure or None}),
            operation=jobs.RunTransformation(document.id, self.variables, self.value_set),
            basis=basis,
            seen=seen,
            report=partial(job_answer, error_key="error"),
        )


class Update(Changing, frozen=True):
    """Reloads the linked tables whose source has changed, and runs all that is out of date. It writes no file."""

    table_id: Annotated[str, Meta(description="Only what this table needs.")] = ""

    def propose(self, project: Project, task: Task) -> Proposal:
        operation = updates.Update(self.table_id or None)

        def basis(task: Task) -> tuple[UpdateReport, list[Transformation], object]:
            snippets = project.shared_code.listing().documents
            scripts = [linked(each, snippets) for each in project.transformations.listing().documents]
            return project.preview(operation, task).result, scripts, _all_data(project, task)

        seen = plan, scripts, _ = basis(task)
        if not (plan.files or plan.databases or plan.transformations):
            raise Refusal("There is nothing to update.")
        by_id = {document.id: document for document in scripts}
        steps = [f"Reload {table_id} from its linked file or folder." for table_id in plan.files]
        steps += [
            f"Ask the database of {table_id} for its rows, and run what they change." for table_id in plan.databases
        ]
        steps += [_step(project, by_id[state.id], state.label) for state in plan.transformations]
        steps += [f'The files of the report "{report.name}" wait for your own Update.' for report in plan.reports]
        return Proposal(
            summary=f"Update {self.table_id or 'the project'}.",
            notes=["\n".join(steps)],
            operation=operation,
            basis=basis,
            seen=seen,
            report=_updated,
        )


class Undo(Changing, frozen=True):
    """Takes back the assistant's last change, be that an edit, a run or an update, or else the job that is named."""

    job_id: int | None = None

    def propose(self, project: Project, task: Task) -> Proposal:
        """For a job, or for a change of an earlier conversation. The toolbox knows those of this one."""
        if self.job_id is not None:
            with reading_no_rows():
                return propose_undo(project, Changes(storage=[project.storage.history.of_job(self.job_id, task)]), task)
        for change in _with_rows(project.storage.history.changes(task)):
            if change.origin.by_assistant and change.standing is UndoState.DONE:
                return propose_undo(project, Changes(storage=[change]), task)
        raise Refusal("The assistant has done nothing that can be undone. To take an edit back, use restore_version.")


def propose_undo(project: Project, applied: Changes, task: Task) -> Proposal:
    """Takes back all that one proposal changed. It refuses where that would discard later work."""
    if changes := _with_rows(applied.storage)[::-1]:
        return _propose_reversal(project, changes, task)
    (change,) = applied.documents
    store = project.documents(change.kind)
    if change.after is None:
        return propose_edit(project, documents.RestoreDocument(change.kind, change.id), task)
    with reading_no_rows():
        if store.get(change.id) != change.after:
            raise Refusal(f"{change.after.name} has been changed since. Go back in its versions instead.")
    if change.before is None:
        return propose_edit(project, documents.DeleteDocument(change.kind, change.id), task)
    description = f"Undo: {change.description}"
    return propose_edit(project, documents.SaveDocument(change.kind, change.after, change.before, description), task)


def is_in_force(project: Project, applied: Changes, task: Task) -> bool:
    """Whether there is something to undo, which the user has not taken back herself."""
    if changes := _with_rows(applied.storage):
        return changes[-1] in project.storage.history.changes(task)
    for change in applied.documents:
        stored = (each for each in project.documents(change.kind).listing().documents if each.id == change.id)
        return next(stored, None) != change.before
    return False


def _propose_reversal(project: Project, changes: list[StorageChange], task: Task) -> Proposal:
    is_redo = changes[0].standing is UndoState.UNDONE
    operation = storage.ReverseChanges(tuple(change.id for change in changes), is_redo)

    def basis(task: Task) -> Changes:
        with reading_no_rows():
            return project.preview(operation, task).changes

    seen, names = basis(task), ", ".join(f'"{change.origin.description}"' for change in changes)
    return Proposal(
        summary=f"{'Redo' if is_redo else 'Undo'} {names} in Storage.",
        notes=list(map(_table_step, seen.tables)),
        difference=difference_in(project, [change for change in seen.documents if change.kind != "typed table"]),
        operation=operation,
        basis=basis,
        seen=seen,
        report=lambda _: Answer({"redone" if is_redo else "undone": names}),
    )


def _check_may_run(project: Project, document: Transformation, values: Values) -> None:
    """The job refuses the same, but the user need not be asked first."""
    refuse_server_run(document)
    if not (document.is_local_sql or project.scripts.trust.covers(document, values)):
        raise Refusal(f"{document.name} is not trusted. The user must first run this script in the window.")


def _step(project: Project, document: Transformation, why: str) -> str:
    try:
        with reading_no_rows():
            _check_may_run(project, document, document.variables)
    except Refusal as refusal:
        return f"{refusal} It does not run, and nor does what depends on it."
    written = ", ".join(mapping.destination for mapping in resolve(document).document.outputs)
    return f'Run "{document.name}" ({why})' + (f", which writes {written}." if written else ".")


def _updated(report: UpdateReport) -> Answer:
    done = [{"id": item.id, "outcome": item.outcome, "job_id": item.job_id} for item in report.done]
    failed = ", ".join(item.name for item in report.done if not item.went_well)
    facts = {"done": done, "error": f"Not updated: {failed}." if failed else None}
    return Answer(facts, {"done": [each | {"text": item.text} for each, item in zip(done, report.done, strict=True)]})


def _all_data(project: Project, task: Task) -> object:
    """It differs after any change to Storage, and to the macros of steps."""
    return project.storage.history.changes(task)[:1], project.catalog.library()


def _with_rows(changes: list[StorageChange]) -> list[StorageChange]:
    """Without the housekeeping that a job may begin with."""
    return [change for change in changes if change.tables or change.origin.job_id]


def _table_step(change: TableChange) -> str:
    before, after = (counted(table.row_count, "row") if table else "no table" for table in change)
    return f"{next(table.id for table in change if table)}: {before} → {after}"
