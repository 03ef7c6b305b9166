"""The dialog for a script's name, folder, description and settings."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from PySide6.QtWidgets import QComboBox, QPlainTextEdit, QSpinBox, QWidget

from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.names import match_name, one_line
from tablemill.model.transformation import MAX_QUERY_TIMEOUT, Transformation
from tablemill.ui.kit.dialogs import Dialog, form
from tablemill.ui.kit.line_edit import LineEdit
from tablemill.ui.kit.widgets import configured
from tablemill.ui.script.autosave import Definition


def check_name(name: str, document: Definition, everything: Iterable[Definition]) -> None:
    if not name:
        raise InvalidInput("It needs a name.")
    if name != document.name and match_name(name, {other.name for other in everything if other.id != document.id}):
        raise InvalidInput(f'The name "{name}" is taken.')


def ask_for_details(
    parent: QWidget,
    kind: str,
    document: Transformation,
    everything: list[Transformation],
    then: Callable[[Transformation], object],
) -> None:
    """A `document` without an id is a new one."""
    name = LineEdit(document.name)
    folder = configured(QComboBox(), editable=True)
    folder.addItems(sorted({other.folder for other in everything}))
    folder.setCurrentText(document.folder)
    language = QComboBox()
    language.addItems([each.label for each in Language])
    language.setCurrentText(document.language.label)
    description = configured(QPlainTextEdit(document.description), tabChangesFocus=True)
    description.setFixedHeight(84)
    timeout = configured(
        QSpinBox(), minimum=1, maximum=MAX_QUERY_TIMEOUT, suffix=" s for each statement or script code"
    )
    timeout.setValue(document.query_timeout)

    def accept() -> None:
        check_name(one_line(name.text()), document, everything)
        then(
            replace(
                document,
                name=one_line(name.text()),
                folder=one_line(folder.currentText()),
                language=list(Language)[language.currentIndex()],
                description=description.toPlainText(),
                query_timeout=timeout.value(),
            )
        )

    dialog = Dialog(parent, *(("Details", "Apply") if document.id else (f"New {kind}", "Create")), accept)
    dialog.add(
        form(
            {"Name": name, "Folder": folder, "Language": language, "Description": description, "Query timeout": timeout}
        )
    )
    dialog.open()
    name.selectAll()
    name.setFocus()
