"""Shows what dropped or chosen files would become, lets the user correct it, and imports them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QSignalBlocker, QSize, Qt, QTimer, Signal
from PySide6.QtWidgets import (
    QSpinBox,
    QStackedWidget,
    QTabBar,
    QTableWidget,
    QTableWidgetItem,
    QTreeWidgetItem,
    QWidget,
)

from tablemill.api.operations.files import UploadFiles
from tablemill.model.column_formats import show_text
from tablemill.model.errors import explain
from tablemill.model.imports import (
    DELIMITERS,
    ENCODINGS,
    FileKind,
    ImportOptions,
    RawRows,
    ReadAs,
    UnclearLayout,
    UnsureEncoding,
    Upload,
)
from tablemill.model.names import BucketId, TableId, one_line, table_name_from
from tablemill.model.tables import FilePreview, Table
from tablemill.model.wording import counted
from tablemill.ui.components.column_fields import KIND_ICONS, WordsField
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.storage_work import WorkDialog, import_summary
from tablemill.ui.features.storage.row_picker import RowPicker
from tablemill.ui.kit.background import Failure
from tablemill.ui.kit.fields import Choice, LineEdit, check_box, open_choice
from tablemill.ui.kit.theme import colour, font, icon
from tablemill.ui.kit.widgets import (
    STRETCH,
    button,
    column,
    configured,
    headed_list,
    label,
    literal,
    panel,
    row,
    rule,
    scrolling,
    styled,
)

_TYPING_PAUSE_MILLISECONDS = 250
_TEXT, _WORKBOOK, _JSON, _PARQUET = FileKind
_TABLE_VIEW, _ROWS_VIEW = range(2)
_MOST_COLUMNS = 200  # beyond them, only columns with a note are shown
_NARROWEST, _WIDEST = 140, 240
_RIGHT, _LEFT = (
    side | Qt.AlignmentFlag.AlignVCenter for side in (Qt.AlignmentFlag.AlignRight, Qt.AlignmentFlag.AlignLeft)
)


@dataclass
class _FileDraft:
    """One file's fields, which may not be valid yet."""

    path: Path
    name: str
    options: ImportOptions
    column_names: frozenset[str] = frozenset()  # once it has been read


def proposed_upload(session: ProjectSession, path: Path, bucket_id: str) -> Upload:
    """An upload into a table named after the file. If that table exists, its last import settings are used."""
    table_id = TableId(BucketId(bucket_id), table_name_from(Path(path.name.removesuffix(".gz")).stem))
    options = last_options(session.table(str(table_id)))
    return Upload(str(table_id), path, replace(options, linked=True) if path.is_dir() else options)


def last_options(table: Table | None) -> ImportOptions:
    return table.file.options if table and table.file else ImportOptions()


def _column_names(table: Table) -> set[str]:
    return {column.name for column in table.columns}


