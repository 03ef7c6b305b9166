"""Makes flows of orchestrations, and gives them their schedules."""

from collections.abc import Collection, Set
from graphlib import CycleError, TopologicalSorter
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tablemill.interop.bundle import Bundle
from tablemill.interop.keboola.conditions import Branches, Transition
from tablemill.interop.keboola.configs import LANGUAGES, VARIABLES, Config, Id, key_of
from tablemill.interop.keboola.transformations import Value
from tablemill.interop.source import shaped
from tablemill.model.errors import InvalidInput
from tablemill.model.flows import MAX_RETRIES, MAX_RETRY_SECONDS, Flow, Phase, RunTask, Schedule
from tablemill.model.names import id_from_name, one_line, unused_name
from tablemill.model.schedules import check_schedule


class _Values(Struct):
    values: list[Value] = []


class _Retries(Struct):
    maxRetries: int = 3
    delay: int = 10


class _Retry(Struct):
    strategyParams: _Retries | None = None
    retryOn: list[dict[str, Any]] = []


class _Phase(Struct):
    id: Id
    name: str = ""
    dependsOn: list[Id] = []
    next: list[Transition] = []
    retry: _Retry | None = None


class _Target(Struct):
    type: str = "job"
    componentId: str = ""
    configId: Id = ""
    configurationId: Id = ""
    variableValuesId: Id = ""
    variableValuesData: _Values | None = None
    variableOverrides: list[str] | None = None  # the flow's variables that it takes; by default all
    retry: _Retry | None = None
    delay: Id = 0
    name: str = ""  # this and the rest are of a task that sets a variable
    value: str | int | float | bool = ""
    source: dict[str, Any] = {}

    @property
    def fixed_value(self) -> str | None:
        value = self.source.get("value", "") if self.source else self.value
        return Value("", value).text if self.source.get("type", "const") in ("const", "constant") else None

    @property
    def key(self) -> str:
        return key_of(self.componentId, self.configId or self.configurationId)


class _Task(Struct):
    phase: Id
    task: _Target
    id: Id = ""
    name: str = "Task"
    enabled: bool = True
    continueOnFailure: bool = False


class _Orchestration(Struct):
    phases: list[_Phase] = []
    tasks: list[_Task] = []


class _Cron(Struct):
    cronTab: str
    timezone: str = "UTC"
    state: str = "enabled"


class _Scheduler(Struct):
    schedule: _Cron
    target: _Target


def flow(config: Config, others: dict[str, Config], bundle: Bundle) -> Flow:
    """`bundle` has the transformations already."""
    return _Converter(config, others, bundle).flow()


