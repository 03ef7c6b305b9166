"""What runs in a notebook's kernel: its `inputs` and `outputs`, and the watch over the files that its cells write.

The kernel's Python has no Tablemill, so this file is copied beside the notebook, with those that it imports.
A file under `out` is read only once a receipt says that its writing has ended.
"""

import csv
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import import_module, metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, unquote

from .frames import storable

if TYPE_CHECKING:
    import polars

OLDEST_POLARS = (2, 2)


class Stamp(NamedTuple):
    """Of a table's files, with its manifest."""

    size: int
    changed: int


class Receipt(NamedTuple):
    stamp: Stamp
    is_whole: bool  # false if the cell failed or was interrupted


def frame_file(name: str, version: int | None = None) -> str:
    """An input's version gets a file of its own, because a lazy frame would misread another in the same place."""
    return re.sub(r"^\.", "%2E", quote(name, safe=" ")) + ("" if version is None else f"@{version:012}") + ".parquet"


def frame_name(path: Path) -> str:
    return unquote(path.stem.partition("@")[0])


def written_tables(folder: Path) -> dict[Path, Stamp]:
    """The frames, CSV files and folders of slices under `out`, finished or not."""
    stamps = {}
    for path in [*folder.glob("out/frames/[!.]*.parquet"), *folder.glob("out/tables/[!.]*")]:
        with suppress(FileNotFoundError):  # a cell is deleting it
            if path.suffix != ".manifest":
                stamps[path] = stamp_of(path)
    return stamps


def files_of(table: Path) -> list[Path]:
    manifest = table.with_name(f"{table.name}.manifest")
    return (sorted(table.glob("[!.]*")) if table.is_dir() else [table]) + [manifest] * manifest.exists()


def stamp_of(table: Path) -> Stamp:
    files = [file.stat() for file in files_of(table)]
    return Stamp(sum(file.st_size for file in files), max((file.st_mtime_ns for file in files), default=0))


def receipt_file(table: Path) -> Path:
    return table.with_name(f".{table.name}.receipt")


def write_receipt(table: Path, receipt: Receipt) -> None:
    receipt_file(table).write_text(json.dumps(receipt), encoding="utf-8")


class Inputs(Mapping[str, "polars.LazyFrame"]):
    def __init__(self, folder: Path) -> None:
        _require_polars()
        self._folder = folder

    def __getitem__(self, name: str) -> "polars.LazyFrame":
        import polars

        files = self._files()
        if file := files.get(name) or files.get(f"{name}.csv"):
            return polars.scan_parquet(file, glob=False, hive_partitioning=False)
        raise KeyError(f"{name} is not among the {self!r}")

    def __iter__(self) -> Iterator[str]:
        return iter(self._files())

    def __len__(self) -> int:
        return len(self._files())

    def __repr__(self) -> str:
        return f"{type(self).__name__.lower()}: {', '.join(self) or 'there are none'}"

    def _files(self) -> dict[str, Path]:
        return {frame_name(file): file for file in sorted(self._folder.glob("[!.]*.parquet"))}


class Outputs(Inputs):
    """As in a transformation, it starts empty."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._written: dict[str, Path] = {}

    def __setitem__(self, name: str, frame: Any) -> None:
        import polars

        if not str(name).strip():
            raise ValueError("An output needs a name.")
        lazy = (frame if isinstance(frame, polars.LazyFrame | polars.DataFrame) else polars.DataFrame(frame)).lazy()
        file, draft = self._folder / frame_file(str(name)), self._folder / f".{os.urandom(6).hex()}.tmp"
        try:
            storable(lazy, name).sink_parquet(draft, mkdir=True)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
        write_receipt(file, Receipt(stamp_of(file), is_whole=True))
        self._written[str(name)] = file

    def __getitem__(self, name: str) -> "polars.LazyFrame":
        """It is read at once, because the next assignment replaces the file."""
        return super().__getitem__(name).collect().lazy()

    def _files(self) -> dict[str, Path]:
        return dict(self._written)


class CellWatch:
    """After each cell, gives a receipt to the CSV files that it changed and that are no longer open."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._still_open: set[Path] = set()
        self.before()

    def before(self, _: object = None) -> None:
        self._stamps = written_tables(self._folder)

    def after(self, result: Any) -> None:
        changed = {
            table: stamp
            for table, stamp in written_tables(self._folder).items()
            if table.parent.name == "tables" and (stamp != self._stamps.get(table) or table in self._still_open)
        }
        open_files = _files_being_written() if changed else set()
        self._still_open = {table for table in changed if open_files.intersection(files_of(table))}
        for table in changed.keys() - self._still_open:
            write_receipt(table, Receipt(changed[table], bool(result and result.success)))


def start(folder: Path) -> None:
    """Prepares the kernel as a transformation's process is prepared, and watches its cells."""
    csv.register_dialect("kbc", lineterminator="\n")
    csv.field_size_limit(2**31 - 1)
    if shell := import_module("IPython").get_ipython():
        watch = CellWatch(folder)
        shell.events.register("pre_run_cell", watch.before)
        shell.events.register("post_run_cell", watch.after)


def _files_being_written() -> set[Path]:
    """By any kernel of this server, or a program that one has started."""
    psutil, files = import_module("psutil"), set[Path]()  # ipykernel depends on it
    for process in psutil.Process().parent().children(recursive=True):
        with suppress(psutil.Error):
            files.update(Path(file.path) for file in process.open_files() if getattr(file, "mode", "w") != "r")
    return files


def _require_polars() -> None:
    with suppress(metadata.PackageNotFoundError):
        if tuple(map(int, re.findall(r"\d+", metadata.version("polars")))) >= OLDEST_POLARS:
            return
    oldest = ".".join(map(str, OLDEST_POLARS))
    raise ImportError(
        f'This kernel needs Polars {oldest} or newer. Run %pip install "polars>={oldest}" in a cell, '
        "restart the kernel, and run this cell again."
    )
