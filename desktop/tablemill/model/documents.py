"""What transformations, flows, reports and the other named documents share."""

import dataclasses
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar

from msgspec import Struct, structs

from tablemill.model.edits import replace_blocks
from tablemill.model.errors import InvalidInput

KindName = Literal["transformation", "workspace", "shared code", "flow", "report", "typed table", "connection"]


class AnyDocument(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...


D = TypeVar("D", bound=AnyDocument)
T = TypeVar("T")  # a document, or a part of one


class Listing(NamedTuple, Generic[D]):
    documents: list[D]
    damaged: dict[str, str]  # what is wrong, by id


class Saved(NamedTuple, Generic[D]):
    document: D  # as it is on disk now
    version: int
    clashes: tuple[str, ...] = ()  # fields in which an edit made elsewhere stood in place of ours


class Version(NamedTuple):
    number: int
    saved_at: datetime
    description: str


class Deleted(NamedTuple):
    """A document in the trash."""

    id: str
    name: str
    deleted_at: datetime
    entry: str  # tells it from others that had the same id


def with_fields(document: T, **fields: Any) -> T:
    """A copy with other values in some fields. Blocks and codes that keep their name keep their key."""
    original: Any = document
    if "blocks" in fields:
        original = replace_blocks(original, fields.pop("blocks"))
    changed: T = (structs.replace if isinstance(original, Struct) else dataclasses.replace)(original, **fields)
    return changed


def merge(base: T, mine: T, theirs: T) -> tuple[T, list[str]]:
    """Joins two edits of `base`. Where both changed a field, theirs stands and the field is named."""
    was, ours = _fields(base), _fields(mine)
    changed = {name: value for name, value in _fields(theirs).items() if value != was[name]}
    return with_fields(mine, **changed), [name for name in changed if ours[name] not in (was[name], changed[name])]


def check_name(kind: KindName, name: str, old_name: str | None, names: Iterable[str]) -> None:
    """Refuses a new name that is among `names`. Documents that share a name already may keep it."""
    if not name.strip():
        raise InvalidInput(f"The {kind} needs a name.")
    if (old_name is None or name.lower() != old_name.lower()) and name.lower() in map(str.lower, names):
        raise InvalidInput(f'A {kind} named "{name}" exists already.')


def _fields(document: Any) -> dict[str, Any]:
    return structs.asdict(document) if isinstance(document, Struct) else vars(document)
