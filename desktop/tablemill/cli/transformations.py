"""`tablemill transformation`: definitions."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tablemill.api import Project
from tablemill.api.operations.jobs import InstallPackages, TrustScript
from tablemill.api.operations.transformations import CreateTransformation, EditTransformation
from tablemill.cli.comparisons import LimitOption, differing_rows, show_comparisons
from tablemill.cli.console import (
    HERE,
    ConfigIdOption,
    DryRunOption,
    ProjectOption,
    VarOption,
    aligned,
    apply,
    console,
    noun,
    opened,
)
from tablemill.cli.documents import add_document_commands
from tablemill.model.errors import InvalidInput, TablemillError
from tablemill.model.jobs import ProblemError
from tablemill.model.kbagent import parse_kbagent_edits
from tablemill.model.languages import Language
from tablemill.model.mappings import parse_storage_json
from tablemill.model.markers import format_script
from tablemill.model.stored_files import split_storage_json
from tablemill.model.transformation import Transformation, storage_object
from tablemill.model.variables import parse_assignments
from tablemill.project.textfiles import read_text

app = noun("Transformations.")

ScriptOption = Annotated[
    Path | None, Option("--sql-file", "--script-file", help="The script, with or without markers.")
]
BackendOption = Annotated[
    Language | None, Option(help="The dialect of SQL, or Python, R or OpenRefine.", show_default="duckdb")
]
ComponentOption = Annotated[str | None, Option(help="Keboola's name for the backend, in place of --backend.")]
StorageOption = Annotated[str | None, Option(help="All mappings, as Keboola's JSON or @file.")]
DescriptionOption = Annotated[str | None, Option(help="What the transformation is for.")]
GroupOption = Annotated[str | None, Option("--folder", help="The folder that the window lists it in.")]
TimeoutOption = Annotated[int | None, Option(help="Seconds that one statement may take.", show_default="7200")]
ConnectionOption = Annotated[
    str | None, Option(help="Run it on this connection, in that server's SQL. An empty name means this computer.")
]
PackageOption = Annotated[list[str] | None, Option(help="A package that Python or R needs. These replace the others.")]


class HasProblems(TablemillError):
    code = "has_problems"


@app.command()
def create(
    name: Annotated[str, Option()],
    script: ScriptOption = None,
    backend: BackendOption = None,
    component_id: ComponentOption = None,
    connection: ConnectionOption = None,
    storage: StorageOption = None,
    created_table: Annotated[list[str] | None, Option(help="Map this table to out.c-<name>.<table>.")] = None,
    description: DescriptionOption = None,
    group: GroupOption = None,
    query_timeout: TimeoutOption = None,
    package: PackageOption = None,
    dry_run: DryRunOption = False,
    folder: ProjectOption = HERE,
) -> None:
    """Create a transformation."""
    settings = _settings(
        script, storage, package, connection=connection, description=description, query_timeout=query_timeout
    )
    language = _backend(backend, component_id)
    request = CreateTransformation(name, tuple(created_table or ()), language=language, folder=group, **settings)
    document = apply(folder, request, dry_run).document
    console.answer(_data(document), _text(document) if dry_run else f"Created {document.id}")


@app.command()
def edit(
    config_id: ConfigIdOption,
    script: ScriptOption = None,
    storage: StorageOption = None,
    name: str | None = None,
    backend: BackendOption = None,
    connection: ConnectionOption = None,
    description: DescriptionOption = None,
    group: GroupOption = None,
    query_timeout: TimeoutOption = None,
    package: PackageOption = None,
    skip_selects: Annotated[bool | None, Option(help="Pass over statements that begin with SELECT.")] = None,
    literal_braces: Annotated[bool | None, Option(help="{{ name }} is text unless it is a variable.")] = None,
    keep_last_in_manifests: Annotated[bool | None, Option(help="Of a repeated key, keep one row.")] = None,
    op: Annotated[list[str] | None, Option(help="One of kbagent's edit operations, as JSON.")] = None,
    op_file: Annotated[Path | None, Option(help="A JSON list of operations.")] = None,
    change_description: Annotated[str, Option(help="Kept with the new version.")] = "Edited on the command line",
    dry_run: DryRunOption = False,
    folder: ProjectOption = HERE,
) -> None:
    """Change a transformation. What is not named stays."""
    settings = _settings(script, storage, package, description=description, query_timeout=query_timeout)
    settings |= {"connection": connection, "skip_selects": skip_selects, "literal_braces": literal_braces}
    settings["keep_last_in_manifests"] = keep_last_in_manifests
    edits = parse_kbagent_edits([*(op or ()), *([read_text(op_file)] if op_file else ())])
    request = EditTransformation(config_id, name, edits, change_description, language=backend, folder=group, **settings)
    document, version, _ = apply(folder, request, dry_run)
    text = _text(document) if dry_run else f"Saved {document.id} as version {version}"
    console.answer(_data(document) | {"version": version}, text)


@app.command("list")
def list_all(folder: ProjectOption = HERE) -> None:
    """List the transformations."""
    with Project(folder) as project:
        documents, damaged = project.transformations.listing()
    rows = [(document.id, document.name, document.folder, document.language.label) for document in documents]
    console.answer(
        [*map(_summary, documents), *({"id": id, "error": why} for id, why in damaged.items())],
        "\n".join([aligned(["Id", "Name", "Folder", "Backend"], rows, "No transformations."), *damaged.values()]),
    )


@app.command()
def show(config_id: ConfigIdOption, folder: ProjectOption = HERE) -> None:
    """Show a transformation's mappings and script."""
    with Project(folder) as project:
        document = project.transformations.get(config_id)
    console.answer(_data(document), _text(document))


