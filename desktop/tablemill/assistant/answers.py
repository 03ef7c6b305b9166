"""What a tool tells the model, with all that may hold the value of a cell kept apart."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import msgspec

from tablemill.model.changes import Changes
from tablemill.model.errors import Cancelled, TablemillError, explain
from tablemill.model.jobs import Job
from tablemill.model.tables import Column

Data = Mapping[str, Any]
_WITHHELD = "The reason may quote the data, so only the user can see it."
_PLAIN_TYPE = re.compile(r"[A-Z_ ]+(\([\d, ]+\))?(\[\d*\])*")


@dataclass(frozen=True)
class Answer:
    """`facts` are known not to come from a cell: names, types, code, and the counts of stored tables and past jobs.

    All else goes in `values`, which takes the place of facts with the same key. That includes whatever depends on
    running SQL that the user has not approved, even its number of rows and whether it failed: either can hide a value.
    """

    facts: Data
    values: Data = field(default_factory=dict)
    applied: Changes | None = None  # what it changed, for `Toolbox.undo`

    @classmethod
    def of_error(cls, error: TablemillError | OSError) -> "Answer":
        if isinstance(error, Refusal):
            return cls({"error": str(error)})
        return cls({"error": f"It failed. {_WITHHELD}"}, {"error": explain(error)})

    def data(self, with_values: bool) -> dict[str, Any]:
        merged = {**self.facts, **self.values} if with_values else self.facts
        return {key: value for key, value in merged.items() if value is not None}

    def text(self, with_values: bool) -> str:
        return msgspec.json.encode(self.data(with_values)).decode()

    def error(self, with_values: bool) -> str:
        return str(self.data(with_values).get("error", ""))


class Refusal(TablemillError):
    """Its message is known to hold no value of a cell."""


@contextmanager
def reading_no_rows() -> Iterator[None]:
    """For work that sees only documents and the list of tables, so that its errors can be told to any model."""
    try:
        yield
    except Cancelled:
        raise
    except TablemillError as error:
        raise Refusal(str(error)) from error


def typed_name(column: Column) -> dict[str, str]:
    """An ENUM's type lists its values, and a STRUCT's the keys of the JSON that it was read from."""
    return {"name": column.name, "type": column.type if _PLAIN_TYPE.fullmatch(column.type) else column.kind.value}


def job_headline(job: Job) -> dict[str, Any]:
    return {
        "job_id": job.id,
        "config_id": job.transformation_id,
        "version": job.version,
        "status": job.status,
        "started_at": job.started_at,
        "by_assistant": job.by_assistant,
    }


def job_answer(job: Job, error_key: str) -> Answer:
    """`error_key` says where its failure goes: a run that fails is an error, but reading about it is none."""
    facts = job_headline(job) | {
        "seconds": round(job.seconds, 3),
        "codes": [{"block": code.block, "code": code.code, "status": code.status} for code in job.codes],
        "rows_read": {table.table_id: table.rows for table in job.read},
        "rows_written": {table.table_id: table.rows for table in job.written},
    }
    values: dict[str, Any] = {"log": [line.text[:2000] for line in job.log[-100:]], "variables": job.variables or None}
    if problem := job.problem:
        facts[error_key] = f"It failed{f' at {problem.place}' if problem.place else ''}. {_WITHHELD}"
        facts["failed_checks"] = [failure.headline for failure in problem.failed_checks] or None
        values[error_key] = str(problem)
    return Answer(facts, values)
