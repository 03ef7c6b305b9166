"""Writes the files of reports, and knows which linked ones are current. No file is overwritten unasked."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec.structs import replace

from tablemill.api.flows import Flows
from tablemill.api.storage import Storage
from tablemill.model import computer
from tablemill.model.deliveries import Delivered, FileHeldBack, LinkState, LinkStatus, ReportState
from tablemill.model.errors import Cancelled, InvalidInput, NotFound, TablemillError, explain
from tablemill.model.file_names import check_name_for_disk, composed, folded
from tablemill.model.reports import Link, Report, ReportFilter, check_report_file
from tablemill.model.tables import Table
from tablemill.model.task import Task
from tablemill.project.atomic import replacing
from tablemill.project.disk import temporary_folder
from tablemill.project.exported_files import note_exported
from tablemill.project.folder import ProjectFolder
from tablemill.project.reports import ExportReceipt, FileReceipt, ReceiptBook, Receipts
from tablemill.reports.problems import ReportTables
from tablemill.storage.database import Database

if TYPE_CHECKING:
    from tablemill.reports.contents import Contents, Evaluation

MOST_FILES = 500  # of one split
_IS_OPEN = "{} is open in Excel or another program, so it is left alone."


class _Plan(NamedTuple):
    """The files that one link stands for with today's data."""

    link: Link
    digest: str
    evaluation: "Evaluation"
    files: dict[Path, ReportFilter | None]  # in a split, each with the value that it is for


