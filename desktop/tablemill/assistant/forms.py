"""For a model that calls no tools. It fills in a small JSON form, and the tool is called for it."""

import re
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec import Meta, Struct

from tablemill.api.operations.documents import SaveDocument
from tablemill.assistant.answers import Answer
from tablemill.assistant.proposals import Proposal
from tablemill.assistant.toolbox import Toolbox
from tablemill.assistant.wishes import Intent, Surroundings, sql_name
from tablemill.model import edits
from tablemill.model.languages import Language
from tablemill.model.mappings import InputMapping
from tablemill.model.markers import parse_script
from tablemill.model.names import default_output, one_line, table_name_from, unused_name
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Table
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.sql.plan.statements import plan_code

SHOWN_ROWS = 100
_HEAD = re.compile(r"(?i)\s*CREATE\s[^;(]*?\sAS\s+")
Name = Annotated[str, Meta(max_length=50)]


class Form(Struct, frozen=True):
    INSTRUCTION: ClassVar[str]

    @property
    def json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self).decode(), indent=0)

    @classmethod
    def response_format(cls) -> dict[str, Any]:
        """OpenAI's own server wants the object itself at the top, and each object closed."""
        _, definitions = msgspec.json.schema_components([cls])
        closed = {name: each | {"additionalProperties": False} for name, each in definitions.items()}
        schema = closed.pop(cls.__name__) | ({"$defs": closed} if closed else {})
        return {"type": "json_schema", "json_schema": {"name": cls.__name__, "schema": schema}}

    @classmethod
    def example(cls, table: str) -> "tuple[str, Form] | None":
        """A wish and its answer. They are about one of the user's tables, since a small model copies what it sees."""
        return None


class Reply(Form, frozen=True):
    INSTRUCTION = 'Reply with JSON: {"answer": a few plain sentences}.'
    answer: str


class Plan(Form, frozen=True):
    INSTRUCTION = 'Do not write code yet. Reply with JSON: {"steps": the few steps that you will take, in words}.'
    steps: Annotated[tuple[str, ...], Meta(min_length=1, max_length=8)]

    @property
    def numbered(self) -> str:
        return "\n".join(f"{at}. {step.removeprefix(f'{at}. ')}" for at, step in enumerate(self.steps, 1))


class ToolForm(Form, frozen=True):
    @property
    def code(self) -> str:
        return ""

    def submit(self, tools: Toolbox, about: Surroundings, task: Task) -> Answer | Proposal:
        raise NotImplementedError


class _SqlForm(ToolForm, frozen=True):
    sql: str

    @property
    def code(self) -> str:
        return self.sql.strip().rstrip("; \n")


class Query(_SqlForm, frozen=True):
    INSTRUCTION = 'Reply with JSON: {"sql": one SELECT query}.'

    @classmethod
    def example(cls, table: str) -> tuple[str, Form]:
        return f"The number of rows in {table}.", cls(f"SELECT count(*) AS n FROM {sql_name(table)}")

    def submit(self, tools: Toolbox, about: Surroundings, task: Task) -> Answer | Proposal:
        named = [
            f"{quote_name(name)} AS (FROM {quote_name(table.id.bucket.id, table.id.name)})"
            for name, table in _read_by(self.code, Language.DUCKDB, about.stored).items()
        ]
        sql = f"WITH {', '.join(named)} FROM ({self.code}\n)" if named else self.code
        return tools.call("query_data", {"sql": sql, "limit": SHOWN_ROWS}, task)


class NewTransformation(_SqlForm, frozen=True):
    INSTRUCTION = 'Reply with JSON: {"sql": one SELECT query, "name": a short name for its result}.'
    name: Name

    @classmethod
    def example(cls, table: str) -> tuple[str, Form]:
        return f"The number of rows in {table}.", cls(f"SELECT count(*) AS n FROM {sql_name(table)}", "Row count")

    def submit(self, tools: Toolbox, about: Surroundings, task: Task) -> Answer | Proposal:
        inputs = _read_by(self.code, Language.DUCKDB, about.stored)
        documents = tools.call("list_documents", {}, task)
        taken = [each.get("name", "") for each in documents.facts["documents"]] if isinstance(documents, Answer) else []
        name = unused_name(one_line(self.name) or "New table", taken)
        table = unused_name(table_name_from(name.lower()), about.stored, "_")
        arguments = {
            "name": name,
            "description": about.wish.text,
            "script": f"CREATE TABLE {quote_name(table)} AS\n{self.code};",
            "inputs": [{"source": str(each.id), "destination": short} for short, each in inputs.items()],
            "outputs": [{"source": table, "destination": str(default_output(name, table))}],
        }
        return tools.call("create_transformation", arguments, task)


