"""Move to Spark: where a transformation offers it."""

from functools import partial

from tablemill.model.languages import Language
from tablemill.ui.components.documents.script_document import ScriptDocument
from tablemill.ui.components.feature import Feature
from tablemill.ui.components.script.script_feature import ScriptFeature
from tablemill.ui.components.script.script_page import ScriptPage, script_in_front
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.kit.actions import Action

_LABEL = "Move to Spark…"


class SparkFeature(Feature):
    def __init__(self, session: ProjectSession, tabs: Tabs, transformations: ScriptFeature) -> None:
        super().__init__(session, tabs)
        self._documents = transformations.documents
        transformations.page_made.connect(self._extend_page)

    def commands(self) -> list[Action]:
        def in_front() -> ScriptDocument | None:
            page = script_in_front(self._tabs)
            return page.document if page and self._documents.get(page.document.value.id) is page.document else None

        return [Action(_LABEL, lambda: self._move(in_front()), (), "Run", 1, lambda: _can_move(in_front()))]

    def _extend_page(self, page: ScriptPage) -> None:
        move = Action(_LABEL, partial(self._move, page.document), group=2, enabled=partial(_can_move, page.document))
        page.header.place_actions.append(move)

    def _move(self, document: ScriptDocument | None) -> None:
        from tablemill.ui.features.spark.move_dialog import MoveDialog

        if document:
            MoveDialog(self._tabs, self._session, document).open()


def _can_move(document: ScriptDocument | None) -> bool:
    return document is not None and document.value.language is Language.DUCKDB and not document.value.connection
