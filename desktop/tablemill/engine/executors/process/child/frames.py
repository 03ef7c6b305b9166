"""The `inputs` and `outputs` of a Python script: typed tables as Polars frames, passed as Parquet."""

import json
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import protocol  # a notebook gets a copy of both

if TYPE_CHECKING:
    import polars

_DUCKDB_ROW_GROUP = 122_880


class _Frames(Mapping[str, "polars.LazyFrame"]):
    def __init__(self, files: dict[str, str]) -> None:
        self._files = files

    def __getitem__(self, name: str) -> "polars.LazyFrame":
        import polars  # a script that reads CSV need not wait for it

        if file := self._files.get(name) or self._files.get(f"{name}.csv"):
            return polars.scan_parquet(file, glob=False, hive_partitioning=False)
        raise KeyError(f"{name} is not among the {type(self).__name__.lower()}: {', '.join(self) or 'there are none'}")

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


class Inputs(_Frames):
    def __init__(self, control: Path) -> None:
        super().__init__(json.loads((control / protocol.INPUT_FRAMES).read_bytes()))


class Outputs(_Frames):
    def __init__(self, control: Path) -> None:
        super().__init__({})
        self._control, self._numbers = control, count()

    def __setitem__(self, name: str, frame: Any) -> None:
        """A lazy frame is computed at once, so that a failure points to this line."""
        import polars

        lazy = (frame if isinstance(frame, polars.LazyFrame | polars.DataFrame) else polars.DataFrame(frame)).lazy()
        stored, file = storable(lazy, name), self._control / f"output-{next(self._numbers)}.parquet"
        stored.sink_parquet(file, compression="uncompressed", statistics=False, row_group_size=_DUCKDB_ROW_GROUP)
        self._files[str(name)] = str(file)
        (self._control / protocol.OUTPUT_FRAMES).write_text(json.dumps(self._files), encoding="utf-8")


def storable(frame: "polars.LazyFrame", name: str, takes_durations: bool = False) -> "polars.LazyFrame":
    """The frame in types that DuckDB reads as they are meant. Parquet would make a duration a plain number."""
    import polars

    def stored(kind: Any, column: str) -> Any:
        match kind:
            case polars.List():
                return polars.List(stored(kind.inner, column))
            case polars.Array():
                return polars.Array(stored(kind.inner, column), kind.size)
            case polars.Struct():
                return polars.Struct({field.name: stored(field.dtype, column) for field in kind.fields})
            case polars.Map():
                return polars.Map(stored(kind.key, column), stored(kind.value, column))
            case polars.Duration() if kind.time_unit == "ns" or not takes_durations:
                raise TypeError(f"{column} is a duration. Make it a number, such as with .dt.total_seconds().")
            case polars.Object():
                raise TypeError(f"{column} holds Python objects. Make them text or numbers.")
            case polars.Int128() | polars.UInt128():
                return polars.Decimal(38, 0)
        return polars.String if kind == polars.Null else polars.Float32 if kind == polars.Float16 else kind

    schema = frame.collect_schema()
    if not schema or len(set(map(str.lower, schema))) < len(schema):
        raise ValueError(f"{name} needs at least one column, and names that differ by more than letter case.")
    types = {column: stored(kind, column) for column, kind in schema.items()}
    return frame.cast({column: kind for column, kind in types.items() if kind != schema[column]})
