"""Tables from a database into Storage, and from Storage into a database."""

from msgspec.structs import replace

from tablemill.api.operation import Operation
from tablemill.api.operations.files import LinkFile
from tablemill.api.services import Services
from tablemill.api.transfers import load_table, reload_table
from tablemill.model.names import TableId
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Table
from tablemill.model.task import Task
from tablemill.model.transfers import DatabaseLink, Destination, Source, Written
from tablemill.storage.catalog import Catalog
from tablemill.storage.parts import rows_of


class LoadTable(Operation[Table], frozen=True):
    """Creates or replaces a table with a database's table, or with the rows of a query. The database is only read.

    With a watermark, a reload reads only the rows from that column's last value on. So does the same load again.
    """

    table_id: str
    connection: str  # its name or id
    source: Source
    linked: bool = False  # then every update asks the database
    watermark: str = ""  # a column that only rises, such as a number or the time of a row's last change
    primary_key: tuple[str, ...] = ()  # with a watermark, by default that of the source

    def perform(self, project: Services, task: Task) -> Table:
        table_id = TableId.parse(self.table_id)
        link = DatabaseLink(project.connections.find(self.connection).id, self.source, 0, self.linked, self.watermark)
        with project.database.reading(task) as cursor:
            old = Catalog(cursor).find(table_id)
        if (earlier := old and old.database) and (earlier.connection, earlier.source) == (link.connection, link.source):
            link = replace(link, renamed=earlier.renamed)
        if not (old and earlier and self.continues(old, link.connection)):
            return load_table(project, table_id, link, self.primary_key, task)
        table = reload_table(project, old, earlier, None, task)
        return table if earlier.linked == self.linked else LinkFile(self.table_id, self.linked).perform(project, task)

    def continues(self, old: Table, connection_id: str) -> bool:
        """Whether it is the load that made `old`. Starting afresh would lose rows that the database no longer has."""
        if not (self.watermark and (link := old.database)):
            return False
        is_same = (link.connection, link.source, link.watermark.lower()) == (
            connection_id,
            self.source,
            self.watermark.lower(),
        )
        return is_same and {name.lower() for name in self.primary_key} in (set(), set(map(str.lower, old.primary_key)))


class WriteTable(Operation[Written], frozen=True):
    """Writes a table to a database, in one transaction. Undo does not reach there. A preview writes nothing.

    A table that exists is changed only if the destination's mode says how. It keeps its keys, indexes and grants.
    """

    table_id: str
    connection: str  # its name or id
    destination: Destination  # its fallback key is the table's own

    def perform(self, project: Services, task: Task) -> Written:
        server = project.connections.open(project.connections.find(self.connection).id, task)
        with project.database.reading(task) as cursor:
            table = Catalog(cursor).get(TableId.parse(self.table_id))
            query = f"SELECT {', '.join(quote_name(column.name) for column in table.columns)} FROM {rows_of(table)}"
            destination = replace(self.destination, fallback_key=table.primary_key)
            written = server.write(cursor, query, destination, task)
        task.changes.servers.append(f"Wrote {written.summary(destination, server.name)}.")
        return written