@app.command()
def check(config_id: ConfigIdOption, folder: ProjectOption = HERE) -> None:
    """Find a transformation's problems without running it."""
    with opened(folder) as (project, task):
        findings = project.catalog.check(project.transformations.get(config_id), task).findings
    if errors := [str(finding.problem) for finding in findings if finding.is_error]:
        raise HasProblems("\n".join(errors))
    notes = [str(finding.problem) for finding in findings]
    console.answer({"id": config_id, "notes": notes}, "\n".join(["No problems.", *notes]))


@app.command()
def changes(
    config_id: ConfigIdOption,
    var: VarOption = None,
    value_set: Annotated[str, Option(help="A named set of values.")] = "",
    limit: LimitOption = 20,
    folder: ProjectOption = HERE,
) -> None:
    """Show what a run would change, and publish nothing. It fails if the run would."""
    with opened(folder) as (project, task):
        document = project.transformations.get(config_id)
        values = document.values(value_set, parse_assignments(var or ()))
        with closing(project.changes.preview(document, task, values)) as report:
            if report.problem:
                raise ProblemError(report.problem)
            show_comparisons(report, limit, task)


@app.command("move-to-spark")
def move_to_spark(
    config_id: ConfigIdOption,
    connection: Annotated[str, Option(help="The name of a connection to Spark.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Translate and compare, but do not move it.")] = False,
    folder: ProjectOption = HERE,
) -> None:
    """Translate it to Spark SQL and run it on a cluster from now on, if both give the same tables on today's rows."""
    from tablemill.api.operations.spark import MoveToSpark
    from tablemill.model.spark_moves import SIDES, ResultsDiffer

    try:
        moved = apply(folder, MoveToSpark(config_id, connection), dry_run)
    except ResultsDiffer as refusal:
        tables = (f"{table}\n{differing_rows(table.rows[:20], SIDES)}" for table in refusal.tables if not table.is_same)
        refusal.args = ("\n\n".join([str(refusal), *tables]).strip(),)
        raise
    codes = (f"-- {code.name}{' (a step)' * code.is_step}\n{code.after.strip()}\n" for code in moved.codes)
    ending = f"It can be moved to {connection}." if dry_run else f"Moved to {connection}. `rollback` takes it back."
    console.answer(moved, "\n".join([*codes, *map(str, moved.tables), *moved.notes, ending]))


