"""Reads a Bizzflow project. The SQL stays as written: `tr` and `message` get their meaning when it runs."""

from itertools import groupby
from pathlib import Path
from typing import Any

from msgspec import Struct

from tablemill.interop.bizzflow.rules import Rules, table_id
from tablemill.interop.bundle import Bundle
from tablemill.interop.source import Source, shaped
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.flows import Flow, Phase, RunTask, Schedule
from tablemill.model.languages import Language
from tablemill.model.mappings import InputMapping, OutputMapping, check_mappings
from tablemill.model.migration import subject
from tablemill.model.names import id_from_name, one_line, unused_name
from tablemill.model.schedules import check_schedule
from tablemill.model.transformation import (
    DEFAULT_QUERY_TIMEOUT,
    MAX_QUERY_TIMEOUT,
    Block,
    Code,
    Transformation,
)

_KEX_KEYS, _TABLE_KEYS = ("in_kex", "input_kex", "in_kexes", "input_kexes"), ("input_tables", "in_tables")
_NOT_RUN_HERE = ("extractors", "writers", "datamarts", "sharing")


class _Folder(Struct):
    path: str
    type: str = "local"


class _Entry(Struct):
    id: str
    type: str
    source: str | _Folder
    out_kex: str = ""
    output: str = ""
    query_timeout: int = 0


class _Task(Struct):
    type: str
    id: str
    order: float = 0
    continue_on_error: bool = False


class _Orchestration(Struct):
    id: str
    tasks: list[_Task] = []
    schedule: str = ""


def read_bizzflow(path: Path, language: Language | None = None) -> Bundle:
    """`path` is the project's folder, or its list of transformations."""
    source, bundle = Source(path if path.is_dir() else path.parent), Bundle()
    if not (listing := _file(source, "transformations") if path.is_dir() else Path(path.name)):
        raise NotFound(f"{path} has no transformations.json or transformations.yaml.")
    entries, rules = source.data(listing, list[dict[str, Any]]), _file(source, "step")
    if language is None or not language.is_sql:
        raise InvalidInput(
            "Bizzflow's files do not say which warehouse they are for. Name it: bigquery or snowflake."
        ).with_command_hint("The option is --backend.")
    step_rules = Rules(source.data(rules, dict[str, Any]) if rules else {}, bundle)
    for entry in entries:
        with bundle.attempt(subject("transformation", str(entry.get("id", "without an id")))):
            if any(other.id == entry.get("id") for other in bundle.transformations):
                raise InvalidInput("Another transformation has its id.")
            document = step_rules.applied(_transformation(entry, source, language, bundle))
            check_mappings(document.inputs, document.outputs)
            bundle.transformations.append(document)
    step_rules.report_unused()
    if orchestrations := _file(source, "orchestrations"):
        with bundle.attempt(str(orchestrations)):
            for entry in source.data(orchestrations, list[dict[str, Any]]):
                with bundle.attempt(subject("flow", str(entry.get("id")))):
                    bundle.flows.append(_flow(shaped(entry, _Orchestration), bundle))
    for file in filter(None, (_file(source, name) for name in _NOT_RUN_HERE)):
        bundle.report.leave_out(str(file), "Only transformations run here. Tables come and go as files.")
    return bundle


def _file(source: Source, stem: str) -> Path | None:
    return source.first(Path(), f"{stem}.json", f"{stem}.yaml", f"{stem}.yml")


def _transformation(raw: dict[str, Any], source: Source, language: Language, bundle: Bundle) -> Transformation:
    entry = shaped(raw, _Entry)
    if entry.type != "sql":
        raise InvalidInput(f"Its type is {entry.type}, and containers do not run here. Its script may fit Python or R.")
    if isinstance(entry.source, _Folder) and entry.source.type != "local":
        raise InvalidInput(f"Its source is of type {entry.source.type}, and only local folders are read.")
    if not (kex := entry.out_kex or entry.output):
        raise InvalidInput("It has no out_kex.")
    name = entry.source.path if isinstance(entry.source, _Folder) else entry.source
    folder, codes = source.first(Path(), f"transformations/{name}", name) or Path("transformations", name), []
    for file in source.children(folder):
        if file.suffix == ".sql":
            codes.append(Code(one_line(file.stem), source.text(file).removesuffix("\n")))
        else:
            bundle.report.note(subject("transformation", entry.id), f"{file.name} is no SQL file, so it does not run.")
    if not codes:
        raise NotFound(f"There is no SQL file in {folder}.")
    return Transformation(
        entry.id,
        one_line(entry.id),
        language=language,
        query_timeout=min(entry.query_timeout or DEFAULT_QUERY_TIMEOUT, MAX_QUERY_TIMEOUT),
        inputs=_inputs(raw),
        outputs=(OutputMapping("out_*", f"{kex}.*"),),
        blocks=(Block(one_line(folder.name), tuple(codes)),),
        bizzflow=True,
    )


def _inputs(raw: dict[str, Any]) -> tuple[InputMapping, ...]:
    def listed(*keys: str) -> list[str]:
        value: Any = next((raw[key] for key in keys if raw.get(key)), [])
        return shaped([value] if isinstance(value, str) else value, list[str])

    mixed = listed("input")
    kexes = dict.fromkeys([*listed(*_KEX_KEYS), *(name for name in mixed if "." not in name)])
    tables = dict.fromkeys(map(table_id, [*listed(*_TABLE_KEYS), *(name for name in mixed if "." in name)]))
    singles = (InputMapping(id, f"in_{id.rpartition('.')[2]}") for id in tables if id.rpartition(".")[0] not in kexes)
    return (*(InputMapping(f"{kex}.*", "in_*") for kex in kexes), *singles)


def _flow(orchestration: _Orchestration, bundle: Bundle) -> Flow:
    name, phases, ids = subject("flow", orchestration.id), list[Phase](), list[str]()
    for _, group in groupby(sorted(orchestration.tasks, key=lambda task: task.order), lambda task: task.order):
        tasks = []
        for task in group:
            if task.type == "transformation":
                ids.append(unused_name(id_from_name(task.id), ids, "-"))
                tasks.append(RunTask(id=ids[-1], transformation=task.id, continue_on_failure=task.continue_on_error))
            else:
                bundle.report.leave_out(name, f'Its task "{task.id}" is no transformation ({task.type}).')
        phases += [Phase(f"Phase {len(phases) + 1}", tuple(tasks))] * bool(tasks)
    schedules: tuple[Schedule, ...] = ()
    if orchestration.schedule:
        with bundle.attempt(name):
            check_schedule(schedule := Schedule(orchestration.schedule, "UTC"))
            schedules = (schedule,)
    return Flow(id=orchestration.id, name=one_line(orchestration.id), schedules=schedules, phases=tuple(phases))
