"""The tools that only read, and so need no approval."""

from dataclasses import replace
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, structs

from tablemill.api import Project
from tablemill.api.lineage import REPORT, TABLE, Item, Lineage
from tablemill.assistant import previews
from tablemill.assistant.answers import Answer, Refusal, job_answer, job_headline, reading_no_rows, typed_name
from tablemill.assistant.previews import CELL_LENGTH, MOST_ROWS, checked, errors_in
from tablemill.assistant.requests import ConfigId, Inputs, Outputs, Reading, Script, TableIdText
from tablemill.model.browsing import Profile, View
from tablemill.model.errors import Cancelled, TablemillError
from tablemill.model.languages import Language
from tablemill.model.markers import parse_script
from tablemill.model.names import TableId
from tablemill.model.quoting import quote_name
from tablemill.model.reports import Report
from tablemill.model.tables import Table
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.sql.plan.statements import plan_code

# A typed table's text is its cells, a connection has an address, and a flow has the paths of files.
ReadableKind = Literal["transformation", "shared code", "report"]
_PROFILED_COLUMNS = 50
_ROWS_WITHHELD = "Only the user sees the rows."


class ListTables(Reading, frozen=True):
    """Lists the tables in Storage, each with its number of rows and its name for SQL."""

    def answer(self, project: Project, task: Task) -> Answer:
        return Answer({"tables": [_about(table) for table in project.storage.tables(task)]})


class DescribeTable(Reading, frozen=True):
    """Gives a table's columns and key, and for each column its empty and distinct cells, range and commonest values."""

    table_id: TableIdText
    columns: Annotated[tuple[str, ...], Meta(description=f"To profile. By default the first {_PROFILED_COLUMNS}.")] = ()

    def answer(self, project: Project, task: Task) -> Answer:
        with reading_no_rows():
            table = project.storage.table(TableId.parse(self.table_id), task)
            columns = [*map(table.column, self.columns)] or table.columns
        sheet = project.storage.sheet(table)
        profiles = {column.name: sheet.profile(View(), column, task) for column in columns[:_PROFILED_COLUMNS]}
        facts = _about(table) | {
            "columns": list(map(typed_name, table.columns)),
            "primary_key": table.primary_key,
            "written_by": table.updated_by.transformation_id,
            "profiles": {name: _counts(profile) for name, profile in profiles.items()},
        }
        full = {name: _counts(profile) | _values(profile) for name, profile in profiles.items()}
        return Answer(facts, {"columns": table.columns, "profiles": full})


class QueryData(Reading, frozen=True):
    """Runs one DuckDB query and gives its first rows. Name a table by bucket and name, as in "in.c-cafe"."sales"."""

    sql: str
    limit: Annotated[int, Meta(ge=1, le=MOST_ROWS)] = 100

    def answer(self, project: Project, task: Task) -> Answer:
        with reading_no_rows():
            statements = plan_code(self.sql, Language.DUCKDB)
        if errors := errors_in(checked(project, previews.holding_query(self.sql), task)):
            raise Refusal("\n".join(errors))
        if len(statements) != 1 or not statements[0].is_query:
            raise Refusal("Give exactly one query, such as a SELECT. To change a table, propose a transformation.")
        facts = {"note": f"The checker found no problem. {_ROWS_WITHHELD}"}
        try:
            columns, rows, has_more = previews.query_rows(project, statements[0].text, self.limit, task)
        except Cancelled:
            raise
        except TablemillError as error:
            return Answer(facts, {"note": None, "error": str(error)})
        note = f"These are the first {len(rows):,} rows, and there are more." if has_more else None
        return Answer(facts, {"note": note, "columns": columns, "rows": rows})


class ListDocuments(Reading, frozen=True):
    """Lists the transformations, the shared code and the reports."""

    def answer(self, project: Project, task: Task) -> Answer:
        found: list[dict[str, str]] = []
        for kind in get_args(ReadableKind):
            documents, damaged = project.documents(kind).listing()
            found += [
                {"kind": kind, "config_id": d.id, "name": d.name, "description": d.description} for d in documents
            ]
            found += [{"kind": kind, "config_id": id, "damaged": why} for id, why in damaged.items()]
        return Answer({"documents": found})


class ReadDocument(Reading, frozen=True):
    """Gives the settings and code of a transformation, of shared code or of a report, and its latest versions."""

    config_id: ConfigId
    kind: ReadableKind = "transformation"
    version: Annotated[int | None, Meta(description="By default the newest.")] = None

    def answer(self, project: Project, task: Task) -> Answer:
        store = project.documents(self.kind)
        with reading_no_rows():
            document = store.version(self.config_id, self.version) if self.version else store.get(self.config_id)
            versions = {version.number: version.description for version in store.versions(document.id)[:10]}
        if isinstance(document, Report):
            document = structs.replace(document, links=())
        return Answer({"config_id": document.id, "text": store.kind.as_text(document), "versions": versions})


