"""Files in Storage, and which of them a script reads and writes. Options have Keboola's names."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from tablemill.model.storage_json import take_lists
from tablemill.model.strict import Strict


class StoredFile(Struct, frozen=True):
    id: int
    name: str  # several files may have the same
    tags: tuple[str, ...]
    size_bytes: int
    created: datetime


class TagRule(Strict, frozen=True):
    name: str
    match: Literal["include", "exclude"] = "include"


class TagRules(Strict, frozen=True):
    tags: tuple[TagRule, ...] = ()


class FileInput(Strict, frozen=True):
    tags: tuple[str, ...] = ()  # a file needs any of them
    source: TagRules = TagRules()  # a file must meet all of them
    file_ids: tuple[int, ...] = ()
    changed_since: str = ""
    limit: Annotated[int, Meta(ge=0)] = 0  # so many of the newest

    def __post_init__(self) -> None:
        if not (self.tags or self.source.tags or self.file_ids):
            raise ValueError("A file input needs tags, source.tags or file_ids")

    def takes(self, file: StoredFile) -> bool:
        return (
            (not self.tags or not set(self.tags).isdisjoint(file.tags))
            and (not self.file_ids or file.id in self.file_ids)
            and all((rule.name in file.tags) == (rule.match == "include") for rule in self.source.tags)
        )

    @property
    def label(self) -> str:
        rules = (f"{'not ' * (rule.match == 'exclude')}{rule.name}" for rule in self.source.tags)
        return ", ".join([*self.tags, *rules, *(f"file {id}" for id in self.file_ids)])


class FileOutput(Strict, frozen=True):
    source: str  # its name in out/files
    tags: tuple[str, ...] = ()
    is_permanent: bool = False  # matters to Keboola only: here a file stays until it is deleted


FileMappings = tuple[tuple[FileInput, ...], tuple[FileOutput, ...]]
_WITHOUT_EFFECT = {"is_public", "is_encrypted", "notify", "overwrite", "processed_tags"}


def split_storage_json(text: str) -> tuple[str, FileMappings]:
    """Takes the file mappings out of Keboola's `storage` object, and returns the rest with them."""
    return take_lists(text, "files", FileMappings, _plain)


def _plain(mapping: Any) -> Any:
    if not isinstance(mapping, dict):
        return mapping
    return {key: value for key, value in mapping.items() if key not in _WITHOUT_EFFECT and value not in (None, "", [])}
