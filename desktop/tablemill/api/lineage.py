"""The tables, transformations and reports of a project as one graph, and where each column comes from and goes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from tablemill.api.services import Services
from tablemill.engine.resolving import resolve
from tablemill.model.errors import NotFound
from tablemill.model.lineage import ROWS, ColumnLineage, ColumnRef, ReportUse
from tablemill.model.names import match_name
from tablemill.model.reports import TablePart, title_of
from tablemill.model.shared_code import linked
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation

if TYPE_CHECKING:
    from tablemill.engine.lineage import Columns

TABLE, TRANSFORMATION, REPORT = "table", "transformation", "report"


class Item(NamedTuple):
    kind: str
    id: str


class Lineage:
    """The graph of the project at the moment that this was made. It runs nothing and reads no rows."""

    def __init__(
        self,
        project: Services,
        task: Task | None = None,
        documents: Sequence[Transformation] | None = None,
        snippets: Sequence[Transformation] | None = None,
        with_files: bool = True,  # else it looks at no linked file, and reports have no state
    ) -> None:
        """A caller that has listed the transformations and the shared code can pass them."""
        documents = project.transformations.listing().documents if documents is None else documents
        self._snippets = project.shared_code.listing().documents if snippets is None else snippets
        survey = project.updates.survey(task, documents, self._snippets, with_files)
        self._graph, self.states = survey.graph, survey.states
        self.documents = {document.id: document for document in documents}
        self.tables = {str(table.id): table for table in project.storage.tables(task)}
        self.links = [(Item(TABLE, str(t.alias.source)), Item(TABLE, id)) for id, t in self.tables.items() if t.alias]
        for id, access in self._graph.access.items():
            self.links += [(Item(TABLE, table_id), Item(TRANSFORMATION, id)) for table_id in access.reads]
            self.links += [
                (Item(TRANSFORMATION, id), Item(TABLE, table_id)) for table_id in (*access.writes, *access.feeds)
            ]
            earlier = self._graph.direct_needs(id)
            self.links += [(Item(TRANSFORMATION, w), Item(TRANSFORMATION, id)) for w in earlier]
        self._reports = reports = project.reports.listing().documents
        self.reports = project.deliveries.states(reports, list(self.tables.values())) if reports and with_files else {}
        for report in reports:
            shown = dict.fromkeys(match_name(id, self.tables) or id for id in report.table_ids)
            self.links += [(Item(TABLE, table_id), Item(REPORT, report.id)) for table_id in shown]
        named = (item.id for link in self.links for item in link if item.kind == TABLE)
        self.table_ids = list(dict.fromkeys([*self.tables, *named]))  # with those that do not exist yet
        self._outdated = self._beyond([Item(TRANSFORMATION, id) for id, s in self.states.items() if s.reasons], True)
        self._changed_files = set(survey.changed_files)

    def state(self, item: Item) -> str:
        """Whether it is up to date, in a few words. A table that no transformation writes has no state."""
        if item.kind == TRANSFORMATION:
            return self.states[item.id].label
        if item.kind == REPORT:
            words = self.reports[item.id].label
            is_behind = item in self._outdated or any(i.id in self._changed_files for i in self._beyond([item], False))
            return "waiting" if words == "delivered" and is_behind else words
        is_written = bool(self._graph.writers.get(item.id))
        if item.id not in self.tables:
            return "not written yet" if is_written else "missing"
        if item.id in self._changed_files:
            return "file changed"
        return "out of date" if item in self._outdated else "up to date" if is_written else ""

    def related(self, item: Item) -> set[Item]:
        """The item, all that it is made from, and all that is made from it."""
        return self._beyond([item], is_onward=False) | self._beyond([item], is_onward=True)

    def sources(self, around: Item | None = None) -> dict[Item, list[str]]:
        """Each item, or each that is related to `around`, with the ids of those that it is made from."""
        items = [*(Item(TRANSFORMATION, id) for id in self.states), *(Item(TABLE, id) for id in self.table_ids)]
        items += [Item(REPORT, report.id) for report in self._reports]
        related = self.related(around) if around else set(items)
        sources: dict[Item, list[str]] = {item: [] for item in items if item in related}
        for source, target in self.links:
            if target in related:
                sources[target].append(source.id)
        return sources

    def table_id(self, wanted: str) -> str:
        if found := match_name(wanted, self.table_ids):
            return found
        raise NotFound.among("table", wanted, self.table_ids)

    def columns(self, table_id: str, task: Task | None = None) -> list[str]:
        return self._columns.names(self.table_id(table_id), task or Task())

    def column(self, table_id: str, name: str, task: Task | None = None) -> ColumnLineage:
        """Traces a column. The name `ROWS` asks what decides which rows the table has."""
        names = [*self.columns(table_id, task), ROWS]
        if (found := match_name(name, names)) is None:
            raise NotFound.among(f"column of {table_id} called", name, names)
        traced = self._columns.lineage(ColumnRef(self.table_id(table_id), found), task or Task())
        reached = [traced.column, *(step.column for step in traced.dependents if step.column)]
        return replace(traced, reports=tuple(self._uses(reached)))

    def _uses(self, columns: list[ColumnRef]) -> Iterator[ReportUse]:
        for report in self._reports:
            for part in report.data_parts():
                reached = {each.name.lower() for each in columns if each.table_id.lower() == part.table.lower()}
                named = [ROWS, *part.column_names, *(each.column for each in part.where)]
                named += [each.column for each in report.filters if each.narrows]
                takes_all = part.search or (isinstance(part, TablePart) and not part.columns)
                if reached and (takes_all or not reached.isdisjoint(map(str.lower, named))):
                    yield ReportUse(report.id, report.name, title_of(part))

    @cached_property
    def _columns(self) -> "Columns":
        from tablemill.engine.lineage import Columns  # it loads sqlglot, which the graph does not need

        definitions = {id: resolve(linked(document, self._snippets)) for id, document in self.documents.items()}
        return Columns(self._graph, definitions, self.tables)

    def _beyond(self, items: list[Item], is_onward: bool) -> set[Item]:
        following = defaultdict[Item, list[Item]](list)
        for source, target in self.links:
            following[source if is_onward else target].append(target if is_onward else source)
        found, waiting = set(items), list(items)
        while waiting:
            fresh = set(following[waiting.pop()]) - found
            found |= fresh
            waiting += fresh
        return found
