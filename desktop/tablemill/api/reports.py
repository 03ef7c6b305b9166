"""The store of reports, and what they show."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from tablemill.api.storage import Storage
from tablemill.model.documents import Saved
from tablemill.model.errors import InvalidInput
from tablemill.model.file_names import folded
from tablemill.model.reports import Report
from tablemill.model.task import Task
from tablemill.project.documents import DocumentStore
from tablemill.project.folder import ProjectFolder
from tablemill.project.history import History
from tablemill.project.reports import REPORTS

if TYPE_CHECKING:
    from tablemill.reports.contents import Evaluation


class Reports(DocumentStore[Report]):
    def __init__(self, folder: ProjectFolder, history: History, storage: Storage) -> None:
        super().__init__(REPORTS, folder, history)
        self._storage = storage

    def create(self, document: Report, description: str = "Created", task: Task | None = None) -> Saved[Report]:
        """A copy does not take the links of its original, since one file cannot hold two reports."""
        links = tuple(link for link in document.links if not self.linking_to(link.file))
        return super().create(replace(document, links=links), description, task)

    def linked(self, id: str) -> Report:
        """A report that has files to deliver."""
        if not (report := self.get(id)).links:
            raise InvalidInput(
                f"{report.name} has no linked file. Export it once, and choose to keep the file current."
            )
        return report

    def linking_to(self, file: str) -> Report | None:
        reports = self.listing().documents
        return next((each for each in reports for link in each.links if folded(link.file) == folded(file)), None)

    def users_of(self, table_ids: list[str]) -> list[str]:
        """The names of the reports that show one of these tables."""
        asked = set(map(str.lower, table_ids))
        return [each.name for each in self.listing().documents if asked & set(map(str.lower, each.table_ids))]

    def evaluation(self, report: Report, task: Task) -> "Evaluation":
        """Works out what the report shows. It need not be saved."""
        from tablemill.reports.contents import Evaluation

        tables = self._storage.tables(task)
        return Evaluation(report, tables, lambda table: self._storage.sheet(table, tables), task)