class _Converter:
    def __init__(self, config: Config, others: dict[str, Config], bundle: Bundle) -> None:
        self._config, self._others, self._report = config, others, bundle.report
        self._declared = {document.id: document.variables for document in bundle.transformations}
        body = shaped(config.body, _Orchestration)
        phases = {str(phase.id): phase for phase in body.phases}
        self._phases = {id: phases[id] for id in _in_order(body.phases) if id in phases}
        entered = {str(step.goto) for phase in body.phases for step in phase.next}
        self._first = next((id for id in phases if id not in entered), "")
        self._tasks: dict[str, list[_Task]] = {id: [] for id in self._phases}
        for number, each in enumerate(body.tasks):
            if str(each.phase) not in self._tasks:
                raise InvalidInput(f'Its task "{each.name}" is in no phase.')
            self._tasks[str(each.phase)].append(replace(each, id=str(each.id or f"#{number}")))
        self._variables: dict[str, str | None] = {}  # of the flow; None for one that only a run can tell
        for each in body.tasks:
            if each.task.type == "variable" and each.enabled:
                name, value = each.task.name, each.task.fixed_value
                self._variables[name] = value if self._variables.get(name, value) == value else None
        self._runs: dict[str, RunTask] = {}  # by Keboola's id

    def flow(self) -> Flow:
        for phase, tasks in self._tasks.items():
            for each in tasks:
                self._take(each, self._phases[phase])
        if any(phase.next for phase in self._phases.values()):
            self._follow_conditions()
        names = (one_line(phase.name or id) for id, phase in self._phases.items())
        phases = map(Phase, names, (tuple(self._runs[id] for id in self._runs_in([p])) for p in self._phases))
        config, kept = self._config, tuple(phase for phase in phases if phase.tasks)
        return Flow(id=config.key, name=one_line(config.name), description=config.description, phases=kept)

    def _take(self, each: _Task, phase: _Phase) -> None:
        target = each.task
        if target.key not in self._declared:
            what = target.componentId or target.type
            reason = "did not come over" if what in LANGUAGES else f"is no transformation ({what})"
            if what != "variable" or self._variables.get(target.name) is None:
                self._report.leave_out(self._config.subject, f'Its task "{each.name}" {reason}.')
            return
        retry, wanted = target.retry or phase.retry, target.variableOverrides
        id = unused_name(id_from_name(each.name), (run.id for run in self._runs.values()), "-")
        run = _run_task(id, each, retry, self._others)
        names = [name for name in self._declared[target.key] if wanted is None or name in wanted]
        given = {name: self._variables[name] for name in names if name in self._variables}
        fixed = {name: value for name, value in given.items() if value is not None}
        self._runs[str(each.id)] = replace(run, variables={**fixed, **run.variables})
        if computed := given.keys() - fixed.keys():
            self._disable(str(each.id), f"the flow works out its variable {min(computed)} while it runs")
        if target.delay or (retry and retry.retryOn):
            self._report.note(self._config.subject, f'Its task "{id}" starts at once, and retries any kind of failure.')

    def _follow_conditions(self) -> None:
        """Keeps what runs when all goes well, and what each task's failure changes about that."""
        branches = Branches(
            {id: phase.next for id, phase in self._phases.items()},
            {id: [str(each.id) for each in tasks if each.enabled] for id, tasks in self._tasks.items()},
            {name: value for name, value in self._variables.items() if value is not None},
        )
        usual = branches.reach(self._first)
        for phase in self._phases:
            for id in self._runs_in([phase]):
                run = self._runs[id]
                if phase not in usual.certain and not run.on_failure_of:
                    self._disable(id, "Keboola runs it only on a condition that a flow cannot have")
                elif run.enabled:
                    causes = [key for key, other in self._runs.items() if other.id in run.on_failure_of][:1]
                    before, after = (branches.reach(phase, failed) for failed in (causes, [*causes, id]))
                    self._follow_failure(id, before.certain - {phase}, after.certain - {phase}, usual.certain)

    def _follow_failure(self, id: str, before: Set[str], after: Set[str], usual: Set[str]) -> None:
        """`before` and `after` are the phases that follow the task if it goes well, and if it fails."""
        name, goes_on = self._runs[id].id, bool(self._runs_in(after & usual))
        self._runs[id] = replace(self._runs[id], continue_on_failure=goes_on)
        for other in self._runs_in(after - before - usual):
            self._runs[other] = replace(self._runs[other], on_failure_of=(*self._runs[other].on_failure_of, name))
        for other in self._runs_in(before - after if goes_on else before - after - usual):
            self._runs[other] = replace(self._runs[other], after=(*self._runs[other].after, name))

    def _runs_in(self, phases: Collection[str]) -> list[str]:
        ids = (str(each.id) for phase, tasks in self._tasks.items() if phase in phases for each in tasks)
        return [id for id in ids if id in self._runs]

    def _disable(self, id: str, why: str) -> None:
        if (run := self._runs[id]).enabled:
            self._runs[id] = replace(run, enabled=False)
            self._report.leave_out(self._config.subject, f'Its task "{run.id}" is disabled here, since {why}.')


def schedule(config: Config) -> tuple[str, Schedule]:
    """The key of the configuration that it runs, and the schedule."""
    body = shaped(config.body, _Scheduler)
    if body.schedule.state != "enabled":
        raise InvalidInput(f"It is switched off in Keboola. It was {body.schedule.cronTab}.")
    check_schedule(found := Schedule(body.schedule.cronTab, body.schedule.timezone))
    return body.target.key, found


def _run_task(id: str, each: _Task, retry: _Retry | None, others: dict[str, Config]) -> RunTask:
    target, own = each.task, others[each.task.key].body
    variables = others.get(key_of(VARIABLES, own.get("variables_id", "")))
    chosen = (row for row in (variables.rows if variables else ()) if row.id == str(target.variableValuesId))
    retries = (retry.strategyParams or _Retries()) if retry else _Retries(0)
    return RunTask(
        id=id,
        transformation=target.key,
        enabled=each.enabled,
        continue_on_failure=each.continueOnFailure,
        retries=max(0, min(retries.maxRetries, MAX_RETRIES)),
        retry_seconds=max(0, min(retries.delay, MAX_RETRY_SECONDS)),
        value_set=next((one_line(row.name) for row in chosen if row.id != str(own.get("variables_values_id"))), ""),
        variables={value.name: value.text for value in (target.variableValuesData or _Values()).values},
    )


def _in_order(phases: list[_Phase]) -> list[str]:
    order = TopologicalSorter({str(phase.id): list(map(str, phase.dependsOn)) for phase in phases})
    for phase in phases:
        for step in phase.next:
            if step.goto is not None:
                order.add(str(step.goto), str(phase.id))
    try:
        return list(order.static_order())
    except CycleError as error:
        raise InvalidInput("Its phases lead back to each other in a cycle, and a flow cannot loop here.") from error
