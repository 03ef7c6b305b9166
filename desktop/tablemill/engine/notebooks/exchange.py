"""Passes tables between a workspace and its notebook's folder, which is laid out as a script's is."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from tablemill.engine.executors.process import results
from tablemill.engine.executors.process.child import kernel
from tablemill.engine.executors.process.child.kernel import Receipt, Stamp
from tablemill.engine.executors.process.inputs import FOLDERS, Forms, write_tables
from tablemill.engine.executors.process.program import Program
from tablemill.engine.executors.process.run import ScriptRun
from tablemill.engine.staging.database import Staging
from tablemill.model.errors import InvalidInput, SqlError
from tablemill.model.names import unused_name
from tablemill.model.notebooks import News
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.project.atomic import write_text
from tablemill.project.disk import discard, patiently, remove
from tablemill.storage.changes import transaction
from tablemill.storage.database import Database
from tablemill.storage.failures import explained
from tablemill.storage.workspace_tables import WorkspaceTables

_FOLDERS = (*FOLDERS, "in/frames", "out/frames")
_UNFINISHED = "was not read, because the cell that wrote it did not finish. Run that cell again."


class _Record(msgspec.Struct):
    """How things stood at the last exchange. A workspace's table gets a new number whenever it is written."""

    stamps: dict[str, Stamp] = {}  # of the files that have been dealt with, by their path under `out`
    receipts: dict[str, Receipt] = {}
    numbers: dict[str, int] = {}  # of the workspace's tables, by lower-case name
    inputs: dict[str, int] = {}  # the numbers that need no laying out


