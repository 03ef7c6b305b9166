"""Bringing projects from Keboola, Bizzflow and dbt, and taking this one to Keboola or dbt."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

from tablemill.api.operation import Operation
from tablemill.api.operations.files import export_target
from tablemill.api.services import Services
from tablemill.interop.bundle import Bundle
from tablemill.interop.relinking import with_snippet_ids, with_transformation_ids
from tablemill.model.documents import with_fields
from tablemill.model.errors import InvalidInput
from tablemill.model.flows import Flow, RunTask
from tablemill.model.languages import Language
from tablemill.model.mappings import check_mappings
from tablemill.model.migration import Remark, Report, subject
from tablemill.model.names import one_line
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.project.documents import DocumentStore
from tablemill.project.exports import check_folder_to_write


class ImportProject(Operation[Report], frozen=True):
    """Adds the transformations, shared code and flows of a project from Keboola or Bizzflow.

    Nothing that this project has is overwritten: a document whose name is taken gets a number.
    """

    origin: Literal["keboola", "bizzflow"]
    path: Path
    language: Language | None = None  # for where the source does not name its dialect

    def perform(self, project: Services, task: Task) -> Report:
        from tablemill.interop.bizzflow.importing import read_bizzflow
        from tablemill.interop.keboola.importing import read_keboola

        task.step(f"Reading {self.path.name}")
        bundle = (read_keboola if self.origin == "keboola" else read_bizzflow)(self.path, self.language)
        task.check()
        report, change = bundle.report, f"Imported from {self.origin.capitalize()}"
        snippet_ids = _add_scripts(project.shared_code, bundle.shared_code, bundle, change, task)
        documents = [with_snippet_ids(document, snippet_ids) for document in bundle.transformations]
        ids = _add_scripts(project.transformations, documents, bundle, change, task)
        for flow in bundle.flows:
            with bundle.attempt(subject("flow", flow.name)):
                _add_flow(project.flows, flow, ids, report, change, task)
        report.require_something("imported")
        if bundle.text_uploads and not project.folder.text_uploads:
            if not task.is_preview:
                project.folder.keep_uploads_as_text()
            report.note("Uploads", "New tables from CSV and Excel now hold text, as the imported SQL expects.")
        report.needed_tables = project.storage.needed_tables(task, [each for each in documents if each.id in ids])
        return report


class ImportDbt(Operation[Report], frozen=True):
    """Adds a project that dbt has compiled: its models and tests as one transformation, and its seeds as tables.

    Importing it again updates those. A code, a mapping or a seed's table that was changed here stays as it is.
    """

    path: Path  # its folder, or its manifest.json
    language: Language | None = None  # by default, that of its adapter

    def perform(self, project: Services, task: Task) -> Report:
        from tablemill.api.dbt_import import import_dbt
        from tablemill.interop.dbt.importing.manifest import read_compiled_project

        return import_dbt(project, read_compiled_project(self.path), self.language, task)


class ExportToKeboola(Operation[Report], frozen=True):
    """Writes the project's definitions as a folder for kbc. No data goes with it."""

    path: Path  # a new or empty folder

    def perform(self, project: Services, task: Task) -> Report:
        from tablemill.interop.keboola.exporting import write_keboola

        with _exporting(project, self.path, task) as (bundle, path):
            ids = [str(table.id) for table in project.storage.tables(task)]
            ids += [m.destination for d in bundle.transformations for m in d.outputs if "*" not in m.destination]
            return write_keboola(bundle, list(dict.fromkeys(ids)), path)


class ExportToDbt(Operation[Report], frozen=True):
    """Writes the project's SQL as a dbt project for DuckDB, Snowflake or BigQuery."""

    path: Path  # a new or empty folder
    dialect: Language | None = None  # by default, that of most transformations

    def perform(self, project: Services, task: Task) -> Report:
        from tablemill.interop.dbt.exporting.project import write_dbt

        with _exporting(project, self.path, task) as (bundle, path):
            return write_dbt(bundle, project.name, self.dialect, project.database, path, task)


