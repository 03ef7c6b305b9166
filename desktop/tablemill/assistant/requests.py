"""What every tool is: a typed request. Its class's name, docstring and fields are what the model is told."""

from typing import Annotated

from msgspec import Meta, Struct

from tablemill.api import Project
from tablemill.assistant.answers import Answer
from tablemill.model.mappings import InputMapping, OutputMapping
from tablemill.model.task import Task

TableIdText = Annotated[str, Meta(description="Such as in.c-cafe.sales.")]
ConfigId = Annotated[str, Meta(description="The id of a document, as list_documents gives it.")]
Script = Annotated[
    str,
    Meta(
        description="All the code. SQL reads its inputs by their destination names, and makes the source of each "
        "output with CREATE TABLE name AS SELECT. Keep any BLOCK and CODE marker comments."
    ),
]
Inputs = Annotated[
    tuple[InputMapping, ...],
    Meta(description="All inputs. source is a table id, and destination its name in the code."),
]
Outputs = Annotated[
    tuple[OutputMapping, ...],
    Meta(
        description="All outputs. source is a table that the code makes, and destination an id like out.c-cafe.daily."
    ),
]


class Request(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Reading(Request, frozen=True):
    """It changes nothing, and reaches no file and no server."""

    def answer(self, project: Project, task: Task) -> Answer:
        raise NotImplementedError
