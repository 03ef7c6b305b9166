"""`tablemill transformation`: definitions."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tablemill.api import Project
from tablemill.api.transformations import read_text
from tablemill.cli.console import HERE, ConfigIdOption, ProjectOption, aligned, console, noun
from tablemill.cli.describe import transformation_data, transformation_summary
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.mappings import OutputMapping, check_mappings, parse_storage_json
from tablemill.model.markers import format_script, parse_script
from tablemill.model.names import default_output
from tablemill.model.operations import apply_operations
from tablemill.model.stored_files import split_storage_json
from tablemill.model.transformation import Transformation

app = noun("Transformations.")

ScriptOption = Annotated[
    Path | None, Option("--sql-file", "--script-file", help="The script, with or without markers.")
]
BackendOption = Annotated[Language | None, Option(help="The dialect of SQL, or Python or R.", show_default="duckdb")]
ComponentOption = Annotated[str | None, Option(help="Keboola's name for the backend, in place of --backend.")]
StorageOption = Annotated[str | None, Option(help="All mappings, as Keboola's JSON or @file.")]
DescriptionOption = Annotated[str | None, Option(help="What the transformation is for.")]
GroupOption = Annotated[str | None, Option("--folder", help="The folder that the window lists it in.")]
TimeoutOption = Annotated[int | None, Option(help="Seconds that one statement may take.", show_default="7200")]
PackageOption = Annotated[list[str] | None, Option(help="A package that Python or R needs. These replace the others.")]
DryRunOption = Annotated[bool, Option("--dry-run", help="Show the result without saving it.")]


@app.command()
def create(
    name: Annotated[str, Option()],
    script: ScriptOption = None,
    backend: BackendOption = None,
    component_id: ComponentOption = None,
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
    backend = _backend(backend, component_id)
    with Project(folder) as project:
        settings = {"language": backend, "description": description, "folder": group, "query_timeout": query_timeout}
        document = _changed(project.transformations.draft(name), script, storage, package, **settings)
        proposed = (OutputMapping(table, str(default_output(name, table))) for table in created_table or ())
        document = replace(document, outputs=(*document.outputs, *proposed))
        check_mappings(document.inputs, document.outputs)
        if not dry_run:
            project.transformations.create(document)
    console.answer(transformation_data(document), _text(document) if dry_run else f"Created {document.id}")


@app.command()
def edit(
    config_id: ConfigIdOption,
    script: ScriptOption = None,
    storage: StorageOption = None,
    name: str | None = None,
    backend: BackendOption = None,
    description: DescriptionOption = None,
    group: GroupOption = None,
    query_timeout: TimeoutOption = None,
    package: PackageOption = None,
    op: Annotated[list[str] | None, Option(help="One of kbagent's edit operations, as JSON.")] = None,
    op_file: Annotated[Path | None, Option(help="A JSON list of operations.")] = None,
    change_description: Annotated[str, Option(help="Kept with the new version.")] = "Edited on the command line",
    dry_run: DryRunOption = False,
    folder: ProjectOption = HERE,
) -> None:
    """Change a transformation. What is not named stays."""
    with Project(folder) as project:
        base = project.transformations.get(config_id)
        settings = {"name": name, "description": description, "folder": group, "query_timeout": query_timeout}
        document = _changed(base, script, storage, package, language=backend, **settings)
        document = apply_operations(document, [*(op or ()), *([read_text(op_file)] if op_file else ())])
        if dry_run:
            console.answer(transformation_data(document), _text(document))
            return
        document, version, clashes = project.transformations.save(base, document, change_description)
    if clashes:
        raise InvalidInput(f"Another program changed its {' and '.join(clashes)} at the same moment. Try again.")
    console.answer(transformation_data(document) | {"version": version}, f"Saved {document.id} as version {version}")


@app.command("list")
def list_all(folder: ProjectOption = HERE) -> None:
    """List the transformations."""
    with Project(folder) as project:
        documents, damaged = project.transformations.listing()
    rows = [(document.id, document.name, document.folder, document.language.label) for document in documents]
    console.answer(
        [*map(transformation_summary, documents), *({"id": id, "error": why} for id, why in damaged.items())],
        "\n".join([aligned(["Id", "Name", "Folder", "Backend"], rows, "No transformations."), *damaged.values()]),
    )


@app.command()
def show(config_id: ConfigIdOption, folder: ProjectOption = HERE) -> None:
    """Show a transformation's mappings and script."""
    with Project(folder) as project:
        document = project.transformations.get(config_id)
    console.answer(transformation_data(document), _text(document))


@app.command()
def delete(config_id: ConfigIdOption, folder: ProjectOption = HERE) -> None:
    """Move a transformation to the trash."""
    with Project(folder) as project:
        project.transformations.delete(config_id)
    console.answer({"id": config_id}, f"Deleted {config_id}")


def _backend(backend: Language | None, component_id: str | None) -> Language | None:
    named = Language.of_component(component_id) if component_id else backend
    if backend and named is not backend:
        raise InvalidInput(f"{component_id} is not the component of {backend.label}. Give only one of them.")
    return named


def _changed(
    document: Transformation, script: Path | None, storage: str | None, packages: list[str] | None, **settings: Any
) -> Transformation:
    if packages:
        settings["packages"] = tuple(filter(None, packages))
    if script is not None:
        settings["blocks"] = parse_script(read_text(script))
    if storage is not None:
        json = read_text(Path(storage[1:])) if storage.startswith("@") else storage
        tables, (settings["input_files"], settings["output_files"]) = split_storage_json(json)
        settings["inputs"], settings["outputs"] = parse_storage_json(tables)
    return replace(document, **{name: value for name, value in settings.items() if value is not None})


def _text(document: Transformation) -> str:
    lines = [
        f"{document.name} ({document.id}, {document.language.label})",
        *filter(None, [document.description]),
        *(f"Input   {mapping.source} → {mapping.destination}" for mapping in document.inputs),
        *(f"Output  {mapping.source} → {mapping.destination}" for mapping in document.outputs),
        *(f"Input   files {mapping.label}" for mapping in document.input_files),
        *(f"Output  file {mapping.source}" for mapping in document.output_files),
        *(f"Package  {name}" for name in document.packages),
        *(f"Variable  {name} = {value}" for name, value in document.variables.items()),
        "",
        format_script(document.blocks, document.language),
    ]
    return "\n".join(lines).rstrip()
