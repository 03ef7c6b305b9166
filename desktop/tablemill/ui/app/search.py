"""What the navigator's search finds besides names: text in codes, and actions."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from PySide6.QtCore import Signal

from tablemill.model.steps import sql_in, step_in
from tablemill.model.transformation import Code, Transformation
from tablemill.ui.components.feature import Feature
from tablemill.ui.components.navigation import NavigatorNode
from tablemill.ui.components.script.script_feature import ScriptFeature
from tablemill.ui.components.session import Address, ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.kit.actions import Action

_MOST_HITS = 50


class SearchFeature(Feature):
    wanted = Signal()  # the user asks for the search field

    def __init__(
        self, session: ProjectSession, tabs: Tabs, scripts: list[ScriptFeature], actions: Callable[[], list[Action]]
    ) -> None:
        super().__init__(session, tabs)
        self._scripts, self._actions = scripts, actions

    def commands(self) -> list[Action]:
        return [Action("Search everything", self.wanted.emit, ("Ctrl+K",), "View")]

    def find(self, text: str) -> list[NavigatorNode]:
        """A section for each kind of thing that has the text."""
        return [section for section in (self._in_code(text), self._in_actions(text)) if section.children]

    def _in_code(self, text: str) -> NavigatorNode:
        hits = (
            hit
            for feature in self._scripts
            for document in feature.documents.current()
            for _, code in document.codes()
            for hit in _hits_in(feature, document, code, text)
        )
        return NavigatorNode(Address("search", "code"), "In code", children=list(islice(hits, _MOST_HITS)))

    def _in_actions(self, text: str) -> NavigatorNode:
        nodes = [
            NavigatorNode(
                Address("action", each.label), each.label, "lightning", detail=each.shortcut_text, open=each.run
            )
            for each in self._actions()
            if text.casefold() in each.label.casefold() and each.enabled()
        ]
        return NavigatorNode(Address("search", "actions"), "Actions", children=nodes)


def _hits_in(feature: ScriptFeature, document: Transformation, code: Code, text: str) -> Iterator[NavigatorNode]:
    """Yields the first match in the code's text, else a match in its name. A step's settings comment is skipped."""
    script = code.script
    begin = len(script) - len(sql_in(script)) if step_in(script) else 0
    if found := re.compile(re.escape(text), re.IGNORECASE).search(script, begin):
        offset = found.start()
        lead = script[max(begin, offset - 40) : offset].rpartition("\n")[2]
        lead = " ".join(lead.split(" ")[-2:])  # from the word before
        excerpt = (lead + script[offset : offset + 80].partition("\n")[0]).strip()
    elif text.casefold() in code.name.casefold():
        offset, excerpt = 0, code.name
    else:
        return
    index = [each.key for _, each in document.codes()].index(code.key)
    reveal = partial(feature.reveal, document.id, index, offset)
    address = Address("hit", f"{document.id} {code.key}")
    yield NavigatorNode(
        address, excerpt, "code", detail=document.name, tip=f"{document.name} › {code.name}", open=reveal
    )