class NewCode(ToolForm, frozen=True):
    INSTRUCTION = 'Reply with JSON: {"script": the whole code as it should be}.'
    script: str

    @property
    def code(self) -> str:
        return self.script.strip()

    def submit(self, tools: Toolbox, about: Surroundings, task: Task) -> Answer | Proposal:
        before, subject = about.document, about.wish.subject
        assert before and subject
        if about.code:
            after = edits.change(before, about.code.key, script=_with_head(self.code, about.code.script, before))
        else:
            after = replace(before, blocks=parse_script(self.code))
        if before.is_local_sql and subject.kind != "shared code":
            new = _read_by(self.code, before.language, about.unmapped)
            after = replace(after, inputs=(*before.inputs, *(InputMapping(str(t.id), n) for n, t in new.items())))
        why = "Fix a problem" if about.wish.intent is Intent.FIX else one_line(about.wish.text)[:80]
        return tools.propose(SaveDocument(subject.kind, before, after, why), f"edit_{subject.kind}", task)


class _Shown(Struct, frozen=True):
    show: Literal["figure", "bar", "line", "pivot"]
    table: str
    function: Literal["sum", "avg", "min", "max", "count"]
    column: str
    by: str


class NewReport(ToolForm, frozen=True):
    INSTRUCTION = (
        'Reply with JSON: {"name": a short name, "parts": [{"show": "figure", "bar", "line" or "pivot", "table": its '
        'table, "function": "sum", "avg", "min", "max" or "count", "column": the column for that function, '
        '"by": the column to group by, or "" for a figure}]}.'
    )
    name: Name
    parts: Annotated[tuple[_Shown, ...], Meta(min_length=1, max_length=6)]

    def submit(self, tools: Toolbox, about: Surroundings, task: Task) -> Answer | Proposal:
        tables = {name.lower(): table for name, table in about.stored.items()}
        if unknown := [part.table for part in self.parts if part.table.lower() not in tables]:
            return Answer({"error": f'There is no table "{unknown[0]}".'})
        parts = [_report_part(part, tables[part.table.lower()]) for part in self.parts]
        return tools.call("create_report", {"name": self.name, "parts": parts}, task)


FORMS: dict[Intent, type[ToolForm]] = {
    Intent.TRANSFORMATION: NewTransformation,
    Intent.QUERY: Query,
    Intent.CHANGE: NewCode,
    Intent.FIX: NewCode,
    Intent.REPORT: NewReport,
}


def _with_head(new: str, old: str, document: Transformation) -> str:
    """Asked to change one CREATE TABLE ... AS, a small model tends to give only the query."""
    if not document.is_local_sql:
        return new
    match plan_code(old, document.language), plan_code(new, document.language):
        case [statement], [query] if query.is_query and (head := _HEAD.match(old, statement.start)):
            return old[: head.end()] + new
    return new


def _read_by(sql: str, language: Language, tables: dict[str, Table]) -> dict[str, Table]:
    plans = plan_code(sql, language)
    read = {name for plan in plans for name in plan.reads} - {name for plan in plans for name in plan.written}
    return {name: table for name, table in tables.items() if name.lower() in read}


def _report_part(part: _Shown, table: Table) -> dict[str, Any]:
    measure = {"column": part.column.strip("*"), "function": part.function}
    grouping = {"column": part.by}
    if part.show == "figure" or not part.by:
        return {"show": "figure", "table": str(table.id), "value": measure}
    if part.show == "pivot":
        return {"show": "pivot", "table": str(table.id), "pivot": {"rows": [grouping], "values": [measure]}}
    return {"show": "chart", "table": str(table.id), "chart": {"kind": part.show, "x": grouping, "y": [measure]}}
