"""The dialog that loads a table or a query of a database into Storage."""

from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from tablemill.api.operations.transfers import LoadTable
from tablemill.api.transfers import SourcePreview, may_be_watermark, preview_source
from tablemill.model.errors import InvalidInput, explain
from tablemill.model.names import BucketId, TableId, default_output, table_name_from
from tablemill.model.tables import Table
from tablemill.model.transfers import DatabaseLink, Source
from tablemill.model.wording import counted
from tablemill.ui.components.column_fields import WordsField
from tablemill.ui.components.editor.code_edit import exact_text, without_ligatures
from tablemill.ui.components.editor.highlighter import Highlighter
from tablemill.ui.components.preview_table import PreviewTable
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.storage_work import WorkDialog
from tablemill.ui.components.transfers.place_fields import PlaceFields
from tablemill.ui.kit.background import Failure
from tablemill.ui.kit.dialogs import headed_fields
from tablemill.ui.kit.fields import Choice, LineEdit, check_box, open_choice
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import ElidedLabel, button, configured, label, panel, row, rule, styled

_MOST_COLUMNS, _MOST_NOTES = 200, 3


class LoadDialog(WorkDialog):
    def __init__(
        self,
        parent: QWidget,
        session: ProjectSession,
        connection_id: str = "",
        source: Source | None = None,
        into: Table | None = None,
    ) -> None:
        """With `into`, it shows how that table was loaded. With an empty `source`, it asks for a query."""
        super().__init__(parent, session, "Load from a database", "Load", self._load)
        link = (into and into.database) or DatabaseLink(connection_id, source or Source(), 0, linked=True)
        self._place = place = PlaceFields(self, session, link.connection, link.source.schema, link.source.table)
        is_query = bool(link.source.query) or source == Source()
        self._is_query = Choice({False: "A table or view", True: "A query"}, is_query)
        self._query = configured(QPlainTextEdit(link.source.query), accessibleName="Query", tabChangesFocus=True)
        self._query.setPlaceholderText("SELECT …, in the database's own SQL")
        self._highlighter = Highlighter(styled(without_ligatures(self._query), "editor"))
        buckets = sorted({table.id.bucket.id for table in session.tables.values()})
        self._bucket = open_choice(buckets, into.id.bucket.id if into else "")
        self._name = LineEdit(into.id.name if into else "")
        self._watermark = Choice(_reloads(filter(None, [link.watermark])), link.watermark)
        self._key = WordsField(into.primary_key if into else (), "None")
        self._linked = check_box("Reload it with every update", link.linked)
        self._effect, self._state = label(role="muted", wrap=True), ElidedLabel(role="muted")
        self.preview, self._notes = PreviewTable(), label(role="muted", wrap=True)
        self._source_key: tuple[str, ...] = ()
        self._lay_out()
        place.failed.connect(self.show_error)
        for signal in (place.listed, place.table.currentTextChanged, self._is_query.currentIndexChanged):
            signal.connect(self._follow_source)
        for signal in (self._bucket.currentTextChanged, self._name.textChanged, self._key.textChanged):
            signal.connect(self._show_effect)
        self._watermark.currentIndexChanged.connect(self._show_effect)
        self._follow_source()
        place.read_lists()
        (self._query if is_query else place.table).setFocus()

    def _lay_out(self) -> None:
        place = self._place
        self._table_fields = panel(headed_fields({"Schema": place.schema, "Table there": place.table}))
        origin = row(
            headed_fields({"Connection": place.connection, "Read": self._is_query}), self._table_fields, spacing=12
        )
        origin.setStretch(0, 1)
        origin.setStretch(1, 1)
        self._query.setFixedHeight(scaled(120))
        self._show_rows = button("Preview", self._read, tip="Runs the query for its first rows")
        target = {
            "Bucket": self._bucket,
            "Table": self._name,
            "A reload reads": self._watermark,
            "Primary key": self._key,
        }
        self.add(
            origin,
            self._query,
            row(self._show_rows, self._state, grow=self._state),
            self.preview,
            self._notes,
            rule(),
            headed_fields(target),
            row(self._effect, self._linked, spacing=20, grow=self._effect),
            grow=self.preview,
        )
        self.resize(980, 680)

    @property
    def _source(self) -> Source:
        if self._is_query.value:
            return Source(query=exact_text(self._query))
        return Source(self._place.table.currentText(), self._place.schema.currentText())

    @property
    def _table_id(self) -> TableId:
        editor = self._bucket.lineEdit()
        bucket = self._bucket.currentText().strip() or (editor.placeholderText() if editor else "")
        return TableId(BucketId(bucket), self._name.text().strip() or self._name.placeholderText())

    def _follow_source(self) -> None:
        """A table is shown as soon as it is named. A query runs only when the user asks."""
        place, is_query = self._place, self._is_query.value
        self._table_fields.setVisible(not is_query)
        self._query.setVisible(is_query)
        self._show_rows.setVisible(is_query)
        self._name.setPlaceholderText("query" if is_query else table_name_from(place.table.currentText()))
        if editor := self._bucket.lineEdit():
            editor.setPlaceholderText(f"in.c-{default_output(place.connection.value, 't').bucket.label}")
        self._session.background.drop(self, "preview")
        self._clear("" if is_query else "Choose a table to see its first rows.")
        if not is_query and place.table.currentText() in (place.tables or ()):
            self._read()
        self._show_effect()

    def _read(self) -> None:
        def fail(error: Failure) -> None:
            self._clear("")
            self.show_error(explain(error))

        self.show_error("" if self._place.connection.value else "Choose a connection.")
        if connection_id := self._place.connection.value:
            self._clear("Reading…")
            work = partial(preview_source, self._session.project, connection_id, self._source)
            self._session.background.run(work, self._show_preview, failed=fail, owner=self, name="preview")

    def _clear(self, text: str) -> None:
        self.preview.setRowCount(0)
        self.preview.setColumnCount(0)
        self._state.setText(text)
        self._notes.hide()

    def _show_preview(self, preview: SourcePreview) -> None:
        shown, noted = preview.columns[:_MOST_COLUMNS], {note.column for note in preview.notes}
        self.preview.setColumnCount(len(shown))
        self.preview.setRowCount(len(preview.rows))
        for at, each in enumerate(shown):
            self.preview.show_column(at, each, [cells[at] for cells in preview.rows], each.name in noted)
        self._state.setText(f"{counted(len(preview.columns), 'column')}. A load takes the types from all rows.")
        self._notes.setText("\n".join(note.text for note in preview.notes[:_MOST_NOTES]))
        self._notes.setVisible(bool(preview.notes))
        marks = [each.name for each in preview.columns if may_be_watermark(each)]
        self._watermark.show_options(_reloads(marks), self._watermark.value if self._watermark.value in marks else "")
        self._key.offer([each.name for each in preview.columns])
        self._source_key = preview.key
        self._show_effect()

    def _show_effect(self) -> None:
        own_key = self._source_key if self._watermark.value else ()
        self._key.setPlaceholderText(", ".join(own_key) or "None")
        try:
            old = self._session.table(str(self._table_id))
        except InvalidInput:
            old = None
        texts = []
        if old and self._request().continues(old, self._place.connection.value):
            texts.append(f"{old.id} keeps its rows, and gets the new ones.")
        elif old:
            texts.append(f"It replaces the {counted(old.row_count, 'row')} of {old.id}. Undo brings them back.")
        if self._watermark.value and (own_key or self._key.words):
            texts.append("A row that is deleted in the database stays here.")
        elif self._watermark.value:
            texts.append("Without a key, a reload asks what to do when rows in the database have changed or gone.")
        self._effect.setText(" ".join(texts))

    def _request(self) -> LoadTable:
        settings = (self._linked.isChecked(), self._watermark.value, self._key.words)
        return LoadTable(str(self._table_id), self._place.connection.value, self._source, *settings)

    def _load(self) -> None:
        def announce(table: Table) -> str:
            self._session.show("table", str(table.id))
            return f"Loaded {table.id}"

        self.change(replace(self._request(), connection=self._place.connection_id), announce)


def _reloads(watermarks: Iterable[str]) -> dict[str, str]:
    return {"": "All rows"} | {name: f"New rows by {name}" for name in watermarks}
