"""How a table's columns are shown."""

from msgspec.structs import replace

from tablemill.api.operation import Operation
from tablemill.api.services import Services
from tablemill.model.column_formats import suits
from tablemill.model.errors import InvalidInput
from tablemill.model.formats import DisplayFormat
from tablemill.model.names import TableId
from tablemill.model.task import Task


class FormatColumn(Operation[None], frozen=True):
    """Sets how grids, pivots, charts and workbooks show a column. Its values stay as they are."""

    table_id: str
    column: str
    format: DisplayFormat | None = None  # Without one, the column is shown as its input is, or else by default.

    def perform(self, project: Services, task: Task) -> None:
        with project.storage.changing(f"Format of {self.column} in {self.table_id}", task) as change:
            table = change.catalog.get(TableId.parse(self.table_id))
            column = table.column(self.column)
            formats = {name: format for name, format in table.formats.items() if name != column.name}
            if self.format is not None:
                if not suits(self.format, column):
                    needed = "dates" if self.format.date else "numbers"
                    raise InvalidInput(f"That is a format for {needed}, and {column.name} holds none.")
                formats[column.name] = self.format
            change.put(replace(table, formats=formats))
