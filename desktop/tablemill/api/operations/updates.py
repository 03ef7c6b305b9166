"""Running exactly what is out of date."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from msgspec import field

from tablemill.api.operation import Operation
from tablemill.api.operations.files import ReloadTable
from tablemill.api.operations.storage import Undo
from tablemill.api.report_updates import ReportUpdates
from tablemill.api.services import Services
from tablemill.api.transfers import reload_table
from tablemill.api.updates import Survey, graph_of
from tablemill.engine.updates.batches import RunMode
from tablemill.engine.updates.graph import Graph
from tablemill.engine.updates.linked_files import forget_digests
from tablemill.engine.updates.staleness import Evidence, Judge
from tablemill.model.errors import Cancelled, HistoryAtRisk, NotFound, TablemillError, explain
from tablemill.model.folders import ColumnsRenamed, file_changes
from tablemill.model.jobs import Job, Status
from tablemill.model.mappings import is_pattern
from tablemill.model.names import TableId, match_name
from tablemill.model.tables import column_changes
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.model.updates import Cause, Choice, UpdateItem, UpdateOutcome, UpdateReport
from tablemill.storage.loading import Load
from tablemill.storage.parts import rows_of


class Update(Operation[UpdateReport], frozen=True):
    """Reloads linked files and databases that changed and runs what is out of date, in the project or for one table.

    An update of the project then writes the linked files of reports that are due, unless it is an assistant's.
    A failure stops only what depends on it, and is in the report. A preview only says what is out of date, and why.
    """

    table_id: str | None = None
    # What to do where history would be lost, by the id of a transformation or of a table with a linked file.
    choices: dict[str, Choice] = field(default_factory=dict)
    matches: dict[str, str] = field(default_factory=dict)  # as in an upload, for each folder that asks about the column

    def perform(self, project: Services, task: Task) -> UpdateReport:
        table_id = TableId.parse(self.table_id) if self.table_id else None
        forget_digests()
        with project.database.holding(task):  # so another process cannot do the same work between our look and our run
            documents, damaged = project.transformations.listing()
            damaged |= project.storage.typed_problems(task)
            update = _Update(project, documents, self.choices, self.matches, task)
            plan = project.updates.plan(update.definitions, table_id, task)
            if not task.is_preview and update.ask_databases(plan.from_databases):
                plan = project.updates.plan(update.definitions, table_id, task)
            report = UpdateReport(plan.changed_files, list(plan.states.values()), databases=plan.from_databases)
            deliveries = ReportUpdates(project, task)
            report.reports.extend([] if table_id else deliveries.due(plan.graph, {*plan.states, *plan.changed_files}))
            if not task.is_preview:
                while update.carry_out(plan):
                    plan = project.updates.plan(update.definitions, table_id, task)._replace(changed_files=[])
                report.done.extend(update.done.values())
                failures = {item.id: item.name for item in report.done if not item.went_well} | {i: i for i in damaged}
                delivers = not (table_id or task.is_assistant)
                report.done.extend(deliveries.deliver_due(plan.graph, failures) if delivers else [])
        report.done.extend([] if table_id else deliveries.damaged)
        report.done.extend(UpdateItem(id, id, UpdateOutcome.FAILED, why) for id, why in damaged.items() if not table_id)
        return report


class _Update:
    def __init__(
        self,
        project: Services,
        documents: list[Transformation],
        choices: dict[str, Choice],
        matches: dict[str, str],
        task: Task,
    ) -> None:
        self._project, self._task, self._documents = project, task, {each.id: each for each in documents}
        self.definitions = project.updates.definitions(documents)
        self._matches = {name.lower(): match for name, match in matches.items()}
        self.done: dict[str, UpdateItem] = {}
        self._choices = {id.lower(): choice for id, choice in choices.items()}
        known = [*self._documents, *(str(table.id) for table in project.storage.tables(task))] if choices else []
        for id in choices:
            if not match_name(id, known):
                raise NotFound.among("transformation or table", id, known)

    def ask_databases(self, table_ids: list[str]) -> bool:
        """Returns whether any had other rows."""
        for table_id in table_ids:
            item = partial(UpdateItem, table_id, table_id)
            old = self._project.storage.table(TableId.parse(table_id), self._task)
            choice = self._choices.get(table_id.lower())
            try:
                new = reload_table(self._project, old, old.database, choice, self._task) if old.database else old
            except Cancelled:
                raise
            except HistoryAtRisk as error:
                self.done[table_id] = item(UpdateOutcome.NEEDS_CHOICE, str(error))
                continue
            except (TablemillError, OSError) as error:
                self.done[table_id] = item(UpdateOutcome.FAILED, f"It was not reloaded. {explain(error)}")
                continue
            if new.version != old.version:
                warnings = tuple(column_changes(old, new))
                rows = self._task.changes.rows_of([new]).with_total_first
                text = " ".join([f"Its database has changed, and it has {rows}.", *warnings])
                self.done[table_id] = item(UpdateOutcome.RELOADED, text, warnings=warnings)
        return any(item.went_well for item in self.done.values())

    def carry_out(self, plan: Survey) -> bool:
        """Returns whether a script has written a table that nobody knew it would, so that the plan is incomplete."""
        failed = [id for id, item in self.done.items() if not item.went_well]
        self.done |= {id: self._reload(id, {}) for id in plan.changed_files if id not in failed}
        graph, is_incomplete = plan.graph, False
        stopped: dict[str, str] = {}  # the name of the failure behind each transformation that did not run well
        chosen = [id for id in graph.order if self._choices.get(id.lower()) is Choice.REBUILD]
        due = {*plan.states, *(id for id in graph.order if chosen and graph.with_upstream([id]).intersection(chosen))}
        for id in filter(due.__contains__, graph.order):
            name = self._documents[id].name
            causes = [stopped[need] for need in graph.needs[id] if need in stopped]
            causes += [
                f"the reload of {t}" for t in graph.access[id].sources if t in self.done and not self.done[t].went_well
            ]
            if id in graph.cycles:
                self.done[id], stopped[id] = (
                    UpdateItem(id, name, UpdateOutcome.FAILED, plan.states[id].reasons[0].text),
                    name,
                )
            elif causes:
                text = f"It depends on {causes[0]}, which was not updated."
                self.done[id], stopped[id] = UpdateItem(id, name, UpdateOutcome.SKIPPED, text), causes[0]
            elif item := self._run_if_due(id, graph):
                self.done[id] = item
                stopped |= {} if item.went_well else {id: name}
                self._follow_server(graph.access[id].feeds if item.went_well else ())
                is_incomplete |= item.went_well and self._wrote_unforeseen(item, graph)
        return is_incomplete

    def _follow_server(self, table_ids: tuple[str, ...]) -> None:
        """Loads again the linked tables whose source a transformation has just written."""
        self.done = {id: item for id, item in self.done.items() if item.went_well or id not in table_ids}
        self.ask_databases(list(table_ids))

    def _run_if_due(self, id: str, graph: Graph) -> UpdateItem | None:
        """Judges it again first, because what ran before it may have changed its inputs or left them alone."""
        evidence, name = (
            self._project.updates.evidence({id: self.definitions[id]}, self._task),
            self._documents[id].name,
        )
        if any(is_pattern(mapping.source) for mapping in self.definitions[id].resolved.document.inputs):
            graph = graph_of(self.definitions, evidence)
        judge, choice = Judge(graph, self.definitions, evidence), self._choices.pop(id.lower(), None)
        has_run = id in self.done and self.done[id].went_well
        reasons = [reason for reason in judge.reasons(id) if not (has_run and reason.cause is Cause.VOLATILE)]
        if not reasons and choice is not Choice.REBUILD:
            return None
        try:
            with self._without_own_rows(id, graph, evidence, choice is Choice.REBUILD) as jobs:
                jobs.append(job := self._run(id, judge.runs(id, choice)))
            if job.problem and job.problem.needs_choice and judge.may_keep_history_unasked(id):
                job = self._run(id, judge.runs(id, Choice.NEW_ROWS_ONLY))
        except HistoryAtRisk as risk:
            return UpdateItem(id, name, UpdateOutcome.NEEDS_CHOICE, str(risk))
        if job.problem:
            outcome = UpdateOutcome.NEEDS_CHOICE if job.problem.needs_choice else UpdateOutcome.FAILED
            return UpdateItem(id, name, outcome, str(job.problem), job.id)
        why = " ".join(reason.text for reason in reasons if reason.cause is not Cause.NEVER_RUN)
        text = "It was rebuilt." if choice is Choice.REBUILD else why or "That was its first good run."
        return UpdateItem(id, name, UpdateOutcome.RAN, text, job.id)

    def _run(self, id: str, modes: list[RunMode]) -> Job:
        """The job that failed, or else the last."""
        for mode in modes:
            job = self._project.jobs.run(self._documents[id], self._task, mode=mode)
            if job.status is Status.CANCELLED:
                raise Cancelled
            if job.problem:
                break
        return job

    @contextmanager
    def _without_own_rows(self, id: str, graph: Graph, evidence: Evidence, is_rebuild: bool) -> Iterator[list[Job]]:
        """Takes its earlier rows out of the outputs that it reads. They come back unless a good job joins the list."""
        access, receipt, jobs = graph.access[id], evidence.catalog.receipt(id), list[Job]()
        own = evidence.catalog.existing(t for t, m in access.writes.items() if m.incremental and t in access.sources)
        if not (is_rebuild and own and receipt):
            yield jobs
            return
        load = Load(True, earlier=receipt.batches.loads, replaces_earlier=True, corrects=True, supersedes=False)
        with self._project.storage.changing(
            f"Start of the rebuild of {self._documents[id].name}", self._task
        ) as change:
            for table in own:
                change.load(table.id, f"(FROM {rows_of(table)} LIMIT 0)", load)
        try:
            yield jobs
        finally:
            if not jobs or jobs[0].problem:
                Undo(change.id).perform(self._project, Task())

    def _wrote_unforeseen(self, item: UpdateItem, graph: Graph) -> bool:
        if self._documents[item.id].is_local_sql or item.job_id is None:
            return False
        foreseen = set(map(str.lower, graph.access[item.id].writes))
        return any(each.table_id.lower() not in foreseen for each in self._project.jobs.get(item.job_id).written)

    def _reload(self, table_id: str, matches: dict[str, str]) -> UpdateItem:
        item = partial(UpdateItem, table_id, table_id)
        old = self._project.storage.table(TableId.parse(table_id), self._task)
        reload = ReloadTable(table_id, self._choices.get(table_id.lower()), only_linked=True, matches=matches)
        try:
            new = reload.perform(self._project, self._task)
        except Cancelled:
            raise
        except HistoryAtRisk as risk:
            return item(UpdateOutcome.NEEDS_CHOICE, f"Its linked file holds other rows now. {risk}")
        except ColumnsRenamed as stop:
            answers = {q.name: self._matches[q.name.lower()] for q in stop.questions if q.name.lower() in self._matches}
            if answers.keys() - matches.keys():
                return self._reload(table_id, matches | answers)
            return item(UpdateOutcome.NEEDS_CHOICE, str(stop), questions=stop.questions)
        except (TablemillError, OSError) as error:
            return item(UpdateOutcome.FAILED, f"Its linked {old.source_noun} cannot be read. {explain(error)}")
        rows = f"It has {self._task.changes.rows_of([new]).with_total_first}."
        if not (old.folder and new.folder):
            return item(UpdateOutcome.RELOADED, f"Its linked file has changed. {rows}")
        warnings = column_changes(old, new)
        texts = ["Its linked folder has changed.", file_changes(old.folder, new.folder), rows, *warnings]
        return item(UpdateOutcome.RELOADED, " ".join(filter(None, texts)), warnings=tuple(warnings))
