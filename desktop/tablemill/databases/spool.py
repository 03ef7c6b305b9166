"""Rows on their way in from a database. They wait in a file, so that every value has a say in its column's type."""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tablemill.databases.values import (
    NULL,
    SIZED_DECIMAL,
    TEXT,
    converted,
    decimals,
    holds,
    is_number,
    one_value,
    unescaped,
)
from tablemill.model.imports import Note
from tablemill.model.names import CHANGE_TIME, unused_name
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.tables import Column
from tablemill.model.task import Task
from tablemill.model.wording import counted
from tablemill.project.disk import temporary_folder
from tablemill.storage.database import Cursor
from tablemill.storage.failures import explained
from tablemill.storage.instances import file_literal, start_file_instance

_SECONDS_BETWEEN_REPORTS = 0.25
_SMALLEST_BUFFER = 4 << 20


class Field(NamedTuple):
    """A column as the database sent it. It gets the first of `types` that holds all its values, or else is text."""

    name: str
    types: tuple[str, ...] = ()
    is_sure: bool = False  # the first needs no proof
    is_mixed: bool = False  # its cells are of several kinds, as SQLite allows


@dataclass(frozen=True)
class Rows:
    """Register it with any DuckDB cursor to scan it, or run `query` on `connection`."""

    connection: Cursor
    query: str
    columns: tuple[Column, ...]
    notes: tuple[Note, ...] = ()
    passed_over: int = 0  # how many rows of the source lie below the watermark, and were not read

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.connection.sql(self.query).__arrow_c_stream__()


class Spool:
    def __init__(self, folder: Path, connection: Cursor, label: str, task: Task) -> None:
        self._path, self._connection, self._label, self._task = folder / "rows", connection, label, task
        self._path.write_bytes(b"\n")  # stands for a header, so that no first value is taken for a byte order mark
        self._count = self._longest = 0
        self._reported_at = time.monotonic()

    def add(self, lines: bytes, width: int) -> None:
        """`lines` are whole rows of `width` cells."""
        with self._path.open("ab") as file:
            file.write(lines.replace(b"\n", b"\t\n") if width == 1 else lines)  # DuckDB skips an empty line
        self._count, self._longest = self._count + lines.count(b"\n"), max(self._longest, len(lines))
        self._task.check()
        if time.monotonic() > self._reported_at + _SECONDS_BETWEEN_REPORTS:
            self._task.step(f"Reading {self._label}: {counted(self._count, 'row')}")
            self._reported_at = time.monotonic()

    def rows(self, fields: Sequence[Field], as_text: Collection[str]) -> Rows:
        """`as_text` names columns in small letters."""
        fields = [f._replace(types=(), is_sure=False) if f.name.lower() in as_text else f for f in fields]
        relation = self._relation(fields)
        with self._task.watching(self._connection), explained():
            proven = self._proven(fields, relation)
        names, notes = storage_names([field.name for field in fields])
        values = []
        for at, (field, name, (type, misfit)) in enumerate(zip(fields, names, proven, strict=True)):
            values.append(
                f"{f'c{at}' if _is_parsed(field) else converted(_text(at, type), type)} AS {quote_name(name)}"
            )
            if misfit is not None or field.is_mixed:
                why = "its cells are of several kinds" if field.is_mixed else f'no other type holds "{misfit}" exactly'
                notes.append(Note(f'The column "{name}" is text, since {why}.', name))
        columns = tuple(Column(name, type) for name, (type, _) in zip(names, proven, strict=True))
        return Rows(self._connection, f"SELECT {', '.join(values)} FROM {relation}", columns, tuple(notes))

    def _relation(self, fields: Sequence[Field]) -> str:
        types = [field.types[0] if _is_parsed(field) else TEXT for field in fields] + [TEXT] * (len(fields) == 1)
        columns = ", ".join(f"c{at}: {quote_text(type)}" for at, type in enumerate(types))
        size = max(_SMALLEST_BUFFER, 2 * self._longest)
        return rf"""read_csv({file_literal(self._path)}, columns = {{{columns}}}, auto_detect = false, skip = 1,
            header = false, delim = '\t', new_line = '\n', quote = '', escape = '', nullstr = '{NULL}',
            hive_partitioning = false, max_line_size = {size}, buffer_size = {size})"""

    def _proven(self, fields: Sequence[Field], relation: str) -> list[tuple[str, str | None]]:
        """Each field's type, with a value that made it text. A scan tries the next type of all that are open."""
        open_types = {at: list(field.types) for at, field in enumerate(fields) if field.types and not field.is_sure}
        found: list[tuple[str, str | None]] = [((*field.types, TEXT)[0], None) for field in fields]
        while open_types:
            tried = {at: types.pop(0) for at, types in open_types.items()}
            plain = ", ".join(f"{_text(at, type)} AS t{at}" for at, type in tried.items())
            proofs = ", ".join(_proof(f"t{at}", type) for at, type in tried.items())
            [answers] = self._connection.execute(f"SELECT {proofs} FROM (SELECT {plain} FROM {relation})").fetchall()
            for (at, type), answer in zip(tried.items(), answers, strict=True):
                type, misfit = _sized(*answer) if type == SIZED_DECIMAL else (type, answer)
                found[at] = (type, None) if misfit is None else (TEXT, misfit)
                if misfit is None or not open_types[at]:
                    del open_types[at]
        return found


