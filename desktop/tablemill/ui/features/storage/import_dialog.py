"""Shows what dropped or chosen files would become, lets the user correct it, and imports them."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtWidgets import (
    QSpinBox,
    QStackedWidget,
    QTabBar,
    QTreeWidgetItem,
    QWidget,
)

from tablemill.api.operations.files import UploadFiles
from tablemill.model.column_formats import show_text
from tablemill.model.errors import InvalidInput, explain
from tablemill.model.folders import ColumnQuestion, ColumnsRenamed, size_label, source_label
from tablemill.model.imports import (
    ALL_SHEETS,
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
from tablemill.model.names import BucketId, TableId, one_line
from tablemill.model.tables import FilePreview, Table
from tablemill.model.task import Task
from tablemill.model.wording import counted
from tablemill.ui.components.column_fields import WordsField
from tablemill.ui.components.column_questions import ColumnQuestions
from tablemill.ui.components.preview_table import PreviewTable
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.storage_work import WorkDialog, import_summary
from tablemill.ui.features.storage.folder_fields import FileList, FolderFields
from tablemill.ui.features.storage.import_proposals import has_columns, last_options, separate_uploads, stacked_upload
from tablemill.ui.features.storage.row_picker import RowPicker
from tablemill.ui.kit.background import Failure
from tablemill.ui.kit.dialogs import headed_fields
from tablemill.ui.kit.fields import Choice, LineEdit, check_box, open_choice
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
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
_TABLE_VIEW, _ROWS_VIEW, _FILES_VIEW = range(3)
_STACKED_SHEETS: dict[str | None, str] = {ALL_SHEETS: "All sheets, stacked"}
_MOST_COLUMNS = 200  # beyond them, only columns with a note are shown


@dataclass
class _FileDraft:
    """The fields of one file or folder, which may not be valid yet."""

    path: Path
    name: str
    options: ImportOptions
    is_placed: bool = False  # the user has said where its rows go, or a proposal has
    as_new: tuple[str, str, ImportOptions] | None = None  # its bucket, name and options before such a proposal
    column_names: frozenset[str] = frozenset()  # once it has been read
    size_label: str = ""  # of a folder, likewise
    questions: tuple[ColumnQuestion, ...] = ()

    @property
    def upload(self) -> Upload:
        """For reading it; the table's id is not whole."""
        return Upload(self.name, self.path, self.options)


def _column_names(table: Table) -> set[str]:
    return {column.name.lower() for column in table.columns}


