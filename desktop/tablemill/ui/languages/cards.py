"""The Packages and Files cards, which only Python and R have."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from msgspec import structs
from PySide6.QtWidgets import QCheckBox, QLayout, QWidget

from tablemill.model.errors import InvalidInput
from tablemill.model.mappings import ADAPTIVE
from tablemill.model.packages import check_packages
from tablemill.model.stored_files import FileInput, FileOutput
from tablemill.ui.kit.actions import Action, pop_up
from tablemill.ui.kit.card import ListCard, list_entry
from tablemill.ui.kit.dialogs import Dialog, form
from tablemill.ui.kit.line_edit import LineEdit
from tablemill.ui.kit.widgets import STRETCH, ElidedLabel, column, configured, icon_button
from tablemill.ui.languages.files import tags_field, tags_in
from tablemill.ui.mappings.card import entry, staging_name
from tablemill.ui.script.document import Document
from tablemill.ui.session import Session


class _ScriptCard(ListCard):
    def __init__(self, document: Document, title: str, when_empty: str, add: tuple[str, Callable[[], object]]) -> None:
        super().__init__(title, when_empty, add)
        self._document = document
        self._shown: object = None
        document.changed.connect(self.refresh)

    def refresh(self) -> None:
        value = self._document.value
        if (state := (value.language, value.packages, value.input_files, value.output_files)) != self._shown:
            self._shown = state
            self.setVisible(not value.language.is_sql)
            self.show_entries(self._rows())

    def _rows(self) -> list[QWidget]:
        raise NotImplementedError

    def _put(self, field: str, old: object, new: object) -> None:
        """None for `old` adds, and None for `new` removes."""
        items = getattr(self._document.value, field)
        changed = [new if item == old else item for item in items] if old in items else [*items, new]
        value = replace(self._document.value, **{field: tuple(dict.fromkeys(filter(None, changed)))})  # type: ignore[arg-type]
        self._document.edit(f"Change the {field.replace('_', ' ')}", value)


class PackagesCard(_ScriptCard):
    def __init__(self, document: Document) -> None:
        hint = "Press + for a package that the script needs. You are asked before it is downloaded."
        super().__init__(document, "Packages", hint, ("Add a package", partial(self._edit, "")))

    def _rows(self) -> list[QWidget]:
        return [
            list_entry(
                name,
                partial(self._edit, name),
                ElidedLabel(name, "mono"),
                STRETCH,
                icon_button("x", f"Remove {name}", partial(self._put, "packages", name, None), "faint"),
            )
            for name in self._document.value.packages
        ]

    def _edit(self, old: str) -> None:
        name = configured(LineEdit(old), placeholderText="A name, with a version if it matters")

        def accept() -> None:
            check_packages([name.text().strip()])
            self._put("packages", old, name.text().strip())

        _ask(self, "Package", {"Package": name}, accept)


class FilesCard(_ScriptCard):
    def __init__(self, session: Session, document: Document) -> None:
        super().__init__(document, "Files", "Press + to read or keep tagged files.", ("Map files", self._offer))
        self._session = session

    def _offer(self) -> None:
        actions = [
            Action("Read files by their tags…", partial(self._edit_input, None)),
            Action("Keep a file that the script writes…", partial(self._edit_output, None)),
            Action("Show the tagged files", partial(self._session.show, "files"), group=1),
        ]
        pop_up(self, actions)

    def _rows(self) -> list[QWidget]:
        value, rows = self._document.value, list[QWidget]()
        for read in value.input_files:
            edit, remove = partial(self._edit_input, read), partial(self._put, "input_files", read, None)
            rows.append(entry(ElidedLabel(read.label, "muted"), staging_name("in/files"), read.label, edit, remove))
        for kept in value.output_files:
            edit, remove = partial(self._edit_output, kept), partial(self._put, "output_files", kept, None)
            tags = ElidedLabel(", ".join(kept.tags) or "no tags", "muted")
            rows.append(entry(staging_name(kept.source), tags, f"out/files/{kept.source}", edit, remove))
        return rows

    def _edit_input(self, old: FileInput | None) -> None:
        tags, newest, unseen = tags_field(old.tags if old else ()), QCheckBox("The newest"), QCheckBox("Not read yet")
        newest.setChecked(bool(old and old.limit == 1))
        unseen.setChecked(bool(old and old.changed_since == ADAPTIVE))

        def accept() -> None:
            if not (tags_in(tags) or (old and (old.file_ids or old.source.tags))):
                raise InvalidInput("Name at least one tag.")
            base = old or FileInput(tags_in(tags))
            limit = 1 if newest.isChecked() else base.limit * (base.limit != 1)
            since = ADAPTIVE if unseen.isChecked() else base.changed_since.replace(ADAPTIVE, "")
            self._put("input_files", old, structs.replace(base, tags=tags_in(tags), limit=limit, changed_since=since))

        _ask(self, "Read files into in/files", {"Any of the tags": tags, "Only": column(newest, unseen)}, accept)

    def _edit_output(self, old: FileOutput | None) -> None:
        name, tags = LineEdit(old.source if old else ""), tags_field(old.tags if old else ())

        def accept() -> None:
            if not (source := name.text().strip()):
                raise InvalidInput("Name the file.")
            self._put("output_files", old, FileOutput(source, tags_in(tags), bool(old and old.is_permanent)))

        _ask(self, "Keep a file from out/files", {"File": name, "Tags": tags}, accept)


def _ask(parent: QWidget, title: str, fields: dict[str, QWidget | QLayout], accept: Callable[[], None]) -> None:
    dialog = Dialog(parent, title, "Apply", accept)
    dialog.add(form(fields))
    dialog.open()
    if first := dialog.findChild(LineEdit):
        first.setFocus()
