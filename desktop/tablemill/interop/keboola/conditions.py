"""Which phases a conditional flow of Keboola reaches, given the tasks that fail.

Conditions on statuses and on fixed variables are worked out. Any other, such as one on the date, may go either way.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from tablemill.interop.keboola.configs import Id

_IN_A_PHASE = {"ALL_TASKS_IN_PHASE": True, "ANY_TASKS_IN_PHASE": False, "ANY_TASKS_IN_ANY_PHASE": False}  # needs all
_FAILURES = ("error", "user_error", "application_error")  # Tablemill does not tell these apart


class Condition(Struct):
    type: str
    value: Any = ""
    operator: str = ""
    operands: list["Condition"] = []
    phase: Id = ""
    task: Id = ""
    tasks: list[Id] = []  # those that may fail


class Transition(Struct):
    goto: Id | None = None
    condition: Condition | None = None


class Reach(NamedTuple):
    certain: frozenset[str]  # the ids of phases
    possible: frozenset[str]


class Branches(NamedTuple):
    transitions: Mapping[str, Sequence[Transition]]  # by phase, each phase before those that it leads to
    tasks: Mapping[str, Sequence[str]]  # the enabled ones, by phase
    variables: Mapping[str, str]  # those with a fixed value

    def reach(self, start: str, failed: Collection[str] = ()) -> Reach:
        """From a phase on, that phase included."""
        reaches, nowhere = dict[str | None, Reach](), Reach(frozenset(), frozenset())
        for phase in reversed(list(self.transitions)):
            ways = [reaches.get(target, nowhere) for target in _Run(self, failed).targets(phase)]
            certain, possible = zip(*ways, strict=True)
            reaches[phase] = Reach(frozenset.intersection(*certain) | {phase}, frozenset([phase]).union(*possible))
        return reaches[start]


class _Run:
    """A value that cannot be known is None."""

    def __init__(self, branches: Branches, failed: Collection[str]) -> None:
        self._branches, self._failed = branches, set(failed)
        self._asked: set[str] = set()  # the tasks whose status a condition has looked at

    def targets(self, phase: str) -> list[str | None]:
        """Where it may go on, with None for the end. A failure that no condition asks about ends the flow."""
        steps = self._branches.transitions[phase]
        verdicts = [self._value(step.condition, "") if step.condition else True for step in steps]
        if self._failed.intersection(self._branches.tasks[phase]) - self._asked:
            return [None]
        targets: list[str | None] = []
        for step, verdict in zip(steps, verdicts, strict=True):
            if verdict or verdict is None:
                targets.append(None if step.goto is None else str(step.goto))
            if verdict:
                return targets
        return [*targets, None]

    def _value(self, condition: Condition, any_task: str) -> Any:
        """`any_task` is what `*` stands for."""
        kind, tasks = condition.type, self._branches.tasks.get(str(condition.phase), ())
        if kind in ("const", "constant"):
            return _plain(condition.value)
        if kind == "variable":
            return _plain(self._branches.variables.get(str(condition.value)))
        if kind in ("task", "phase") and condition.value in ("status", "job.status"):
            return self._status(
                tasks if kind == "phase" else [any_task if condition.task == "*" else str(condition.task)]
            )
        if condition.operator == "CONTINUE_ON_FAILURE":
            self._asked.update(tasks)
            return self._status(set(tasks) - set(map(str, condition.tasks))) == "success"
        if condition.operator in _IN_A_PHASE:
            tasks = tasks if condition.phase else [id for ids in self._branches.tasks.values() for id in ids]
            values = [self._value(each, task) for task in tasks for each in condition.operands]
            return _combined(values, _IN_A_PHASE[condition.operator]) if condition.operands else None
        values = [self._value(each, any_task) for each in condition.operands]
        if condition.operator in ("AND", "OR"):
            return _combined(values, condition.operator == "AND")
        return None if None in values else values if kind == "array" else _compared(condition.operator, values)

    def _status(self, tasks: Iterable[str]) -> str:
        self._asked.update(ids := set(tasks))
        return "error" if ids & self._failed else "success"


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    return "error" if value in _FAILURES else value if value is None or isinstance(value, bool) else str(value)


def _combined(values: list[Any], needs_all: bool) -> bool | None:
    if any(value is not None and bool(value) is not needs_all for value in values):
        return not needs_all
    return None if None in values else needs_all


def _compared(operator: str, values: list[Any]) -> bool | None:
    match operator, values:
        case "EQUALS" | "NOT_EQUALS", [left, right] if type(left) is type(right):
            return bool(left == right) is (operator == "EQUALS")
        case "INCLUDES", [one, list() as many]:
            return one in many
        case "CONTAINS", [str() as whole, str() as part]:
            return part.lower() in whole.lower()
    return None
