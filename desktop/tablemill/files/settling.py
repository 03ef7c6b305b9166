"""Settles the columns and types of several files together, from what each file shows on its own.

It reads no file, so an update can settle all again from its notes and end where a first import would.
"""

from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import reduce
from typing import NamedTuple

from tablemill.files.columns import decimal_scale
from tablemill.model.errors import InvalidInput
from tablemill.model.folders import ColumnQuestion, ColumnsRenamed, FileColumn, StackedFile
from tablemill.model.imports import ColumnReading, ImportOptions, ReadAs
from tablemill.model.names import NameIndex
from tablemill.model.tables import Column, ColumnKind, Table

TEXT = "VARCHAR"
_ALIKE = 0.5  # of two names, from which one is proposed as the other's new name


class Verdict(NamedTuple):
    """How to read one column in all files."""

    read_as: ReadAs | None  # for the files that leave it open; TEXT is for all files, and None leaves each to itself
    misfit: StackedFile | None = None  # the file that makes it text although others have a type

    def for_file(self, column: FileColumn) -> ReadAs | None:
        """None if the file's own reading stands."""
        if self.read_as is ReadAs.TEXT:
            return ReadAs.TEXT if _is_typed(column) else None
        return self.read_as if _is_open(column) else None


def columns_by_name(files: Iterable[StackedFile]) -> dict[str, list[tuple[StackedFile, FileColumn]]]:
    """Under each name in lower case, in the order in which the files bring them."""
    columns: dict[str, list[tuple[StackedFile, FileColumn]]] = {}
    for file in files:
        for column in file.columns:
            columns.setdefault(column.name.lower(), []).append((file, column))
    return columns


def check_added_names(file: str, names: Sequence[str], table: Table, options: ImportOptions) -> None:
    """For one file that is added to a table. One with other columns altogether is left to the rules of a load."""
    known = [column.name for column in table.columns]
    if any(map(NameIndex(known).match, names)):
        check_names({file: names}, known, options)


def check_names(files: Mapping[str, Sequence[str]], known: Sequence[str], options: ImportOptions) -> None:
    """Stops at a file that has an unknown column and lacks a known one. `known` are those of a table that exists."""
    names, questions = {name.lower(): name for name in known}, list[ColumnQuestion]()
    headers = [{name.lower(): name for name in header} for header in files.values()]
    answered = {name.lower() for name, match in options.matches.items() if name == match}
    for file, header in zip(files, headers, strict=True):
        renamed = {q.name.lower(): q.proposed.lower() for q in questions}
        present = {renamed.get(name, name) for name in header}
        unknown = [name for name in header if name not in names and name not in renamed]
        if names and unknown and present.isdisjoint(names) and len(header) != len(names) and not answered & present:
            raise InvalidInput(
                f"{file} has none of the columns of the other files ({', '.join(names.values())}). "
                "Leave it out, with a pattern or by choosing a sheet."
            )
        lacking = [name for name in names if name not in present]
        for name in unknown:
            # Two columns that stand side by side in some file are not one column.
            others = [o for o in lacking if name not in answered and not any({name, o} <= h.keys() for h in headers)]
            match = _likeliest(name, list(header), others, list(names), is_only=len(unknown) == len(others) == 1)
            if others:
                proposed = names[match] if match else header[name]
                questions.append(ColumnQuestion(file, header[name], tuple(names[o] for o in others), proposed))
            if match:
                lacking.remove(match)
            else:
                names[name] = header[name]
    if questions:
        raise ColumnsRenamed(questions)


def settle(found: Sequence[tuple[StackedFile, FileColumn]], earlier: ColumnReading) -> Verdict:
    """A type holds only if every file proves or allows it. `earlier` decides what no file of today does."""
    typed = [(file, column) for file, column in found if _is_typed(column)]
    marks = {column.reading.read_as for _, column in typed if column.reading.is_decisive}
    marks = marks or ({earlier.read_as} if earlier.is_decisive else set())
    if not (typed or marks):
        return Verdict(None)
    mark = next(iter(marks)) if len(marks) == 1 else None
    type, unit = typed[0][1].type if typed else None, ""
    for file, column in found:
        if _is_typed(column):
            type, own_unit = type and common_type(type, column.type), column.reading.unit
            fits = type and (unit in own_unit or own_unit in unit)
            unit = max(unit, own_unit, key=len)
        else:
            fits = not column.reading.read_as or is_blank(column) or mark in column.reading.also
        if not fits:
            return Verdict(ReadAs.TEXT, file)
    return Verdict(mark or ReadAs.NUMBER)


def is_blank(column: FileColumn) -> bool:
    """Whether it holds only words such as n/a, which are empty cells where other files have numbers or dates."""
    return _is_open(column) and {ReadAs.NUMBER, ReadAs.DATE} <= set(column.reading.also)


def value_type(column: FileColumn) -> str:
    """The type of its values as they were read in the end. Empty if it has none."""
    return column.settled_type if column.settled_as else column.type if column.reading.read_as else ""


def common_type(one: str, other: str) -> str | None:
    """The type that holds the values of both, or None if only text does."""
    kinds = {Column("", one).kind, Column("", other).kind}
    if one == other:
        return one
    if all(kind.is_number for kind in kinds):
        scale = max(decimal_scale(one), decimal_scale(other))
        is_wide = any(each.startswith(("DECIMAL(2", "DECIMAL(3", "DECIMAL(19", "UBIG")) for each in (one, other))
        if ColumnKind.FLOAT in kinds:
            return "DOUBLE"
        return f"DECIMAL(38,{scale})" if is_wide or scale > 4 else f"DECIMAL(18,{scale})" if scale else "BIGINT"
    if kinds <= {ColumnKind.DATE, ColumnKind.TIMESTAMP}:
        return max("TIMESTAMP", one, other, key=len)  # one with a time zone or nanoseconds has the longer name
    return None


def common_type_of(types: Iterable[str]) -> str:
    """Empty if there are none."""
    return reduce(lambda one, other: (common_type(one, other) or TEXT) if one else other, filter(None, types), "")


def _is_typed(column: FileColumn) -> bool:
    return column.type != TEXT


def _is_open(column: FileColumn) -> bool:
    """Whether it stayed text only because the file allows more than one reading."""
    return not _is_typed(column) and bool(column.reading.also)


def _likeliest(name: str, header: list[str], others: list[str], known: list[str], is_only: bool) -> str | None:
    """The lacking column that stood in the same place or has a similar name."""

    def likeness(other: str) -> float:
        return SequenceMatcher(None, name, other).ratio() + _ALIKE * (header.index(name) == known.index(other))

    best = max(others, key=likeness, default=None)
    return best if best and (is_only or likeness(best) >= _ALIKE) else None