@contextmanager
def _exporting(project: Services, path: Path, task: Task) -> Iterator[tuple[Bundle, Path]]:
    """Yields the definitions to export, and the folder to write them to."""
    documents, snippets, flows = (
        project.transformations.listing(),
        project.shared_code.listing(),
        project.flows.listing(),
    )
    local_snippets = [snippet for snippet in snippets.documents if snippet.language in Language.in_keboola()]
    bundle = Bundle([], local_snippets, flows.documents, project.folder.text_uploads)
    for snippet in (each for each in snippets.documents if each not in local_snippets):
        bundle.report.leave_out(subject("shared code", snippet.name), f"It is in {snippet.language.full_label}.")
    for written in documents.documents:
        if written.connection or written.language.needs_server:
            why = "It runs on a server of its own, in that server's SQL and with the tables there."
            bundle.report.leave_out(subject("transformation", written.name), why)
            continue
        if written.language is Language.OPENREFINE:
            why = "It is an OpenRefine recipe, which neither Keboola nor dbt runs."
            bundle.report.leave_out(subject("transformation", written.name), why)
            continue
        document, problems = project.catalog.for_export(written, task)
        bundle.transformations.append(document)
        for problem in problems:
            bundle.report.note(subject("transformation", document.name), f"{problem} Its last SQL is exported.")
    for id, why in [*documents.damaged.items(), *snippets.damaged.items(), *flows.damaged.items()]:
        bundle.report.leave_out(id, why)
    if not bundle.transformations:
        notes = ["Those that run on a server or in OpenRefine are left out."] if documents.documents else []
        raise InvalidInput(" ".join(["There is no transformation to export.", *notes, *documents.damaged.values()]))
    check_folder_to_write(path)
    with export_target(project, path, task) as target:
        yield bundle, target


def _add_scripts(
    store: DocumentStore[Transformation], documents: Iterable[Transformation], bundle: Bundle, change: str, task: Task
) -> dict[str, str]:
    """Returns the id that each has in this project, by its id in the bundle."""
    ids, existing, report = dict[str, str](), store.listing().documents, bundle.report
    for document in documents:
        with store.locked(task), bundle.attempt(title := subject(store.kind.noun, document.name)):
            alike = (other for other in existing if re.fullmatch(rf"{re.escape(document.name)}( \d+)?", other.name))
            if same := next((each for each in alike if replace(document, id=each.id, name=each.name) == each), None):
                ids[document.id] = same.id
                report.done.append(Remark(title, "It was here already."))
                continue
            check_mappings(document.inputs, document.outputs)
            name = store.free_name(one_line(document.name), task)
            ids[document.id] = store.create(replace(document, id="", name=name), change, task).document.id
            report.done.append(Remark(title, f"{ids[document.id]}, {document.language.label}"))
            if name != document.name:
                report.note(title, f'That name is taken, so it is "{name}" here.')
    return ids


def _add_flow(
    store: DocumentStore[Flow], flow: Flow, ids: dict[str, str], report: Report, change: str, task: Task
) -> None:
    if lost := [each.id for each in flow.tasks() if isinstance(each, RunTask) and each.transformation not in ids]:
        raise InvalidInput(f"It runs a transformation that did not come over, in its task {', '.join(lost)}.")
    if not any(flow.tasks()):
        raise InvalidInput("It runs no transformation.")
    flow, title = with_transformation_ids(flow, ids), subject("flow", flow.name)
    if any(with_fields(flow, id=other.id) == other for other in store.listing().documents):
        report.done.append(Remark(title, "It was here already."))
        return
    saved = store.create(with_fields(flow, id="", name=store.free_name(one_line(flow.name), task)), change, task)
    report.done.append(Remark(title, saved.document.id))
    if flow.schedules:
        report.note(title, "Its schedule starts switched off.")
