"""What every operation is: a typed request that can be previewed and applied."""

from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import msgspec

from tablemill.api.services import Services
from tablemill.model.changes import Changes
from tablemill.model.errors import InvalidInput
from tablemill.model.task import Task

R = TypeVar("R")
_BEYOND_JSON: dict[type, dict[str, Any]] = {Path: {"type": "string", "format": "path"}}  # the schemas of such fields


class Operation(msgspec.Struct, Generic[R], frozen=True, forbid_unknown_fields=True):
    """A subclass has plain values as its fields, and a docstring that tells a user what it does."""

    is_users_own: ClassVar[bool] = False  # what it adds to documents was typed or passed by the user, and is trusted

    @property
    def gives_whole_script(self) -> bool:
        """Then nothing is left of the script that the document had, be that trusted or not."""
        return False

    def perform(self, project: Services, task: Task) -> R:
        """Does the work, both for `Project.apply` and for `Project.preview`.

        Storage and the document stores commit nothing for a task that only previews, and tell the task what changed.
        So pass `task` to all that writes. Only work of another sort, such as an export, must ask `task.is_preview`.
        """
        raise NotImplementedError


class Outcome(NamedTuple, Generic[R]):
    """What an operation answered, and all that it changed or would change."""

    result: R
    changes: Changes


def request_schema(operation: type[Operation[Any]]) -> dict[str, Any]:
    """The JSON schema of its requests. One that holds whole documents names their type: `SaveDocument[Flow]`."""
    return msgspec.json.schema(operation, schema_hook=_BEYOND_JSON.__getitem__)


def parse_request(operation: type[Operation[R]], text: str | bytes) -> Operation[R]:
    try:
        return msgspec.json.decode(text, type=operation, dec_hook=lambda shape, value: shape(value))
    except msgspec.DecodeError as error:
        raise InvalidInput(f"The request cannot be read: {error}") from error
