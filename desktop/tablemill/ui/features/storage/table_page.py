"""A Storage table: its data, its columns and who last updated it."""

from collections.abc import Callable
from textwrap import shorten
from typing import NamedTuple

from PySide6.QtWidgets import QPushButton, QSizePolicy, QStackedWidget, QWidget

from tablemill.model.tables import Table
from tablemill.model.wording import counted, moment
from tablemill.ui.components.data_view.data_view import DataView
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Page
from tablemill.ui.components.update_states import UpdateStates
from tablemill.ui.features.storage.column_list import ColumnList
from tablemill.ui.features.storage.folder_fields import FileList
from tablemill.ui.kit.actions import Action, pop_up
from tablemill.ui.kit.dialogs import Dialog
from tablemill.ui.kit.switcher import SegmentedControl
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    Glyph,
    WrappingRow,
    button,
    column,
    icon_button,
    label,
    literal,
    panel,
    plain_tip,
    refill,
    row,
    rule,
    styled,
)

_NOTE_LINES = 2
_FILES_VIEW = 2
_LONGEST_ORIGIN = 48


class TableActions(NamedTuple):
    export: Action
    update: Action
    reload: Action
    import_settings: Action
    menu: list[Action]
    undo_and_redo: list[Action]
    uses: list[Action]  # such as "Query this"