class ImportDialog(WorkDialog):
    def __init__(self, parent: QWidget, session: ProjectSession, buckets: list[str], uploads: list[Upload]) -> None:
        what = uploads[0].path.name if len(uploads) == 1 else counted(len(uploads), "file")
        super().__init__(parent, session, f"Import {what}", "Import", self._import)
        self._drafts = [
            _FileDraft(upload.path, TableId.parse(upload.table_id).name, upload.options) for upload in uploads
        ]
        self._draft: _FileDraft | None = None  # None while the fields are being filled
        self._read_for: Table | None = None  # the table that the preview's rows would go to
        self._pause = configured(QTimer(self), singleShot=True, interval=_TYPING_PAUSE_MILLISECONDS)
        self._files = styled(configured(QTabBar(), expanding=False, accessibleName="Files"), "panel")
        for draft in self._drafts:
            self._files.addTab(literal(draft.path.name))
        self._bucket, self._name = open_choice(buckets, TableId.parse(uploads[0].table_id).bucket.id), LineEdit()
        self._mode = Choice({False: "Replace all rows", True: "Add or update rows"}, False)
        self._key, self._keep_last = WordsField((), "None"), check_box("If a key repeats, keep the last row")
        self._settings, self.preview = ReadingSettings(), ImportPreviewTable()
        self._picker, self._encodings = RowPicker(), EncodingPicker()
        self._views = styled(configured(QTabBar(), expanding=False, accessibleName="View"), "panel")
        for name in ("Table", "Pick rows"):
            self._views.addTab(name)
        self._pages = QStackedWidget()
        for page in (self.preview, self._picker, self._encodings):
            self._pages.addWidget(page)
        self._effect, self._state = label(role="muted", wrap=True), label(role="muted")
        self._use_twin = button("", self._import_into_twin, "link")
        self._notes = label(role="muted", wrap=True)
        self._note_area = scrolling(panel(column(self._notes, STRETCH)))
        self._lay_out()
        self._files.currentChanged.connect(self._show_draft)
        self._pause.timeout.connect(self._read)
        self._settings.changed.connect(self._reread_soon)
        self._mode.currentIndexChanged.connect(self._reread_soon)
        self.preview.type_chosen.connect(self._choose_type)
        self._picker.picked.connect(self._take_picks)
        self._encodings.picked.connect(self._settings.choose_encoding)
        self._views.currentChanged.connect(self._show_view)
        for signal in (
            self._bucket.currentTextChanged,
            self._name.textChanged,
            self._key.textChanged,
            self._keep_last.toggled,
        ):
            signal.connect(self._take_fields)
        self._show_draft()

    def done(self, result: int) -> None:
        self._pause.stop()
        for name in ("preview", "rows"):
            self._session.background.drop(self, name)
        super().done(result)

    def _lay_out(self) -> None:
        fields = {
            "Bucket": self._bucket,
            "Table": self._name,
            "If the table exists": self._mode,
            "Primary key": self._key,
        }
        place = row(spacing=12)
        for name, field in fields.items():
            field.setAccessibleName(name)
            place.addLayout(column(label(name, "muted"), field, spacing=3), 1)
        side = panel(column(self._settings, row(button("Reset settings", self._reset, "link"), STRETCH), STRETCH))
        side.setFixedWidth(215)
        heading = row(self._views, STRETCH, self._state)
        result = column(heading, self._pages, self._note_area, spacing=6, grow=self._pages)
        body = row(side, result, spacing=16, grow=result)
        effect = row(self._effect, self._use_twin, self._keep_last, grow=self._effect)
        self.add(self._files, place, effect, rule(), body, grow=body)
        self._files.setVisible(len(self._drafts) > 1)
        self.resize(QSize(1080, 690).boundedTo(self.screen().availableSize() * 0.95))

    def _show_draft(self) -> None:
        draft, self._draft = self._drafts[self._files.currentIndex()], None
        self._name.setText(draft.name)
        self._mode.setCurrentIndex(draft.options.incremental)
        self._key.show_words(draft.options.primary_key)
        self._keep_last.setChecked(draft.options.keep_last)
        self._settings.show_file(draft.path, draft.options)
        self.preview.show_preview(None, draft.options)
        self._picker.show_rows(RawRows({}))
        self._picker.show_picks(draft.options, None)
        has_rows = FileKind.of(draft.path.name) in (_TEXT, _WORKBOOK)
        self._views.setTabVisible(_ROWS_VIEW, has_rows)
        self._views.setCurrentIndex(self._views.currentIndex() if has_rows else _TABLE_VIEW)
        self._draft = draft
        sheets = self._session.project.files.sheets
        self._session.background.run(
            partial(sheets, draft.path),
            self._settings.show_sheets,
            failed=self._show_problem,
            owner=self,
            name="sheets",
        )
        self._take_fields()
        self._read()

    def _take_fields(self) -> None:
        if draft := self._draft:
            draft.name = self._name.text().strip()
            draft.options = replace(
                self._settings.applied_to(draft.options),
                incremental=self._mode.value,
                primary_key=self._key.words,
                keep_last=self._keep_last.isChecked(),
            )
            table = self._existing(draft)
            key = table.primary_key if table else ()
            self._key.setPlaceholderText(", ".join(key) or "None")
            self._keep_last.setVisible(bool(key or draft.options.primary_key))
            self._show_effect()
            if table != self._read_for:  # the table's types have a say in how the file is read
                self._pause.start()

    def _show_effect(self) -> None:
        """Says what importing does to each table. It covers every file, not only the one in view."""
        names = Counter(draft.name.lower() for draft in self._drafts)
        firsts = {draft.name.lower(): draft for draft in reversed(self._drafts)}
        effects = [f"{count} files are stacked in {name}." for name, count in names.items() if count > 1]
        replaces = False
        for draft in reversed(firsts.values()):
            if table := self._existing(draft):
                verb = "adds to" if draft.options.incremental else "replaces"
                replaces |= not draft.options.incremental
                effects.append(f"This {verb} {table.id} ({counted(table.row_count, 'row')}).")
                if draft.column_names and (lacking := _column_names(table) - draft.column_names):
                    effects.append(f"{draft.path.name} lacks {len(lacking)} of its {len(table.columns)} columns.")
        self._effect.setText(" ".join(effects) or f"This creates {counted(len(names), 'table')}.")
        styled(self._effect, "bad" if replaces else "muted")
        if twin := self._twin():
            self._use_twin.setText(literal(f"Import into {twin.id.name}, which has the same columns"))
        self._use_twin.setVisible(twin is not None)

    def _twin(self) -> Table | None:
        """An existing table with the same columns as the file in view, if the file would make a new table."""
        draft, bucket_id = self._drafts[self._files.currentIndex()], self._bucket.currentText().strip()
        twins = [
            table
            for table in self._session.tables.values()
            if table.id.bucket.id == bucket_id
            and not (table.alias or table.updated_by.job_id)
            and _column_names(table) == draft.column_names
        ]
        return None if self._existing(draft) else max(twins, key=lambda table: table.updated_at, default=None)

    def _import_into_twin(self) -> None:
        if (draft := self._draft) and (twin := self._twin()):
            draft.name = twin.id.name
            if draft.options == ImportOptions():  # settings made here are kept
                draft.options = last_options(twin)
            self._show_draft()

    def _existing(self, draft: _FileDraft) -> Table | None:
        return self._session.table(f"{self._bucket.currentText().strip()}.{draft.name}")

    def _choose_type(self, name: str, choice: ReadAs | None) -> None:
        if draft := self._draft:
            types = {other: each for other, each in draft.options.types.items() if other != name}
            draft.options = replace(draft.options, types=types | {name: ReadAs(choice)} if choice else types)
            self._read()

    def _take_picks(self, picks: ImportOptions) -> None:
        if draft := self._draft:
            names = ("header_rows", "footer_rows", "first_column", "last_column")
            options = replace(draft.options, header_row=picks.header_row, **{n: getattr(picks, n) for n in names})
            draft.options = options.with_picks_of(picks)
            self._settings.show_rows(draft.options)
            self._read()

    def _show_view(self) -> None:
        self._views.setEnabled(True)
        self._pages.setCurrentIndex(self._views.currentIndex())
        if (draft := self._draft) and self._views.currentIndex() == _ROWS_VIEW:
            work = partial(self._session.project.files.raw_rows, *self._reading_of(draft))
            self._session.background.run(work, self._picker.show_rows, failed=lambda _: None, owner=self, name="rows")

    def _reading_of(self, draft: _FileDraft, **changes: object) -> tuple[Upload, Table | None, list[Table]]:
        """The file with its settings, its table, and the project's tables, whose encodings may help to read it."""
        upload = Upload(draft.name, draft.path, replace(draft.options, **changes))
        return upload, self._existing(draft), list(self._session.tables.values())

    def _reset(self) -> None:
        """Resets how the file is read. Where its rows go, and whether it is linked, stay as chosen."""
        draft = self._drafts[self._files.currentIndex()]
        old = draft.options
        draft.options = ImportOptions(
            incremental=old.incremental, primary_key=old.primary_key, keep_last=old.keep_last, linked=old.linked
        )
        self._show_draft()

    def _reread_soon(self) -> None:
        if self._draft:
            self._take_fields()
            self._session.background.drop(self, "preview")
            self._pause.start()

    def _read(self) -> None:
        self._pause.stop()
        if draft := self._draft:
            self._state.setText("Reading every row…")
            self._read_for = self._existing(draft)
            work = partial(self._session.project.files.preview, *self._reading_of(draft))
            self._session.background.run(
                work, self._show_preview, failed=self._show_problem, owner=self, name="preview"
            )

    def _show_preview(self, preview: FilePreview) -> None:
        self.show_error("")
        draft = self._drafts[self._files.currentIndex()]
        draft.column_names = frozenset(column.name for column in preview.columns)
        self._show_effect()
        self.preview.show_preview(preview, draft.options)
        self._picker.show_picks(draft.options.with_picks_of(preview.found), preview.layout)
        self._show_view()
        self._settings.show_found(preview.found)
        self._key.offer([column.name for column in preview.columns])
        types = "Each type was checked against every row."
        if self._settings.is_text_by_default:
            types = "This project keeps uploads as text. To get types, choose one for any column."
        self._state.setText(f"{counted(len(preview.columns), 'column')}. {types}")
        self._show_notes([note.text for note in preview.notes])

    def _show_problem(self, error: Failure) -> None:
        """Shows the error. It keeps a preview on show, since a column's type may be what the user has to change."""
        self._state.setText("The file cannot be imported with these settings.")
        self._show_notes([])
        self.show_error(explain(error))
        if not (draft := self._draft):
            return
        self._picker.show_picks(draft.options, None)
        if isinstance(error, UnclearLayout) and self._views.isTabVisible(_ROWS_VIEW):
            self._views.setCurrentIndex(_ROWS_VIEW)
        self._show_view()
        if isinstance(error, UnsureEncoding):
            self.show_error("")
            self._state.setText("The file does not show which encoding it has.")
            self._encodings.show_samples(error.samples)
            self._pages.setCurrentWidget(self._encodings)
            self._views.setEnabled(False)
        elif draft.options.types and not self.preview.columnCount():
            upload, _, tables = self._reading_of(draft, types={})
            untyped = partial(self._session.project.files.preview, upload, None, tables)
            show = partial(self.preview.show_preview, options=draft.options)
            self._session.background.run(untyped, show, failed=lambda _: None, owner=self, name="preview")

    def _show_notes(self, notes: list[str]) -> None:
        self._notes.setText("\n".join(f"•  {note}" for note in notes))
        self._note_area.setFixedHeight(min(len(notes), 4) * self._notes.fontMetrics().lineSpacing() + 14)
        self._note_area.setVisible(bool(notes))

    def _import(self) -> None:
        bucket = BucketId(self._bucket.currentText().strip())
        uploads = (Upload(str(TableId(bucket, draft.name)), draft.path, draft.options) for draft in self._drafts)
        self.change(UploadFiles(tuple(uploads)), self._imported)

    def _imported(self, tables: list[Table]) -> str:
        for table in [table for table in tables[1:] if table.notes] + tables[:1]:  # a table's page shows its notes
            self._session.show("table", str(table.id))
        return import_summary(tables)


