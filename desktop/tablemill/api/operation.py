"""What every operation is: a typed request that can be previewed and applied."""

from typing import ClassVar, Generic, NamedTuple, TypeVar

import msgspec

from tablemill.api.services import Services
from tablemill.model.changes import Changes
from tablemill.model.task import Task

R = TypeVar("R")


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
