"""JSON and JSON Lines: an object is a row, and every key that any object has is a column."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from tablemill.files.cells import MAX_COLUMNS, Cells, Convention, Empty, Unreadable, spool, spooled
from tablemill.files.grid import tabulate
from tablemill.files.rows import Row
from tablemill.files.text import decoding
from tablemill.model.imports import ImportOptions, Note
from tablemill.model.task import Task

MAX_DOCUMENT_BYTES = 500_000_000  # a document is read whole; JSON Lines has no limit
WHOLE_DOCUMENT = "."  # in place of a list, to read an object as one row
_ROWS_KEYS = {"data", "records", "rows", "items", "results", "result", "value", "values", "features", "hits", "entries"}
_SPACE = re.compile(r"\s*")
_ENCODER = msgspec.json.Encoder(decimal_format="number")


def read_json(path: Path, is_lines: bool, options: ImportOptions, folder: Path, task: Task) -> Cells:
    """The file is in UTF-8. The `sheet` of the options names the list that has the rows."""
    if not is_lines and path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise Unreadable("is over 500 MB, the limit for one JSON document. Save it as JSON Lines (.jsonl).")
    try:
        with decoding("utf-8"), path.open(encoding="utf-8-sig") as file:
            if is_lines:
                values = (value for number, line in enumerate(file) for value in _values(line, number))
                return _from_objects(chain.from_iterable(map(_unbatched, values)), options, folder, task)
            records, sheet, notes = _records(list(_values(file.read())), options.sheet)
        options = replace(options, sheet=sheet)
        if records and all(isinstance(record, list) for record in records):
            rows = (Row(line, [_text(value) or "" for value in cells]) for line, cells in enumerate(records, 1))
            cells = tabulate(rows, options, folder, task)
            cells.conventions = dict.fromkeys(range(len(cells.names)), Convention.NUMBER)
        else:
            cells = _from_objects(records, options, folder, task)
    except RecursionError as error:
        raise Unreadable("is nested too deeply: the limit is about 900 levels.") from error
    cells.notes += notes
    return cells


def list_names(path: Path) -> list[str]:
    """Where a document could have its rows, if there is a choice. The file is in UTF-8."""
    with suppress(Unreadable, UnicodeError, RecursionError):  # reading it will say why
        if path.stat().st_size <= MAX_DOCUMENT_BYTES:
            values = list(_values(path.read_text(encoding="utf-8-sig")))
            if len(values) == 1 and isinstance(values[0], dict) and (lists := dict(_lists(values[0]))):
                return [*lists, WHOLE_DOCUMENT]
    return []


def _values(text: str, lines_above: int = 0) -> Iterator[Any]:
    """The JSON values in `text`, one after another. Numbers keep every digit."""
    at = 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        try:
            value, at = _DECODER.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            line = lines_above + min(error.lineno, text.rstrip().count("\n") + 1)
            raise Unreadable(f"is not valid JSON on line {line}, column {error.colno}: {error.msg}.") from error
        yield value


def _unbatched(value: Any) -> list[Any]:
    """A line that is a list of objects holds that many rows."""
    return value if isinstance(value, list) and value and all(isinstance(item, dict) for item in value) else [value]


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    if len(values) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Unreadable(f'has an object with the key "{key}" twice, so one of its values would be lost.')
    return values


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=Decimal, parse_int=Decimal, parse_constant=str)


def _records(values: list[Any], chosen: str | None) -> tuple[list[Any], str | None, list[Note]]:
    """The rows of a document, which an API often wraps in objects, and the path at which they were found."""
    match values:
        case [[dict(), [dict(), *_] as records]]:
            return records, None, [Note("The rows are the list in the document. The object before it was left out.")]
        case [list() as records]:
            return records, None, []
        case [dict() as wrapper] if chosen != WHOLE_DOCUMENT and (lists := dict(_lists(wrapper))):
            path = chosen or _likely_list(list(lists))
            if path not in lists:
                raise Unreadable(f'has no list "{path}". It has {_listed(lists)}.')
            others = [key for key in wrapper if key != path and not path.startswith(f"{key}.")]
            left_out = f" The keys beside it were left out: {_listed(others)}." if others else ""
            return (
                lists[path],
                path,
                [Note(f'The rows are the list "{path}".{left_out}')] if left_out or "." in path else [],
            )
        case [dict() as wrapper] if chosen != WHOLE_DOCUMENT:
            return _unfolded(wrapper) or values, None, []
    return values, None, []


def _lists(wrapper: dict[str, Any], above: str = "") -> Iterator[tuple[str, list[Any]]]:
    """The lists of rows at any depth, each with its keys joined by points."""
    names = _column_names(wrapper)
    for key, value in wrapper.items():
        if isinstance(value, dict):
            if key.lower() in _ROWS_KEYS and (rows := _unfolded(value)):
                yield above + key, rows
            else:
                yield from _lists(value, f"{above}{key}.")
        elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            yield above + key, value
        elif (
            key.lower() in _ROWS_KEYS and isinstance(value, list) and value and all(isinstance(v, list) for v in value)
        ):
            is_named = len(set(names)) == len(names) and all(len(cells) == len(names) for cells in value)
            yield above + key, [dict(zip(names, cells, strict=True)) for cells in value] if is_named else value


def _column_names(wrapper: dict[str, Any]) -> list[str]:
    """Those that stand beside rows that are lists."""
    columns: list[Any] = next(
        (wrapper[key] for key in ("columns", "fields", "headers") if isinstance(wrapper.get(key), list)), []
    )
    return [str(column.get("name") if isinstance(column, dict) else column) for column in columns]


def _likely_list(paths: list[str]) -> str:
    usual = [path for path in paths if path.rpartition(".")[2].lower() in _ROWS_KEYS]
    if len(likely := usual or paths) > 1:
        advice = f'Choose one as the sheet, or "{WHOLE_DOCUMENT}" for the whole document as one row.'
        raise Unreadable(f"has several lists of records: {_listed(likely)}. {advice}")
    return likely[0]


def _unfolded(wrapper: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows of an object that has a list for each column, or a record for each key. Any other has none."""
    parts = list(wrapper.values())
    if len(parts) > 1 and all(isinstance(part, dict) and part and part.keys() == parts[0].keys() for part in parts):
        if list(parts[0]) != list(map(str, range(len(parts[0])))):
            return [] if "key" in parts[0] else [{"key": key} | part for key, part in wrapper.items()]
        parts = [list(part.values()) for part in parts]  # columns with numbered rows
    are_columns = len(parts) > 1 and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts)
    if are_columns and not any(isinstance(cell, dict | list) for part in parts for cell in part):
        return [dict(zip(wrapper, cells, strict=True)) for cells in zip(*parts, strict=True)]
    return []


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _from_objects(records: Iterable[Any], options: ImportOptions, folder: Path, task: Task) -> Cells:
    types: defaultdict[str, set[type]] = defaultdict(set)  # by key, in the order that the keys first appear

    def row(record: Any) -> list[str | None]:
        values = record if isinstance(record, dict) else {"value": record}
        for key, value in values.items():
            types[key].add(type(value))
        if len(types) > MAX_COLUMNS:
            raise Unreadable(f"has more than {MAX_COLUMNS:,} different keys, the limit for columns.")
        return [_text(values.get(key)) for key in types]

    spool(map(row, records), folder / "cells.jsonl", task)
    if not types:
        raise Empty("is empty: it has no rows with keys.")
    conventions = {at: _convention(held - {type(None)}) for at, held in enumerate(types.values())}
    source, lists = spooled(folder / "cells.jsonl", len(types))
    return Cells(source, list(types), options, conventions=conventions, has_empty_rows=False, lists=lists)


def _convention(types: set[type]) -> Convention:
    if types <= {str}:
        return Convention.STRING
    return Convention.NESTED if types <= {list, dict} else Convention.NUMBER


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else _ENCODER.encode(value).decode()
