"""The mappings of a configuration, with the options that make them load here as they did in Keboola."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tablemill.interop.source import shaped
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.mappings import InputMapping, OutputMapping, parse_storage_json
from tablemill.model.storage_json import options_without_effect
from tablemill.model.stored_files import FileInput, FileOutput, split_storage_json

WAREHOUSES = (Language.SNOWFLAKE, Language.BIGQUERY)  # Keboola runs these in the warehouse, and the others on files
_DESCRIPTION = "KBC.description"


class Mappings(NamedTuple):
    inputs: tuple[InputMapping, ...]
    outputs: tuple[OutputMapping, ...]
    input_files: tuple[FileInput, ...]
    output_files: tuple[FileOutput, ...]


class _Side(Struct):
    tables: list[dict[str, Any]] = []
    files: list[dict[str, Any]] = []
    default_bucket: str = ""


def read_mappings(storage: Any, language: Language, note: Callable[[str], None]) -> Mappings:
    match storage:
        case {"output": {"tables": [*tables]}}:
            for table in (each for each in tables if isinstance(each, dict) and not each.get("delete_where_column")):
                table.pop("delete_where_values", None)  # Keboola leaves them behind when the column is cleared
    sides = shaped(storage, dict[str, _Side])
    read, written = sides.get("input", _Side()), sides.get("output", _Side())
    _refuse_what_cannot_run(read, written, language)
    text, files = split_storage_json(json.dumps(storage))
    inputs, outputs = parse_storage_json(text)
    mappings = Mappings(
        tuple(_input(mapping, raw, language) for mapping, raw in zip(inputs, read.tables, strict=True)),
        tuple(_output(mapping, raw, language) for mapping, raw in zip(outputs, written.tables, strict=True)),
        *files,
    )
    for remark in (*_settings(mappings), *_differences(read, written, outputs, language)):
        note(remark)
    if ignored := [name for name in options_without_effect(storage) if name != "source_branch_id"]:
        note(f"These options of its mappings change no result, and are not kept: {', '.join(ignored)}.")
    return mappings


def _refuse_what_cannot_run(read: _Side, written: _Side, language: Language) -> None:
    if language.is_sql and (read.files or written.files):
        raise InvalidInput("It maps files, which only Python and R can do here.")
    if any(file.get("query") for file in read.files):
        raise InvalidInput("It finds its files by a query, and here they are found by tags.")
    if any(table.get("source_search") for table in read.tables):
        raise InvalidInput("It finds a table by its metadata (source_search). Put the table's id in as the source.")
    if any(table.get("unload_strategy") == "direct-grant" for table in written.tables):
        raise InvalidInput("Its SQL writes straight into Storage (direct-grant), which only a mapping can do here.")


def _input(mapping: InputMapping, raw: dict[str, Any], language: Language) -> InputMapping:
    """Keboola's DuckDB reads a table as a CSV file, in which an empty cell is NULL."""
    is_csv = language is Language.DUCKDB and raw.get("file_type") != "parquet"
    return replace(mapping, empty_as_null=True) if is_csv else mapping


def _output(mapping: OutputMapping, raw: dict[str, Any], language: Language) -> OutputMapping:
    """A key may also come from the table that a load adds to, or from a script's manifest."""
    may_have_key = mapping.primary_key or mapping.incremental or not language.is_sql
    labels = {each.get("key"): each.get("value") for each in shaped(raw.get("metadata", []), list[dict[str, Any]])}
    labels |= raw["table_metadata"] if isinstance(raw.get("table_metadata"), dict) else {}
    keeps_one = may_have_key and mapping.deduplication_strategy == "upsert"
    return replace(
        mapping,
        deduplication_strategy="keep_last" if keeps_one else mapping.deduplication_strategy,
        treat_values_as_null=() if language in WAREHOUSES else mapping.treat_values_as_null,
        description=mapping.description or str(labels.get(_DESCRIPTION) or ""),
    )


def _settings(mappings: Mappings) -> Iterator[str]:
    outputs = mappings.outputs
    if ids := [m.destination for m in outputs if m.deduplication_strategy == "keep_last"]:
        yield f'A repeated key keeps one row in {", ".join(ids)}: "Keep the last row" (keep_last) in each output.'
    if types := next((m.data_type_support for m in outputs if m.data_type_support != "authoritative"), None):
        yield f'Its outputs are stored as text: "Column types" (data_type_support = {types}) in each output.'
    if nulls := next((m.treat_values_as_null for m in outputs if m.treat_values_as_null), None):
        yield f'{", ".join(map(repr, nulls))} becomes NULL: "Store as NULL" (treat_values_as_null) in each output.'
    if any(mapping.empty_as_null for mapping in mappings.inputs):
        yield """An empty cell is NULL to its SQL: "Read '' as NULL" (empty_as_null) in each input."""


def _differences(read: _Side, written: _Side, outputs: tuple[OutputMapping, ...], language: Language) -> Iterator[str]:
    if language in WAREHOUSES and any(mapping.treat_values_as_null for mapping in outputs):
        yield (
            "treat_values_as_null is off, since Keboola applies it to files and not to a warehouse's tables. "
            'To have it, fill in "Store as NULL" in an output.'
        )
    for mapping in outputs:
        if mapping.deduplication_strategy == "insert":
            yield f"{mapping.destination} only inserts. A key that repeats fails the job here; Keboola stored it twice."
        if mapping.columns and language.is_sql:
            yield f"The columns listed for {mapping.destination} describe a file. The table keeps those of the code."
    for table in read.tables:
        if branch := table.get("source_branch_id"):
            yield f"It reads {table['source']} from the branch {branch}. Load that branch's rows into the table."
    if any(file.get("processed_tags") for file in read.files):
        yield "Files that it has read get no processed_tags. To read each file once, set changed_since to adaptive."
    if any(file.get("file_ids") for file in read.files):
        yield "Its file_ids are Keboola's. Store the files here, and put their new ids in the mapping."
    if written.default_bucket and not language.is_sql:
        yield f"Keboola puts tables that it does not map into {written.default_bucket}. Here each needs an output."
