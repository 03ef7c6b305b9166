"""Flows: their section of the navigator, their editor, their runs and their schedules."""

from collections.abc import Callable
from datetime import date
from functools import partial
from typing import TYPE_CHECKING

from tablemill.model import flow_edits
from tablemill.model.flow_runs import FlowStatus
from tablemill.model.flows import Flow
from tablemill.model.wording import moment
from tablemill.ui.components.documents.document_feature import DocumentFeature
from tablemill.ui.components.documents.open_document import OpenDocument, OpenDocuments
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.features.flows.flow_runs import FLOW_LOOKS, FlowRuns
from tablemill.ui.kit.actions import Action

if TYPE_CHECKING:  # it loads when a flow is first opened
    from tablemill.ui.features.flows.flow_page import FlowPage


class FlowFeature(DocumentFeature[Flow, OpenDocument[Flow]]):
    SECTION_RANK = 30

    def __init__(self, session: ProjectSession, tabs: Tabs, save_all: Callable[[], object]) -> None:
        """`save_all` is called before a flow runs, so that it runs what was typed."""
        super().__init__(session, tabs, OpenDocuments(session, session.flows, OpenDocument))
        self._runs = FlowRuns(session, save_all)
        self._runs.changed.connect(self._announce)

    def create(self) -> None:
        self._ask_for_details(Flow(name=""), lambda flow: self.store_copy(flow_edits.add_phase(flow)))

    def _look(self, document: Flow) -> tuple[str, str, str]:
        last, time = self._runs.last_run(document.id), self._runs.next_times.get(document.id)
        glyph = "clock" if document.schedules else "list-numbers"
        if last and last.status not in (FlowStatus.SUCCESS, FlowStatus.CANCELLED):
            return glyph, FLOW_LOOKS[last.status].colour, FLOW_LOOKS[last.status].word.lower()
        if time is None:
            return glyph, "muted", "off" if document.schedules else ""
        local = time.astimezone()
        return glyph, "muted", f"{local:%H:%M}" if (local.date() - date.today()).days <= 1 else f"{local:%d %b}"

    def _tip(self, document: Flow) -> str:
        time = self._runs.next_times.get(document.id)
        return f"{document.description}\n{f'Next run {moment(time)}' if time else ''}".strip()

    def _make_page(self, document: OpenDocument[Flow]) -> "FlowPage":
        from tablemill.ui.features.flows.flow_page import FlowPage

        return FlowPage(self._session, self._runs, self.documents, document, partial(self._menu, document.value.id))

    def _menu(self, id: str) -> list[Action]:
        document = self.documents.get(id)
        return [Action("Run", partial(self._runs.start, self._tabs, document)), *super()._menu(id)] if document else []

    def _deletion_effect(self, document: Flow) -> str:
        return "Its transformations and tables stay."
