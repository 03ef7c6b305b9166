"""What a report needs of Storage and does not find there. It takes only the list of tables, and reads no rows."""

from collections.abc import Iterable

from tablemill.model.errors import NotFound
from tablemill.model.names import match_name
from tablemill.model.reports import DataPart, Report, ReportFilter, mention
from tablemill.model.tables import Column, Table


class ReportTables:
    """The tables of Storage, as the parts and filters of one report find them."""

    def __init__(self, report: Report, tables: Iterable[Table]) -> None:
        self._report, self._tables = report, {str(table.id): table for table in tables}

    def find(self, table_id: str) -> Table | None:
        return self._tables.get(table_id) or self._tables.get(match_name(table_id, self._tables) or "")

    @property
    def every(self) -> list[Table]:
        return list(self._tables.values())

    @property
    def used(self) -> list[Table]:
        return list(filter(None, map(self.find, self._report.table_ids)))

    def of_part(self, part: DataPart) -> Table:
        """Its table, if that has every column that the part names."""
        if (table := self.find(part.table)) is None:
            raise NotFound.among("table", part.table, self._tables)
        names = [column.name for column in table.columns]
        for name in (*part.column_names, *(each.column for each in part.where)):
            if name not in names:
                raise NotFound.among(f"column of {table.id} called", name, names)
        return table

    def of_filter(self, filter: ReportFilter) -> tuple[Table, Column]:
        """The table whose dates decide a window. A filter that reaches nothing would show more than it says."""
        is_named = filter.last and filter.table
        for table in [self.find(filter.table)] if is_named else self.used:
            if table and (column := column_in(table, filter.column)):
                return table, column
        owner = f"{filter.table} is gone or has no" if is_named else "No table of the report has the"
        raise NotFound(f'{owner} column "{filter.column}".')

    def problems(self) -> list[str]:
        found = []
        for part in self._report.data_parts():
            try:
                self.of_part(part)
            except NotFound as error:
                found.append(problem_of(part, str(error)))
        for each in self._report.filters:
            try:
                if each.narrows and not found:
                    self.of_filter(each)
            except NotFound as error:
                found.append(problem_of(each, str(error)))
        return found


def column_in(table: Table, name: str) -> Column | None:
    """A filter for the whole report reaches a column whatever the case of its name."""
    columns = {column.name: column for column in table.columns}
    return columns.get(match_name(name, columns) or "")


def problem_of(subject: DataPart | ReportFilter, why: str) -> str:
    if isinstance(subject, ReportFilter):
        return f'The filter "{subject}" cannot be applied. {why}'
    return f"{mention(subject)} cannot be shown. {why}"
