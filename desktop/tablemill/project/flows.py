"""Flows on disk, and their runs in the history."""

from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from tablemill.model.checks import without_values
from tablemill.model.flow_runs import FlowRun, FlowStatus, TaskRun
from tablemill.model.flows import Flow, check_flow
from tablemill.model.schedules import check_schedule
from tablemill.project.documents import TomlKind
from tablemill.project.history import History
from tablemill.project.scratch import Scratch

_LEFT_AS = {FlowStatus.RUNNING: FlowStatus.INTERRUPTED, FlowStatus.WAITING: FlowStatus.SKIPPED}


def _check(flow: Flow) -> None:
    check_flow(flow)
    for schedule in flow.schedules:
        check_schedule(schedule)


FLOWS = TomlKind("flow", "flows", Flow, _check)


class FlowRecords:
    def __init__(self, history: History, scratch: Scratch) -> None:
        self._history, self._scratch = history, scratch

    def start(self, flow: Flow, started_by: str, tasks: tuple[TaskRun, ...]) -> FlowRun:
        with self._history.transaction() as db:
            row = (flow.id, FlowStatus.RUNNING, self._scratch.owner)
            id = db.execute("INSERT INTO flow_runs VALUES (NULL, ?, ?, ?, '')", row).lastrowid or 0
            run = FlowRun(id, flow.id, flow.name, datetime.now(UTC), started_by, tasks)
            db.execute("UPDATE flow_runs SET record = ? WHERE id = ?", (msgspec.json.encode(run), id))
        return run

    def save(self, run: FlowRun) -> None:
        with self._history.transaction() as db:
            row = (run.status, msgspec.json.encode(run), run.id)
            db.execute("UPDATE flow_runs SET status = ?, record = ? WHERE id = ?", row)

    def newest(self, flow_id: str | None = None, limit: int | None = None) -> list[FlowRun]:
        query = "SELECT owner, record FROM flow_runs WHERE ?1 IS NULL OR flow_id = ?1 ORDER BY id DESC LIMIT ?2"
        with self._history.transaction() as db:
            rows = db.execute(query, (flow_id, limit or -1)).fetchall()
        return [self._marked_if_interrupted(msgspec.json.decode(record, type=FlowRun), owner) for owner, record in rows]

    def forget(self, flow_id: str) -> None:
        with self._history.transaction() as db:
            db.execute("DELETE FROM flow_runs WHERE flow_id = ?", (flow_id,))

    def forget_checked_rows(self) -> None:
        with self._history.transaction() as db:
            for (record,) in db.execute(
                "SELECT record FROM flow_runs WHERE instr(CAST(record AS TEXT), 'check')"
            ).fetchall():
                run = msgspec.json.decode(record, type=FlowRun)
                run = replace(run, tasks=tuple(replace(task, text=without_values(task.text)) for task in run.tasks))
                db.execute("UPDATE flow_runs SET record = ? WHERE id = ?", (msgspec.json.encode(run), run.id))

    def _marked_if_interrupted(self, run: FlowRun, owner: str) -> FlowRun:
        if run.status is not FlowStatus.RUNNING or self._scratch.is_alive(owner):
            return run
        tasks = tuple(replace(task, status=_LEFT_AS.get(task.status, task.status)) for task in run.tasks)
        return replace(run, status=FlowStatus.INTERRUPTED, tasks=tasks)