class ReadingSettings(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._encoding, self._delimiter, self._sheet = (Choice[str | None]({}, None) for _ in range(3))
        self._header, self._footer = (configured(QSpinBox(), minimum=-1, maximum=1_000_000) for _ in range(2))
        self._empty = WordsField((), "Such as unknown, ?")
        self._short, self._as_text = check_box("Fill short rows"), check_box("All columns as text")
        self._linked = check_box("Link to the file")
        self._linked.setToolTip("An update imports the file again when it has changed")
        self._header.setToolTip("0 if the file has no header")
        self._footer.setToolTip("How many last rows are not data; 0 keeps even a row of totals")
        fields: list[tuple[str, QWidget, set[FileKind]]] = [
            ("Sheet", self._sheet, {_WORKBOOK}),
            ("Encoding", self._encoding, {_TEXT, _JSON}),
            ("Separator", self._delimiter, {_TEXT}),
            ("Header row", self._header, {_TEXT, _WORKBOOK}),
            ("Footer rows", self._footer, {_TEXT, _WORKBOOK}),
            ("Read as empty", self._empty, {_TEXT, _WORKBOOK, _JSON}),
        ]
        self._uses: dict[QWidget, set[FileKind]] = {}
        for name, field, kinds in fields:
            field.setAccessibleName(name)
            self._uses[panel(column(label(name, "muted"), field, spacing=3))] = kinds
        self._uses |= {self._short: {_TEXT}, self._as_text: set(FileKind), self._linked: set(FileKind)}
        self.setLayout(column(*self._uses, spacing=9))
        for signal in (
            *(choice.currentIndexChanged for choice in (self._encoding, self._delimiter, self._sheet)),
            *(self._header.valueChanged, self._footer.valueChanged, self._empty.textChanged),
            *(self._short.toggled, self._as_text.clicked, self._linked.toggled),
        ):
            signal.connect(self.changed)

    @property
    def is_text_by_default(self) -> bool:
        """Whether the project, and not the user, has ticked "All columns as text"."""
        return not self._as_text.isEnabled()

    @property
    def _is_text_chosen(self) -> bool:
        return self._as_text.isChecked() and not self.is_text_by_default

    def applied_to(self, options: ImportOptions) -> ImportOptions:
        header, footer = (None if box.value() < 0 else box.value() for box in (self._header, self._footer))
        if self._sheet.value != options.sheet:  # what was picked belongs to the other sheet
            options = replace(options.with_picks_of(ImportOptions()), first_column=None, last_column=None)
        return replace(
            options,
            encoding=self._encoding.value,
            delimiter=self._delimiter.value,
            sheet=self._sheet.value,
            header_row=header,
            header_rows=options.header_rows if header == options.header_row else 1,
            footer_rows=footer,
            empty_words=self._empty.words,
            fill_short_rows=self._short.isChecked(),
            as_text=self._is_text_chosen,
            linked=self._linked.isChecked(),
        )

    def show_file(self, path: Path, options: ImportOptions) -> None:
        self.blockSignals(True)
        kind = FileKind.of(path.name)
        for widget, kinds in sorted(self._uses.items(), key=lambda use: kind in use[1]):
            widget.setVisible(kind in kinds)  # hides first, or the dialog grows to hold both sets
        self._encoding.show_options({None: ""} | dict(ENCODINGS.items()), options.encoding)
        self._delimiter.show_options({None: ""} | dict(DELIMITERS.items()), options.delimiter)
        self._sheet.show_options({None: ""}, options.sheet)
        self.show_rows(options)
        self._empty.show_words(options.empty_words)
        self._short.setChecked(options.fill_short_rows)
        configured(self._as_text, checked=options.as_text, enabled=True)
        self._linked.setChecked(options.linked)
        self.show_found(ImportOptions())
        self.blockSignals(False)

    def show_rows(self, options: ImportOptions) -> None:
        with QSignalBlocker(self):
            for box, value in [(self._header, options.header_row), (self._footer, options.footer_rows)]:
                box.setValue(-1 if value is None else value)

    def choose_encoding(self, encoding: str) -> None:
        self._encoding.show_options({None: _automatic(None, {})} | dict(ENCODINGS.items()), encoding)
        self.changed.emit()

    def show_sheets(self, names: list[str]) -> None:
        if names:
            _reveal(self._sheet)
        labels: dict[str | None, str] = {None: self._sheet.itemText(0)}
        self._sheet.show_options(labels | {name: name for name in names}, self._sheet.value)

    def show_found(self, found: ImportOptions) -> None:
        if not self._is_text_chosen:
            configured(self._as_text, checked=found.as_text, enabled=not found.as_text)
        for choice, value, labels in [
            (self._encoding, found.encoding, ENCODINGS),
            (self._delimiter, found.delimiter, DELIMITERS),
            (self._sheet, found.sheet, {}),
        ]:
            choice.setItemText(0, _automatic(value if choice.value is None else None, labels))
            if value:
                _reveal(choice)
        for box, number in [(self._header, found.header_row), (self._footer, found.footer_rows)]:
            box.setSpecialValueText(_automatic(number if box.value() < 0 else None, {0: "None"}))


def _reveal(field: QWidget) -> None:
    """Shows a setting that the file's name gave no cause for, as when text is named .xls."""
    if labelled := field.parentWidget():
        labelled.show()


def _automatic(found: object, labels: Mapping[Any, str]) -> str:
    return "Automatic" if found is None else f"{labels.get(found, found)} (found)"


class EncodingPicker(QWidget):
    picked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._list = headed_list("Encodings", "Encoding", "The file's accented cells")
        self._list.itemClicked.connect(self._pick)
        self._list.itemActivated.connect(self._pick)
        advice = label("Click the line that reads right. The project remembers it for other files.", wrap=True)
        self.setLayout(column(advice, self._list, spacing=6, grow=self._list))

    def show_samples(self, samples: Mapping[str, list[str]]) -> None:
        self._list.clear()
        for encoding, cells in samples.items():
            item = QTreeWidgetItem(self._list, [ENCODINGS.get(encoding, encoding), one_line("  ·  ".join(cells))])
            item.setData(0, Qt.ItemDataRole.UserRole, encoding)
        self._list.setColumnWidth(0, 200)

    def _pick(self, item: QTreeWidgetItem) -> None:
        self.picked.emit(item.data(0, Qt.ItemDataRole.UserRole))


class ImportPreviewTable(QTableWidget):
    type_chosen = Signal(str, object)  # a column's name, and a ReadAs or None

    def __init__(self) -> None:
        super().__init__()
        configured(self, accessibleName="Preview", showGrid=False, wordWrap=False, alternatingRowColors=True)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        self.setStyleSheet("QTableWidget::item { border: none; padding: 0 6px; }")
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(26)
        self.horizontalHeader().setDefaultAlignment(_LEFT)

    def show_preview(self, preview: FilePreview | None, options: ImportOptions) -> None:
        scrolled = self.horizontalScrollBar().value()
        self.setColumnCount(0)
        self.setRowCount(0)
        if preview is None:
            return
        doubtful = {note.column for note in preview.notes} | set(options.types)
        shown = [(at, c) for at, c in enumerate(preview.columns) if at < _MOST_COLUMNS or c.name in doubtful]
        self.setColumnCount(len(shown))
        self.setRowCount(len(preview.rows) + 1)
        self.setRowHeight(0, 40)
        for place, (at, each) in enumerate(shown):
            chosen = options.types.get(each.name)
            is_noted = each.name in doubtful and not chosen
            mark = icon("info", "warning") if is_noted else icon(KIND_ICONS[each.kind])
            self.setHorizontalHeaderItem(place, QTableWidgetItem(mark, each.name))
            labels: dict[ReadAs | None, str] = {None: "Automatic" if chosen else each.type_label}
            choice = Choice(labels | {type: type.label for type in ReadAs}, chosen)
            choice.setAccessibleName(f"Type of {each.name}")
            choice.view().setMinimumWidth(230)
            choice.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            choice.currentIndexChanged.connect(partial(self._choose, each.name, choice))
            self.setCellWidget(0, place, panel(row(choice, margins=(0, 4, 0, 4))))
            format = preview.formats.get(each.name)
            for line, cells in enumerate(preview.rows, 1):
                text = cells[at]
                text = show_text(format, text, each.kind) if text and format else text
                self.setItem(line, place, _cell(text, each.kind.is_number))
            longest = max((cells[at] or "" for cells in preview.rows), key=len, default="")
            self.setColumnWidth(
                place, min(max(self.fontMetrics().horizontalAdvance(longest) + 28, _NARROWEST), _WIDEST)
            )
        self.updateGeometries()
        self.horizontalScrollBar().setValue(scrolled)

    def _choose(self, name: str, choice: Choice[ReadAs | None], _index: int) -> None:
        self.type_chosen.emit(name, choice.value)


def _cell(text: str | None, is_number: bool) -> QTableWidgetItem:
    item = QTableWidgetItem("null" if text is None else one_line(text))
    item.setTextAlignment(_RIGHT if is_number else _LEFT)
    if text is None:
        item.setForeground(colour("faint"))
        item.setFont(font(italic=True))
    return item
