"""Reads any of Keboola's three formats into a bundle."""

from pathlib import Path

from msgspec import ValidationError
from msgspec.structs import replace

from tablemill.interop.bundle import Bundle
from tablemill.interop.keboola import flows
from tablemill.interop.keboola.configs import (
    FLOW,
    LANGUAGES,
    ORCHESTRATOR,
    SCHEDULER,
    SHARED_CODE,
    VARIABLES,
    Config,
    read_json,
)
from tablemill.interop.keboola.directory import MANIFEST, Directory
from tablemill.interop.keboola.originals import restore_originals
from tablemill.interop.keboola.transformations import Converter, snippet
from tablemill.interop.source import Source
from tablemill.model.errors import DamagedFile, NotFound
from tablemill.model.flows import Flow, Phase, RunTask
from tablemill.model.languages import Language

_TURNS = {SHARED_CODE: 0, ORCHESTRATOR: 2, FLOW: 2, SCHEDULER: 3}  # each is read after what it may use


def read_keboola(path: Path, language: Language | None = None) -> Bundle:
    """`language` is for a JSON file that does not name its component."""
    bundle = Bundle(text_uploads=False)
    if path.is_dir() and not (path / MANIFEST).exists():
        raise NotFound(f"{path} has no {MANIFEST}. Choose the folder of kbc or kbagent, or a configuration's JSON.")
    try:
        configs = Directory(Source(path), bundle).configs() if path.is_dir() else read_json(path, language)
    except ValidationError as error:
        raise DamagedFile(f"{path / MANIFEST if path.is_dir() else path} has an unexpected shape: {error}") from error
    by_key = {config.key: config for config in configs}
    for config in sorted(configs, key=lambda config: _TURNS.get(config.component, 1)):
        with bundle.attempt(config.subject):
            _take(config, by_key, bundle)
    if path.is_dir():
        restore_originals(Source(path), bundle)
    return bundle


def _take(config: Config, others: dict[str, Config], bundle: Bundle) -> None:
    report = bundle.report
    if others[config.key] is not config:
        report.leave_out(config.subject, f"Another configuration has its id, {config.id}.")
    elif config.component in LANGUAGES:
        converter = Converter(config, others, bundle)
        bundle.transformations.append(converter.transformation())
        bundle.text_uploads |= not converter.infers_types
    elif config.component == SHARED_CODE:
        for row in config.rows:
            with bundle.attempt(row.subject):
                bundle.shared_code.append(snippet(config, row, report))
    elif config.component in (ORCHESTRATOR, FLOW):
        bundle.flows.append(flows.flow(config, others, bundle))
    elif config.component == SCHEDULER:
        _schedule(config, bundle)
    elif config.component != VARIABLES:
        reason = "Only transformations in DuckDB, Snowflake, BigQuery, Python or R come over"
        report.leave_out(config.subject, f"{reason}, and it belongs to {config.component}.")
    elif not any(str(user.body.get("variables_id")) == config.id for o in others.values() for user in (o, *o.rows)):
        report.leave_out(config.subject, "No transformation in the export uses them.")


def _schedule(config: Config, bundle: Bundle) -> None:
    """Only flows have schedules here, so a scheduled transformation gets a flow."""
    key, schedule = flows.schedule(config)
    flow = next((flow for flow in bundle.flows if flow.id == key), None)
    if flow:
        bundle.flows[bundle.flows.index(flow)] = replace(flow, schedules=(*flow.schedules, schedule))
    elif document := next((each for each in bundle.transformations if each.id == key), None):
        phase = Phase("Run", (RunTask(id="run", transformation=key),))
        bundle.flows.append(Flow(id=key, name=document.name, schedules=(schedule,), phases=(phase,)))
    else:
        raise NotFound("What it runs did not come over.")
