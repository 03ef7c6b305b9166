"""Which files of a folder make a table, and the list of those files."""

from collections.abc import Sequence

from msgspec.structs import replace
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from tablemill.model.folders import StackedFile
from tablemill.model.imports import ImportOptions
from tablemill.model.names import one_line
from tablemill.model.wording import counted
from tablemill.ui.kit.fields import LineEdit, check_box
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import STRETCH, column, configured, headed_list, label, panel, plain_tip, row

_SOURCE_COLUMN = "file"
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class FolderFields(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._chosen: tuple[str, ...] = ()  # the files that count while no pattern is typed
        self._pattern = configured(LineEdit(), accessibleName="Files named", minimumWidth=220)
        self._subfolders = check_box("Include subfolders")
        self._has_source = check_box("Add a column for each row's file")
        self._source = configured(LineEdit(), accessibleName="Name of the column for the file", maximumWidth=140)
        self._of_folder = panel(row(label("Files named", "muted"), self._pattern, 4, self._subfolders, 8))
        self.setLayout(row(self._of_folder, self._has_source, self._source, STRETCH))
        self._has_source.toggled.connect(self._source.setVisible)
        toggles = (self._subfolders.toggled, self._has_source.toggled)
        for signal in (self._pattern.textChanged, self._source.textChanged, *toggles):
            signal.connect(self.changed)

    def show_options(self, options: ImportOptions, is_folder: bool) -> None:
        with QSignalBlocker(self):
            self._chosen = options.files
            chosen = f"The {counted(len(options.files), 'file')} that you chose" if options.files else ""
            configured(
                self._pattern, text=options.pattern, placeholderText=chosen or "Any name, or such as sales*.xlsx"
            )
            self._subfolders.setChecked(options.subfolders)
            self._has_source.setChecked(bool(options.source_column))
            configured(self._source, text=options.source_column or _SOURCE_COLUMN, visible=bool(options.source_column))
            self._of_folder.setVisible(is_folder)

    def applied_to(self, options: ImportOptions) -> ImportOptions:
        pattern, subfolders = self._pattern.text().strip(), self._subfolders.isChecked()
        source = (one_line(self._source.text()) or _SOURCE_COLUMN) if self._has_source.isChecked() else ""
        files = () if pattern or subfolders else self._chosen
        return replace(options, pattern=pattern, subfolders=subfolders, files=files, source_column=source)


class FileList(QWidget):
    """The files of a table, with their rows and notes. Each further note has a line below its file's."""

    def __init__(self) -> None:
        super().__init__()
        self._list = headed_list("Files of the table", "File", "Rows", "Notes")
        self._list.headerItem().setTextAlignment(1, _RIGHT)
        self._list.setColumnWidth(0, scaled(260))
        self._list.setColumnWidth(1, scaled(90))
        self.setLayout(column(self._list))

    def show_files(self, files: Sequence[StackedFile]) -> None:
        self._list.clear()
        for file in files:
            for at, note in enumerate([note.text for note in file.notes] or [""]):
                item = QTreeWidgetItem(self._list, ["", "", note] if at else [file.label, f"{file.rows:,}", note])
                item.setTextAlignment(1, _RIGHT)
                item.setToolTip(0, plain_tip(file.label))
                item.setToolTip(2, plain_tip(note))