class TablePage(Page):
    def __init__(
        self, session: ProjectSession, table_id: str, actions: Callable[[Table], TableActions], states: UpdateStates
    ) -> None:
        super().__init__()
        self._session, self._table_id, self._actions = session, table_id, actions
        self._table: Table | None = None
        self._states = states
        self.setWindowTitle(table_id.rpartition(".")[2])
        self.data = DataView(session)
        self.grid = self.data.grid
        self._columns = ColumnList(session)
        self._views = styled(QStackedWidget(), "surface")
        self._views.addWidget(self.data)
        self._views.addWidget(self._columns)
        self._files = FileList()
        self._views.addWidget(self._files)
        self._description = label(wrap=True)
        parts = (self._title_row(), self._description, self._facts_row(), self._behind_row(), self._notes_row())
        header = column(*parts, spacing=4, margins=(21, 12, 20, 8))
        self.setLayout(column(header, rule(), self._views, spacing=0, grow=self._views))
        session.tables_changed.connect(self._table_changed)
        states.changed.connect(self._show_state)
        self._show(session.table(table_id))
        self._show_state()

    def commands(self) -> list[Action]:
        return [
            Action("Find", self.data.focus_search),
            *(self._actions(self._table).undo_and_redo if self._table else ()),
        ]

    def take_focus(self) -> None:
        (self.grid if self.grid.isVisible() else self).setFocus()

    def _title_row(self) -> QWidget:
        bucket, _, name = self._table_id.rpartition(".")
        self._switch = switch = SegmentedControl("Data", "Columns", "Files")
        switch.chosen.connect(self._views.setCurrentIndex)
        switch.chosen.connect(lambda at: self.data.tools.setEnabled(at == 0))
        switch.choose(0)
        self._more = icon_button("dots-three-bold", "More", self._show_menu)
        self._reload = self._button("Reload from file", lambda actions: actions.reload)
        self._uses = row()
        tools = row(self._uses, self._reload, self._button("Export…", lambda actions: actions.export), self._more)
        title = row(ElidedLabel(name, "title"), label(bucket, "chip"), STRETCH, switch, spacing=14)
        return WrappingRow(title, row(STRETCH, tools))

    def _facts_row(self) -> QWidget:
        """The row that says who last updated the table. Its text is shortened when the grid's tools need the room."""
        self._updated, self._facts = ElidedLabel(role="muted"), ElidedLabel(role="muted")
        self._facts.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._origin = button("", self._open_origin, "link")
        facts = row(self._updated, self._origin, self._facts, spacing=0, grow=self._facts)
        return WrappingRow(facts, row(self.data.tools), text_room=100)

    def _behind_row(self) -> QWidget:
        self._why_behind = label(role="muted", wrap=True)
        update = self._button("Update this table", lambda actions: actions.update, "link")
        self._clock = Glyph()
        self._behind = panel(row(self._clock, self._why_behind, update, grow=self._why_behind))
        return self._behind

    def _notes_row(self) -> QWidget:
        self._note_lines = column(spacing=0)
        self._all_notes = button("", self._show_all_notes, "link")
        self._settings = self._button("Import settings…", lambda actions: actions.import_settings, "link")
        parts = (Glyph("info", "warning"), self._note_lines, self._all_notes, self._settings)
        self._notes = panel(row(*parts, margins=(0, 4, 0, 2), grow=self._note_lines))
        return self._notes

    def _button(self, text: str, pick: Callable[[TableActions], Action], role: str = "") -> QPushButton:
        return button(text, lambda: self._table and pick(self._actions(self._table)).run(), role)

    def _show_state(self) -> None:
        self._why_behind.setText(self._states.why_behind(self._table_id))
        self._clock.show_icon("clock-clockwise", "warning" if self._states.is_behind(self._table_id) else "muted")
        self._behind.setVisible(bool(self._why_behind.text()))

    def _table_changed(self) -> None:
        if table := self._session.table(self._table_id):
            self._show(table)
        else:
            self.gone.emit()

    def _show(self, table: Table | None) -> None:
        if table is None or table == self._table:
            return
        self._table, by = table, table.updated_by
        refill(self._uses, *(button(use.label, use.run) for use in self._actions(table).uses))
        self.data.show_sheet(self._session.project.storage.sheet(table))
        self._updated.setText(f"Last updated {moment(table.updated_at)}{' by' * bool(by.job_id)}")
        self._origin.setText(literal(f"{shorten(by.description, _LONGEST_ORIGIN, placeholder='…')}, job {by.job_id}"))
        self._origin.setVisible(by.job_id is not None)
        is_linked = table.database.linked if table.database else table.source and table.source.options.linked
        facts = [
            "" if by.job_id else by.description,
            f"key: {', '.join(table.primary_key)}" * bool(table.primary_key),
            f"alias of {table.alias}" * bool(table.alias),
            f"linked to {_place(table)}" if is_linked else "",
        ]
        self._facts.setText("".join(f" · {fact}" for fact in facts if fact))
        self._facts.setToolTip(plain_tip("\n".join(filter(None, facts))))
        self._description.setText(table.description)
        self._description.setVisible(bool(table.description))
        self._reload.setText(f"Reload from {table.source_noun}")
        self._reload.setVisible(table.can_reload)
        self._reload.setToolTip(plain_tip((table.database and table.database.source.query) or _place(table)))
        self._settings.setText(self._actions(table).import_settings.label)
        self._settings.setVisible(table.can_reload)
        self._switch.offer(_FILES_VIEW, table.folder is not None)
        self._files.show_files(table.folder.files if table.folder else ())
        refill(self._note_lines, *(ElidedLabel(note.text, "muted") for note in table.notes[:_NOTE_LINES]))
        self._all_notes.setText(f"Read {counted(len(table.notes), 'note')}")
        self._notes.setVisible(bool(table.notes))
        self._columns.show_table(table)

    def _show_all_notes(self) -> None:
        if self._table:
            notes = label("\n\n".join(note.text for note in self._table.notes), wrap=True)
            dialog = Dialog(self, f"Notes on {self._table.id.name}", "Close", lambda: None)
            dialog.add(notes)
            dialog.cancel.hide()
            dialog.setMinimumWidth(620)
            dialog.open()

    def _show_menu(self) -> None:
        if self._table:
            pop_up(self._more, self._actions(self._table).menu)

    def _open_origin(self) -> None:
        origin_id = self._table.updated_by.transformation_id if self._table else None
        if origin_id and self._session.transformations.holds(origin_id):
            self._session.show("transformation", origin_id)
        else:
            self._session.show("jobs")


def _place(table: Table) -> str:
    """The file, folder or database that it came from."""
    if table.database:
        return str(table.database)
    if (source := table.source) is None:
        return ""
    within = source.options.pattern or ", ".join(source.options.files[:1] if table.source_noun == "file" else ())
    return f"{source.path}/{within}" if within else source.path
