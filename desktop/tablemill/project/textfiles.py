"""Reads and updates text files, and names the one that is damaged."""

import tomllib
from pathlib import Path
from typing import TypeVar

import msgspec

from tablemill.model.errors import DamagedFile, InvalidInput
from tablemill.project.disk import patiently

T = TypeVar("T")
MAX_BYTES = 20_000_000


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    if path.stat().st_size > max_bytes:
        raise InvalidInput(f"{path} is larger than the limit of {max_bytes // 10**6} MB.")
    try:
        return patiently(lambda: path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error


def read_definition(path: Path) -> str:
    """Reads one of the project's own files. Any failure counts as damage to it."""
    try:
        return read_text(path)
    except InvalidInput as error:
        raise DamagedFile(str(error)) from error
    except OSError as error:
        raise DamagedFile(f"{path} cannot be read: {error.strerror}.") from error


def check_size(path: Path, text: str) -> None:
    """Refuses to write what `read_definition` would refuse to read."""
    if len(text.encode()) > MAX_BYTES:
        raise InvalidInput(
            f"{path.name} would pass the limit of {MAX_BYTES // 10**6} MB. Import data as a table instead."
        )


def read_toml(path: Path, shape: type[T]) -> T:
    try:
        return msgspec.convert(tomllib.loads(read_definition(path)), shape)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise DamagedFile(f"{path} is damaged: {error}") from error


def updated_toml(text: str, before: object | None, after: object) -> str:
    """`text` holds the struct `before`. Only the fields that differ are rewritten, so comments on the rest stay."""
    import tomlkit  # 40 ms that only a save needs

    old, new = (msgspec.json.decode(msgspec.json.encode(each or {})) for each in (before, after))
    try:
        msgspec.convert(new, type(after))
    except msgspec.ValidationError as error:  # such as a number out of range, which would make the file unreadable
        raise InvalidInput(f"That cannot be saved: {error}") from error
    table = tomlkit.parse(text)
    for key in old.keys() - new.keys():
        table.pop(key, None)
    table.update({key: value for key, value in new.items() if old.get(key) != value})
    return tomlkit.dumps(table)
