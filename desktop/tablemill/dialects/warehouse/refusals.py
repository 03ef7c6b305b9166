"""The errors of a translation: what Tablemill refuses, and what the warehouse would raise too."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from tablemill.model.errors import SqlError

TOO_DEEP = "This statement is nested too deeply, or refers to itself. Split it up."


def unsupported(what: str, instead: str = "", at: int | None = None) -> SqlError:
    return SqlError(f"{what} is not supported in Tablemill. {instead}".strip(), at)


@contextmanager
def placed(at: int, always: bool = False) -> Iterator[None]:
    """Gives a place to an error that has none. `always` is for SQL that was written elsewhere, such as a view's."""
    try:
        yield
    except SqlError as error:
        if always or error.offset is None:
            error.offset = at
        raise


class Place(NamedTuple):
    script: str
    at: int


class WarehouseError(SqlError):
    """An error that the warehouse would raise too. A script may catch these, but never a refusal."""

    exception = "EXPRESSION_ERROR"  # the name by which a handler catches it
    number: int | None = None  # of an exception that the script declared
    statement: Place | None = None  # where the innermost one that failed begins