class ImportDialog(WorkDialog):
    def __init__(self, parent: QWidget, session: ProjectSession, buckets: list[str], uploads: list[Upload]) -> None:
        what = uploads[0].path.name if len(uploads) == 1 else counted(len(uploads), "file")
        super().__init__(parent, session, f"Import {what}", "Import", self._import)
        self._drafts: list[_FileDraft] = []
        self._draft: _FileDraft | None = None  # None while the fields are being filled
        self._read_for: Table | None = None  # the table that the preview's rows would go to
        self._pause = configured(QTimer(self), singleShot=True, interval=_TYPING_PAUSE_MILLISECONDS)
        self._files = styled(configured(QTabBar(), expanding=False, accessibleName="Files"), "panel")
        self._bucket, self._name = open_choice(buckets, TableId.parse(uploads[0].table_id).bucket.id), LineEdit()
        self._mode = Choice({False: "Replace all rows", True: "Add or update rows"}, False)
        self._key, self._keep_last = WordsField((), "None"), check_box("If a key repeats, keep the last row")
        self._settings, self.preview = ReadingSettings(), ImportPreviewTable()
        self._picker, self._encodings = RowPicker(), EncodingPicker()
        self._file_list = FileList()
        self._views = styled(configured(QTabBar(), expanding=False, accessibleName="View"), "panel")
        self._views.setUsesScrollButtons(False)
        for name in ("Table", "Pick rows", "Files"):
            self._views.addTab(name)
        self._pages = QStackedWidget()
        for page in (self.preview, self._picker, self._file_list, self._encodings):
            self._pages.addWidget(page)
        self._effect, self._state = label(role="muted", wrap=True), ElidedLabel(role="muted")
        self._use_twin = button("", lambda: self._add_to(self._twin()), "link")
        self._use_new = button("Make a new table instead", self._make_new_table, "link")
        self._stack = button("Stack them in one table", self._stack_all, "link")
        self._separate = button("", self._separate_all, "link")
        self._folder, self._questions = FolderFields(), ColumnQuestions()
        self._notes = label(role="muted", wrap=True)
        self._note_area = scrolling(panel(column(self._notes, STRETCH)))
        self._lay_out()
        self._files.currentChanged.connect(self._show_draft)
        self._pause.timeout.connect(self._read)
        self._settings.changed.connect(self._reread_soon)
        for signal in (self._mode.currentIndexChanged, self._bucket.currentTextChanged, self._name.textChanged):
            signal.connect(self._note_placed)
        for signal in (self._mode.currentIndexChanged, self._folder.changed, self._questions.answered):
            signal.connect(self._reread_soon)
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
        self._show_uploads(uploads)

    def done(self, result: int) -> None:
        self._pause.stop()
        for name in ("preview", "rows", "sheets"):
            self._session.background.drop(self, name)
        super().done(result)

    def _lay_out(self) -> None:
        fields: dict[str, QWidget] = {
            "Bucket": self._bucket,
            "Table": self._name,
            "If the table exists": self._mode,
            "Primary key": self._key,
        }
        reset = row(button("Reset settings", self._reset, "link"), STRETCH)
        side = scrolling(panel(column(self._settings, reset, STRETCH)))
        side.setFixedWidth(scaled(220))
        heading = row(self._views, STRETCH, self._state)
        result = column(heading, self._pages, self._note_area, spacing=6, grow=self._pages)
        body = row(side, result, spacing=16, grow=result)
        links = (self._use_twin, self._use_new, self._separate, self._stack)
        effect = row(self._effect, *links, self._keep_last, grow=self._effect)
        self.add(self._files, headed_fields(fields), effect, rule(), self._folder, self._questions, body, grow=body)
        self.resize(1080, 690)

    @property
    def _in_view(self) -> _FileDraft:
        return self._drafts[self._files.currentIndex()]

    def _show_uploads(self, uploads: list[Upload]) -> None:
        """A whole folder, and a table's own source, are never proposed as rows to add."""
        self._drafts = []
        with QSignalBlocker(self._files):
            while self._files.count():
                self._files.removeTab(0)
            for each in uploads:
                is_placed = each.is_reload or (each.path.is_dir() and not (each.options.files or each.options.pattern))
                self._drafts.append(_FileDraft(each.path, TableId.parse(each.table_id).name, each.options, is_placed))
                is_shared = sum(other.path == each.path for other in uploads) > 1
                self._files.addTab(literal(source_label(each.path.name, each.options.sheet if is_shared else None)))
        self._files.setVisible(len(uploads) > 1)
        self._show_draft()

    def _show_draft(self) -> None:
        draft, self._draft = self._in_view, None
        self._name.setText(draft.name)
        self._mode.setCurrentIndex(draft.options.incremental)
        self._key.show_words(draft.options.primary_key)
        self._keep_last.setChecked(draft.options.keep_last)
        self._settings.show_file(draft.path, draft.options)
        self._folder.show_options(draft.options, draft.path.is_dir())
        self._questions.show_questions(draft.questions, draft.options.matches)
        self._file_list.show_files(())
        self.preview.show_preview(None, draft.options)
        self._picker.show_rows(RawRows({}))
        self._picker.show_picks(draft.options, None)
        has_rows = FileKind.of(draft.path.name) in (_TEXT, _WORKBOOK)
        self._views.setTabVisible(_ROWS_VIEW, has_rows)
        self._views.setCurrentIndex(self._views.currentIndex() if has_rows else _TABLE_VIEW)
        self._draft = draft
        self._take_fields()
        self._read()
        self._look_for_sheets(draft)

    def _look_for_sheets(self, draft: _FileDraft) -> None:
        """A folder offers the settings for all its kinds of file, and the sheets of its first workbook."""
        files, upload = self._session.project.files, draft.upload

        def look(task: Task) -> tuple[set[FileKind], list[str]]:
            paths = files.paths(upload) if upload.path.is_dir() else [upload.path]
            book = next((path for path in paths if FileKind.of(path.name) is _WORKBOOK), paths[0])
            return {FileKind.of(path.name) for path in paths}, files.sheets(book, task)

        def show(found: tuple[set[FileKind], list[str]]) -> None:
            if upload.path.is_dir():
                self._settings.show_kinds(found[0])
            self._settings.show_sheets(found[1], may_stack=_WORKBOOK in found[0])
            self._show_effect()

        self._session.background.run(look, show, failed=lambda _: None, owner=self, name="sheets")

    def _take_fields(self) -> None:
        if draft := self._draft:
            draft.name = self._name.text().strip()
            draft.options = replace(
                self._folder.applied_to(self._settings.applied_to(draft.options)),
                matches=self._questions.answers,
                incremental=self._mode.value,
                primary_key=self._key.words,
                keep_last=self._keep_last.isChecked(),
            )
            self._folder.setVisible(draft.upload.is_stack or bool(draft.options.source_column))
            self._views.setTabVisible(_FILES_VIEW, draft.upload.is_stack)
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
        is_risky = False
        for draft in reversed(firsts.values()):
            if table := self._existing(draft):
                adds = draft.options.incremental
                is_twice = adds and not table.primary_key and self._has_brought(draft, table)
                is_risky |= is_twice or not adds
                effects.append(
                    f"This {'adds to' if adds else 'replaces'} {table.id} ({counted(table.row_count, 'row')})."
                )
                effects += [f"It has the rows of {draft.path.name} already, so they would come twice."] * is_twice
                if draft.column_names and (lacking := _column_names(table) - set(map(str.lower, draft.column_names))):
                    effects.append(f"{draft.path.name} lacks {len(lacking)} of its {len(table.columns)} columns.")
        draft, twin = self._in_view, self._twin()
        stacked = f" from {draft.size_label}" if draft.size_label and len(self._drafts) == 1 else ""
        effects = effects or [f"This creates {counted(len(names), 'table')}{stacked}."]
        if twin and twin.folder and self._has_brought(draft, twin):
            effects.append(f"{twin.id.name} reads this folder already, so Update brings the rows there.")
            twin = None
        self._effect.setText(" ".join(effects))
        styled(self._effect, "bad" if is_risky else "muted")
        if twin:
            self._use_twin.setText(literal(f"Import into {twin.id.name}, which has the same columns"))
        self._use_twin.setVisible(twin is not None)
        self._use_new.setVisible(draft.as_new is not None and self._existing(draft) is not None)
        noun = "file" if draft.path.is_dir() else "sheet"
        self._separate.setText(f"Make a table of each {noun}")
        self._separate.setVisible(len(self._drafts) == 1 and (draft.upload.is_stack or self._settings.has_sheets))
        self._stack.setVisible(len(self._drafts) > 1 and not any(each.upload.is_stack for each in self._drafts))

    def _twin(self) -> Table | None:
        """An existing table with the same columns as the file in view, if the file would make a new table."""
        draft, bucket_id = self._in_view, self._bucket.currentText().strip()
        twins = [
            table
            for table in self._session.tables.values()
            if table.source and not table.updated_by.job_id and has_columns(table, draft.column_names)
            if table.id.bucket.id == bucket_id or not draft.is_placed
        ]
        return None if self._existing(draft) else max(twins, key=lambda table: table.updated_at, default=None)

    def _propose_adding(self, draft: _FileDraft) -> None:
        """A new file with the columns of a table is taken for its next month, until the user says where it goes."""
        table = self._existing(draft) or self._twin()
        if draft.is_placed or not (table and table.source and has_columns(table, draft.column_names)):
            return
        is_alone = len(self._drafts) == 1 or table.id.bucket.id == self._bucket.currentText().strip()
        if is_alone and not self._has_brought(draft, table):
            draft.as_new = None if self._existing(draft) else (self._bucket.currentText(), draft.name, draft.options)
            self._add_to(table)

    def _add_to(self, table: Table | None) -> None:
        if (draft := self._draft) and table:
            own, options = draft.options, last_options(table)
            if replace(own, pattern="", files=(), linked=False) != ImportOptions():  # settings made here are kept
                options = own
            linked = options.linked and not draft.upload.is_stack
            options = replace(options, incremental=True, linked=linked, pattern=own.pattern, files=own.files)
            self._place(draft, table.id.bucket.id, table.id.name, options)

    def _make_new_table(self) -> None:
        if (draft := self._draft) and draft.as_new:
            self._place(draft, *draft.as_new)

    def _place(self, draft: _FileDraft, bucket_id: str, name: str, options: ImportOptions) -> None:
        self._draft = None
        self._bucket.setCurrentText(bucket_id)
        draft.name, draft.options, draft.is_placed = name, options, True
        self._show_draft()

    def _note_placed(self) -> None:
        if self._draft:
            self._draft.is_placed = True

    def _has_brought(self, draft: _FileDraft, table: Table) -> bool:
        return self._session.project.files.has_brought(draft.upload, table)

    def _stack_all(self) -> None:
        self._regroup(lambda uploads, _: [stacked_upload(self._session, uploads)])

    def _separate_all(self) -> None:
        def separated(uploads: list[Upload], task: Task) -> list[Upload]:
            [upload] = uploads
            if not upload.path.is_dir():
                upload = replace(upload, options=replace(upload.options, sheet=ALL_SHEETS))
            singles = self._session.project.files.singly(upload, task)
            return separate_uploads(singles, TableId.parse(upload.table_id).bucket.id)

        self._regroup(separated)

    def _regroup(self, change: Callable[[list[Upload], Task], list[Upload]]) -> None:
        try:
            work = partial(change, self._uploads())
        except InvalidInput as error:
            self.show_error(str(error))
        else:
            self._session.background.run(
                work, self._show_uploads, failed=self._show_problem, owner=self, name="preview"
            )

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
        draft = self._in_view
        kept = ("incremental", "primary_key", "keep_last", "linked", "pattern", "subfolders", "files", "source_column")
        draft.options, draft.questions = ImportOptions(**{name: getattr(draft.options, name) for name in kept}), ()
        self._show_draft()

    def _reread_soon(self) -> None:
        if self._draft:
            self._take_fields()
            self._session.background.drop(self, "preview")
            self._pause.start()
            if self.sender() is self._folder:
                self._look_for_sheets(self._draft)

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
        draft = self._in_view
        draft.column_names = frozenset(column.name for column in preview.columns)
        draft.size_label = size_label(preview.files) if preview.files else ""
        if preview.files:  # the other files are searched for the rows that were picked in the first
            draft.options = draft.options.with_picks_of(preview.found)
        self._file_list.show_files(preview.files)
        self._show_effect()
        self.preview.show_preview(preview, draft.options)
        self._picker.show_picks(draft.options.with_picks_of(preview.found), preview.layout)
        self._show_view()
        is_alone = len(preview.files) < 2  # in a folder, each file has its own header and encoding
        self._settings.show_found(preview.found if is_alone else ImportOptions(as_text=preview.found.as_text))
        self._key.offer([column.name for column in preview.columns])
        types = "Each type was checked against every row."
        if self._settings.is_text_by_default:
            types = "This project keeps uploads as text. To get types, choose one for any column."
        self._state.setText(f"{counted(len(preview.columns), 'column')}. {types}")
        self._show_notes([note.text for note in preview.notes])
        self._propose_adding(draft)

    def _show_problem(self, error: Failure) -> None:
        """Shows the error. It keeps a preview on show, since a column's type may be what the user has to change."""
        if isinstance(error, ColumnsRenamed) and (draft := self._draft):  # it goes on with the proposed answers
            draft.questions += error.questions
            self._questions.show_questions(draft.questions, draft.options.matches)
            if self._questions.answers != draft.options.matches:
                self._take_fields()
                self._read()
                return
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

    def _uploads(self) -> list[Upload]:
        bucket = BucketId(self._bucket.currentText().strip())
        return [Upload(str(TableId(bucket, draft.name)), draft.path, draft.options) for draft in self._drafts]

    def _import(self) -> None:
        self.change(UploadFiles(tuple(self._uploads())), self._imported)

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
        self.has_sheets = False  # more than one
        self._linked.setToolTip("An update imports what is new or has changed")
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
        self.show_kinds(set() if path.is_dir() else {FileKind.of(path.name)})
        self.has_sheets = False
        self._linked.setText("Link to the folder" if path.is_dir() else "Link to the file")
        self._encoding.show_options({None: ""} | dict(ENCODINGS.items()), options.encoding)
        self._delimiter.show_options({None: ""} | dict(DELIMITERS.items()), options.delimiter)
        self._sheet.show_options({None: ""} | _STACKED_SHEETS, options.sheet)
        self.show_rows(options)
        self._empty.show_words(options.empty_words)
        self._short.setChecked(options.fill_short_rows)
        configured(self._as_text, checked=options.as_text, enabled=True)
        self._linked.setChecked(options.linked)
        self.show_found(ImportOptions())
        self.blockSignals(False)

    def show_kinds(self, present: set[FileKind]) -> None:
        """Shows the settings that files of these kinds have."""
        for widget, kinds in sorted(self._uses.items(), key=lambda use: bool(present & use[1])):
            is_common = kinds == set(FileKind)
            widget.setVisible(is_common or bool(present & kinds))  # hides first, or the dialog grows to hold both sets

    def show_rows(self, options: ImportOptions) -> None:
        with QSignalBlocker(self):
            for box, value in [(self._header, options.header_row), (self._footer, options.footer_rows)]:
                box.setValue(-1 if value is None else value)

    def choose_encoding(self, encoding: str) -> None:
        self._encoding.show_options({None: _automatic(None, {})} | dict(ENCODINGS.items()), encoding)
        self.changed.emit()

    def show_sheets(self, names: list[str], may_stack: bool) -> None:
        self.has_sheets = may_stack and len(names) > 1
        if names:
            _reveal(self._sheet)
        labels: dict[str | None, str] = {None: self._sheet.itemText(0)} | (_STACKED_SHEETS if may_stack else {})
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
        self._list.setColumnWidth(0, scaled(200))

    def _pick(self, item: QTreeWidgetItem) -> None:
        self.picked.emit(item.data(0, Qt.ItemDataRole.UserRole))


class ImportPreviewTable(PreviewTable):
    type_chosen = Signal(str, object)  # a column's name, and a ReadAs or None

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
            labels: dict[ReadAs | None, str] = {None: "Automatic" if chosen else each.type_label}
            choice = Choice(labels | {type: type.label for type in ReadAs}, chosen)
            choice.setAccessibleName(f"Type of {each.name}")
            choice.view().setMinimumWidth(230)
            choice.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            choice.currentIndexChanged.connect(partial(self._choose, each.name, choice))
            self.setCellWidget(0, place, panel(row(choice, margins=(0, 4, 0, 4))))
            format = preview.formats.get(each.name)
            texts = [show_text(format, t, each.kind) if (t := cells[at]) and format else t for cells in preview.rows]
            self.show_column(place, each, texts, is_noted=each.name in doubtful and not chosen)
        self.updateGeometries()
        self.horizontalScrollBar().setValue(scrolled)

    def _choose(self, name: str, choice: Choice[ReadAs | None], _index: int) -> None:
        self.type_chosen.emit(name, choice.value)
