"""Import from Keboola, Bizzflow and dbt, export to Keboola and dbt, and the page that reports on either."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple
from uuid import uuid4

from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFrame, QWidget

from tablemill.api.operations.files import UploadFiles
from tablemill.api.operations.migration import ExportToDbt, ExportToKeboola, ImportDbt, ImportProject
from tablemill.model.errors import InvalidInput
from tablemill.model.imports import Upload
from tablemill.model.languages import Language
from tablemill.model.mappings import bucket_of, is_pattern
from tablemill.model.migration import Report, Section
from tablemill.model.names import TableId, table_name_from
from tablemill.ui.components.feature import Feature
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.storage_work import FILE_FILTER, WorkDialog, change_storage, import_summary
from tablemill.ui.components.tabs import Page, Tabs
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.cards import ListCard
from tablemill.ui.kit.dialogs import choose_files, choose_folder, form
from tablemill.ui.kit.fields import Choice, LineEdit
from tablemill.ui.kit.paths import accept_files, typed_path
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    Glyph,
    button,
    column,
    configured,
    label,
    panel,
    row,
    scrolling,
)

_Origin = Literal["keboola", "bizzflow", "dbt"]
_ORIGINS: dict[_Origin, str] = {"keboola": "Keboola", "bizzflow": "Bizzflow", "dbt": "dbt"}
_ABOUT_IMPORTS = {
    "keboola": "A configuration's JSON, or the folder that kbc or kbagent keeps. Its token is never read. "
    "Nothing in this project is overwritten.",
    "bizzflow": "The folder that holds transformations.json. Nothing in this project is overwritten.",
    "dbt": "The folder that holds dbt_project.yml, after dbt compile has run in it. "
    "Importing it again updates what it brought, and keeps your own changes.",
}
_ABOUT_EXPORTS = {
    "Keboola": "A folder for kbc, with the transformations, variables, shared code and flows. No data goes with it.",
    "dbt": "A model for each table that the SQL creates. SQL in another dialect is translated, run here and compared.",
}
_DIALECTS = {language: language.label for language in Language.local() if language.is_sql}
_WAREHOUSES: dict[Language | None, str] = {each: each.label for each in (Language.BIGQUERY, Language.SNOWFLAKE)}
_LANGUAGES: dict[_Origin, dict[Language | None, str]] = {  # the first is proposed
    "keboola": {None: "As the export says", **{each: each.label for each in Language.in_keboola()}},
    "bizzflow": _WAREHOUSES,
    "dbt": {None: "As its adapter says", Language.DUCKDB: Language.DUCKDB.label, **_WAREHOUSES},
}
_MOST_SHOWN = 500
_MARKS = {"Left out": ("warning-fill", "bad"), "Worth knowing": ("info", "muted"), "Carried over": ("check", "accent")}


class MigrationOutcome(NamedTuple):
    title: str
    path: str
    report: Report
    is_import: bool


class InteropFeature(Feature):
    def __init__(self, session: ProjectSession, tabs: Tabs, save_all: Callable[[], list[str]]) -> None:
        """`save_all` is called before an export or an import from dbt, and says what could not be saved."""
        super().__init__(session, tabs)
        self._save_all = save_all
        self._reports: dict[str, MigrationOutcome] = {}
        tabs.register("migration", lambda id: MigrationReportPage(session, self._reports.get(id)))

    def commands(self) -> list[Action]:
        return [
            *(
                Action(f"Import from {name}…", partial(self._ask_to_import, origin), (), "File", 5)
                for origin, name in _ORIGINS.items()
            ),
            Action("Export to Keboola…", partial(self._ask_to_export, "Keboola"), (), "File", 5),
            Action("Export to dbt…", partial(self._ask_to_export, "dbt"), (), "File", 5),
            Action("Tables to load", partial(self._session.show, "migration"), (), "View"),
        ]

    def _ask_to_import(self, origin: _Origin) -> None:
        title, memory, key = f"Import from {_ORIGINS[origin]}", self._session.memory, f"imports/{origin}"
        path = configured(LineEdit(memory.recall(key, str, "")), accessibleName="From")
        language = Choice(_LANGUAGES[origin], next(iter(_LANGUAGES[origin])))

        def take(chosen: Path) -> None:
            path.setText(str(chosen))

        def start() -> None:
            memory.keep(key, str(chosen := typed_path(path)))
            if origin == "dbt":
                self._save()
                self._carry_out(dialog, ImportDbt(chosen, language.value))
            else:
                self._carry_out(dialog, ImportProject(origin, chosen, language.value))

        dialog = WorkDialog(self._tabs, self._session, title, "Import", start)
        pickers = [button("Folder…", lambda: choose_folder(dialog, title, Path.home(), take))]
        if origin == "keboola":
            pickers += [button("File…", lambda: choose_files(dialog, title, "JSON (*.json)", lambda all: take(all[0])))]
        fields = form({"From": row(path, *pickers, grow=path), "Language": language})
        dialog.add(label(_ABOUT_IMPORTS[origin], wrap=True), fields)
        _open(dialog, path)

    def _ask_to_export(self, target: str) -> None:
        project, title = self._session.project, f"Export to {target}"
        proposal = project.path.with_name(f"{project.name}-{target.lower()}")
        path = configured(LineEdit(str(proposal)), accessibleName="New folder")
        own = next((d.language for d in self._session.transformations.listing.documents if d.language.is_sql), None)
        dialect = Choice(_DIALECTS, own or Language.DUCKDB)

        def start() -> None:
            self._save()
            folder = typed_path(path)
            self._carry_out(dialog, ExportToDbt(folder, dialect.value) if target == "dbt" else ExportToKeboola(folder))

        def choose() -> None:
            choose_folder(dialog, title, proposal.parent, lambda parent: path.setText(str(parent / proposal.name)))

        dialog = WorkDialog(self._tabs, self._session, title, "Export", start)
        fields = form(
            {"New folder": row(path, button("Browse…", choose), grow=path)}
            | ({"Dialect": dialect} if target == "dbt" else {})
        )
        dialog.add(label(_ABOUT_EXPORTS[target], wrap=True), fields)
        _open(dialog, path)

    def _save(self) -> None:
        if unsaved := self._save_all():
            raise InvalidInput(unsaved[0])

    def _carry_out(
        self, dialog: WorkDialog, operation: ImportProject | ImportDbt | ExportToDbt | ExportToKeboola
    ) -> None:
        about = partial(MigrationOutcome, dialog.windowTitle(), str(operation.path))
        work, is_import = (
            partial(self._session.project.apply, operation),
            isinstance(operation, ImportProject | ImportDbt),
        )
        dialog.run(work, lambda outcome: self._show(about(outcome.result, is_import=is_import)))

    def _show(self, shown: MigrationOutcome) -> None:
        self._reports[id := uuid4().hex] = shown  # a count would meet the tabs of last time
        self._session.refresh()
        self._session.show("migration", id)


def _open(dialog: WorkDialog, first: QWidget) -> None:
    dialog.setMinimumWidth(580)
    dialog.open()
    first.setFocus()


class MigrationReportPage(Page):
    def __init__(self, session: ProjectSession, shown: MigrationOutcome | None) -> None:
        """Without a report it shows only the tables to load."""
        super().__init__()
        self._session, self._needed = session, list[str]()
        self.setWindowTitle(shown.title if shown else "Tables to load")
        about = shown.path if shown else "Those that a transformation reads, and that Storage does not hold."
        parts: list[QWidget] = [label(self.windowTitle(), "title"), ElidedLabel(about, "hint")]
        if shown is None or shown.is_import:
            self._tables = ListCard("Tables to load", "None. Storage has every source table, so you can run.")
            parts.append(self._tables)
            self.setAcceptDrops(True)
            for changed in (session.tables_changed, session.transformations.changed):
                changed.connect(self._look)
            self._look()
        parts += map(_card, shown.report.sections() if shown else ())
        self.setLayout(column(scrolling(panel(column(*parts, STRETCH, spacing=12, margins=(21, 13, 20, 20))))))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        accept_files(event)

    def dropEvent(self, event: QDropEvent) -> None:
        """Each file goes to the table that it is named after."""
        uploads = []
        for path in accept_files(event):
            name = _stem(path).lower()
            fitting = [id for id in self._needed if name in (id.lower(), id.lower().rpartition(".")[2])]
            fitting = fitting or [id for id in self._needed if is_pattern(id)]
            if len(fitting) != 1:
                self._session.refuse(f"The name of {path.name} does not tell its table. Drop it on that table's row.")
                return
            uploads.append(_upload(fitting[0], path))
        self._load(uploads)

    def _look(self) -> None:
        self._session.background.run(self._session.project.storage.needed_tables, self._show, owner=self, name="needed")

    def _show(self, needed: list[str]) -> None:
        self._needed = needed
        hint = label("Drop a file on its table, or many files here if they are named after their tables.", "muted")
        rows: list[QWidget] = [_TableRow(id, partial(self._load_into, id)) for id in needed[:_MOST_SHOWN]]
        self._tables.show_entries([panel(row(hint, margins=(7, 0, 7, 4))), *rows] if rows else [])

    def _load_into(self, table_id: str, paths: list[Path]) -> None:
        self._load([_upload(table_id, path) for path in paths])

    def _load(self, uploads: list[Upload]) -> None:
        change_storage(self._session, UploadFiles(tuple(uploads)), import_summary)


class _TableRow(QFrame):
    def __init__(self, table_id: str, take: Callable[[list[Path]], None]) -> None:
        super().__init__()
        self._take = take
        self.setAccessibleName(table_id)
        self.setAcceptDrops(True)
        choose = button("Choose a file…", lambda: choose_files(self, f"Load {table_id}", FILE_FILTER, take), "link")
        self.setLayout(row(Glyph("table"), ElidedLabel(table_id, "mono"), STRETCH, choose, margins=(7, 4, 7, 4)))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        accept_files(event)

    def dropEvent(self, event: QDropEvent) -> None:
        self._take(accept_files(event))


def _card(section: Section) -> QWidget:
    card, rows = ListCard(f"{section.title}  {len(section.remarks)}", ""), list[QWidget]()
    for remark in section.remarks[:_MOST_SHOWN]:
        subject, text = ElidedLabel(remark.subject), label(remark.text, "hint", wrap=True)
        subject.setFixedWidth(scaled(280))
        rows.append(panel(row(Glyph(*_MARKS[section.title]), subject, text, margins=(7, 4, 7, 4), grow=text)))
    rest = "\n".join(map(str, section.remarks[_MOST_SHOWN:]))
    card.show_entries([*rows, label(rest, "hint", wrap=True)] if rest else rows)
    return card


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def _upload(table_id: str, path: Path) -> Upload:
    """The upload of a file into a table. If `table_id` is a whole bucket, the file's name names the table."""
    if is_pattern(table_id):
        return Upload(str(TableId(bucket_of(table_id), table_name_from(_stem(path).rpartition(".")[2]))), path)
    return Upload(table_id, path)
