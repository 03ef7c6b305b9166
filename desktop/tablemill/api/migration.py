"""Brings projects from Keboola and Bizzflow, and takes this one to Keboola or dbt."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import structs

from tablemill.api.transformations import Transformations
from tablemill.engine.resolving import resolve
from tablemill.interop.bundle import Bundle
from tablemill.interop.relinking import with_snippet_ids, with_transformation_ids
from tablemill.model.errors import InvalidInput
from tablemill.model.flows import Flow, RunTask
from tablemill.model.languages import Language
from tablemill.model.mappings import check_mappings, covers
from tablemill.model.migration import Remark, Report, subject
from tablemill.model.names import unused_name
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.project.folder import ProjectFolder
from tablemill.storage.database import Database

if TYPE_CHECKING:
    from tablemill.api.project import Project

Origin = Literal["keboola", "bizzflow"]


class Migration:
    def __init__(self, project: "Project", folder: ProjectFolder, database: Database) -> None:
        self._project, self._folder, self._database = project, folder, database

    def import_from(self, origin: Origin, path: Path, language: Language | None, task: Task) -> Report:
        """Nothing that the project has is changed: a part whose name is taken gets a number."""
        from tablemill.interop.bizzflow.importing import read_bizzflow
        from tablemill.interop.keboola.importing import read_keboola

        task.step(f"Reading {path.name}")
        bundle = (read_keboola if origin == "keboola" else read_bizzflow)(path, language)
        task.check()
        project, report, change = self._project, bundle.report, f"Imported from {origin.capitalize()}"
        if any(not document.language.is_sql for document in (*bundle.transformations, *bundle.shared_code)):
            project.scripts.trust.set(False)
        snippet_ids = _store(bundle.shared_code, project.shared_code, bundle, change)
        documents = [with_snippet_ids(document, snippet_ids) for document in bundle.transformations]
        ids = _store(documents, project.transformations, bundle, change)
        for flow in bundle.flows:
            with bundle.attempt(subject("flow", flow.name)):
                self._store_flow(flow, ids, report)
        report.require_something("imported")
        if bundle.text_uploads and not self._folder.text_uploads:
            self._folder.keep_uploads_as_text()
            report.note("Uploads", "New tables from CSV and Excel now hold text, as the imported SQL expects.")
        report.needed_tables = self.needed_tables(task)
        return report

    def needed_tables(self, task: Task) -> list[str]:
        """Those that transformations read, but that neither Storage holds nor a transformation writes."""
        documents = [resolve(document).document for document in self._project.transformations.listing().documents]
        have = [str(table.id) for table in self._project.storage.tables(task)]
        have += [mapping.destination for document in documents for mapping in document.outputs]
        sources = dict.fromkeys(mapping.source for document in documents for mapping in document.inputs)
        return sorted(s for s in sources if not any(covers(s, other) or covers(other, s) for other in have))

    def export_keboola(self, path: Path, task: Task) -> Report:
        from tablemill.interop.keboola.exporting import write_keboola

        bundle = self._bundle(task)
        table_ids = [str(table.id) for table in self._project.storage.tables(task)]
        table_ids += [m.destination for d in bundle.transformations for m in d.outputs if "*" not in m.destination]
        return write_keboola(bundle, list(dict.fromkeys(table_ids)), path)

    def export_dbt(self, path: Path, dialect: Language | None, task: Task) -> Report:
        """Without a `dialect`, in the one that most transformations have."""
        from tablemill.interop.dbt.exporting import write_dbt

        return write_dbt(self._bundle(task), self._project.name, dialect, self._database, path, task)

    def _bundle(self, task: Task) -> Bundle:
        project = self._project
        documents, snippets, flows = (
            project.transformations.listing(),
            project.shared_code.listing(),
            project.flows.listing(),
        )
        bundle = Bundle([], snippets.documents, flows.flows, self._folder.text_uploads)
        for written in documents.documents:
            document, problems = project.catalog.for_export(written, task)
            bundle.transformations.append(document)
            for problem in problems:
                bundle.report.note(subject("transformation", document.name), f"{problem} Its last SQL is exported.")
        for id, why in [*documents.damaged.items(), *snippets.damaged.items(), *flows.damaged.items()]:
            bundle.report.leave_out(id, why)
        if not bundle.transformations:
            raise InvalidInput(" ".join(["There is no transformation to export.", *documents.damaged.values()]))
        return bundle

    def _store_flow(self, flow: Flow, ids: dict[str, str], report: Report) -> None:
        store, name = self._project.flows, subject("flow", flow.name)
        if lost := [task.id for task in flow.tasks() if isinstance(task, RunTask) and task.transformation not in ids]:
            raise InvalidInput(f"It runs a transformation that did not come over, in its task {', '.join(lost)}.")
        if not any(flow.tasks()):
            raise InvalidInput("It runs no transformation.")
        flow, existing = with_transformation_ids(flow, ids), store.listing().flows
        if any(structs.replace(flow, id=other.id) == other for other in existing):
            report.done.append(Remark(name, "It was here already."))
            return
        draft = store.draft(unused_name(flow.name, (other.name for other in existing)))
        store.create(structs.replace(flow, id=draft.id, name=draft.name))
        report.done.append(Remark(name, draft.id))
        if flow.schedules:
            report.note(name, "Its schedule starts switched off.")


def _store(documents: Iterable[Transformation], store: Transformations, bundle: Bundle, change: str) -> dict[str, str]:
    """Returns the id that each got."""
    ids, existing, report = dict[str, str](), store.listing().documents, bundle.report
    names = [other.name for other in existing]
    for document in documents:
        with bundle.attempt(name := subject(store.noun, document.name)):
            alike = (other for other in existing if re.fullmatch(rf"{re.escape(document.name)}( \d+)?", other.name))
            if same := next((each for each in alike if replace(document, id=each.id, name=each.name) == each), None):
                ids[document.id] = same.id
                report.done.append(Remark(name, "It was here already."))
                continue
            check_mappings(document.inputs, document.outputs)
            draft = store.draft(unused_name(document.name, names))
            ids[document.id] = store.create(replace(document, id=draft.id, name=draft.name), change).document.id
            names.append(draft.name)
            report.done.append(Remark(name, f"{draft.id}, {document.language.label}"))
            if draft.name != document.name:
                report.note(name, f'That name is taken, so it is "{draft.name}" here.')
    return ids
