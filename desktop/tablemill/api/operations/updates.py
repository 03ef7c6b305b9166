"""Running exactly what is out of date."""

import time

from tablemill.api.operation import Operation
from tablemill.api.operations.files import ReloadTable
from tablemill.api.parts import ProjectParts
from tablemill.api.updates import graph_of
from tablemill.engine.updates.definition import Definition
from tablemill.engine.updates.graph import Graph
from tablemill.engine.updates.staleness import Judge
from tablemill.model.errors import Cancelled, TablemillError, explain
from tablemill.model.jobs import Status
from tablemill.model.mappings import is_pattern
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.model.updates import Cause, UpdateItem, UpdateOutcome, UpdateReport
from tablemill.project.up_to_date import is_up_to_date, note_up_to_date


class Update(Operation[UpdateReport], frozen=True):
    """Reloads the linked files that changed and runs what is out of date, in the project or for one table.

    A failure stops only what depends on it, and is in the report. A preview only says what is out of date, and why.
    """

    table_id: str | None = None

    def perform(self, project: ProjectParts, task: Task) -> UpdateReport:
        table_id, began = TableId.parse(self.table_id) if self.table_id else None, time.time_ns()
        if table_id is None and is_up_to_date(project.path):
            return UpdateReport()
        with project.database.holding(task):  # so another process cannot do the same work between our look and our run
            documents, damaged = project.transformations.listing()
            definitions = project.updates.definitions(documents)
            plan = project.updates.plan(definitions, table_id, task)
            report = UpdateReport(plan.changed_files, list(plan.states.values()))
            if not task.is_preview:
                if not (table_id or plan.states or plan.changed_files or damaged):
                    note_up_to_date(project.path, plan.linked_files, began)
                _carry_out(project, report, plan.graph, {each.id: each for each in documents}, definitions, task)
        report.done.extend(UpdateItem(id, id, UpdateOutcome.FAILED, why) for id, why in damaged.items() if not table_id)
        return report


def _carry_out(
    project: ProjectParts,
    report: UpdateReport,
    graph: Graph,
    documents: dict[str, Transformation],
    definitions: dict[str, Definition],
    task: Task,
) -> None:
    """Does what the report found to be due, and adds to it what was done."""
    report.done.extend(_reload(project, table_id, task) for table_id in report.files)
    missing = {item.id for item in report.done if not item.went_well}
    stopped: dict[str, str] = {}  # the name of the failure behind each transformation that did not run well
    for state in report.transformations:
        id, name = state.id, state.name
        causes = [stopped[need] for need in graph.needs[id] if need in stopped]
        causes += [f"the reload of {each}" for each in graph.access[id].sources if each in missing]
        if state.cause is Cause.CYCLE:
            report.done.append(UpdateItem(id, name, UpdateOutcome.FAILED, state.reasons[0].text))
            stopped[id] = name
        elif causes:
            report.done.append(UpdateItem(id, name, UpdateOutcome.SKIPPED, f"It depends on {causes[0]}, which failed."))
            stopped[id] = causes[0]
        elif item := _run_if_due(project, documents[id], graph, definitions, task):
            report.done.append(item)
            stopped |= {} if item.went_well else {id: name}


def _run_if_due(
    project: ProjectParts, document: Transformation, graph: Graph, definitions: dict[str, Definition], task: Task
) -> UpdateItem | None:
    """Judges it again first, because what ran before it may have changed its inputs or left them alone."""
    fellows = [writer for table_id in graph.access[document.id].writes for writer in graph.writers[table_id]]
    evidence = project.updates.evidence({id: definitions[id] for id in (document.id, *fellows)}, task)
    if any(is_pattern(mapping.source) for mapping in definitions[document.id].resolved.document.inputs):
        graph = graph_of(definitions, evidence)
    judge = Judge(graph, definitions, evidence)
    reasons = [reason for reason in judge.reasons(document.id) if reason.cause is not Cause.FAILED]
    if not reasons:
        return None
    job = project.jobs.run(document, task, repair=judge.repair(document.id, reasons))
    if job.status is Status.CANCELLED:
        raise Cancelled
    why = (reason.text for reason in reasons if reason.cause is not Cause.NEVER_RUN)
    text = str(job.problem) if job.problem else " ".join(why) or "That was its first good run."
    outcome = UpdateOutcome.FAILED if job.problem else UpdateOutcome.RAN
    return UpdateItem(document.id, document.name, outcome, text, job.id)


def _reload(project: ProjectParts, table_id: str, task: Task) -> UpdateItem:
    try:
        ReloadTable(table_id).perform(project, task)
    except Cancelled:
        raise
    except (TablemillError, OSError) as error:
        return UpdateItem(table_id, table_id, UpdateOutcome.FAILED, f"Its linked file cannot be read. {explain(error)}")
    return UpdateItem(table_id, table_id, UpdateOutcome.RELOADED, "Its linked file has changed.")
