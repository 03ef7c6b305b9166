"""Mappings and code in the words that Keboola has. What differs is reported."""

from typing import Any

import msgspec

from tablemill.engine.executors.process.inputs import forms_for
from tablemill.engine.executors.process.program import Program
from tablemill.model.mappings import ColumnType, InputMapping, OutputMapping, expanded, is_pattern
from tablemill.model.migration import Report, subject
from tablemill.model.transformation import Block, Code, Transformation
from tablemill.sql.bizzflow import without_tr
from tablemill.sql.tables import created_tables

_ONLY_HERE = ("as_text", "checks")


def plain_storage(document: Transformation, table_ids: list[str], report: Report) -> dict[str, Any]:
    name = subject("transformation", document.name)
    made = created_tables((code.script for _, _, code in document.enabled_codes()), document.language)
    inputs = [each for mapping in document.inputs for each in expanded(mapping, table_ids)]
    outputs = [each for mapping in document.outputs for each in expanded(mapping, made)]
    for side in [m.source for m in document.inputs] + [m.source for m in document.outputs]:
        if is_pattern(side):
            report.note(name, f"Keboola has no {side}, so the tables that it covers now are mapped one by one.")
    if forms_for(Program(document)).frames:
        report.note(
            name, "Keboola has no inputs and outputs frames. Use in/tables and out/tables before you run it there."
        )
    if document.bizzflow:
        report.note(name, "Keboola does not act on Bizzflow's message checks.")
    storage: dict[str, Any] = {
        "input": {"tables": [_plain(mapping, name, report) for mapping in inputs]},
        "output": {"tables": [_plain(mapping, name, report) for mapping in outputs]},
    }
    for key, files in (("input", document.input_files), ("output", document.output_files)):
        storage[key] |= {"files": files} if files else {}
    return storage


def runnable_script(document: Transformation, block: Block, code: Code, report: Report) -> str:
    if block.disabled or code.disabled:
        report.note(
            subject("transformation", document.name), f'The disabled code "{code.name}" is written as comments.'
        )
        lines = (f"{document.language.comment} {line}" for line in code.script.splitlines())
        return "\n".join(lines).replace("{{", "{ {")
    return without_tr(code.script, document.language) if document.bizzflow else code.script


def _plain(mapping: InputMapping | OutputMapping, name: str, report: Report) -> dict[str, Any]:
    plain: dict[str, Any] = msgspec.to_builtins(mapping)
    dropped = [option for option in _ONLY_HERE if plain.pop(option, None)]
    if isinstance(mapping, OutputMapping):
        dropped += ["keeping the last row of a key"] * (plain.get("deduplication_strategy") == "keep_last")
        plain = {key: value for key, value in plain.items() if value != "keep_last" or key != "deduplication_strategy"}
        if plain.pop("column_types", None):
            plain["column_metadata"] = {c.source: _metadata(c) for c in mapping.column_types if c.type}
            dropped += ["new column names"] * any(column.destination for column in mapping.column_types)
    if dropped:
        report.leave_out(
            name, f"Keboola has no {' or '.join(dropped)}, as on {mapping.source} → {mapping.destination}."
        )
    return plain


def _metadata(column: ColumnType) -> list[dict[str, str]]:
    facts = {"KBC.datatype.basetype": column.type, "KBC.datatype.length": column.length}
    return [{"key": key, "value": value} for key, value in facts.items() if value]