class Deliveries:
    def __init__(self, folder: ProjectFolder, database: Database, storage: Storage, flows: Flows) -> None:
        """`flows` knows which files outside the project this user lets it overwrite."""
        self._folder, self._database, self._storage, self._flows = folder.path, database, storage, flows
        self._receipts = ReceiptBook(folder)

    def states(self, reports: Iterable[Report], tables: Sequence[Table]) -> dict[str, ReportState]:
        """By id. It looks at the files, but reads no rows."""
        receipts, states = self._receipts.read(), {}
        for report in reports:
            found = ReportTables(report, tables)
            links = tuple(self._link_state(link, self._digest(report, link, found), receipts) for link in report.links)
            states[report.id] = ReportState(report.id, report.name, tuple(found.problems()), links)
        return states

    def link_to(self, path: Path, split_by: str = "") -> Link:
        """The link that names this file: by a relative path if it is in the project."""
        check_report_file(str(path))
        check_name_for_disk(path.name)
        return Link(self._name_of(self._flows.path_of(path.absolute())), split_by)

    def export(
        self, report: Report, links: Sequence[Link], task: Task, overwrite: bool = False, keep_existing: bool = False
    ) -> Delivered:
        """Writes files that the user has just named. If one of them must be left alone, it writes none."""
        with self._database.holding(task), self._receipts.lock:
            receipts, done, tables = self._receipts.read(), Delivered(), self._storage.tables(task)
            plans = [self._plan(report, link, tables, task) for link in links]
            reasons = [
                why
                for plan in plans
                for path in plan.files
                if (why := self._why_left_alone(path, receipts, is_named=not (plan.link.split_by or keep_existing)))
            ]
            if reasons and not overwrite:
                raise FileHeldBack(str(Delivered(held_back=reasons)))
            for plan in plans:
                self._write(plan, list(plan.files), receipts, done, task)
        if done.held_back:
            raise FileHeldBack(str(done))
        return done

    def deliver(self, report: Report, task: Task, overwrite: bool = False) -> Delivered:
        """Writes those linked files that are due and may be written. With `overwrite`, also those left alone."""
        with self._database.holding(task), self._receipts.lock:
            receipts, done, tables = self._receipts.read(), Delivered(), self._storage.tables(task)
            for link in report.links:
                state = self._link_state(link, self._digest(report, link, ReportTables(report, tables)), receipts)
                try:
                    if overwrite or state.is_due:
                        plan = self._plan(report, link, tables, task)
                        earlier = receipts.exports.get(link.file)
                        self._write(plan, self._to_write(plan, receipts, overwrite, done), receipts, done, task)
                        if earlier and earlier.split_by == link.split_by and not task.is_preview:
                            self._remove_abandoned(earlier, receipts, done)
                except Cancelled:
                    raise
                except (TablemillError, OSError) as error:  # A table too long for a PDF does not stop the workbook.
                    done.failures.append(explain(error))
        return done

    def _remove_abandoned(self, earlier: ExportReceipt, receipts: Receipts, done: Delivered) -> None:
        """Their old figures would pass for current. One that is open or was edited stays, and is named."""
        for path in map(self._flows.path_of, earlier.files):
            if path in done.abandoned and not self._why_left_alone(path, receipts):
                with suppress(OSError):
                    path.unlink()
                    done.abandoned.remove(path)
                    done.removed.append(path)

    def _to_write(self, plan: _Plan, receipts: Receipts, overwrite: bool, done: Delivered) -> list[Path]:
        """It adds to `done` the files that are due but must be left alone."""
        wanted = []
        for path in plan.files:
            why, is_due = self._why_left_alone(path, receipts), not self._is_current(path, plan.digest, receipts)
            if (why and overwrite) or (is_due and not why):
                wanted.append(path)
            elif is_due:
                done.held_back.append(why)
        return wanted

    def _plan(self, report: Report, link: Link, tables: list[Table], task: Task) -> _Plan:
        from tablemill.reports.contents import Evaluation

        if problems := (found := ReportTables(report, tables)).problems():
            raise InvalidInput(" ".join(problems))
        path = self._flows.path_of(link.file)
        evaluation = Evaluation(report, tables, lambda table: self._storage.sheet(table, tables), task)
        if not (path.parent.is_dir() or path.is_relative_to(self._folder)):
            raise NotFound(f"There is no folder {path.parent} to write {path.name} in.")
        files: dict[Path, ReportFilter | None] = {path: None}
        if link.split_by:
            names = _split_names(path, link.split_by, evaluation.split_values(link.split_by))
            files = {
                self._flows.path_of(path.with_name(n)): ReportFilter(link.split_by, (v,)) for v, n in names.items()
            }
        return _Plan(link, self._digest(report, link, found), evaluation, files)

    def _write(self, plan: _Plan, paths: list[Path], receipts: Receipts, done: Delivered, task: Task) -> None:
        """Each file is noted as soon as it is there, so that after a failure it still counts as ours."""
        for at, path in enumerate(paths):
            task.step(f"Writing {path.name}", at, len(paths))
            contents, write = plan.evaluation.contents(plan.files[path]), _writer_of(plan.link.file)
            if contents.problems:
                raise InvalidInput(" ".join(contents.problems))
            if path.is_dir():
                raise InvalidInput(f"{path} is a folder.")
            if task.is_preview:
                with temporary_folder(self._database.scratch) as scratch:
                    write(contents, scratch / path.name, task)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                try:
                    with replacing(path) as draft:
                        write(contents, draft, task)
                except PermissionError:
                    if not (computer.IS_WINDOWS and path.exists()):  # Windows does not replace a file that is open.
                        raise
                    done.held_back.append(_IS_OPEN.format(path.name))
                    continue
                self._note_written(path, plan.digest, receipts)
            done.written.append(path)
            task.changes.files.append(path)
        names, earlier = tuple(map(self._name_of, plan.files)), receipts.exports.get(plan.link.file)
        dropped = (self._flows.path_of(name) for name in (earlier.files if earlier else ()) if name not in names)
        done.abandoned += [path for path in dropped if path.exists() and path not in plan.files]
        if not task.is_preview:
            receipts.exports[plan.link.file] = ExportReceipt(plan.digest, names, plan.link.split_by)
            self._receipts.write(receipts)

    def _note_written(self, path: Path, digest: str, receipts: Receipts) -> None:
        receipts.files[self._key_of(path)] = FileReceipt.of(path, digest)
        self._receipts.write(receipts)
        note_exported(self._folder, path)
        if not path.is_relative_to(self._folder):  # This user's project made the file, so it may replace it.
            with self._flows.settings.changing() as allowed:
                allowed.files.add(str(path))

    def _digest(self, report: Report, link: Link, tables: ReportTables) -> str:
        """Differs whenever the file would."""
        data = [(t.id, t.version, t.updated_at, t.columns, self._storage.formats(t, tables.every)) for t in tables.used]
        facts = [replace(report, id="", links=()), link.split_by, data]
        return hashlib.sha256(msgspec.json.encode(facts, order="deterministic")).hexdigest()

    def _is_current(self, path: Path, digest: str, receipts: Receipts) -> bool:
        receipt = receipts.files.get(self._key_of(path))
        return receipt is not None and receipt.digest == digest and path.is_file()

    def _name_of(self, path: Path) -> str:
        return (path.relative_to(self._folder) if path.is_relative_to(self._folder) else path).as_posix()

    def _key_of(self, path: Path) -> str:
        return folded(self._name_of(path))

    def _link_state(self, link: Link, digest: str, receipts: Receipts) -> LinkState:
        export = receipts.exports.get(link.file)
        names = export.files if export else () if link.split_by else (link.file,)
        paths = tuple(map(self._flows.path_of, names))
        written = (receipts.files.get(self._key_of(path)) for path in paths)
        at = max((each.written_at for each in written if each), default=None)
        due = [path for path in paths if not self._is_current(path, digest, receipts)]
        if export and export.digest == digest and not due:
            return LinkState(link, LinkStatus.DELIVERED, "", at, paths)
        if why := next(filter(None, (self._why_left_alone(path, receipts) for path in due)), ""):
            return LinkState(link, LinkStatus.HELD_BACK, why, at, paths)
        if at is None:
            return LinkState(
                link, LinkStatus.NOT_WRITTEN, f"{Path(link.file).name} has not been written yet.", at, paths
            )
        if gone := next((path for path in due if not path.exists()), None):
            return LinkState(link, LinkStatus.GONE, f"{gone.name} is gone.", at, paths)
        return LinkState(link, LinkStatus.OUT_OF_DATE, "Its data or the report has changed.", at, paths)

    def _why_left_alone(self, path: Path, receipts: Receipts, is_named: bool = False) -> str:
        """Empty if writing the file destroys nothing. One that `is_named` by the user just now need not be ours."""
        if not path.is_file():
            return ""
        if any(path.with_name(lock).exists() for lock in (f"~${path.name}", f".~lock.{path.name}#")):
            return _IS_OPEN.format(path.name)
        if not is_named and self._flows.needs_consent(path):
            return f"{path} is outside the project and exists already, so it is left alone."
        if receipt := receipts.files.get(self._key_of(path)):
            return "" if receipt.matches(path) else f"{path.name} was edited since it was written, so it is left alone."
        return "" if is_named else f"{path.name} exists already and was not written from here, so it is left alone."


def _split_names(path: Path, column: str, values: list[str]) -> dict[str, str]:
    """The name of each value's file. No name can pass from one value to another as values come and go."""
    if not 0 < len(values) <= MOST_FILES:
        raise InvalidInput(f"{column} has {len(values):,} values, and a split makes 1 to {MOST_FILES} files.")
    plain = {v: re.sub(r"[^\w .,&()+'-]|^[ .]|[ .]$", "_", composed(v))[:40] for v in values}
    shared, names = Counter(folded(name) for name in plain.values()), {}
    for value, name in plain.items():
        if name != value or shared[folded(name)] > 1:
            name = f"{name} ~{hashlib.sha256(value.encode()).hexdigest()[:8]}"
        names[value] = f"{path.stem} - {name or '[empty]'}{path.suffix}"
    return names


def _writer_of(file: str) -> Callable[["Contents", Path, Task], None]:
    """Each loads a heavy library that the others do not need."""
    match Path(file).suffix.lower():
        case ".xlsx":
            from tablemill.reports.workbook import write_workbook

            return write_workbook
        case ".pdf":
            from tablemill.reports.pdf import write_pdf

            return write_pdf
    from tablemill.reports.web_page import write_web_page

    return write_web_page
