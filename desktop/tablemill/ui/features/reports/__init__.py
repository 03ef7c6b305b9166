"""Reports: their section of the navigator, their page, and "Add to report" on every grid, pivot and chart."""

from functools import partial

from msgspec.structs import replace
from PySide6.QtGui import QCursor

from tablemill.model.charts import ChartSpec
from tablemill.model.names import match_name
from tablemill.model.pivots import PivotSpec
from tablemill.model.reports import (
    ChartPart,
    DataPart,
    PivotPart,
    Report,
    TablePart,
    TextPart,
    add_part,
    amounts_among,
    noun_of,
    title_of,
)
from tablemill.model.tables import Table
from tablemill.ui.components.data_hooks import Shown
from tablemill.ui.components.documents.document_feature import DocumentFeature
from tablemill.ui.components.documents.document_tab import DocumentPage
from tablemill.ui.components.documents.open_document import OpenDocument, OpenDocuments
from tablemill.ui.components.navigation import NavigatorNode
from tablemill.ui.components.script.script_page import script_in_front
from tablemill.ui.components.session import Address, ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.components.update_states import UpdateStates
from tablemill.ui.features.reports.report_states import ReportStates
from tablemill.ui.kit.actions import Action, pop_up


class ReportFeature(DocumentFeature[Report, OpenDocument[Report]]):
    """The page's modules load when a report is first opened."""

    SECTION_RANK = 25
    _SHOWS_WHEN_EMPTY = True

    def __init__(self, session: ProjectSession, tabs: Tabs, updates: UpdateStates) -> None:
        super().__init__(session, tabs, OpenDocuments(session, session.reports, OpenDocument))
        self._states = ReportStates(session, updates)
        self._states.changed.connect(self._announce)
        session.data_hooks.add_to_report = self._add_to_report

    def create(self) -> None:
        self._ask_for_details(Report(name=""), self.store_copy)

    def searchable(self) -> dict[str, list[NavigatorNode]]:
        nodes = [
            NavigatorNode(
                Address("part", f"{report.id} {part.id}"),
                title_of(part) or noun_of(part).capitalize(),
                "presentation-chart",
                detail=report.name,
                tip=f"{report.name} › {title_of(part) or noun_of(part)}",
                keywords=f"{noun_of(part)} {part.text if isinstance(part, TextPart) else ''}",
                open=partial(self._show_part, report.id, part.id),
            )
            for report in self.documents.current()
            for part in report.parts
        ]
        return {"In reports": nodes}

    def _show_part(self, report_id: str, part_id: str) -> None:
        from tablemill.ui.features.reports.part_cards import PartCards

        self._session.show("report", report_id)
        if self._tabs.page and (cards := self._tabs.page.findChild(PartCards)):
            cards.show_part(part_id)

    def _look(self, document: Report) -> tuple[str, str, str]:
        words, colour = self._states.look(document.id)
        return "presentation-chart", colour, words

    def _tip(self, document: Report) -> str:
        return f"{document.description}\n{self._states.explanation(document.id)}".strip()

    def _make_page(self, document: OpenDocument[Report]) -> DocumentPage:
        from tablemill.ui.features.reports.report_page import ReportPage

        return ReportPage(self._session, self._states, self.documents, document, partial(self._menu, document.value.id))

    def _deletion_effect(self, document: Report) -> str:
        return "Its tables and the files that it has written stay."

    def _add_to_report(self, shown: Shown) -> None:
        """It asks which report only if there are several."""
        if (table := self._table_behind(shown)) is None:
            self._session.refuse(
                f"A report shows tables of Storage, and {shown.name} is not one yet. "
                "Make it an output of a transformation, and run that."
            )
            return
        part, reports = _part_for(shown, table), self.documents.current()
        new = partial(self.store_copy, add_part(Report(name="Report"), part))
        if len(reports) > 1:
            entries = [Action(each.name, partial(self._add, each.id, part)) for each in reports]
            pop_up(self._tabs, [*entries, Action("New report", new, group=1)], QCursor.pos())
        elif reports:
            self._add(reports[0].id, part)
        else:
            new()

    def _table_behind(self, shown: Shown) -> Table | None:
        """A preview stands for the output that its transformation makes of it."""
        if shown.table_id:
            return self._session.table(shown.table_id)
        page = script_in_front(self._tabs)
        outputs = {each.source: each.destination for each in page.document.value.outputs} if page else {}
        return self._session.table(outputs.get(match_name(shown.name, outputs) or "", ""))

    def _add(self, id: str, part: DataPart) -> None:
        if document := self.documents.get(id):
            self._session.show("report", id)
            document.try_edit("Add to the report", add_part(document.value, part))


def _part_for(shown: Shown, table: Table) -> DataPart:
    spec, view = shown.spec, shown.view
    part: DataPart = TablePart(table=str(table.id), sort=view.sort, totals=amounts_among(table.columns))
    if isinstance(spec, PivotSpec):
        part = PivotPart(table=part.table, pivot=spec)
    elif isinstance(spec, ChartSpec):
        part = ChartPart(table=part.table, title=spec.title, chart=replace(spec, title=""))
    return replace(part, where=view.filters, search=view.search)
