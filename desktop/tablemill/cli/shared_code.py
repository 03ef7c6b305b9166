"""`tablemill shared-code`: snippets that transformations link to."""

from pathlib import Path
from typing import Annotated

from typer import Option

from tablemill.api import Project
from tablemill.api.operations.transformations import CreateSharedCode, EditSharedCode, InsertSharedCode
from tablemill.cli.console import HERE, ConfigIdOption, ProjectOption, aligned, apply, console, noun, opened
from tablemill.cli.documents import add_document_commands
from tablemill.model.languages import Language
from tablemill.model.shared_code import users_of
from tablemill.project.textfiles import read_text

app = noun("Snippets that transformations share.")
IdOption = Annotated[str, Option("--id", help="The shared code's id.")]
FileOption = Annotated[Path, Option("--sql-file", "--script-file", help="Its text.")]


@app.command()
def create(
    name: Annotated[str, Option()],
    script: FileOption,
    backend: Language = Language.DUCKDB,
    folder: ProjectOption = HERE,
) -> None:
    """Create shared code."""
    snippet = apply(folder, CreateSharedCode(name, read_text(script), backend)).document
    console.answer({"id": snippet.id}, f"Created {snippet.id}")


@app.command()
def edit(id: IdOption, script: FileOption, folder: ProjectOption = HERE) -> None:
    """Change shared code, and with it every transformation that links to it."""
    with opened(folder) as (project, task):
        project.apply(EditSharedCode(id, read_text(script), "Edited on the command line"), task)
        users = [document.id for document in users_of(id, project.transformations.listing().documents)]
    console.answer({"id": id, "used_by": users}, f"Saved {id}. It is used by: {', '.join(users) or 'nothing'}")


@app.command("list")
def list_all(folder: ProjectOption = HERE) -> None:
    """List the shared code and who uses it."""
    with Project(folder) as project:
        (snippets, damaged), documents = project.shared_code.listing(), project.transformations.listing().documents
    found = [
        {"id": s.id, "name": s.name, "backend": s.language, "used_by": [d.id for d in users_of(s.id, documents)]}
        for s in snippets
    ]
    rows = [(each["id"], each["name"], each["backend"], ", ".join(each["used_by"])) for each in found]
    console.answer(
        found, "\n".join([aligned(["Id", "Name", "Backend", "Used by"], rows, "No shared code."), *damaged.values()])
    )


@app.command()
def insert(
    id: IdOption,
    config_id: ConfigIdOption,
    as_copy: Annotated[bool, Option("--copy", help="Insert its text, which later edits will not reach.")] = False,
    folder: ProjectOption = HERE,
) -> None:
    """Add shared code to the end of a transformation."""
    added = apply(folder, InsertSharedCode(config_id, id, as_copy)).document.blocks[-1].codes[-1]
    console.answer({"id": config_id}, f"Added {added.name} to {config_id}")


add_document_commands(app, "shared code", "--id")
