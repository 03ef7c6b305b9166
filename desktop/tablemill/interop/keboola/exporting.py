"""Writes a project as the folder that `kbc` pushes."""

import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from tablemill.engine.executors.process.inputs import forms_for
from tablemill.engine.executors.process.program import Program
from tablemill.interop.bundle import Bundle
from tablemill.interop.keboola.configs import FOLDER_KEY, ORCHESTRATOR, SCHEDULER, SHARED_CODE, VARIABLES, key_of
from tablemill.interop.keboola.directory import MANIFEST
from tablemill.interop.keboola.duckdb_order import running_order
from tablemill.interop.keboola.importing import read_keboola
from tablemill.interop.keboola.mappings import WAREHOUSES
from tablemill.interop.keboola.originals import ORIGINALS, originals_file
from tablemill.interop.relinking import with_snippet_ids, with_transformation_ids
from tablemill.interop.target import new_folder, write_files
from tablemill.model.file_names import is_device
from tablemill.model.flows import Flow, RunTask
from tablemill.model.languages import Language
from tablemill.model.mappings import ColumnType, InputMapping, OutputMapping, expanded, is_pattern
from tablemill.model.migration import Remark, Report, subject
from tablemill.model.names import unused_name
from tablemill.model.schedules import five_fields
from tablemill.model.shared_code import linked, linked_id, snippet_sql
from tablemill.model.storage_json import FOR_ALL_OUTPUTS
from tablemill.model.transformation import DEFAULT_QUERY_TIMEOUT, Block, Code, Transformation
from tablemill.model.variables import PLACEHOLDER
from tablemill.sql.bizzflow import without_tr
from tablemill.sql.plan.statements import created_tables
from tablemill.sql.skipped_selects import without_selects

_CODE_FILES = {Language.SNOWFLAKE: "code.sql", Language.BIGQUERY: "code.sql", Language.PYTHON: "code.py"}
_COMMENTS = {"code.sql": "--", "code.py": "#", "code.txt": "//"}
_NAMING = {
    "branch": "{branch_name}",
    "config": "{component_type}/{component_id}/{config_name}",
    "configRow": "rows/{config_row_name}",
    "schedulerConfig": "schedules/{config_name}",
    "sharedCodeConfig": "_shared/{target_component_id}",
    "sharedCodeConfigRow": "codes/{config_row_name}",
    "variablesConfig": "variables",
    "variablesValuesRow": "values/{config_row_name}",
    "dataAppConfig": "app/{component_id}/{config_name}",
}
Entry = dict[str, Any]  # of the manifest


def write_keboola(bundle: Bundle, table_ids: list[str], path: Path) -> Report:
    """Keboola cannot map a whole bucket, so such a mapping becomes one for each of the `table_ids` that it covers."""
    export = _Export(bundle, table_ids)
    with new_folder(path) as draft:
        write_files(draft, export.files)
        write_files(draft, {ORIGINALS: originals_file(export.relinked, read_keboola(draft))})
    return bundle.report


