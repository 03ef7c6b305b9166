"""What Python and R add: the question before a script runs, the Packages and Files cards, and tagged files."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import structs
from PySide6.QtWidgets import QCheckBox, QLayout, QWidget

from tablemill.api.operations.files import DeleteStoredFile, ExportStoredFile, StoreFiles
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.mappings import ADAPTIVE
from tablemill.model.packages import check_packages
from tablemill.model.questions import Question
from tablemill.model.stored_files import FileInput, FileOutput, StoredFile
from tablemill.model.task import Task
from tablemill.model.wording import counted, moment
from tablemill.ui.components.documents.script_document import ScriptDocument
from tablemill.ui.components.editor.code_edit import CodeViewer
from tablemill.ui.components.feature import Feature
from tablemill.ui.components.mappings.mapping_row import mapping_row, staging_name
from tablemill.ui.components.script.script_feature import ScriptFeature
from tablemill.ui.components.script.script_page import ScriptPage
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Page, Tabs
from tablemill.ui.kit.actions import Action, pop_up
from tablemill.ui.kit.background import Lane
from tablemill.ui.kit.cards import ListCard, list_entry
from tablemill.ui.kit.dialogs import Dialog, choose_destination, choose_files, confirm, form
from tablemill.ui.kit.fields import LineEdit
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    button,
    column,
    configured,
    icon_button,
    label,
    panel,
    row,
    scrolling,
)

_POLL_SECONDS = 0.03
_MOST_SHOWN = 300


class PythonAndRFeature(Feature):
    def __init__(self, session: ProjectSession, tabs: Tabs, scripts: list[ScriptFeature]) -> None:
        super().__init__(session, tabs)
        session.project.scripts.ask_with(self._ask)
        self.destroyed.connect(partial(session.project.scripts.ask_with, lambda *_: False))  # lets the window go
        tabs.register("files", lambda _: TaggedFilesPage(session))
        for feature in scripts:
            feature.page_made.connect(self._extend_page)

    def commands(self) -> list[Action]:
        return [Action("Tagged files", partial(self._session.show, "files"), (), "View")]

    def _extend_page(self, page: ScriptPage) -> None:
        for card in (PackagesCard(page.document), FilesCard(self._session, page.document)):
            page.add_card(card)
            card.refresh()

    def _ask(self, question: Question, task: Task) -> bool:
        """Asks the user's consent. It is called on the thread of a job, preview or flow, which waits here."""
        agreed, closed = threading.Event(), threading.Event()

        def show() -> None:
            dialog = confirm(self._tabs, question.title, question.text, question.verb, agreed.set, is_final=True)
            if question.script:
                viewer = CodeViewer("Script")
                viewer.highlighter.follow(question.language)
                viewer.setLineWrapMode(CodeViewer.LineWrapMode.WidgetWidth)  # so that nothing hides off to the right
                viewer.setPlainText(question.script)
                dialog.add(viewer, grow=viewer)
                dialog.setMinimumSize(760, 540)
                dialog.move(self._tabs.window().geometry().center() - dialog.rect().center())  # it is open already
            dialog.finished.connect(lambda _: closed.set())

        self._session.background.post(show)
        while not closed.is_set():
            task.check(_POLL_SECONDS)
        return agreed.is_set()


class _ScriptCard(ListCard):
    def __init__(
        self, document: ScriptDocument, title: str, when_empty: str, add: tuple[str, Callable[[], object]]
    ) -> None:
        super().__init__(title, when_empty, add)
        self._document = document
        self._shown: object = None
        document.changed.connect(self.refresh)

    def refresh(self) -> None:
        value = self._document.value
        if (state := (value.language, value.packages, value.input_files, value.output_files)) != self._shown:
            self._shown = state
            rows, is_recipe = self._rows(), value.language is Language.OPENREFINE
            self.setVisible(bool(rows) if is_recipe else not value.language.is_sql)  # a recipe must get rid of them
            self.show_entries(rows)

    def _rows(self) -> list[QWidget]:
        raise NotImplementedError

    def _put(self, field: str, old: object, new: object) -> None:
        """Replaces an item in one of the script's lists. None for `old` adds one, and None for `new` removes it."""
        items = getattr(self._document.value, field)
        changed = [new if item == old else item for item in items] if old in items else [*items, new]
        value = replace(self._document.value, **{field: tuple(dict.fromkeys(filter(None, changed)))})  # type: ignore[arg-type]
        self._document.edit(f"Change the {field.replace('_', ' ')}", value)


