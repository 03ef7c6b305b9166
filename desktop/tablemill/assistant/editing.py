"""The tools that propose a change to a transformation or a report."""

from contextlib import nullcontext
from dataclasses import replace
from typing import Annotated, Any, Literal

from msgspec import Meta, structs

from tablemill.api import Project
from tablemill.api.operation import Operation
from tablemill.api.operations import documents, reports, transformations
from tablemill.assistant.answers import Answer, Refusal, reading_no_rows
from tablemill.assistant.previews import checked, errors_in, preview_run
from tablemill.assistant.proposals import Changing, Proposal, difference_in
from tablemill.assistant.requests import ConfigId, Inputs, Outputs, Script, TableIdText
from tablemill.model.changes import DocumentChange
from tablemill.model.checks import Check
from tablemill.model.documents import Saved
from tablemill.model.kbagent import KbagentEdit
from tablemill.model.languages import Language
from tablemill.model.reports import Part, Report, ReportFilter
from tablemill.model.steps import steps_of
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation, refuse_server_run
from tablemill.reports.problems import ReportTables

Why = Annotated[str, Meta(description="A few words for the list of versions.", max_length=200)]


class CreateTransformation(Changing, frozen=True):
    """Creates a transformation with its code and mappings. It does not run it."""

    name: str
    script: Script
    inputs: Inputs = ()
    outputs: Outputs = ()
    language: Literal["duckdb", "snowflake", "bigquery", "python", "r"] = "duckdb"
    description: str = ""

    def propose(self, project: Project, task: Task) -> Proposal:
        fields: dict[str, Any] = structs.asdict(self) | {"language": Language(self.language)}
        return checked_edit(project, transformations.CreateTransformation(**fields), task)


class EditTransformation(Changing, frozen=True):
    """Changes a transformation's code, mappings or name. What is not given stays. It does not run it."""

    config_id: ConfigId
    script: Script | None = None
    script_edits: Annotated[
        tuple[KbagentEdit, ...], Meta(description="In place of script. b0.c1 is the first block's second code.")
    ] = ()
    inputs: Inputs | None = None
    outputs: Outputs | None = None
    name: str | None = None
    description: str | None = None
    change_description: Why = "Edited"

    def propose(self, project: Project, task: Task) -> Proposal:
        fields = structs.asdict(self)
        return checked_edit(project, transformations.EditTransformation(fields.pop("config_id"), **fields), task)


class SetChecks(Changing, frozen=True):
    """Replaces the checks that one output of a transformation must pass before it is published."""

    config_id: ConfigId
    table_id: TableIdText
    checks: tuple[Check, ...]

    def propose(self, project: Project, task: Task) -> Proposal:
        return checked_edit(project, transformations.SetChecks(self.config_id, self.table_id, self.checks), task)


class CreateReport(Changing, frozen=True):
    """Creates a report of key figures, charts, pivots, tables and texts. It writes no file."""

    name: str
    description: str = ""
    parts: tuple[Part, ...] = ()
    filters: tuple[ReportFilter, ...] = ()

    def propose(self, project: Project, task: Task) -> Proposal:
        _check_names(project, self.parts, task)
        return propose_edit(project, reports.CreateReport(**structs.asdict(self)), task, reads_rows=True)


class EditReport(Changing, frozen=True):
    """Adds, replaces or removes parts and filters of a report. It writes no file."""

    config_id: ConfigId
    parts: Annotated[tuple[Part, ...], Meta(description="Each replaces the part with its id, or is added.")] = ()
    filters: tuple[ReportFilter, ...] = ()
    remove_parts: Annotated[tuple[str, ...], Meta(description="By id.")] = ()
    remove_filters: Annotated[tuple[str, ...], Meta(description="By column.")] = ()
    change_description: Why = "Edited"

    def propose(self, project: Project, task: Task) -> Proposal:
        _check_names(project, self.parts, task)
        fields = structs.asdict(self)
        return propose_edit(project, reports.EditReport(fields.pop("config_id"), **fields), task, reads_rows=True)


class RestoreVersion(Changing, frozen=True):
    """Makes an earlier version of a transformation or a report the newest."""

    config_id: ConfigId
    version: int
    kind: Literal["transformation", "report"] = "transformation"

    def propose(self, project: Project, task: Task) -> Proposal:
        operation = documents.RollBackDocument(self.kind, self.config_id, self.version)
        return replace(checked_edit(project, operation, task), is_sound=True)  # another try would not mend it


def propose_edit(project: Project, operation: Operation[Any], task: Task, reads_rows: bool = False) -> Proposal:
    """For an operation that changes one document. The errors of one that `reads_rows` may quote them."""

    def basis(task: Task) -> list[DocumentChange]:
        with nullcontext() if reads_rows else reading_no_rows():
            return project.preview(operation, task).changes.documents

    if not (changes := basis(task)):
        raise Refusal("That would change nothing.")
    (change,) = changes
    _refuse_reach_outside(change)
    name = next(side.name for side in (change.before, change.after) if side)
    verb = "Change" if change.before and change.after else "Create" if change.after else "Delete"
    return Proposal(
        summary=f'{verb} the {change.kind} "{name}".',
        documents=changes,
        difference=difference_in(project, changes),
        operation=operation,
        basis=basis,
        seen=changes,
        report=_saved,
    )


def checked_edit(project: Project, operation: Operation[Any], task: Task) -> Proposal:
    """The proposal of a transformation also has its problems, and the rows that a run would change."""
    proposal = propose_edit(project, operation, task)
    (change,) = proposal.documents
    if not isinstance(document := change.after, Transformation):
        return proposal
    report = checked(project, document, task)
    errors, has_steps = errors_in(report), bool(steps_of(document))
    earlier = checked(project, change.before, task).findings if isinstance(change.before, Transformation) else []
    new = {each.problem.message for each in report.findings if each.is_error} - {e.problem.message for e in earlier}
    problems = errors_in(project.catalog.check(document, task)) if has_steps else errors
    tables, failure, note = ((), "", "") if problems else preview_run(project, document, task)
    trust = "" if document.language.is_sql else "Saving this script does not trust it. Run it once in the window."
    hints = [str(each.problem) for each in report.findings if not each.is_error]
    return replace(
        proposal,
        notes=list(filter(None, [*hints, trust, note])),
        problems=problems,
        failure=failure,
        tables=tables,
        is_sound=has_steps or not new,  # the SQL of steps is generated anew, and may then be right
        feedback=Answer({"error": "\n".join(errors) or None}, {"error": "\n".join(problems) or failure or None}),
    )


def _refuse_reach_outside(change: DocumentChange) -> None:
    """An earlier version may name a server or a file."""
    for side in (change.before, change.after):
        if isinstance(side, Transformation):
            with reading_no_rows():
                refuse_server_run(side)
    before, after = (set(side.links) if isinstance(side, Report) else set() for side in (change.before, change.after))
    if after - before:
        raise Refusal("That would link the report to a file, which only the user can do.")


def _check_names(project: Project, parts: tuple[Part, ...], task: Task) -> None:
    """The operation finds these too, but among errors that may quote a value."""
    if problems := ReportTables(Report(name="", parts=parts), project.storage.tables(task)).problems():
        raise Refusal("\n".join(problems))


def _saved(saved: Saved[Any] | None) -> Answer:
    return Answer(
        {"config_id": saved.document.id, "version": saved.version} if saved else {"note": "It is in the trash."}
    )
