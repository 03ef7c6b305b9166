"""Makes flows of orchestrations, and gives them their schedules."""

from graphlib import CycleError, TopologicalSorter
from typing import Any

from msgspec import Struct

from tablemill.interop.keboola.configs import LANGUAGES, VARIABLES, Config, Id, key_of
from tablemill.interop.keboola.transformations import Value
from tablemill.interop.source import shaped
from tablemill.model.errors import InvalidInput
from tablemill.model.flows import MAX_RETRIES, MAX_RETRY_SECONDS, Flow, Phase, RunTask, Schedule
from tablemill.model.migration import Report
from tablemill.model.names import id_from_name, one_line, unused_name
from tablemill.model.schedules import check_schedule


class _Next(Struct):
    goto: Id | None = None
    condition: dict[str, Any] = {}


class _Phase(Struct):
    id: Id
    name: str = ""
    dependsOn: list[Id] = []
    next: list[_Next] = []


class _Values(Struct):
    values: list[Value] = []


class _Retries(Struct):
    maxRetries: int = 3
    delay: int = 10


class _Retry(Struct):
    strategyParams: _Retries | None = None


class _Target(Struct):
    type: str = "job"
    componentId: str = ""
    configId: Id = ""
    configurationId: Id = ""
    variableValuesId: Id = ""
    variableValuesData: _Values | None = None
    retry: _Retry | None = None

    @property
    def key(self) -> str:
        return key_of(self.componentId, self.configId or self.configurationId)


class _Task(Struct):
    phase: Id
    task: _Target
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


def flow(config: Config, others: dict[str, Config], report: Report) -> Flow:
    body, ids = shaped(config.body, _Orchestration), list[str]()
    if any(step.condition for phase in body.phases for step in phase.next):
        raise InvalidInput("It chooses its next phase by a condition, which a flow cannot do here.")
    tasks: dict[str, list[RunTask]] = {str(phase.id): [] for phase in body.phases}
    for each in body.tasks:
        if str(each.phase) not in tasks:
            raise InvalidInput(f'Its task "{each.name}" is in no phase.')
        if each.task.componentId in LANGUAGES and each.task.key in others:
            ids.append(unused_name(id_from_name(each.name), ids, "-"))
            tasks[str(each.phase)].append(_run_task(ids[-1], each, others))
        else:
            what = each.task.componentId or each.task.type
            reason = "is not in the export" if what in LANGUAGES else f"is no transformation ({what})"
            report.leave_out(config.subject, f'Its task "{each.name}" {reason}.')
    names = {str(phase.id): one_line(phase.name or str(phase.id)) for phase in body.phases}
    phases = tuple(Phase(names[id], tuple(tasks[id])) for id in _in_order(body.phases) if tasks.get(id))
    return Flow(id=config.key, name=one_line(config.name), description=config.description, phases=phases)


def schedule(config: Config) -> tuple[str, Schedule]:
    """The key of the configuration that it runs, and the schedule."""
    body = shaped(config.body, _Scheduler)
    if body.schedule.state != "enabled":
        raise InvalidInput(f"It is switched off in Keboola. It was {body.schedule.cronTab}.")
    check_schedule(found := Schedule(body.schedule.cronTab, body.schedule.timezone))
    return body.target.key, found


def _run_task(id: str, each: _Task, others: dict[str, Config]) -> RunTask:
    target, own = each.task, others[each.task.key].body
    variables = others.get(key_of(VARIABLES, own.get("variables_id", "")))
    chosen = (row for row in (variables.rows if variables else ()) if row.id == str(target.variableValuesId))
    retries = (target.retry.strategyParams or _Retries()) if target.retry else _Retries(0)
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
        raise InvalidInput("Its phases wait for each other in a cycle.") from error
