"""The reports' share of an update or a flow: which linked files are due, and writing them from sound data only."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from tablemill.api.services import Services
from tablemill.engine.updates.graph import Graph
from tablemill.model.deliveries import ReportState
from tablemill.model.reports import Report
from tablemill.model.tables import Table
from tablemill.model.task import Task
from tablemill.model.updates import DueReport, UpdateItem, UpdateOutcome
from tablemill.reports.problems import ReportTables


class ReportUpdates:
    def __init__(self, project: Services, task: Task) -> None:
        self._project, self._task = project, task
        reports, damaged = project.reports.listing()
        self._reports = [report for report in reports if report.links]
        self.damaged = [UpdateItem(id, id, UpdateOutcome.NOT_DELIVERED, why) for id, why in damaged.items()]

    def due(self, graph: Graph, changing: Collection[str]) -> list[DueReport]:
        """`changing` has the ids of the transformations that are to run and of the tables that are to be reloaded."""
        (tables, states), found = self._look(), []
        for report in self._reports:
            if (state := states[report.id]).is_due:
                found.append(DueReport(report.id, report.name, state.label, state.explanation))
            elif not origins_of(report, tables, graph).isdisjoint(changing):
                found.append(DueReport(report.id, report.name, "waiting", "Its data is out of date."))
        return found

    def deliver_due(self, graph: Graph, failures: Mapping[str, str]) -> list[UpdateItem]:
        """`failures` has the name of each transformation or table whose update did not go well, by its id."""
        tables, states = self._look()
        return [self.deliver(each, tables, graph, failures) for each in self._reports if states[each.id].is_due]

    def deliver(self, report: Report, tables: Sequence[Table], graph: Graph, failures: Mapping[str, str]) -> UpdateItem:
        def item(text: str, went_well: bool = False) -> UpdateItem:
            outcome = UpdateOutcome.DELIVERED if went_well else UpdateOutcome.NOT_DELIVERED
            return UpdateItem(report.id, report.name, outcome, text)

        origins = set(map(str.lower, origins_of(report, tables, graph)))
        if cause := next((name for id, name in failures.items() if id.lower() in origins), None):
            return item(f"It depends on {cause}, which was not updated, so its files stay as they were.")
        done = self._project.deliveries.deliver(report, self._task)
        if done.held_back:
            hint = f"Or run: report deliver --config-id {report.id} --overwrite"
            return replace(item(f"{done} Overwrite it on the report's page.", done.went_well), command_hint=hint)
        return item(str(done), done.went_well)

    def _look(self) -> tuple[list[Table], dict[str, ReportState]]:
        if not self._reports:
            return [], {}
        tables = self._project.storage.tables(self._task)
        return tables, self._project.deliveries.states(self._reports, tables)


def origins_of(report: Report, tables: Sequence[Table], graph: Graph) -> set[str]:
    """The ids of all the tables and transformations that a report's data comes from."""
    found, waiting, stored = set[str](), list(report.table_ids), ReportTables(report, tables)
    while waiting:
        table = stored.find(table_id := waiting.pop())
        if (table_id := str(table.id) if table else table_id) in found:
            continue
        writers = graph.with_upstream(graph.writers.get(table_id, ())) - found
        found |= {table_id, *writers}
        waiting += [source for id in writers for source in graph.access[id].sources]
        if table and table.alias:
            waiting.append(str(table.alias.source))
        if table and (last_writer := table.updated_by.transformation_id) and last_writer not in graph.access:
            found.add(last_writer)  # The graph does not know one whose files are damaged.
    return found
