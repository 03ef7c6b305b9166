"""The dialog in which the user names the model's server, and says what it may get and do."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QGridLayout, QWidget

from tablemill.assistant import settings
from tablemill.assistant.settings import ModelServer
from tablemill.assistant.toolbox import TOOLS
from tablemill.model.errors import InvalidInput, explain
from tablemill.model.task import Task
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.background import Failure
from tablemill.ui.kit.dialogs import Dialog, form
from tablemill.ui.kit.fields import LineEdit, check_box, offer, open_choice
from tablemill.ui.kit.widgets import STRETCH, button, column, label, plain_tip, row, rule

_SPARE_HEIGHT = 20  # for a second line in the result of a test


class SetUpDialog(Dialog):
    def __init__(self, parent: QWidget, session: ProjectSession, then: Callable[[], object]) -> None:
        super().__init__(parent, "Set up the assistant", "Save", self._save)
        self._session, self._then = session, then
        self._record = settings.allowances_of(session.project)
        server, self._allowed = settings.chosen_server(), self._record.read()
        self._address = LineEdit(server.address if server else "")
        self._address.setAccessibleName("Address")
        self._address.setPlaceholderText("Of any OpenAI-compatible server")
        self._model = open_choice([], server.model if server else "", "Test lists the server's models")
        self._key = LineEdit()
        self._key.setAccessibleName("API key")
        self._key.setEchoMode(LineEdit.EchoMode.Password)
        self._key.setPlaceholderText("Empty keeps the one for this address, if any")
        self._calls_tools = check_box("The model can call tools (Test finds out)", bool(server and server.calls_tools))
        self._result = label(role="good", wrap=True)
        self._where = label(role="hint", wrap=True)
        self._values = check_box("This server may also get cell values of this project")
        self._tools = {
            name: check_box(name.replace("_", " ").capitalize(), name in self._allowed.tools)
            for name, tool in TOOLS.items()
            if not tool.only_reads
        }
        self._place()
        if server:
            self.footer.insertWidget(0, button("Turn off", self._turn_off))
        self._address.textChanged.connect(self._address_changed)
        self._values.toggled.connect(self._say_where)
        self._address_changed()

    def _place(self) -> None:
        suggestions = [
            button(name, partial(self._address.setText, address), "link", address)
            for name, address in settings.SUGGESTED_ADDRESSES.items()
        ]
        offline = row(label("To work offline, use", "muted"), *suggestions, STRETCH, spacing=2)
        fields = form(
            {
                "Address": column(self._address, offline, spacing=2),
                "API key": row(self._key, button("Forget", self._forget_key, "link")),
                "Model": self._model,
                "": row(self._calls_tools, STRETCH, button("Test", self._test)),
            }
        )
        tools = QGridLayout()
        for at, (name, box) in enumerate(self._tools.items()):
            box.setToolTip(plain_tip(TOOLS[name].description))
            tools.addWidget(box, *divmod(at, 3))
        heading = label("Approved in advance, in this project", "heading")
        self.add(fields, self._result, rule(), self._where, self._values, rule(), heading, tools)
        self.setMinimumWidth(580)

    def _server(self) -> ModelServer:
        address = self._address.text().strip().rstrip("/")
        return ModelServer(address, self._model.currentText().strip(), self._calls_tools.isChecked())

    def _address_changed(self) -> None:
        """What was given or allowed to one address does not pass to another."""
        self._session.background.drop(self, "test")
        self._result.clear()
        self._key.clear()
        self._values.setChecked(bool(self._allowed.values_to) and self._allowed.values_to == self._address.text())
        self._say_where()

    def _say_where(self) -> None:
        try:
            server = self._server()
        except InvalidInput:
            self._where.setText("Nothing is sent anywhere until you name a server and ask.")
            self._values.hide()
        else:
            self._where.setText(settings.what_goes_where(server, self._values.isChecked()))
            self._values.setVisible(not server.is_on_this_computer)
        self._make_room()

    def _make_room(self) -> None:
        """Qt would squeeze the fields to make room for more lines of text."""
        self.resize(self.width(), max(self.height(), self.heightForWidth(self.width()) + _SPARE_HEIGHT))

    def _test(self) -> None:
        """It sends nothing of the project."""

        def try_out(task: Task) -> tuple[list[str], ModelServer]:
            from tablemill.assistant.client import ModelClient

            return ModelClient(server, key or server.key()).try_out(task)

        try:
            server, key = self._server(), self._key.text().strip()
        except InvalidInput as error:
            self._failed(error)
            return
        self.show_error("")
        self._result.setText(f"Asking {server.address}…")
        self._session.background.run(try_out, self._tested, failed=self._failed, owner=self, name="test")

    def _tested(self, found: tuple[list[str], ModelServer]) -> None:
        models, server = found
        offer(self._model, models)
        self._model.setCurrentText(server.model)
        self._calls_tools.setChecked(server.calls_tools)
        ability = "and calls tools" if server.calls_tools else "but calls no tools, so you choose what it is to make"
        self._result.setText(f"The model answers, {ability}." if server.model else "Choose a model, and test again.")

    def _failed(self, error: Failure) -> None:
        self._result.clear()
        self.show_error(explain(error))

    def _forget_key(self) -> None:
        try:
            self._server().set_key("")
        except InvalidInput as error:
            self._failed(error)
        else:
            self._key.clear()
            self._result.setText("No key is kept for this address.")

    def _save(self) -> None:
        server = self._server()
        if not server.model:
            raise InvalidInput("Name the model. Test lists those that the server has.")
        if (key := self._key.text().strip()) and not server.set_key(key):
            self._session.tell("There is no keychain, so the API key lasts only until Tablemill is closed.")
        settings.choose_server(server)
        with self._record.changing() as allowed:
            allowed.values_to = server.address if self._values.isChecked() else ""
            allowed.tools = tuple(name for name, box in self._tools.items() if box.isChecked())
        self._then()

    def _turn_off(self) -> None:
        settings.choose_server(None)
        self._then()
        self.reject()
