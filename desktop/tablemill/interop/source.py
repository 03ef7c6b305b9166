"""Reads the files of a foreign project, and no others: nothing outside its folder, and no hidden file."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tablemill.model.errors import DamagedFile, InvalidInput, NotFound
from tablemill.project.textfiles import read_text

T = TypeVar("T")

_LARGEST_FILE = 64_000_000  # bytes
_MOST_VALUES = 3_000_000  # in one file, with YAML's aliases spelled out
_DEEPEST = 60
_HIDDEN_BUT_NEEDED = ".keboola"


class Source:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def within(self, path: Path | str) -> Path:
        """The real path, with links followed. Raises if it lies outside the folder or is hidden."""
        try:
            parts = (self.root / path).resolve().relative_to(self.root).parts
        except (ValueError, RuntimeError) as error:
            raise InvalidInput(f"The path {self._named(path)} leads outside the imported folder.") from error
        if any(part.startswith(".") and part != _HIDDEN_BUT_NEEDED for part in parts):
            raise InvalidInput(f"The path {self._named(path)} leads to a hidden file, which may hold a token.")
        return self.root.joinpath(*parts)

    def has(self, path: Path | str) -> bool:
        return self.within(path).exists()

    def first(self, folder: Path, *names: str) -> Path | None:
        return next((folder / name for name in names if self.has(folder / name)), None)

    def children(self, folder: Path) -> list[Path]:
        """What the folder holds that is not hidden, sorted by name."""
        return [folder / name for name in sorted(path.name for path in self.within(folder).glob("[!.]*"))]

    def text(self, path: Path | str) -> str:
        file = self.within(path)
        if not file.is_file():
            raise NotFound(f"There is no file {self._named(path)}.")
        return read_text(file, _LARGEST_FILE)

    def data(self, path: Path | str, shape: type[T]) -> T:
        """Reads JSON, or YAML if the name says so, as that shape."""
        import yaml

        text = self.text(path)
        try:
            value = yaml.safe_load(text) if Path(path).suffix in (".yml", ".yaml") else json.loads(text)
            _check_size(value)
            value = json.loads(json.dumps(value, default=str, ensure_ascii=False).encode())
            return msgspec.convert(value, shape, strict=False)
        except (ValueError, TypeError, yaml.YAMLError, msgspec.ValidationError, RecursionError) as error:
            raise DamagedFile(f"{self._named(path)} cannot be read: {error}") from error

    def optional(self, path: Path) -> dict[str, Any]:
        return self.data(path, dict[str, Any]) if self.has(path) else {}

    def _named(self, path: Path | str) -> str:
        return Path(path).as_posix().removeprefix(f"{self.root.as_posix()}/")


def shaped(value: Any, shape: type[T]) -> T:
    """Converts to that shape. Empty options are left out first, since PHP writes an empty object as a list."""
    return msgspec.convert(_without_empty(value), shape, strict=False)


def _without_empty(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_empty(each) for key, each in value.items() if each not in (None, [], {})}
    return list(map(_without_empty, value)) if isinstance(value, list) else value


def _check_size(value: Any) -> None:
    level, count = [value], 0
    for _ in range(_DEEPEST):
        count += sum(len(each) for each in level if isinstance(each, dict | list))
        if count > _MOST_VALUES:
            raise ValueError(f"it holds more than {_MOST_VALUES:,} values.")
        nested = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        if not (level := [inner for each in nested for inner in each]):
            return
    raise ValueError(f"it is nested more than {_DEEPEST} deep.")
