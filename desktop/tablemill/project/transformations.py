"""Transformations on disk, and workspaces and shared code, which have the same shape."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import msgspec

from tablemill.model.documents import KindName
from tablemill.model.errors import DamagedFile, InvalidInput
from tablemill.model.languages import Language
from tablemill.model.mappings import InputMapping, OutputMapping, ServerInput, ServerOutput
from tablemill.model.markers import format_script, parse_script
from tablemill.model.packages import check_packages
from tablemill.model.stored_files import FileInput, FileOutput
from tablemill.model.transformation import DEFAULT_QUERY_TIMEOUT, MAX_QUERY_TIMEOUT, Transformation
from tablemill.model.variables import check_names
from tablemill.project.documents import DocumentKind
from tablemill.project.textfiles import read_definition, read_toml, updated_toml
from tablemill.project.versions import Content

_SCRIPT_NAMES = sorted({f"script{language.suffix}" for language in Language})


class Settings(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """All of a transformation but its id and its script."""

    name: str
    language: Language = msgspec.field(name="backend")
    connection: str = ""
    description: str = ""
    folder: str = ""
    query_timeout: Annotated[int, msgspec.Meta(gt=0, le=MAX_QUERY_TIMEOUT)] = DEFAULT_QUERY_TIMEOUT
    bizzflow: bool = False
    skip_selects: bool = False
    literal_braces: bool = False
    keep_last_in_manifests: bool = False
    packages: tuple[str, ...] = ()
    inputs: tuple[InputMapping, ...] = ()
    outputs: tuple[OutputMapping, ...] = ()
    server_inputs: tuple[ServerInput, ...] = ()
    server_outputs: tuple[ServerOutput, ...] = ()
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


class ScriptKind(DocumentKind[Transformation]):
    """A kind whose document is a folder, with its settings in `<noun>.toml` and its code in `script.sql`."""

    def __init__(self, noun: KindName, folder: str) -> None:
        super().__init__(noun, folder)
        self._settings = f"{noun.replace(' ', '-')}.toml"

    def places(self, root: Path) -> Iterable[Path]:
        return (settings.parent for settings in root.glob(f"*/{self._settings}"))

    def files(self, place: Path) -> list[Path]:
        return [place / name for name in (self._settings, *_SCRIPT_NAMES)]

    def blank(self, id: str, name: str) -> Transformation:
        return Transformation(id, name)

    def read(self, place: Path, id: str) -> Transformation:
        settings = read_toml(place / self._settings, Settings)
        if settings.connection and self is not TRANSFORMATIONS:
            raise DamagedFile(f"{place / self._settings}: Only a transformation can name a connection.")
        return settings.document(id, read_definition(_script(place, settings.language)))

    def check(self, document: Transformation, stored: Transformation | None) -> None:
        """Only new variables and packages are judged, so that a fault made by hand blocks no other edit."""
        check_names(document.variables.keys() - (stored.variables.keys() if stored else ()))
        check_packages(set(document.packages) - set(stored.packages if stored else ()))
        if document.connection and self is not TRANSFORMATIONS:
            raise InvalidInput(f"A {self.noun} stays on this computer, and {document.name} runs on a server.")
        if not 0 < document.query_timeout <= MAX_QUERY_TIMEOUT:
            raise InvalidInput(f"The query timeout must be between 1 and {MAX_QUERY_TIMEOUT:,} seconds.")

    def render(self, place: Path, document: Transformation, stored: Transformation | None) -> dict[Path, str | None]:
        texts, settings, script = dict[Path, str | None](), place / self._settings, _script(place, document.language)
        old_script, before = (_script(place, stored.language), Settings.of(stored)) if stored else (script, None)
        if stored is None or document.blocks != stored.blocks or script != old_script:
            texts[script] = format_script(document.blocks, document.language)
        if (after := Settings.of(document)) != before:  # after the script, because this file makes it a document
            texts[settings] = updated_toml(read_definition(settings) if stored else "", before, after)
        if script != old_script:
            texts[old_script] = None
        return texts

    def as_text(self, document: Transformation) -> str:
        return as_text(document)

    def to_version(self, document: Transformation) -> Content:
        return Content.of(Settings.of(document), format_script(document.blocks))

    def from_version(self, id: str, content: Content) -> Transformation:
        return msgspec.json.decode(content.settings, type=Settings).document(id, content.script)


TRANSFORMATIONS = ScriptKind("transformation", "transformations")
WORKSPACES = ScriptKind("workspace", "workspaces")
SHARED_CODE = ScriptKind("shared code", "shared-code")


def as_text(document: Transformation) -> str:
    """Its two files, one after the other."""
    return f"{updated_toml('', None, Settings.of(document))}\n{format_script(document.blocks, document.language)}"


def _script(folder: Path, language: Language) -> Path:
    return folder / f"script{language.suffix}"


def _as_texts(values: dict[str, str | int]) -> dict[str, str]:
    return {name: str(value) for name, value in values.items()}