class _Export:
    def __init__(self, bundle: Bundle, table_ids: list[str]) -> None:
        self._bundle, self._report, self._table_ids = bundle, bundle.report, table_ids
        self._numbers, self._entries, self._paths = count(1), list[Entry](), list[str]()
        self._libraries: dict[Language, Entry] = {}
        self._snippets: dict[str, tuple[str, str]] = {}  # by its own id: the id that it is read with, and its path
        self._transformations: dict[str, tuple[Entry, dict[str, str]]] = {}  # with the row of each value set
        self.files: dict[str, str] = {".gitignore": "/.env.local\n"}
        self.relinked = Bundle(text_uploads=bundle.text_uploads)
        for snippet in bundle.shared_code:
            self._add_snippet(snippet)
        for document in bundle.transformations:
            self._add_transformation(document)
        for flow in bundle.flows:
            self._add_flow(flow)
        self._json("main/meta.json", {"name": "Main", "isDefault": True})
        manifest = {"version": 2, "project": {"id": 1, "apiHost": "connection.keboola.com"}, "allowTargetEnv": True}
        rest = {"sortBy": "id", "naming": _NAMING, "allowedBranches": ["__all__"], "ignoredComponents": []}
        self._json(
            MANIFEST, manifest | rest | {"branches": [{"id": 1, "path": "main"}], "configurations": self._entries}
        )

    def _add_snippet(self, snippet: Transformation) -> None:
        component = snippet.language.component_id
        if snippet.language not in self._libraries:
            self._libraries[snippet.language] = self._entry(SHARED_CODE, f"_shared/{component}")
            self._config(f"_shared/{component}", "Shared code", {"componentId": component})
        library = self._libraries[snippet.language]
        row = {"id": self._id(), "path": self._unused_path(f"{library['path']}/codes", snippet.name).split("/", 2)[2]}
        library["rows"].append(row)
        self._config(f"{library['path']}/{row['path']}", snippet.name, {}, snippet.description)
        self.files[f"main/{library['path']}/{row['path']}/{_code_file(snippet)}"] = f"{snippet_sql(snippet)}\n"
        self._snippets[snippet.id] = (f"{library['id']}-{row['id']}", row["path"])
        self.relinked.shared_code.append(replace(snippet, id=self._snippets[snippet.id][0]))
        self._report.done.append(Remark(subject("shared code", snippet.name)))

    def _add_transformation(self, document: Transformation) -> None:
        component, name = document.language.component_id, subject("transformation", document.name)
        entry = self._entry(component, path := self._unused_path(f"transformation/{component}", document.name))
        entry |= {"metadata": {FOLDER_KEY: document.folder}} if document.folder else {}
        storage = _storage_section(linked(document, self._bundle.shared_code), self._table_ids, self._report)
        parameters: Entry = {"packages": document.packages} if document.packages else {}
        parameters |= (
            {"query_timeout": document.query_timeout} if document.query_timeout != DEFAULT_QUERY_TIMEOUT else {}
        )
        links = {"shared_code_path": f"_shared/{component}"} if any(c.is_shared for _, c in document.codes()) else {}
        self._config(path, document.name, {"storage": storage, "parameters": parameters} | links, document.description)
        self._add_blocks(document, f"main/{path}/blocks")
        self._transformations[document.id] = (entry, self._add_variables(document, entry))
        relinked = with_snippet_ids(document, {id: new for id, (new, _) in self._snippets.items()})
        self.relinked.transformations.append(replace(relinked, id=key_of(component, entry["id"])))
        self._report.done.append(Remark(name, f"main/{path}"))

    def _add_blocks(self, document: Transformation, path: str) -> None:
        file = _code_file(document)
        for number, block in enumerate(document.blocks, 1):
            self._json(f"{path}/{number:03}-{_slug(block.name)}/meta.json", {"name": block.name})
            for code_number, code in enumerate(block.codes, 1):
                folder = f"{path}/{number:03}-{_slug(block.name)}/{code_number:03}-{_slug(code.plain_name)}"
                link = None if block.disabled or code.disabled else self._snippets.get(linked_id(code) or "")
                text = (
                    f"{_COMMENTS[file]} {{{{:{link[1]}}}}}"
                    if link
                    else _runnable_script(document, block, code, self._report)
                )
                self._json(f"{folder}/meta.json", {"name": code.plain_name})
                self.files[f"{folder}/{file}"] = f"{text}\n"

    def _add_variables(self, document: Transformation, owner: Entry) -> dict[str, str]:
        """Returns the row id of each value set. A row holds every value, since Keboola takes no default beside it."""
        if not document.variables:
            return {}
        entry, path = self._entry(VARIABLES, "variables", ("variablesFor", owner)), f"{owner['path']}/variables"
        self._config(path, "Variables", {"variables": [{"name": n, "type": "string"} for n in document.variables]})
        rows = {}
        for title in ["", *document.value_sets]:
            folder, rows[title] = self._unused_path(f"{path}/values", title or "default"), self._id()
            values = [{"name": name, "value": value} for name, value in document.values(title).items()]
            self._config(folder, title or "Default", {"values": values})
            relations = {} if title else {"relations": [{"type": "variablesValuesFor"}]}
            entry["rows"].append({"id": rows[title], "path": folder.removeprefix(f"{path}/")} | relations)
        return rows

    def _add_flow(self, flow: Flow) -> None:
        name, earlier = subject("flow", flow.name), list[str]()
        entry = self._entry(ORCHESTRATOR, path := self._unused_path(f"other/{ORCHESTRATOR}", flow.name))
        self._config(path, flow.name, {}, flow.description)
        for phase in flow.phases:
            for tasks in [[task] for task in phase.in_order()] if any(t.after for t in phase.tasks) else [phase.tasks]:
                folder = f"{len(earlier) + 1:03}-{_slug(phase.name)}"
                self._json(f"main/{path}/phases/{folder}/phase.json", {"name": phase.name, "dependsOn": earlier[-1:]})
                earlier.append(folder)
                for number, task in enumerate(tasks, 1):
                    if task.on_failure_of:
                        self._report.leave_out(name, f'Its task "{task.id}" runs only on a failure. Add a condition.')
                    elif isinstance(task, RunTask) and task.transformation in self._transformations:
                        self._json(
                            f"main/{path}/phases/{folder}/{number:03}-{_slug(task.id)}/task.json", self._task(task)
                        )
                    else:
                        self._report.leave_out(name, f'Its task "{task.id}" runs no exported transformation.')
        may_fail = {task.id for task in flow.tasks() if task.continue_on_failure}
        for task in (task for task in flow.tasks() if may_fail.intersection(task.after)):
            self._report.note(name, f'In Keboola "{task.id}" also runs when a task that it waits for has failed.')
        for schedule in flow.schedules:
            folder = self._unused_path(f"{path}/schedules", "schedule")
            self._entry(SCHEDULER, folder.removeprefix(f"{path}/"), ("schedulerFor", entry))
            cron = {"cronTab": five_fields(schedule), "timezone": schedule.timezone, "state": "enabled"}
            self._config(folder, f"Schedule of {flow.name}", {"schedule": cron, "target": {"mode": "run"}})
        keys = {id: key_of(each["componentId"], each["id"]) for id, (each, _) in self._transformations.items()}
        relinked = with_transformation_ids(flow, keys)
        self.relinked.flows.append(msgspec.structs.replace(relinked, id=key_of(ORCHESTRATOR, entry["id"])))
        self._report.done.append(Remark(name, f"main/{path}"))

    def _task(self, task: RunTask) -> Entry:
        entry, rows = self._transformations[task.transformation]
        target: Entry = {"mode": "run", "configPath": entry["path"]}
        if task.variables:
            document = next(each for each in self._bundle.transformations if each.id == task.transformation)
            values = {**document.variables, **document.value_sets.get(task.value_set, {}), **task.variables}
            target["variableValuesData"] = {"values": [{"name": n, "value": str(v)} for n, v in values.items()]}
        elif task.value_set in rows and task.value_set:
            target["variableValuesId"] = rows[task.value_set]
        return {"name": task.id, "task": target, "continueOnFailure": task.continue_on_failure, "enabled": task.enabled}

    def _id(self) -> str:
        return str(next(self._numbers))

    def _entry(self, component: str, path: str, relation: tuple[str, Entry] | None = None) -> Entry:
        entry: Entry = {"branchId": 1, "componentId": component, "id": self._id(), "path": path, "rows": []}
        if relation:
            kind, owner = relation
            entry["relations"] = [{"type": kind, "componentId": owner["componentId"], "configId": owner["id"]}]
        self._entries.append(entry)
        return entry

    def _unused_path(self, folder: str, name: str) -> str:
        self._paths.append(unused_name(f"{folder}/{_slug(name)}", self._paths, "-"))
        return self._paths[-1]

    def _config(self, path: str, name: str, body: Entry, description: str = "") -> None:
        self._json(f"main/{path}/meta.json", {"name": name, "isDisabled": False})
        self._json(f"main/{path}/config.json", body)
        self.files[f"main/{path}/description.md"] = f"{description}\n"

    def _json(self, path: str, value: object) -> None:
        self.files[path] = json.dumps(msgspec.to_builtins(value), indent=2, ensure_ascii=False) + "\n"