class ReadLineage(Reading, frozen=True):
    """Says which tables, transformations and reports are made from which, and what is out of date.

    With a table it gives only what is related to that, and with a column too it traces that column both ways.
    """

    table_id: TableIdText = ""
    column: str = ""

    def answer(self, project: Project, task: Task) -> Answer:
        if self.column and not self.table_id:
            raise Refusal("To trace a column, give its table_id too.")
        with reading_no_rows():
            lineage = Lineage(project, task, with_files=False)
            if self.column:
                return Answer(structs.asdict(lineage.column(self.table_id, self.column, task)))
            sources = lineage.sources(Item(TABLE, lineage.table_id(self.table_id)) if self.table_id else None)
        items = [
            {**item._asdict(), "state": "" if item.kind == REPORT else lineage.state(item), "from": ids}
            for item, ids in sources.items()
        ]
        return Answer({"items": items})


class ListJobs(Reading, frozen=True):
    """Lists the runs of one transformation or of all, newest first."""

    config_id: ConfigId = ""
    limit: Annotated[int, Meta(ge=1, le=200)] = 20

    def answer(self, project: Project, task: Task) -> Answer:
        return Answer({"jobs": list(map(job_headline, project.jobs.history(self.config_id or None, self.limit, task)))})


class ReadJob(Reading, frozen=True):
    """Gives a job's log, what it read and wrote, and where and why it failed."""

    job_id: int

    def answer(self, project: Project, task: Task) -> Answer:
        with reading_no_rows():
            job = project.jobs.get(self.job_id, task)
        answer = job_answer(job, "failure")
        if job.problem and job.transformation_id in project.transformations.fingerprint():
            with reading_no_rows():
                document = project.transformations.get(job.transformation_id)
            errors = errors_in(checked(project, document, task))  # often the same failure, in words without values
            return replace(answer, facts={**answer.facts, "problems_in_its_code_now": errors})
        return answer


class _Draft(Reading, frozen=True):
    config_id: Annotated[str, Meta(description="A transformation to start from. What is not given is its own.")] = ""
    script: Script | None = None
    inputs: Inputs | None = None
    outputs: Outputs | None = None
    language: Language | None = None

    def _document(self, project: Project) -> Transformation:
        with reading_no_rows():
            document = project.transformations.get(self.config_id) if self.config_id else Transformation("", "Draft")
        given: dict[str, Any] = {"inputs": self.inputs, "outputs": self.outputs, "language": self.language}
        given["blocks"] = None if self.script is None else parse_script(self.script)
        return replace(document, **{name: value for name, value in given.items() if value is not None})


class CheckTransformation(_Draft, frozen=True):
    """Finds the problems of a transformation or a draft without running it, and gives the columns of its tables."""

    def answer(self, project: Project, task: Task) -> Answer:
        report = checked(project, self._document(project), task)
        return Answer(
            {
                "problems": errors_in(report),
                "hints": [str(finding.problem) for finding in report.findings if not finding.is_error],
                "tables": {
                    table.name: list(map(typed_name, table.columns)) for table in report.binding.tables.values()
                },
            }
        )


class PreviewTransformation(_Draft, frozen=True):
    """Tries a SQL transformation or a draft on the data, and gives the rows that a run would add, remove and change.

    Nothing is saved or published.
    """

    def answer(self, project: Project, task: Task) -> Answer:
        document = self._document(project)
        facts = {"problems": errors_in(checked(project, document, task)), "note": _ROWS_WITHHELD}
        tables, failure, note = previews.preview_run(project, document, task)
        outputs = [structs.asdict(table.difference) | {"rows": table.cells} for table in tables]
        return Answer(facts, {"note": note or None, "a_run_would_fail": failure or None, "outputs": outputs})


def _about(table: Table) -> dict[str, Any]:
    return {
        "table_id": str(table.id),
        "in_sql": f"{quote_name(table.id.bucket.id)}.{quote_name(table.id.name)}",
        "rows": table.row_count,
        "description": table.description,
    }


def _counts(profile: Profile) -> dict[str, Any]:
    return {"empty": profile.empty, "distinct": profile.distinct}


def _values(profile: Profile) -> dict[str, Any]:
    return {
        "range": profile.span and [end[:CELL_LENGTH] for end in profile.span],
        "commonest": [(bar.label[:CELL_LENGTH], bar.rows) for bar in profile.commonest[:5]],
    }
