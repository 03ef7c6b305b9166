"""Keboola has several ways to write one mapping. This brings its JSON to the one way that ours has."""

import json
import re
from collections.abc import Callable
from itertools import chain
from typing import Any

import msgspec

from tablemill.model.column_types import duckdb_type
from tablemill.model.errors import InvalidInput

# These say how a warehouse moves rows, or label them there. They cannot change a result.
_WITHOUT_EFFECT = {
    *("load_type", "use_view", "overwrite", "file_type", "source_branch_id", "read_only_storage_access"),
    *("unload_strategy", "distribution_key", "compression", "workspace_id"),
    *("metadata", "table_metadata", "column_metadata", "tags", "manifest_type", "table_modifications", "table_files"),
}
FOR_ALL_OUTPUTS = ("data_type_support", "treat_values_as_null")  # Keboola has these beside the tables, and we in each
_VALUE_LISTS = {"where_values", "delete_where_values", "values_from_set", "values", "treat_values_as_null"}
_OPERATORS = {"where_operator", "delete_where_operator", "operator"}
_BUCKET = re.compile(r"(in|out)\.[^.]+")


def plain_storage(storage: Any) -> Any:
    """Rewrites Keboola's `storage` object in our one form. What has the wrong shape stays, for validation."""
    storage = tidied(storage)
    match storage:
        case {"input": {"tables": list() as tables}}:
            tables[:] = [_plain_input(table) if isinstance(table, dict) else table for table in tables]
    match storage:
        case {"output": dict() as output}:
            shared = {key: output.pop(key) for key in FOR_ALL_OUTPUTS if key in output}
            bucket, listed = output.pop("default_bucket", ""), output.get("tables")
            if isinstance(listed, list):
                listed[:] = [_plain_output(shared | t, bucket) if isinstance(t, dict) else t for t in listed]
    return storage


def take_lists(text: str, key: str, shape: Any, plain: Callable[[Any], Any]) -> tuple[str, Any]:
    """Takes the input's and the output's list `key` out of a `storage` object, and returns the rest with the two.

    `shape` is the type of that pair, and `plain` brings one of their entries to our form.
    """
    try:
        storage, pair = json.loads(text, parse_float=str), []
        for side in ("input", "output"):
            lists = storage.get(side) if isinstance(storage, dict) else None
            taken = (lists.pop(key, None) if isinstance(lists, dict) else None) or []
            pair.append(list(map(plain, taken)) if isinstance(taken, list) else taken)
        return json.dumps(storage), msgspec.convert(pair, shape, strict=False)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise InvalidInput(f"The mappings cannot be read: {error}") from error


def options_without_effect(value: Any) -> list[str]:
    """Those that Keboola's `storage` object has switched on, and that are dropped from it here."""
    if isinstance(value, list):
        return [name for item in value for name in options_without_effect(item)]
    options = {key: each for key, each in value.items() if each and key != "files"} if isinstance(value, dict) else {}
    found = ([key] if key in _WITHOUT_EFFECT else options_without_effect(each) for key, each in options.items())
    return list(dict.fromkeys(chain.from_iterable(found)))


def tidied(value: Any, key: str = "") -> Any:
    """Drops options that have no effect, and turns filter values and lengths that are numbers into text."""
    if isinstance(value, dict):
        kept = {k: v for k, v in value.items() if k not in _WITHOUT_EFFECT and not _is_off(k, v)}
        return {k: tidied(v, k) for k, v in kept.items()}
    if isinstance(value, list):
        return [_as_text(item) if key in _VALUE_LISTS else tidied(item) for item in value]
    if key in _OPERATORS and isinstance(value, str):
        return value.lower().replace("neq", "ne")
    return _as_text(value) if key in ("length", "changed_since", "changed_until") else value


def _is_off(option: str, value: Any) -> bool:
    """Whether an option is empty and can be dropped. An empty enclosure stays: it means a file without quotes."""
    return value in (None, [], {}) or (value == "" and option != "enclosure")


def _as_text(value: Any) -> Any:
    return "" if value is None else json.dumps(value) if isinstance(value, int) else value


def _plain_input(table: dict[str, Any]) -> dict[str, Any]:
    if (days := table.pop("days", 0)) not in (0, "0"):
        if "changed_since" in table:
            raise ValueError("an input has both days and changed_since.")
        table["changed_since"] = f"-{days} days"
    if isinstance(source := table.get("source"), str):
        table["source"] = f"{source}.*" if _BUCKET.fullmatch(source) else source
        table.setdefault("destination", "*" if table["source"].endswith("*") else source.rpartition(".")[2])
    return table


def _plain_output(table: dict[str, Any], default_bucket: str) -> dict[str, Any]:
    if default_bucket and "source" in table:
        table.setdefault("destination", f"{default_bucket}.{str(table['source']).removesuffix('.csv')}")
    if _BUCKET.fullmatch(str(table.get("destination"))) and str(table.get("source")).endswith("*"):
        table["destination"] += ".*"
    if isinstance(table.get("schema"), list) and all(isinstance(column, dict) for column in table["schema"]):
        if "primary_key" in table:
            raise ValueError("an output has both schema and primary_key.")
        schema = table.pop("schema")
        table["primary_key"] = [column.get("name") for column in schema if column.get("primary_key")]
        table["column_types"] = list(map(_column_type, schema))
    if isinstance(key := table.get("primary_key"), list):
        table["primary_key"] = list(dict.fromkeys(filter(None, (str(name).strip() for name in key))))
    return table


def _column_type(column: dict[str, Any]) -> dict[str, Any]:
    plain = {"source": column.get("name"), "nullable": column.get("nullable", True)}
    match column:
        case {"data_type": {"base": dict() as base} as types}:
            native = (each for each in map(types.get, ("snowflake", "bigquery")) if _is_known_type(each))
            plain |= {key: value for key, value in next(native, base).items() if key in ("type", "length")}
    is_text = not _is_known_type(plain) or duckdb_type(plain["type"]) == "VARCHAR"
    return plain | {"convert_empty_values_to_null": not is_text}


def _is_known_type(column: Any) -> bool:
    try:
        return bool(duckdb_type(column["type"], column.get("length", "")))
    except (InvalidInput, TypeError, KeyError, AttributeError):
        return False
