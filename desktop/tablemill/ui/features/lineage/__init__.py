"""Lineage: the graph of a project, and where a column comes from."""

from functools import partial

from tablemill.ui.components.feature import Feature
from tablemill.ui.components.script.script_feature import ScriptFeature
from tablemill.ui.components.session import Address, ProjectSession
from tablemill.ui.components.tabs import Page, Tabs
from tablemill.ui.kit.actions import Action


class LineageFeature(Feature):
    """The page's modules load when it is first opened."""

    def __init__(self, session: ProjectSession, tabs: Tabs, transformations: ScriptFeature) -> None:
        super().__init__(session, tabs)
        tabs.register("lineage", self._make_page)
        transformations.document_actions.append(
            lambda document: Action(
                "Lineage", partial(self.show, Address("transformation", document.value.id)), group=1
            )
        )

    def commands(self) -> list[Action]:
        return [Action("Lineage", lambda: self.show(self._tabs.address), ("Ctrl+L",), "View")]

    def show(self, address: Address | None) -> None:
        """Opens the page, and selects the table, transformation or report at `address` if it names one."""
        from tablemill.api.lineage import REPORT, TABLE, TRANSFORMATION, Item
        from tablemill.ui.features.lineage.lineage_page import LineagePage

        self._session.show("lineage")
        if (
            isinstance(page := self._tabs.page, LineagePage)
            and address
            and address.kind in (TABLE, TRANSFORMATION, REPORT)
        ):
            page.visit(Item(*address))

    def _make_page(self, _: str) -> Page:
        from tablemill.ui.features.lineage.lineage_page import LineagePage

        return LineagePage(self._session)
