"""Rows from any driver, a batch at a time. The declared type of a column is a proposal, and its values decide."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import msgspec
import sqlalchemy as sa

from tablemill.databases.spool import Field, Spool
from tablemill.databases.sql_text import run, system_of
from tablemill.databases.values import ESCAPES, MOMENTS, NULL, SIZED_DECIMAL, TEXT, TIMESTAMPTZ, scale_of
from tablemill.model.connections import System
from tablemill.model.errors import InvalidInput

_BATCH_BYTES, _FIRST_BATCH, _LARGEST_BATCH = 1 << 20, 8, 5000
_ESCAPES = str.maketrans(ESCAPES)
_JSON = msgspec.json.Encoder(decimal_format="number")


def _duration(value: timedelta) -> str:
    minutes, microseconds = divmod(abs(value) // timedelta(microseconds=1), 60_000_000)
    text = f"{minutes // 60:02}:{minutes % 60:02}:{microseconds // 10**6:02}.{microseconds % 10**6:06}"
    return "-" * (value < timedelta()) + text.removesuffix(".000000")


_SPELLINGS: dict[type, Callable[[Any], str]] = {  # the first that fits a value
    str: lambda value: value.translate(_ESCAPES),
    Decimal: lambda value: format(value, "f"),
    timedelta: _duration,
    **dict.fromkeys((bool, int, float, datetime, date, time, UUID), str),
    **dict.fromkeys((bytes, bytearray, memoryview), lambda value: rf"\\x{value.hex()}"),
    **dict.fromkeys((dict, list), lambda value: _JSON.encode(value).decode().translate(_ESCAPES)),
}
_TYPES: list[tuple[set[type], tuple[str, ...]]] = [  # what to try for a column that has only such values
    ({bool}, ("BOOLEAN",)),
    ({int}, ("BIGINT", "UBIGINT", SIZED_DECIMAL)),
    ({int, Decimal}, (SIZED_DECIMAL,)),
    ({int, float}, ("DOUBLE",)),
    ({date}, ("DATE",)),
    ({datetime}, ("TIMESTAMP", TIMESTAMPTZ)),
    ({time, timedelta}, ("TIME", "INTERVAL")),
    ({UUID}, ("UUID",)),
    ({bytes, bytearray, memoryview}, ("BLOB",)),
    ({dict, list}, ("JSON",)),
]


def fetch(
    session: sa.Connection, query: str, declared: Mapping[str, str], spool: Spool, limit: int | None
) -> list[Field]:
    """`declared` has the DuckDB types that stand for the columns' own, by name in small letters, where known."""
    with _streaming(session, query) as result:
        names = [column[0] for column in result.cursor.description]
        fine = [at for at, column in enumerate(result.cursor.description) if column[5] in (7, 8, 9)]
        seen: list[set[type]] = [set() for _ in names]
        size, left = _FIRST_BATCH, sys.maxsize if limit is None else limit
        while left and (rows := result.fetchmany(min(size, left))):
            left -= len(rows)
            for at in fine if limit is None else ():
                _refuse_cut_times(names[at], (row[at] for row in rows))
            columns = map(_cells, names, zip(*rows, strict=True), seen)
            lines = "\n".join([*map("\t".join, zip(*columns, strict=True)), ""]).encode()
            spool.add(lines, len(names))
            size = min(_LARGEST_BATCH, 4 * size, 1 + _BATCH_BYTES * len(rows) // len(lines))
    return [_field(name, declared.get(name.lower(), ""), kinds) for name, kinds in zip(names, seen, strict=True)]


@contextmanager
def _streaming(session: sa.Connection, query: str) -> Iterator[sa.CursorResult[Any]]:
    """PyMySQL would wait for all the other rows when it is closed, so after a failure its connection is dropped."""
    with run(session, query, stream_results=True) as result:
        stream = getattr(result.cursor, "_result", None) if system_of(session.dialect) is System.MYSQL else None
        try:
            yield result
        except BaseException:
            if stream and stream.unbuffered_active:
                stream.unbuffered_active = False
                session.invalidate()
            raise


def _refuse_cut_times(name: str, values: Iterable[object]) -> None:
    """For a column with more than six decimals, where Python's times end. Whole milliseconds show that none is used."""
    if any(isinstance(value, datetime | time) and value.microsecond % 1000 for value in values):
        raise InvalidInput(
            f'The column "{name}" has times finer than a microsecond, which the driver cuts off. '
            "In the query, cast it to text or to a time with six decimals."
        )


def _cells(name: str, values: Sequence[object], seen: set[type]) -> list[str]:
    spellings: dict[type, Callable[[Any], str]] = {type(None): lambda _: NULL}
    for kind in set(map(type, values)) - {type(None)}:
        if (known := next((each for each in _SPELLINGS if issubclass(kind, each)), None)) is None:
            raise InvalidInput(f'The column "{name}" holds a {kind.__name__}. Load a query that casts it to text.')
        seen.add(known)
        spellings[kind] = _SPELLINGS[known]
    return [spellings[type(value)](value) for value in values]


def _field(name: str, declared: str, seen: set[type]) -> Field:
    is_exact = declared == SIZED_DECIMAL or scale_of(declared) is not None
    if not seen:
        return Field(name, (declared,) if declared else ())
    if seen == {float} and not is_exact:
        return Field(name, ("FLOAT" if declared == "FLOAT" else "DOUBLE",), is_sure=True)
    if declared in MOMENTS and seen <= {str, date, datetime}:  # SQLite's are text, and so are MySQL's zero dates
        return Field(name, tuple(dict.fromkeys((declared, *MOMENTS[1:]))))
    if seen == {str}:
        return Field(name, () if declared in ("", TEXT, "BLOB") else (declared,))
    if (types := next((types for kinds, types in _TYPES if seen <= kinds), None)) is None:
        return Field(name, is_mixed=True)
    proposed = (declared,) if seen <= {int, float, Decimal} and (is_exact or declared in ("BOOLEAN", "DOUBLE")) else ()
    return Field(name, tuple(dict.fromkeys((*proposed, *types))))
