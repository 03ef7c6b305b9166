"""A flow while it is open for editing."""

from collections.abc import Callable
from functools import partial

from tablemill.model.errors import InvalidInput
from tablemill.model.flows import Flow, check_flow, merged
from tablemill.ui.components.documents.autosave import AutosavedDocument
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.features.flows.flow_library import FlowLibrary


class FlowDocument(AutosavedDocument[Flow, Flow]):
    def __init__(self, session: ProjectSession, library: FlowLibrary, stored: Flow) -> None:
        super().__init__(session, stored)
        self._library = library

    def edit(self, description: str, value: Flow, typing: bool = False) -> None:
        """Refuses a flow that could not run."""
        check_flow(value)
        super().edit(description, value, typing)

    def try_edit(self, description: str, value: Flow) -> None:
        """Makes an edit outside any dialog, so a refusal is shown as a notice."""
        try:
            self.edit(description, value)
        except InvalidInput as error:
            self._session.warn(str(error))

    def _saver(self) -> Callable[[], Flow]:
        return partial(self._library.store.save, self._stored, self.value)

    def _take(self, answer: Flow) -> Flow:
        self._library.refresh()
        return answer

    def _merged(self, base: Flow, mine: Flow, theirs: Flow) -> Flow:
        return merged(base, mine, theirs)
