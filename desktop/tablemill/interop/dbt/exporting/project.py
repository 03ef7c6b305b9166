"""Writes a dbt project. A transformation is exported whole, or left out with the place that stands in the way."""

import os
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from statistics import mode

from tablemill.dialects import dialect_of
from tablemill.engine.resolving import resolve
from tablemill.interop.bundle import Bundle
from tablemill.interop.dbt.exporting.layout import ADAPTERS, Layout
from tablemill.interop.dbt.exporting.models import Model, Plan, Refused
from tablemill.interop.dbt.exporting.planning import Planner
from tablemill.interop.dbt.exporting.verification import verify_translation
from tablemill.interop.target import new_folder, write_files
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.mappings import expanded
from tablemill.model.migration import Remark, Report, subject
from tablemill.model.names import TableId
from tablemill.model.shared_code import linked
from tablemill.model.tables import Table
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.model.wording import counted
from tablemill.sql.plan.statements import created_tables
from tablemill.storage.catalog import Catalog
from tablemill.storage.database import Database


def write_dbt(
    bundle: Bundle, name: str, dialect: Language | None, database: Database, path: Path, task: Task
) -> Report:
    documents, report = [linked(each, bundle.shared_code) for each in bundle.transformations], bundle.report
    dialect = dialect or mode([each.language for each in documents if each.language in ADAPTERS] or [Language.DUCKDB])
    if dialect not in ADAPTERS:
        *others, last = ADAPTERS
        what = "has no dbt adapter here" if dialect.is_sql else "is no dialect of SQL"
        raise InvalidInput(f"{dialect.label} {what}. Choose {', '.join(others)} or {last}.")
    with new_folder(path) as draft:
        tables, plans = _tables(documents, database, task), list[Plan]()
        for document in documents:
            with bundle.attempt(title := subject("transformation", document.name)):
                if document.language.is_sql and document.language not in ADAPTERS:
                    raise Refused(f"It is written in {document.language.label}, which has no dbt adapter here.")
                plan = Planner(document, dialect, tables).plan()
                _refuse_clashes(plan, plans)
                if document.language is not dialect:
                    if missing := [id for id in plan.tables_read(with_tests=False) if not tables.get(id)]:
                        reason = f"Its translation to {dialect.label} is checked on data, and Storage lacks"
                        raise Refused(f"{reason} {', '.join(missing)}. Load or make that first.")
                    verify_translation(plan, dialect, database, task)
                plans.append(plan)
                report.done.append(
                    Remark(title, f"{counted(len(plan.models), 'model')}, {counted(len(plan.tests), 'test')}")
                )
                report.notes += [Remark(title, note) for note in plan.notes]
                if document.value_sets:
                    report.leave_out(title, f"dbt has no value sets ({', '.join(document.value_sets)}). Pass --vars.")
            task.check()
        report.require_something("exported")
        for flow in bundle.flows:
            report.leave_out(
                subject("flow", flow.name), "dbt has no flows or schedules. It orders models by their refs."
            )
        layout, storage = Layout(plans, dialect), database.folder / "storage.duckdb"
        with suppress(ValueError):  # on another drive it stays absolute
            storage = Path(os.path.relpath(storage, path.resolve()))
        write_files(draft, layout.files(name, storage.as_posix()))
    if not dialect_of(dialect).is_native:
        report.note("Sources", f"Load these into {dialect.label}: {', '.join(map(str, layout.sources)) or 'none'}.")
    return report


def _tables(documents: list[Transformation], database: Database, task: Task) -> dict[str, Table | None]:
    """The tables of Storage by id, and None for each that a transformation has yet to write."""
    with database.reading(task) as cursor:
        tables: dict[str, Table | None] = {str(table.id): table for table in Catalog(cursor)}
    for document in (resolve(each).document for each in documents):
        made = created_tables((code.script for _, _, code in document.enabled_codes()), document.language)
        for output in (each for mapping in document.outputs for each in expanded(mapping, made)):
            with suppress(InvalidInput):  # its own plan reports it
                tables.setdefault(str(TableId.parse(output.destination)), None)
    return tables


def _refuse_clashes(plan: Plan, others: list[Plan]) -> None:
    """A table has one model, and no model may depend on itself."""
    writers: dict[str, Model] = {}
    for model in (model for each in (*others, plan) for model in each.models):
        if model.output and writers.setdefault(model.output.destination.lower(), model) is not model:
            raise Refused(f"{model.output.destination} is also written by another transformation.")
    graph = {
        model: [writers.get(m.lower()) if isinstance(m, str) else m for m in each.used_in(model.sql)]
        for each in (*others, plan)
        for model in each.models
    }
    try:
        TopologicalSorter[object](graph).prepare()
    except CycleError as error:
        written = ", ".join(dict.fromkeys(model.output.destination for model in error.args[1] if model.output))
        raise Refused(f"{written} is made from itself, and models cannot form a cycle.") from error
