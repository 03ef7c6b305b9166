"""The panel's server, and what the user allows it. All of this is in the user's settings, and none in a project."""

from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from tablemill.api import Project
from tablemill.model.errors import InvalidInput
from tablemill.project.atomic import write_text
from tablemill.project.permissions import UserRecord, user_folder

SUGGESTED_ADDRESSES = {"Ollama": "http://localhost:11434/v1", "llama.cpp": "http://localhost:8080/v1"}


class ModelServer(Struct, frozen=True):
    """A server that speaks OpenAI's protocol for chats."""

    address: str
    model: str = ""
    calls_tools: bool = False  # A model that does not is asked for JSON under a schema.

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.address)
            is_web_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_web_address = False
        if not is_web_address or not self.address.isprintable() or {*self.address} & {*" \\"}:
            raise InvalidInput(f"Write the server's address like this: {SUGGESTED_ADDRESSES['Ollama']}")
        if {*self.address} & {*"@?#"}:
            raise InvalidInput("The address can hold no user, password or query. An API key has a field of its own.")

    @property
    def host(self) -> str:
        return urlsplit(self.address).hostname or ""

    @property
    def is_on_this_computer(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def key(self) -> str:
        """The API key that was given for exactly this address, or nothing."""
        from tablemill.databases.passwords import stored_password

        return stored_password(self._key_name)

    def set_key(self, key: str) -> bool:
        """An empty one is forgotten. Returns False if no keychain took it: then it lasts until the program ends."""
        from tablemill.databases.passwords import forget_password, store_password

        if key:
            return store_password(self._key_name, key)
        forget_password(self._key_name)
        return True

    @property
    def _key_name(self) -> str:
        return f"Assistant at {self.address}"  # which no connection can have as its address


class Allowances(Struct):
    """What the user has allowed the panel in one project. An address stands for the server that it was allowed to."""

    names_to: str = ""  # this one may get names, types and code
    values_to: str = ""  # and this one cell values too
    tools: tuple[str, ...] = ()  # their changes are applied without a question

    def lets_names_go_to(self, server: ModelServer) -> bool:
        return server.is_on_this_computer or self.names_to == server.address

    def lets_values_go_to(self, server: ModelServer) -> bool:
        return server.is_on_this_computer or self.values_to == server.address


def allowances_of(project: Project) -> UserRecord[Allowances]:
    return UserRecord(project.folder, "assistant", Allowances)


def chosen_server() -> ModelServer | None:
    """Without one, the panel is off."""
    with suppress(FileNotFoundError, msgspec.DecodeError, InvalidInput):
        return msgspec.json.decode(_server_file().read_bytes(), type=ModelServer | None)
    return None


def choose_server(server: ModelServer | None) -> None:
    _server_file().parent.mkdir(parents=True, exist_ok=True)
    write_text(_server_file(), msgspec.json.encode(server).decode())


def what_goes_where(server: ModelServer, with_values: bool) -> str:
    if server.is_on_this_computer:
        return "The server is on this computer. It gets your messages, names, types, code and cell values."
    values = (
        "It also gets cell values, as you allowed for this project."
        if with_values
        else "It gets no cell values, not even in error messages."
    )
    return (
        f"{server.address} is another computer. It gets your messages, this project's code, and the names, types and "
        f"descriptions of its tables, columns and documents. {values}"
        + ("" if urlsplit(server.address).scheme == "https" else " Nothing is encrypted on the way there.")
    )


def _server_file() -> Path:
    return user_folder() / "assistant-server.json"
