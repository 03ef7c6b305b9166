"""Passwords, in the environment or the system's keychain. One that is stored belongs to exactly one address."""

import os
from contextlib import suppress

import keyring
from keyring.errors import KeyringError

from tablemill.model.connections import Connection

_SERVICE = "Tablemill"
_until_exit: dict[str, str] = {}  # by address, where no keychain takes them


def password_of(connection: Connection) -> str:
    """It is empty if there is none."""
    if connection.system.is_file:
        return ""
    url = connection.url
    return _until_exit.get(url) or os.environ.get(connection.password_variable) or stored_password(url)


def stored_password(url: str) -> str:
    """What `store_password` was given for the address, or nothing."""
    with suppress(KeyringError):
        return _until_exit.get(url) or keyring.get_password(_SERVICE, url) or ""
    return ""


def store_password(url: str, password: str) -> bool:
    """Says whether a keychain took it. If not, it lasts until the program ends."""
    try:
        keyring.set_password(_SERVICE, url, password)
    except KeyringError:
        _until_exit[url] = password
        return False
    _until_exit.pop(url, None)
    return True


def forget_password(url: str) -> None:
    _until_exit.pop(url, None)
    with suppress(KeyringError):
        keyring.delete_password(_SERVICE, url)