def _code_file(document: Transformation) -> str:
    return _CODE_FILES.get(document.language, "code.txt")


def _slug(name: str) -> str:
    ascii_name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    slug = re.sub(r"[^a-z0-9]+", "-", ascii_name.lower())[:60].strip("-") or "unnamed"
    return f"{slug}-1" if is_device(slug) else slug


# Mappings and code in the words that Keboola has. What differs is reported.

_ONLY_HERE = ("as_text", "empty_as_null", "optional", "checks", "mark_deletes")


def _storage_section(document: Transformation, table_ids: list[str], report: Report) -> dict[str, Any]:
    name = subject("transformation", document.name)
    made = created_tables((code.script for _, _, code in document.enabled_codes()), document.language)
    inputs = [each for mapping in document.inputs for each in expanded(mapping, table_ids)]
    outputs = [each for mapping in document.outputs for each in expanded(mapping, made)]
    for side in [m.source for m in document.inputs] + [m.source for m in document.outputs]:
        if is_pattern(side):
            report.note(name, f"Keboola has no {side}, so the tables that it covers now are mapped one by one.")
    for text in _differences(document):
        report.note(name, text)
    if document.language is Language.DUCKDB:  # it reads empty cells as NULL unasked
        inputs = [msgspec.structs.replace(mapping, empty_as_null=False) for mapping in inputs]
    storage: dict[str, Any] = {
        "input": {"tables": [_mapping_entry(mapping, name, report) for mapping in inputs]},
        "output": {"tables": [_mapping_entry(mapping, name, report) for mapping in outputs]},
    }
    for option in FOR_ALL_OUTPUTS:
        values = {table.pop(option, None) for table in storage["output"]["tables"]}
        if len(values) > 1:
            report.leave_out(name, f"Keboola has one {option} for all outputs, and these differ.")
        elif any(values):
            storage["output"][option] = values.pop()
    for key, files in (("input", document.input_files), ("output", document.output_files)):
        storage[key] |= {"files": files} if files else {}
    return storage


