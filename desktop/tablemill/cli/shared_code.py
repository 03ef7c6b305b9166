"""`tablemill shared-code`: snippets that transformations link to."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from tablemill.api import Project
from tablemill.api.transformations import read_text
from tablemill.cli.console import HERE, ConfigIdOption, ProjectOption, aligned, console, noun
from tablemill.model import edits
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.shared_code import holding, link_to, snippet_sql, users_of
from tablemill.model.transformation import Block, Code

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
    with Project(folder) as project:
        snippet = holding(replace(project.shared_code.draft(name), language=backend), read_text(script))
        project.shared_code.create(snippet)
    console.answer({"id": snippet.id}, f"Created {snippet.id}")


@app.command()
def edit(id: IdOption, script: FileOption, folder: ProjectOption = HERE) -> None:
    """Change shared code, and with it every transformation that links to it."""
    with Project(folder) as project:
        base = project.shared_code.get(id)
        project.shared_code.save(base, holding(base, read_text(script)), "Edited on the command line")
        users = _users(project, id)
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
    with Project(folder) as project:
        snippet, base = project.shared_code.get(id), project.transformations.get(config_id)
        if snippet.language is not base.language:
            raise InvalidInput(f"{id} is for {snippet.language.label}, but {config_id} is for {base.language.label}.")
        edited = base if base.blocks else edits.insert_block(base, Block("Block 1"))
        code = Code(snippet.name, snippet_sql(snippet)) if as_copy else link_to(snippet)
        project.transformations.save(
            base, edits.insert_code(edited, code, edited.blocks[-1].key), f"Insert {snippet.name}"
        )
    console.answer({"id": config_id}, f"Added {snippet.name} to {config_id}")


@app.command()
def delete(
    id: IdOption,
    force: Annotated[bool, Option("--force", help="Although transformations link to it.")] = False,
    folder: ProjectOption = HERE,
) -> None:
    """Move shared code to the trash."""
    with Project(folder) as project:
        if (users := _users(project, id)) and not force:
            raise InvalidInput(
                f"{id} is used by {', '.join(users)}, which would fail without it. Add --force to go on."
            )
        project.shared_code.delete(id)
    console.answer({"id": id}, f"Deleted {id}")


def _users(project: Project, id: str) -> list[str]:
    return [document.id for document in users_of(id, project.transformations.listing().documents)]
