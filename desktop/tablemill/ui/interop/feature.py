"""The File menu's ways in from Keboola and Bizzflow, and out to Keboola and dbt."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal
from uuid import uuid4

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.migration import Report
from tablemill.model.task import Task
from tablemill.ui.interop.report import ReportPage, Shown
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.dialogs import choose_files, choose_folder, form
from tablemill.ui.kit.line_edit import LineEdit
from tablemill.ui.kit.paths import typed_path
from tablemill.ui.kit.widgets import button, configured, label, row
from tablemill.ui.script.feature import ScriptFeature
from tablemill.ui.session import Session
from tablemill.ui.shell.tabs import Tabs
from tablemill.ui.storage.fields import Choice
from tablemill.ui.storage.work import WorkDialog

_ABOUT = {
    "keboola": "A configuration's JSON, or the folder that kbc or kbagent keeps. Its token is never read.",
    "bizzflow": "The folder that holds transformations.json.",
    "Keboola": "A folder for kbc, with the transformations, variables, shared code and flows. No data goes with it.",
    "dbt": "A model for each table that the SQL creates. SQL in another dialect is translated, run here and compared.",
}
_DIALECTS = {language: language.label for language in Language if language.is_sql}


class InteropFeature(QObject):
    def __init__(self, session: Session, tabs: Tabs, scripts: list[ScriptFeature]) -> None:
        super().__init__(session)
        self._session, self._tabs, self._scripts = session, tabs, scripts
        self._reports: dict[str, Shown] = {}
        tabs.register("report", lambda id: ReportPage(session, self._reports.get(id)))

    def commands(self) -> list[Action]:
        return [
            Action("Import from Keboola…", partial(self._ask_to_import, "keboola"), (), "File", 5),
            Action("Import from Bizzflow…", partial(self._ask_to_import, "bizzflow"), (), "File", 5),
            Action("Export to Keboola…", partial(self._ask_to_export, "Keboola"), (), "File", 5),
            Action("Export to dbt…", partial(self._ask_to_export, "dbt"), (), "File", 5),
            Action("Tables to load", partial(self._session.show, "report"), (), "View"),
        ]

    def _ask_to_import(self, origin: Literal["keboola", "bizzflow"]) -> None:
        title, path = f"Import from {origin.capitalize()}", configured(LineEdit(), accessibleName="From")
        others: dict[Language | None, str] = {None: "As the export says", **{each: each.label for each in Language}}
        warehouses: dict[Language | None, str] = {each: each.label for each in (Language.BIGQUERY, Language.SNOWFLAKE)}
        language = (
            Choice(others, None) if origin == "keboola" else Choice[Language | None](warehouses, Language.BIGQUERY)
        )

        def take(chosen: Path) -> None:
            path.setText(str(chosen))

        def start() -> None:
            work = partial(self._session.project.migration.import_from, origin, typed_path(path), language.value)
            dialog.run(work, lambda report: self._show(Shown(title, str(typed_path(path)), report, is_import=True)))

        dialog = WorkDialog(self._tabs, self._session, title, "Import", start)
        pickers = [button("Folder…", lambda: choose_folder(dialog, title, Path.home(), take))]
        if origin == "keboola":
            pickers += [button("File…", lambda: choose_files(dialog, title, "JSON (*.json)", lambda all: take(all[0])))]
        fields = form({"From": row(path, *pickers, grow=path), "Language": language})
        dialog.add(label(f"{_ABOUT[origin]} Nothing in this project is overwritten.", wrap=True), fields)
        _open(dialog, path)

    def _ask_to_export(self, target: str) -> None:
        project, title = self._session.project, f"Export to {target}"
        proposal = project.path.with_name(f"{project.name}-{target.lower()}")
        path = configured(LineEdit(str(proposal)), accessibleName="New folder")
        own = next((d.language for d in self._session.transformations.listing.documents if d.language.is_sql), None)
        dialect = Choice(_DIALECTS, own or Language.DUCKDB)

        def start() -> None:
            if unsaved := [reason for feature in self._scripts for reason in feature.documents.save_all_now()]:
                raise InvalidInput(unsaved[0])
            folder, migration = typed_path(path), project.migration
            work: Callable[[Task], Report] = partial(migration.export_keboola, folder)
            work = partial(migration.export_dbt, folder, dialect.value) if target == "dbt" else work
            dialog.run(work, lambda report: self._show(Shown(title, str(folder), report, is_import=False)))

        def choose() -> None:
            choose_folder(dialog, title, proposal.parent, lambda parent: path.setText(str(parent / proposal.name)))

        dialog = WorkDialog(self._tabs, self._session, title, "Export", start)
        fields = form(
            {"New folder": row(path, button("Browse…", choose), grow=path)}
            | ({"Dialect": dialect} if target == "dbt" else {})
        )
        dialog.add(label(_ABOUT[target], wrap=True), fields)
        _open(dialog, path)

    def _show(self, shown: Shown) -> None:
        self._reports[id := uuid4().hex] = shown  # a count would meet the tabs of last time
        self._session.refresh()
        self._session.show("report", id)


def _open(dialog: WorkDialog, first: QWidget) -> None:
    dialog.setMinimumWidth(580)
    dialog.open()
    first.setFocus()