def _differences(document: Transformation) -> Iterator[str]:
    """What would go another way in Keboola."""
    language, scripts = document.language, [code.script for _, _, code in document.enabled_codes()]
    if forms_for(Program(document)).frames:
        yield "Keboola has no inputs and outputs frames. Use in/tables and out/tables before you run it there."
    if document.bizzflow:
        yield "Keboola does not act on Bizzflow's message checks."
    has_selects = language.is_sql and any(without_selects(script, language) != script for script in scripts)
    if has_selects and document.skip_selects is not (language in WAREHOUSES):
        yield f"Keboola {'runs' if document.skip_selects else 'skips'} its statements that begin with SELECT."
    names = {name for script in scripts for name in PLACEHOLDER.findall(script)}
    if document.literal_braces and document.variables and (texts := names - document.variables.keys()):
        yield f"It has variables, so Keboola will want a value for {{{{{min(texts)}}}}} too."
    if language in WAREHOUSES and any(mapping.treat_values_as_null for mapping in document.outputs):
        yield "Keboola applies treat_values_as_null to files, and not to a warehouse's tables."
    if language is Language.DUCKDB:
        blocks = [[code.script for code in block.codes if not code.disabled] for block in document.blocks]
        for block, order in zip(document.blocks, running_order(blocks), strict=True):
            if not block.disabled and (order is None or order != sorted(order)):
                yield f'Keboola would not run the codes of "{block.name}" in their order. Give each a block of its own.'


def _runnable_script(document: Transformation, block: Block, code: Code, report: Report) -> str:
    if block.disabled or code.disabled:
        report.note(
            subject("transformation", document.name), f'The disabled code "{code.plain_name}" is written as comments.'
        )
        lines = (f"{document.language.comment} {line}" for line in code.script.splitlines())
        return "\n".join(lines).replace("{{", "{ {")
    return without_tr(code.script, document.language) if document.bizzflow else code.script


def _mapping_entry(mapping: InputMapping | OutputMapping, name: str, report: Report) -> dict[str, Any]:
    plain: dict[str, Any] = msgspec.to_builtins(mapping)
    dropped = [option for option in _ONLY_HERE if plain.pop(option, None)]
    if isinstance(mapping, OutputMapping):
        if mapping.deduplication_strategy == "keep_last":  # Keboola keeps one row of a key unasked
            del plain["deduplication_strategy"]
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
