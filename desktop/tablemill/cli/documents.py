"""The commands that every kind of document has: rename, copy, delete, and those about its versions and the trash."""

from collections.abc import Callable
from difflib import unified_diff
from typing import Annotated, Any

from typer import Option, Typer

from tablemill.api import Project
from tablemill.api.operations.documents import (
    CopyDocument,
    DeleteDocument,
    RenameDocument,
    RestoreDocument,
    RollBackDocument,
)
from tablemill.cli.console import HERE, ProjectOption, aligned, apply, console
from tablemill.model.documents import KindName

VersionOption = Annotated[int, Option(help="A number from `versions`.")]


def add_document_commands(
    app: Typer, kind: KindName, *id_flags: str, restored_data: Callable[[Any], object] = lambda each: {"id": each.id}
) -> None:
    """`restored_data` makes what `restore --json` prints of the document."""
    id_option = Option(*id_flags, help=f"The {kind}'s id.")
    force_option = Option("--force", help="Although others link to it.", hidden=kind != "shared code")

    @app.command(help=f"Give a {kind} another name. Its id stays.")
    def rename(id: Annotated[str, id_option], name: Annotated[str, Option()], folder: ProjectOption = HERE) -> None:
        version = apply(folder, RenameDocument(kind, id, name)).version
        console.answer({"id": id, "version": version}, f"Saved {id} as version {version}")

    @app.command(help=f"Copy a version to a new {kind}.")
    def copy(
        id: Annotated[str, id_option],
        name: Annotated[str, Option(help="The name of the copy.")],
        version: Annotated[int | None, Option(help="The version to copy.", show_default="the latest")] = None,
        folder: ProjectOption = HERE,
    ) -> None:
        new_id = apply(folder, CopyDocument(kind, id, name, version)).document.id
        console.answer({"id": new_id}, f"Created {new_id}")

    @app.command(help=f"List a {kind}'s versions, newest first.")
    def versions(id: Annotated[str, id_option], folder: ProjectOption = HERE) -> None:
        with Project(folder) as project:
            found = project.documents(kind).versions(id)
        rows = [(each.number, f"{each.saved_at.astimezone():%F %T}", each.description) for each in found]
        console.answer([each._asdict() for each in found], aligned(["Version", "Saved", "Change"], rows))

    @app.command(help="Compare two versions.")
    def diff(
        id: Annotated[str, id_option],
        version: VersionOption,
        to: Annotated[int | None, Option(help="The other version.", show_default="the latest")] = None,
        folder: ProjectOption = HERE,
    ) -> None:
        with Project(folder) as project:
            store = project.documents(kind)
            numbers = (version, to or store.versions(id)[0].number)
            old, new = (store.kind.as_text(store.version(id, number)).splitlines() for number in numbers)
        text = "\n".join(unified_diff(old, new, f"version {numbers[0]}", f"version {numbers[1]}", lineterm=""))
        console.answer({"diff": text}, text or "They are the same.")

    @app.command(help="Make an old version the newest. Those between stay in the history.")
    def rollback(id: Annotated[str, id_option], version: VersionOption, folder: ProjectOption = HERE) -> None:
        newest = apply(folder, RollBackDocument(kind, id, version)).version
        console.answer({"id": id, "version": newest}, f"Saved {id} as version {newest}")

    @app.command(help=f"Move a {kind} to the trash. `restore` brings it back.")
    def delete(
        id: Annotated[str, id_option], force: Annotated[bool, force_option] = False, folder: ProjectOption = HERE
    ) -> None:
        apply(folder, DeleteDocument(kind, id, force))
        console.answer({"id": id}, f"Deleted {id}")

    @app.command(help="List what is in the trash.")
    def trash(folder: ProjectOption = HERE) -> None:
        with Project(folder) as project:
            found = project.documents(kind).trash()
        rows = [(each.id, each.name, f"{each.deleted_at.astimezone():%F %T}") for each in found]
        text = aligned(["Id", "Name", "Deleted"], rows, "The trash is empty.")
        console.answer([each._asdict() for each in found], text)

    @app.command(help=f"Bring the last deleted {kind} of that id back from the trash, with its versions.")
    def restore(id: Annotated[str, id_option], folder: ProjectOption = HERE) -> None:
        document = apply(folder, RestoreDocument(kind, id)).document
        console.answer(restored_data(document), f"Restored {document.id}")
