"""A step is a code whose script is a comment with its form's values, followed by the SQL generated from them."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from zlib import crc32

import msgspec

from tablemill.model import edits
from tablemill.model.transformation import Code, Transformation

Value = str | list[str | dict[str, str]]
FilledForm = tuple[str, dict[str, Value]]  # a step's id with its parameters, before it has tables
SCD = "scd"  # the id of the step behind the pattern for slowly changing dimensions
SCD_SOURCE = "input_table"  # the name under which that pattern reads its table
_HEADER = re.compile(
    r"\s*-- step: (?P<id>\w+)(?: \((?P<checksum>\w+)\))? *\n"
    r"-- inputs: (?P<inputs>.*)\n-- result: (?P<result>.*)(?P<parameters>(?:\n--   \w+: .*)*)\n?"
)
_PARAMETER = re.compile(r"\n--   (\w+): (.*)")


@dataclass(frozen=True)
class Step:
    id: str  # in the catalog
    inputs: tuple[str, ...]  # staging names, as is the result
    result: str
    parameters: Mapping[str, Value] = field(default_factory=dict)

    def script(self, sql: str = "") -> str:
        """The text of its code: the form, then `sql`. Each value is a line of JSON in a comment that it cannot end."""
        lines = [
            f"-- step: {self.id} ({_checksum(sql)})",
            f"-- inputs: {_json(self.inputs)}",
            f"-- result: {_json(self.result)}",
            *(f"--   {name}: {_json(value)}" for name, value in self.parameters.items()),
        ]
        return "\n".join([*lines, sql])


@lru_cache(maxsize=1024)
def step_in(script: str) -> Step | None:
    """The step that a code holds, or None. One whose SQL was edited by hand is plain SQL, so the edit stays."""
    header = _HEADER.match(script)
    if not header or ((sql := sql_in(script)).strip() and header["checksum"] != _checksum(sql)):
        return None
    try:
        lines = _PARAMETER.findall(header["parameters"])
        values = {name: json.loads(text, parse_int=str, parse_float=str) for name, text in lines}
        return Step(
            header["id"],
            msgspec.json.decode(header["inputs"], type=tuple[str, ...]),
            msgspec.json.decode(header["result"], type=str),
            msgspec.convert(values, dict[str, Value]),
        )
    except (ValueError, msgspec.MsgspecError, RecursionError):
        return None


def sql_in(script: str) -> str:
    header = _HEADER.match(script)
    return script[header.end() :] if header else script


def steps_of(document: Transformation) -> list[tuple[int, Code, Step]]:
    """The enabled steps, each with its code and the index of that code."""
    return [(at, code, step) for at, _, code in document.enabled_codes() if (step := step_in(code.script))]


def step_at(document: Transformation, key: int) -> Step | None:
    code = edits.find(document, key)
    return step_in(code.script) if isinstance(code, Code) else None


def with_step(document: Transformation, key: int, step: Step) -> Transformation:
    """Replaces the form of a step. Its SQL is generated anew by the next check or run."""
    code = edits.find(document, key)
    return edits.change(document, key, script=step.script(sql_in(code.script))) if isinstance(code, Code) else document


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _checksum(sql: str) -> str:
    return f"{crc32(' '.join(sql.split()).encode(errors='replace')):08x}"
