"""ABORT_TRANSFORMATION: a script stops its job by giving this variable any value but an empty text."""

from tablemill.model.errors import SqlError

ABORT_VARIABLE = "ABORT_TRANSFORMATION"


def aborted(message: str | None, offset: int) -> SqlError:
    return SqlError(f'Transformation aborted with message "{"NULL" if message is None else message}".', offset)