@app.command()
def install(config_id: ConfigIdOption, folder: ProjectOption = HERE) -> None:
    """Download the packages that a Python or R transformation declares, into the project."""
    names = apply(folder, InstallPackages(config_id))
    console.answer({"installed": names}, f"Installed {', '.join(names)}" if names else "No package is missing.")


@app.command()
def trust(config_id: ConfigIdOption, dry_run: DryRunOption = False, folder: ProjectOption = HERE) -> None:
    """Show Python, R or SQL for a server, and trust it as it is now, so that schedules and previews may run it."""
    script = apply(folder, TrustScript(config_id), dry_run)
    verdict = (
        "Nothing was trusted. To trust this script, leave out --dry-run." if dry_run else "This script is trusted."
    )
    console.answer({"id": config_id, "script": script, "trusted": not dry_run}, f"{script}\n\n{verdict}")


add_document_commands(app, "transformation", "--config-id")


def _backend(backend: Language | None, component_id: str | None) -> Language | None:
    named = Language.of_component(component_id) if component_id else backend
    if backend and named is not backend:
        raise InvalidInput(f"{component_id} is not the component of {backend.label}. Give only one of them.")
    return named


def _settings(script: Path | None, storage: str | None, packages: list[str] | None, **settings: Any) -> dict[str, Any]:
    """The fields of a request for the options that were given."""
    settings["script"] = read_text(script) if script else None
    if packages:
        settings["packages"] = tuple(filter(None, packages))
    if storage is not None:
        from tablemill.model.server_runs import split_server_tables

        json = read_text(Path(storage[1:])) if storage.startswith("@") else storage
        json, (settings["server_inputs"], settings["server_outputs"]) = split_server_tables(json)
        tables, (settings["input_files"], settings["output_files"]) = split_storage_json(json)
        settings["inputs"], settings["outputs"] = parse_storage_json(tables)
    return settings


def _summary(document: Transformation) -> dict[str, object]:
    fields = {"id": document.id, "name": document.name, "folder": document.folder}
    return fields | {
        "backend": document.language,
        "connection": document.connection,
        "description": document.description,
    }


def _data(document: Transformation) -> dict[str, object]:
    return _summary(document) | {
        "variables": document.variables,
        "value_sets": document.value_sets,
        "query_timeout": document.query_timeout,
        "skip_selects": document.skip_selects,
        "literal_braces": document.literal_braces,
        "keep_last_in_manifests": document.keep_last_in_manifests,
        "packages": document.packages,
        "storage": storage_object(document),
        "blocks": [
            {
                "name": block.name,
                "disabled": block.disabled,
                "codes": [{"name": c.name, "disabled": c.disabled, "script": c.script} for c in block.codes],
            }
            for block in document.blocks
        ],
    }


def _text(document: Transformation) -> str:
    lines = [
        f"{document.name} ({document.id}, {document.language.label})",
        *([f"Runs on {document.connection}"] if document.connection else []),
        *filter(None, [document.description]),
        *(f"Input   {mapping.source} → {mapping.destination}" for mapping in document.inputs),
        *(f"Output  {mapping.source} → {mapping.destination}" for mapping in document.outputs),
        *(f"Input   {mapping.table} on the server → {mapping.destination}" for mapping in document.server_inputs),
        *(f"Output  {mapping.source} → {mapping.table} on the server" for mapping in document.server_outputs),
        *(f"Input   files {mapping.label}" for mapping in document.input_files),
        *(f"Output  file {mapping.source}" for mapping in document.output_files),
        *(f"Package  {name}" for name in document.packages),
        *(f"Variable  {name} = {value}" for name, value in document.variables.items()),
        "",
        format_script(document.blocks, document.language),
    ]
    return "\n".join(lines).rstrip()
