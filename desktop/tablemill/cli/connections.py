"""`tablemill connection`: the databases that a project can reach."""

from typing import Annotated

import typer
from typer import Option

from tablemill.api import Project
from tablemill.api.operations.connections import AddConnection, EditConnection, TrustConnection
from tablemill.cli.console import HERE, ProjectOption, aligned, console, noun, opened
from tablemill.cli.documents import add_document_commands
from tablemill.model.addresses import without_password
from tablemill.model.connections import Connection, System
from tablemill.model.errors import InvalidInput

app = noun("Connections to databases.")
IdOption = Annotated[str, Option("--id", "--name", "--connection", help="The connection's name or id.")]
UrlOption = Annotated[str, Option(help=f"Such as {System.POSTGRESQL.example} or {System.SQLITE.example}.")]


@app.command()
def add(name: Annotated[str, Option()], url: UrlOption, description: str = "", folder: ProjectOption = HERE) -> None:
    """Add a connection. A password in the address goes to the keychain, and never into the project."""
    url, password = without_password(url)
    with opened(folder) as (project, task):
        added = project.apply(AddConnection(name, url, description), task).result.document
        _answer(added, f"Added {added.id}.{_stored(project, added, password)}")


@app.command()
def edit(id: IdOption, url: UrlOption, folder: ProjectOption = HERE) -> None:
    """Give a connection another address. A stored password does not follow it."""
    url, password = without_password(url)
    with opened(folder) as (project, task):
        saved = project.apply(EditConnection(project.connections.find(id).id, url), task).result.document
        _answer(saved, f"Saved {saved.id}.{_stored(project, saved, password)}")


@app.command()
def password(id: IdOption, forget: Annotated[bool, Option("--forget")] = False, folder: ProjectOption = HERE) -> None:
    """Ask for a connection's password, and keep it in the system's keychain."""
    with Project(folder) as project:
        connection = project.connections.find(id)
        typed = "" if forget else typer.prompt(f"Password for {connection.url}", hide_input=True, err=True)
        if not project.connections.set_password(connection, typed):
            raise InvalidInput(_without_keychain(connection))
    _answer(connection, "Forgot the password." if forget else "The password is in the keychain.")


@app.command()
def trust(id: IdOption, folder: ProjectOption = HERE) -> None:
    """Agree to the address of a connection that was made or changed somewhere else."""
    with opened(folder) as (project, task):
        connection = project.apply(TrustConnection(project.connections.find(id).id), task).result
    _answer(connection, f"{connection.name} may connect to {connection.url}")


@app.command()
def test(id: IdOption, folder: ProjectOption = HERE) -> None:
    """Connect, and say what answers."""
    with opened(folder) as (project, task):
        server = project.connections.open(project.connections.find(id).id, task)
        version = server.version(task)
    console.answer({"id": server.connection.id, "version": version}, f"Connected to {version}")


@app.command()
def tables(
    id: IdOption,
    schema: Annotated[str | None, Option(show_default="all")] = None,
    folder: ProjectOption = HERE,
) -> None:
    """List the tables and views of a database."""
    with opened(folder) as (project, task):
        server = project.connections.open(project.connections.find(id).id, task)
        found = [
            table for name in ([schema] if schema else server.schemas(task)) for table in server.tables(name, task)
        ]
    rows = [(table.schema, table.name, "view" if table.is_view else "table") for table in found]
    console.answer([table._asdict() for table in found], aligned(["Schema", "Name", "Kind"], rows, "No tables."))


@app.command("list")
def list_all(folder: ProjectOption = HERE) -> None:
    """List the connections. None is contacted."""
    with Project(folder) as project:
        connections, damaged = project.connections.listing()
        found = [
            {"id": each.id, "name": each.name, "url": each.url, "trusted": project.connections.trust.covers(each)}
            for each in connections
        ]
    rows = [(each["id"], each["name"], each["url"], "yes" if each["trusted"] else "no") for each in found]
    text = aligned(["Id", "Name", "Address", "Trusted"], rows, "No connections.")
    console.answer(found, "\n".join([text, *damaged.values()]))


def _stored(project: Project, connection: Connection, password: str) -> str:
    """Stores a password that was given, and says where it went."""
    if not password:
        return ""
    is_kept = project.connections.set_password(connection, password)
    return " The password is in the keychain." if is_kept else f" {_without_keychain(connection)}"


def _without_keychain(connection: Connection) -> str:
    return f"This computer has no keychain, so the password was not kept. Put it in {connection.password_variable}."


def _answer(connection: Connection, text: str) -> None:
    console.answer({"id": connection.id, "url": connection.url, "message": text}, text)


add_document_commands(app, "connection", "--id")