@contextmanager
def spooling(scratch: Path, label: str, task: Task) -> Iterator[Spool]:
    with (
        temporary_folder(scratch) as folder,
        start_file_instance(folder / "spill", arrow_lossless_conversion=True) as connection,
    ):
        yield Spool(folder, connection, label, task)


def storage_names(names: Sequence[str]) -> tuple[list[str], list[Note]]:
    """Storage has no two columns whose names differ only by case, and none without a name."""
    taken: list[str] = []
    for at, name in enumerate(names):
        is_free = name.strip() and name.lower() not in {CHANGE_TIME, *map(str.lower, taken)}
        others = [CHANGE_TIME, *taken, *names[at + 1 :]]
        taken.append(name if is_free else unused_name(name.strip() or f"column_{at + 1}", others, "_"))
    renamed = [(old, new) for old, new in zip(names, taken, strict=True) if old != new]
    return taken, [Note(f'The column "{old}" is named "{new}" here.', new) for old, new in renamed]


def _is_parsed(field: Field) -> bool:
    """Whether the reader of the file converts it, which is quickest."""
    return field.is_sure and not _has_escapes(field.types[0])


def _has_escapes(type: str) -> bool:
    return type in (TEXT, "BLOB", "JSON") or type.endswith("]")


def _text(at: int, type: str) -> str:
    return unescaped(f"c{at}") if _has_escapes(type) else f"c{at}"


def _proof(text: str, type: str) -> str:
    """An aggregate with a value that does not fit, or with what `_sized` needs."""
    if type != SIZED_DECIMAL:
        return one_value(text, unless=holds(text, type))
    whole, written = (rf"length(regexp_extract({text}, '{digits}', 1))" for digits in (r"^-?0*(\d*)", r"\.(\d*)"))
    other = one_value(text, unless=f"{is_number(text)} AND NOT contains(lower({text}), 'e')")
    longest = f"arg_max(left({text}, 60), length({text}))"
    return f"(coalesce(max({whole}), 0), coalesce(max({written}), 0), max({decimals(text)}), {other}, {longest})"


def _sized(whole: int, written: int, needed: int, other: str | None, longest: str) -> tuple[str, str | None]:
    """Zeros at the end stay where there is room for them."""
    scale = written if whole + written <= 38 else needed
    if other is not None or whole + scale > 38:
        return TEXT, longest if other is None else other
    return f"DECIMAL({18 if whole + scale <= 18 else 38},{scale})", None
