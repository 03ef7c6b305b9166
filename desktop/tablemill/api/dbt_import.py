"""Takes a dbt project in: its seeds into Storage, and its models into one transformation, new or imported before."""

from dataclasses import replace
from itertools import chain, count

from tablemill.api.services import Services
from tablemill.interop.dbt.importing.manifest import CompiledProject
from tablemill.interop.dbt.importing.merging import merged
from tablemill.interop.dbt.importing.project import converted
from tablemill.interop.dbt.importing.record import ImportRecord, last_import
from tablemill.interop.dbt.importing.seeds import Seed
from tablemill.model.errors import InvalidInput, SqlError
from tablemill.model.languages import Language
from tablemill.model.mappings import check_mappings
from tablemill.model.migration import Remark, Report, subject
from tablemill.model.names import TableId, table_name_from
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.model.wording import counted
from tablemill.storage.changes import Change
from tablemill.storage.failures import explained
from tablemill.storage.loading import Load

_CHANGE = "Imported from dbt"


def import_dbt(project: Services, compiled: CompiledProject, language: Language | None, task: Task) -> Report:
    id, last = last_import(project.path, compiled.name) or ("", None)
    bucket = last.bucket if last else _free_bucket(project, compiled.name, task)
    language = language or compiled.language or (last.settings.language if last else None)
    document, seeds, report = converted(compiled, language, bucket)
    if not (document.outputs or seeds):
        report.require_something("imported")
    check_mappings(document.inputs, document.outputs)
    record = ImportRecord.of(compiled.name, bucket, {str(seed.table_id): seed.description for seed in seeds}, document)
    store, new = project.transformations, record.document(id)

    def update(own: Transformation) -> Transformation:
        assert last
        result = merged(last.document(id), own, new, report)
        check_mappings(result.inputs, result.outputs)
        return result

    with project.storage.changing(_CHANGE, task) as change, store.locked(task):
        moved = _moved_inputs(last.document(id), store.get(id)) if last else {}
        for seed in seeds:
            table_id = str(seed.table_id)
            if table_id in moved and not change.catalog.find(seed.table_id):  # the user has renamed it
                seed = seed._replace(table_id=TableId.parse(moved[table_id]))
            _load(seed, last.seeds.get(table_id) if last else None, change, report)
        if last:
            saved = store.edit(id, update, _CHANGE, task).document
        else:
            saved = store.create(replace(new, name=store.free_name(new.name, task)), _CHANGE, task).document
        if not task.is_preview:
            record.write(project.path, saved.id)
    checks = sum(len(mapping.checks) for mapping in saved.outputs)
    summary = f"{saved.id}, {saved.language.label}, {counted(len(saved.outputs), 'table')}, {counted(checks, 'check')}"
    report.done.insert(0, Remark(subject("transformation", saved.name), summary))
    loaded = {str(seed.table_id) for seed in seeds}
    report.needed_tables = [id for id in project.storage.needed_tables(task, [saved]) if id not in loaded]
    return report


def _free_bucket(project: Services, name: str, task: Task) -> str:
    """A name under which neither bucket holds anything of the user's."""
    tables = (str(table.id) for table in project.storage.tables(task) if table.updated_by.description != _CHANGE)
    outputs = (m.destination for document in project.transformations.listing().documents for m in document.outputs)
    taken, name = {id.rpartition(".")[0].lower() for id in chain(tables, outputs)}, table_name_from(name).lstrip("-")
    names = chain([name], (f"{name}-{number}" for number in count(2)))
    return next(each for each in names if taken.isdisjoint([f"in.c-{each}".lower(), f"out.c-{each}".lower()]))


def _moved_inputs(last: Transformation, own: Transformation) -> dict[str, str]:
    """The table that each input reads now, by the one that it read."""
    sources = {mapping.destination: mapping.source for mapping in own.inputs}
    return {m.source: sources[m.destination] for m in last.inputs if m.destination in sources}


def _load(seed: Seed, last_description: str | None, change: Change, report: Report) -> None:
    old, title = change.catalog.find(seed.table_id), subject("seed", seed.table_id.name)
    if old and old.updated_by.description != _CHANGE:
        report.leave_out(
            title, f"You have changed {old.id}, so it stays. Delete it and import again to get dbt's rows."
        )
        return
    is_own_text = old and old.description not in ("", last_description)
    description = old.description if old and is_own_text else seed.description
    try:
        with explained():
            table = change.load(seed.table_id, seed.relation, Load(), description=description)
    except SqlError as error:
        raise InvalidInput(f"{title} cannot be loaded, so nothing was imported. {error}") from error
    report.done.append(Remark(title, f"{table.id}, {counted(table.row_count, 'row')}"))