class Exchange:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self._folder, self._record_file = database, folder, folder / ".exchange.json"

    def fingerprint(self) -> object:
        """It is cheap, and differs when a table was written on either side."""
        return self._database.fingerprint(), {path: _receipt(path) for path in kernel.written_tables(self._folder)}

    def unreceipted(self) -> dict[Path, Stamp]:
        """The files that have changed since the last exchange, and whose writing is not known to have ended."""
        known = self._record().stamps
        return {
            path: stamp
            for path, stamp in kernel.written_tables(self._folder).items()
            if stamp != known.get(_key(path)) and not ((receipt := _receipt(path)) and receipt.stamp == stamp)
        }

    def start(self, workspace: Transformation, task: Task) -> News:
        """Takes what the last session left, and lays out all tables and tagged files for the next."""
        self._refuse_links()
        for folder in _FOLDERS:
            (self._folder / folder).mkdir(parents=True, exist_ok=True)
        news = self.update(workspace, task, is_live=False)
        with self._changing(task) as (staging, record), self._scratch(workspace, staging, task) as run:
            for manifest in self._folder.glob(f"in/files/*{results.MANIFEST}"):
                remove(manifest.with_suffix(""))
                remove(manifest)
            run.lay_out_queries({})
            for file in [run.data / "config.json", *run.data.glob("in/files/*")]:
                _replace(file, self._folder / file.relative_to(run.data))
            record.inputs.clear()
            self._lay_out(workspace, staging, record, news, task)
        return news

    def update(self, workspace: Transformation, task: Task, is_live: bool) -> News:
        """Takes the notebook's new tables. While it `is_live`, it also gets those that others have written."""
        news = News()
        if self._folder.is_dir():
            self._refuse_links()
            with self._changing(task) as (staging, record):
                self._take_all(workspace, staging, record, news, task, is_live)
                if not task.is_preview:
                    self._remove_dropped(set(WorkspaceTables(staging.cursor, workspace.id).tables()))
                    if is_live:
                        self._lay_out(workspace, staging, record, news, task)
        return news

    def clear(self) -> None:
        self._refuse_links()
        self._remove_dropped(set())
        for folder in ("out/frames", "out/tables"):
            shutil.rmtree(self._folder / folder, ignore_errors=True)

    def _take_all(
        self, workspace: Transformation, staging: Staging, record: _Record, news: News, task: Task, is_live: bool
    ) -> None:
        tables, awaited = WorkspaceTables(staging.cursor, workspace.id), set[str]()
        for path, stamp in sorted(kernel.written_tables(self._folder).items(), key=lambda each: each[1].changed):
            key, receipt, name = _key(path), _receipt(path), table_name(path, workspace, list(tables.tables()))
            # A copy of the project has other times, so without a kernel only the sizes are compared.
            is_ended = receipt and (receipt.stamp == stamp if is_live else receipt.stamp.size == stamp.size)
            if receipt and is_ended and receipt != record.receipts.get(key):
                try:
                    if not receipt.is_whole:
                        news.problems.append(f"out/{key} {_UNFINISHED}")
                    elif not self._take(path, stamp, name, workspace, staging, record, news, task):
                        awaited.add(name.lower())
                        continue
                except (InvalidInput, SqlError) as error:
                    news.problems.append(f"The notebook's table {name} cannot be read. {error}")
                record.receipts[key] = receipt
            elif stamp != (known := record.stamps.get(key)):
                if is_live:
                    awaited.add(name.lower())
                    continue
                if not (is_ended or (known and known.size == stamp.size)):
                    news.problems.append(f"out/{key} {_UNFINISHED}")
            record.stamps[key] = stamp
        now = {name.lower(): table.number for name, table in tables.tables().items() if name.lower() not in awaited}
        record.numbers = now | {name: number for name, number in record.numbers.items() if name in awaited}

    def _take(
        self,
        path: Path,
        stamp: Stamp,
        name: str,
        workspace: Transformation,
        staging: Staging,
        record: _Record,
        news: News,
        task: Task,
    ) -> bool:
        """Reads a copy of the file, and answers no if a cell has changed it meanwhile."""
        task.step(f"Reading {name} from the notebook")
        tables, files = WorkspaceTables(staging.cursor, workspace.id), kernel.files_of(path)
        if any(file.is_symlink() or file.is_dir() for file in files) or path.is_symlink():
            raise InvalidInput(f"out/{_key(path)} is or holds a link or a folder. Write plain files.")
        with self._scratch(workspace, staging, task) as run:
            try:
                for file in files:
                    copy = run.data / file.relative_to(self._folder)
                    copy.parent.mkdir(exist_ok=True)
                    shutil.copyfile(file, copy)
                if kernel.stamp_of(path) != stamp:
                    return False
            except FileNotFoundError:
                return False
            frame = results.Made(name, run.data / path.relative_to(self._folder), is_frame=True)
            relation = results.relation_of(frame, None) if _is_frame(path) else run.tables().get(path.name)
            if relation is None:
                raise InvalidInput(f"out/{_key(path)} is an empty folder.")
            old = tables.tables().get(name)
            is_stale = old is not None and old.number != record.numbers.get(name.lower())
            stored = unused_name(f"{name}_from_notebook", tables.tables(), "_") if is_stale else name
            with transaction(staging.cursor, task):
                tables.put(stored, relation)
                number = tables.tables()[stored].number
        # What the notebook wrote is no input until its next start, so that a cell which runs twice gives the same.
        record.numbers[stored.lower()] = record.inputs[stored] = number
        news.tables.append(stored)
        if is_stale:
            news.problems.append(f"{name} has changed in the workspace too, so the notebook's is kept as {stored}.")
        return True

    def _lay_out(self, workspace: Transformation, staging: Staging, record: _Record, news: News, task: Task) -> None:
        for name, table in WorkspaceTables(staging.cursor, workspace.id).tables().items():
            if record.inputs.get(name) != table.number:
                task.step(f"Giving {name} to the notebook")
                frame = self._folder / "in/frames" / kernel.frame_file(name, table.number)
                with self._scratch(workspace, staging, task) as run:
                    try:
                        with task.watching(staging.cursor), explained():
                            query = {name: f"FROM {table.rows}"}
                            frames = write_tables(staging.cursor, query, Forms(True, True), run.data, run.data)
                        _replace(Path(frames[name]), frame)
                        _replace(run.data / "in/tables" / name, self._folder / "in/tables" / name)
                    except (InvalidInput, SqlError) as error:
                        self._remove_inputs({name})
                        news.problems.append(f"The notebook does not get the table {name}. {error}")
                for older in self._frames_of({name}) - {frame}:
                    discard(older)
                record.inputs[name] = table.number

    def _remove_dropped(self, kept: set[str]) -> None:
        self._remove_inputs(set(map(kernel.frame_name, self._folder.glob("in/frames/*.parquet"))) - kept)

    def _remove_inputs(self, names: set[str]) -> None:
        for file in [
            *(each for each in self._folder.glob("in/tables/*") if each.name in names),
            *self._frames_of(names),
        ]:
            remove(file)

    def _frames_of(self, names: set[str]) -> set[Path]:
        return {file for file in self._folder.glob("in/frames/*.parquet") if kernel.frame_name(file) in names}

    def _refuse_links(self) -> None:
        """A folder that came with the project could lead to the user's other files."""
        for folder in (self._folder / each for each in _FOLDERS):
            if folder.resolve() != folder:
                raise InvalidInput(f"{folder} leads to another folder. Remove that link.")

    def _record(self) -> _Record:
        with suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.json.decode(self._record_file.read_bytes(), type=_Record)
        return _Record()

    @contextmanager
    def _changing(self, task: Task) -> Iterator[tuple[Staging, _Record]]:
        with self._database.writing(task), closing(Staging(self._database, task)) as staging:
            record = self._record()
            try:
                yield staging, record
            finally:
                if not task.is_preview and record != self._record():
                    write_text(self._record_file, msgspec.json.encode(record).decode())

    def _scratch(self, workspace: Transformation, staging: Staging, task: Task) -> "closing[ScriptRun]":
        """DuckDB may read and write only in such a folder."""
        return closing(ScriptRun(self._database, staging, Program(workspace), task))


def table_name(file: Path, workspace: Transformation, tables: list[str]) -> str:
    """The workspace's name for a file under `out`. A CSV file loses its ending, unless the workspace uses that."""
    names = [kernel.frame_name(file)] if _is_frame(file) else [file.name, file.name.removesuffix(".csv")]
    known = {name.lower(): name for name in [*(mapping.source for mapping in workspace.outputs), *tables]}
    return next((known[name.lower()] for name in names if name.lower() in known), names[-1])


def _replace(source: Path, target: Path) -> None:
    patiently(lambda: source.replace(target))


def _is_frame(file: Path) -> bool:
    return file.parent.name == "frames"


def _key(file: Path) -> str:
    return f"{file.parent.name}/{file.name}"


def _receipt(file: Path) -> Receipt | None:
    with suppress(OSError, msgspec.DecodeError):  # it has none, or that is being written
        return msgspec.json.decode(kernel.receipt_file(file).read_bytes(), type=Receipt)
    return None
