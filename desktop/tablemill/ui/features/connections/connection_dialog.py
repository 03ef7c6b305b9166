"""The settings of a connection. Its fields and its address are two views of the same thing."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from tablemill.api.operations.connections import AddConnection, EditConnection
from tablemill.model.addresses import AddressParts, without_password
from tablemill.model.connections import Connection, System, check_connection
from tablemill.model.errors import InvalidInput, explain
from tablemill.model.names import id_from_name, one_line
from tablemill.model.task import Task
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.background import Failure, Lane
from tablemill.ui.kit.dialogs import Dialog, choose_files, form
from tablemill.ui.kit.fields import Choice, LineEdit
from tablemill.ui.kit.widgets import ElidedLabel, button, configured, panel, row


class ConnectionDialog(Dialog):
    def __init__(
        self, parent: QWidget, session: ProjectSession, stored: Connection, then: Callable[[Connection], object]
    ) -> None:
        """`stored` has no id for a new connection. `then` gets it once it is saved."""
        title, verb = (f"Settings of {stored.name}", "Apply") if stored.id else ("New connection", "Create")
        super().__init__(parent, title, verb, self._save)
        self._session, self._stored, self._then = session, stored, then
        self._name, self._description, self._url = map(LineEdit, (stored.name, stored.description, stored.url))
        self._system = Choice({system: system.label for system in System}, System.POSTGRESQL)
        self._host, self._port, self._database, self._user, self._file = (LineEdit() for _ in range(5))
        self._password = LineEdit()
        self._password.setEchoMode(LineEdit.EchoMode.Password)
        self._password.setPlaceholderText("Leave it empty to keep it" if stored.id else "It goes to your keychain")
        configured(self._port, accessibleName="Port", placeholderText="Port", maximumWidth=80)
        self._file.setAccessibleName("File")
        self._host.setAccessibleName("Host")
        self._file_row = panel(row(self._file, button("Browse…", self._browse)))
        self._host_row = panel(row(self._host, self._port))
        self._form = form(
            {
                "Name": self._name,
                "Kind": self._system,
                "Database file": self._file_row,
                "Server": self._host_row,
                "Database": self._database,
                "User": self._user,
                "Password": self._password,
                "Address": self._url,
                "Description": self._description,
            }
        )
        self._verdict = ElidedLabel(role="good")
        self.add(self._form)
        self.footer.insertWidget(0, button("Test", self._test))
        self.footer.insertWidget(1, self._verdict)
        self.setMinimumWidth(600)
        for field in (self._host, self._port, self._database, self._user, self._file):
            field.textEdited.connect(self._write_address)
        self._system.currentIndexChanged.connect(self._write_address)
        self._url.textEdited.connect(self._read_address)
        self._url.editingFinished.connect(self._take_password_out)
        self._read_address()
        self._name.setFocus()

    def accept(self) -> None:
        """The dialog closes when the connection has been saved."""
        self._attempt()

    def _write_address(self) -> None:
        """Options that only the address can show stay, unless the kind changes."""
        self._take_password_out()
        old, system = AddressParts.of(self._url.text()), self._system.value
        place = self._file.text().strip() if system.is_file else self._database.text().strip()
        host, port, user = (field.text().strip() for field in (self._host, self._port, self._user))
        options = old.options if old and old.system is system else ""
        self._url.setText(AddressParts(system, host, port, user, place, options).url)
        self._show_fields()

    def _read_address(self) -> None:
        if parts := AddressParts.of(self._url.text()):
            self._system.show_options({system: system.label for system in System}, parts.system)
            place = self._file if parts.system.is_file else self._database
            for field, text in zip((self._host, self._port, self._user, place), parts[1:], strict=False):
                field.setText(text)
        self._show_fields()

    def _take_password_out(self) -> None:
        if AddressParts.of(self._url.text()):
            url, password = without_password(self._url.text())
            if password:
                self._url.setText(url)
                self._password.setText(password)

    def _show_fields(self) -> None:
        system, example = self._system.value, AddressParts.of(self._system.value.example)
        assert example
        self._url.setPlaceholderText(system.example)
        self._host.setPlaceholderText(example.host.capitalize())
        self._port.setPlaceholderText(example.port)
        self._port.setVisible(bool(example.port))
        self._form.setRowVisible(self._file_row, system.is_file)
        self._form.setRowVisible(self._host_row, not system.is_file)
        self._form.setRowVisible(self._database, bool(example.place) and not system.is_file)
        self._form.setRowVisible(self._user, bool(example.user))
        self._form.setRowVisible(self._password, not system.is_file and system is not System.BIGQUERY)
        self._session.background.drop(self, "test")
        self._verdict.clear()
        self.resize(self.width(), self.sizeHint().height())

    def _browse(self) -> None:
        def take(paths: list[Path]) -> None:
            self._file.setText(str(paths[0]))
            self._write_address()

        choose_files(self, "Choose a database file", "All files (*)", take)

    def _typed(self) -> Connection:
        self._take_password_out()
        parts, name = AddressParts.of(url := self._url.text().strip()), one_line(self._name.text())
        if parts and not name:
            name = Path(parts.place).stem or parts.host
        typed = replace(self._stored, name=name, url=url, description=self._description.text())
        check_connection(typed)
        return typed

    def _test(self) -> None:
        try:
            typed = self._typed()
        except InvalidInput as error:
            self._fail(error)
            return
        self.show_error("")
        self._verdict.setText("Connecting…")
        connections, typed = self._session.project.connections, replace(typed, id=typed.id or id_from_name(typed.name))
        self._session.background.run(
            partial(connections.try_out, typed, self._password.text()),
            lambda version: self._verdict.setText(f"Connected to {version}"),
            failed=self._fail,
            owner=self,
            name="test",
        )

    def _save(self) -> None:
        project, typed, password = self._session.project, self._typed(), self._password.text()
        operation = (
            EditConnection(typed.id, typed.url, typed.name, typed.description)
            if typed.id
            else AddConnection(typed.name, typed.url, typed.description)
        )

        def save(task: Task) -> tuple[Connection, bool]:
            saved = project.apply(operation, task).result.document
            return saved, not password or saved.system.is_file or project.connections.set_password(saved, password)

        self.ok.setEnabled(False)
        self._session.background.run(save, self._saved, failed=self._fail, lane=Lane.SAVE, owner=self)

    def _saved(self, outcome: tuple[Connection, bool]) -> None:
        saved, is_password_kept = outcome
        if not is_password_kept:
            self._session.tell(
                "This computer has no keychain, so the password lasts until you quit Tablemill. "
                f"To keep it, put it in {saved.password_variable}."
            )
        self._session.refresh()
        self.done(Dialog.DialogCode.Accepted)
        self._then(saved)

    def _fail(self, error: Failure) -> None:
        self.ok.setEnabled(True)
        self._verdict.clear()
        self.show_error(explain(error))
