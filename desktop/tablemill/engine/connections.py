"""The one way to a database. A connection that this user did not make is asked about first."""

from tablemill.databases.passwords import password_of
from tablemill.databases.server import Server, server_for
from tablemill.engine.executors.process.consent import consent_of
from tablemill.model.connections import Connection
from tablemill.model.errors import InvalidInput
from tablemill.model.questions import Question
from tablemill.model.task import Task
from tablemill.project.connections import TrustedConnections, read_connection
from tablemill.project.folder import ProjectFolder
from tablemill.storage.database import Database


def open_server(database: Database, connection_id: str, task: Task) -> Server:
    """It may wait for the user's answer, so call it before Storage is locked. It does not contact the server yet."""
    folder = ProjectFolder(database.folder)
    connection, trusted = read_connection(folder, connection_id), TrustedConnections(folder)
    if not trusted.covers(connection):
        ask = consent_of(database).ask if task.is_attended else None
        question = about_connection(connection, trusted.address_of(connection))
        if not (ask and ask(question, task)):
            command = f"tablemill connection trust --id {connection.id}"
            advice = "" if ask else f" To agree, use it once in the window, or run: {command}"
            raise InvalidInput(f"{connection.name} was not used. {question.text}{advice}")
        trusted.add(connection)
    return server_for(connection, password_of(connection), folder.path)


def about_connection(connection: Connection, earlier_url: str | None) -> Question:
    if earlier_url:
        text = f"Its address has changed from {earlier_url} to {connection.url}."
    else:
        text = f"You have not used this connection before. It leads to {connection.url}."
    if not connection.system.is_file:
        text += f" The server there gets the password in {connection.password_variable}, if that is set."
    text += " Updates and flows can then read from it, and write your tables to it."
    return Question(f"Use {connection.name}?", text, "Connect")