class PackagesCard(_ScriptCard):
    def __init__(self, document: ScriptDocument) -> None:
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
    def __init__(self, session: ProjectSession, document: ScriptDocument) -> None:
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
            rows.append(
                mapping_row(ElidedLabel(read.label, "muted"), staging_name("in/files"), read.label, edit, remove)
            )
        for kept in value.output_files:
            edit, remove = partial(self._edit_output, kept), partial(self._put, "output_files", kept, None)
            tags = ElidedLabel(", ".join(kept.tags) or "no tags", "muted")
            rows.append(mapping_row(staging_name(kept.source), tags, f"out/files/{kept.source}", edit, remove))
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


def tags_field(tags: Iterable[str]) -> LineEdit:
    return configured(LineEdit(", ".join(tags)), placeholderText="With commas between them")


def tags_in(field: LineEdit) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, field.text().split(","))))


class TaggedFilesPage(Page):
    def __init__(self, session: ProjectSession) -> None:
        super().__init__()
        self._session, self._scripts = session, session.project.scripts
        self.setWindowTitle("Tagged files")
        self._card = ListCard("Newest first", "None yet. Add one, or let a script write to out/files.")
        add = button("Add files…", lambda: choose_files(self, "Add files", "All files (*)", self.add), "primary")
        about = label("Files that are kept as they are. Python and R transformations read them by their tags.", "hint")
        parts = (row(label("Tagged files", "title"), STRETCH, add), about, self._card, STRETCH)
        self.setLayout(column(scrolling(panel(column(*parts, spacing=12, margins=(21, 13, 20, 20))))))
        session.tables_changed.connect(self._load)
        self._load()

    def add(self, paths: list[Path]) -> None:
        tags, session = tags_field(()), self._session

        def store() -> None:
            session.apply(StoreFiles(tuple(paths), tags_in(tags)))

        dialog = Dialog(self, f"Add {paths[0].name if len(paths) == 1 else counted(len(paths), 'file')}", "Add", store)
        dialog.add(form({"Tags": tags}))
        dialog.open()
        tags.setFocus()

    def _load(self) -> None:
        self._session.background.run(self._scripts.files, self._show, owner=self, name="files")

    def _show(self, files: list[StoredFile]) -> None:
        rows = [self._row(file) for file in files[:_MOST_SHOWN]]
        self._card.show_entries(
            rows + [label(f"and {len(files) - len(rows):,} older", "muted")] * (len(files) > len(rows))
        )

    def _row(self, file: StoredFile) -> QWidget:
        save = partial(choose_destination, self, "Save the file", file.name, partial(self._save, file))
        facts = f"File {file.id} · {counted(file.size_bytes, 'byte')} · {moment(file.created)}"
        return list_entry(
            file.name,
            save,
            ElidedLabel(file.name),
            ElidedLabel(", ".join(file.tags), "mono"),
            STRETCH,
            label(facts, "muted"),
            icon_button("download-simple", f"Save {file.name}", save),
            icon_button("x", f"Delete {file.name}", partial(self._ask_to_delete, file), "faint"),
        )

    def _save(self, file: StoredFile, path: Path) -> None:
        session = self._session
        session.apply(ExportStoredFile(file.id, path), lambda _: session.tell(f"Saved {path.name}"), lane=Lane.READ)

    def _ask_to_delete(self, file: StoredFile) -> None:
        delete = partial(self._session.apply, DeleteStoredFile(file.id))
        confirm(self, f"Delete {file.name}?", "This cannot be undone.", "Delete", delete, is_final=True)
