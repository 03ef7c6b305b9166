"""The `inputs` and `outputs` of a Python script: typed tables as Polars frames, passed as Parquet."""

import json
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tablemill.engine.executors.process.child import protocol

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
        schema, file = lazy.collect_schema(), self._control / f"output-{next(self._numbers)}.parquet"
        if not schema or len(set(map(str.lower, schema))) < len(schema):
            raise ValueError(f"{name} needs columns, whose names differ by more than letter case.")
        # DuckDB would read these as plain numbers or bytes.
        for column, kind in schema.items():
            if kind == polars.Duration:
                raise TypeError(f"{column} is a duration. Make it a number, such as with .dt.total_seconds().")
        stored = lazy.cast({polars.Int128: polars.Decimal(38, 0), polars.Null: polars.String})
        stored.sink_parquet(file, compression="uncompressed", statistics=False, row_group_size=_DUCKDB_ROW_GROUP)
        self._files[str(name)] = str(file)
        (self._control / protocol.OUTPUT_FRAMES).write_text(json.dumps(self._files), encoding="utf-8")
