"""Code patterns: steps that also bring their own mappings."""

from collections.abc import Mapping
from dataclasses import replace
from zlib import crc32

from tablemill.api.services import Services
from tablemill.catalog.arguments import as_boolean
from tablemill.model import step_edits
from tablemill.model.errors import InvalidInput
from tablemill.model.mappings import InputMapping, OutputMapping
from tablemill.model.names import BucketId, TableId, table_name_from
from tablemill.model.steps import SCD, SCD_SOURCE, Step, Value, step_in, with_step
from tablemill.model.tables import Column, Table
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation

_HISTORY, _RESULT = "current_snapshot", "new_snapshot"
_NAMED_AS = {"TIMESTAMP WITH TIME ZONE": "TIMESTAMPTZ", "HUGEINT": "DECIMAL(38,0)"}  # in a mapping
_FLAG_TYPES = {"0/1": "BIGINT", "false/true": "BOOLEAN"}


def generate_scd(
    project: Services, document: Transformation, source: TableId, values: Mapping[str, Value], task: Task
) -> tuple[Transformation, TableId]:
    """Adds or replaces the pattern's code and mappings, and creates its history table empty if that is new."""
    table = project.storage.table(source, task)
    columns, meaning = _history_of(project, table, values)
    suffix = str(values.get("snapshot_table_name") or f"_{crc32(meaning.encode()) >> 8:06x}_snapshot")
    history = TableId(BucketId(f"out.c-{source.bucket.label}"), table_name_from(source.name + suffix))
    step = Step(SCD, (SCD_SOURCE, _HISTORY), _RESULT, values)
    code = next((c for _, c in document.codes() if (old := step_in(c.script)) and old.result == _RESULT), None)
    if code is None:
        code = step_edits.new_step_code(document, f"History of {source.name}", step, is_named=True)
        document = step_edits.append(document, code)
    inputs = (InputMapping(str(table.id), SCD_SOURCE), InputMapping(str(history), _HISTORY))
    output = OutputMapping(_RESULT, str(history), incremental=True, primary_key=("snapshot_pk",))
    document = replace(
        with_step(document, code.key, step),
        inputs=(*(m for m in document.inputs if m.destination not in step.inputs), *inputs),
        outputs=(*(m for m in document.outputs if m.source != _RESULT), output),
    )
    document = project.catalog.finish(document, code.key, task)
    stored = next((each for each in project.storage.tables(task) if str(each.id).lower() == str(history).lower()), None)
    if stored is None:
        with project.storage.changing(f"Creation of {history}", task) as change:
            change.create_table(history, columns, ["snapshot_pk"])
    elif [column.name for column in stored.columns] != [column.name for column in columns]:
        raise InvalidInput(f"{history} holds a history with other columns. Choose another suffix.")
    return document, history


def _history_of(project: Services, table: Table, values: Mapping[str, Value]) -> tuple[list[Column], str]:
    """The columns of the history table, and a text that differs when its rows would mean something else."""
    parameters = {each.id: each for each in project.catalog.library().get(SCD).macro_parameters}
    given = {id: values.get(id) or each.default or "" for id, each in parameters.items()}

    def is_on(id: str) -> bool:
        return as_boolean(str(given[id]))

    keys, monitored = (parameters[id].texts(given[id]) for id in ("primary_key", "monitored_parameters"))
    dates = [given["start_date_name"], given["end_date_name"]] if given["scd_type"] == "scd2" else ["snapshot_date"]
    flags = [given["actual_name"], *[given["is_deleted_name"]] * is_on("deleted_flag")]
    copied = dict.fromkeys(map(table.column, [*keys, *monitored]))
    columns = [
        Column("snapshot_pk", "VARCHAR"),
        *(Column(column.name, _NAMED_AS.get(column.type, column.type)) for column in copied),
        *(Column(str(name), "TIMESTAMP" if is_on("use_datetime") else "DATE") for name in dates),
        *(Column(str(name), _FLAG_TYPES.get(str(given["deleted_flag_value"]), "VARCHAR")) for name in flags),
    ]
    names = [column.name for column in columns]
    return columns, repr((names, len(keys), is_on("use_datetime"), given["deleted_flag_value"]))
