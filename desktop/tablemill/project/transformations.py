"""A transformation on disk, or a document of its shape: a folder with the settings in TOML and the script."""

import shutil
from pathlib import Path
from typing import Annotated, Any

import msgspec

from tablemill.model.errors import NotFound
from tablemill.model.languages import Language
from tablemill.model.mappings import InputMapping, OutputMapping
from tablemill.model.markers import format_script, parse_script
from tablemill.model.names import unused_name
from tablemill.model.stored_files import FileInput, FileOutput
from tablemill.model.transformation import DEFAULT_QUERY_TIMEOUT, MAX_QUERY_TIMEOUT, Transformation
from tablemill.project.folder import DocumentKind, fingerprint
from tablemill.project.textfiles import read_definition, read_toml, write_definition

_SCRIPT_NAMES = sorted({f"script{language.suffix}" for language in Language})


class Settings(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """All of a transformation but its id and its script."""

    name: str
    language: Language = msgspec.field(name="backend")
    description: str = ""
    folder: str = ""
    query_timeout: Annotated[int, msgspec.Meta(gt=0, le=MAX_QUERY_TIMEOUT)] = DEFAULT_QUERY_TIMEOUT
    bizzflow: bool = False
    packages: tuple[str, ...] = ()
    inputs: tuple[InputMapping, ...] = ()
    outputs: tuple[OutputMapping, ...] = ()
    input_files: tuple[FileInput, ...] = ()
    output_files: tuple[FileOutput, ...] = ()
    variables: dict[str, str | int] = {}  # a number needs no quotes
    value_sets: dict[str, dict[str, str | int]] = {}

    @classmethod
    def of(cls, document: Transformation) -> "Settings":
        return cls(**{name: getattr(document, name) for name in cls.__struct_fields__})

    def document(self, id: str, script: str) -> Transformation:
        sets = {title: _as_texts(values) for title, values in self.value_sets.items()}
        fields: dict[str, Any] = msgspec.structs.asdict(self) | {
            "variables": _as_texts(self.variables),
            "value_sets": sets,
        }
        return Transformation(id, **fields, blocks=parse_script(script))


class TransformationFiles:
    def __init__(self, root: Path, kind: DocumentKind) -> None:
        self._root, self._noun, self._settings = root, kind.noun, kind.settings_file

    def ids(self) -> list[str]:
        return sorted(settings.parent.name for settings in self._root.glob(f"*/{self._settings}"))

    def unused_id(self, wish: str) -> str:
        """A folder takes its name even if it holds no document."""
        return unused_name(wish, (path.name for path in self._root.glob("*")), "-")

    def fingerprint(self, id: str) -> object:
        folder = self._root / id
        return fingerprint(folder / self._settings, *(folder / name for name in _SCRIPT_NAMES))

    def read(self, id: str) -> Transformation:
        folder = self._existing(id)
        settings = read_toml(folder / self._settings, Settings)
        return settings.document(id, read_definition(_script(folder, settings.language)))

    def write(self, document: Transformation, stored: Transformation | None) -> None:
        """Writes only what differs from `stored`, so that the user's own comments and layout stay."""
        folder = self._root / document.id
        folder.mkdir(parents=True, exist_ok=True)
        script = _script(folder, document.language)
        old_script = _script(folder, stored.language) if stored else script
        if stored is None or document.blocks != stored.blocks or script != old_script:
            write_definition(script, format_script(document.blocks, document.language))
        before, after = _plain(stored) if stored else {}, _plain(document)
        if after != before:  # last, because this file is what makes the folder a transformation
            write_definition(
                folder / self._settings,
                _updated(read_definition(folder / self._settings) if stored else "", before, after),
            )
        if script != old_script:
            old_script.unlink(missing_ok=True)

    def move(self, id: str, to: "TransformationFiles", new_id: str) -> None:
        to._root.mkdir(parents=True, exist_ok=True)
        shutil.move(self._existing(id), to._root / new_id)

    def _existing(self, id: str) -> Path:
        if Path(id).name != id or not (self._root / id / self._settings).exists():
            raise NotFound.among(self._noun, id, self.ids())
        return self._root / id


def as_text(document: Transformation) -> str:
    """Its two files, one after the other."""
    return f"{_updated('', {}, _plain(document))}\n{format_script(document.blocks, document.language)}"


def _script(folder: Path, language: Language) -> Path:
    return folder / f"script{language.suffix}"


def _as_texts(values: dict[str, str | int]) -> dict[str, str]:
    return {name: str(value) for name, value in values.items()}


def _plain(document: Transformation) -> dict[str, Any]:
    return msgspec.json.decode(msgspec.json.encode(Settings.of(document)), type=dict[str, Any])


def _updated(toml: str, before: dict[str, Any], after: dict[str, Any]) -> str:
    import tomlkit  # 40 ms that only a save needs

    table = tomlkit.parse(toml)
    for key in before.keys() - after.keys():
        table.pop(key, None)
    table.update({key: value for key, value in after.items() if before.get(key) != value})
    return tomlkit.dumps(table)
