"""What the navigator's search finds besides names: commands, what features offer, text in codes, and the manual."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from PySide6.QtCore import Signal

from tablemill.model.steps import sql_in, step_in
from tablemill.model.transformation import Code, Transformation
from tablemill.ui.app.help import manual_headings, show_manual
from tablemill.ui.components.feature import Feature
from tablemill.ui.components.navigation import NavigatorNode
from tablemill.ui.components.script.script_feature import ScriptFeature
from tablemill.ui.components.session import Address, ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.kit.actions import Action

_MOST_HITS = 50
_FILLERS = {"a", "an", "the", "to", "of"}
_SYNONYMS = {  # what an analyst may type, and a pattern for what Tablemill calls it
    typed: ours
    for words, ours in {
        "graph plot visualise visualize bar pie histogram": "chart",
        "crosstab summarise summarize aggregate subtotal sumif": "pivot|group by",
        "vlookup xlookup lookup merge": "join",
        "append stack combine": "union",
        "melt transpose": "unpivot",
        "dedupe deduplicate distinct unique": "duplicates",
        "calculate calculated calculation": "formula",
        "excel xlsx csv spreadsheet workbook": "import files|export (a )?table",
        "upload": "import",
        "download save": "export",
        "dashboard kpi pdf print": "report|figure",
        "schedule automate cron": "flow",
        "refresh": "update",
        "sql": "query|new transformation|new workspace",
        "database postgre postgresql mysql": "connection",
        "parameter": "variable",
        "help documentation": "manual",
        "ai chat": "assistant",
        "sidebar": "navigator|side panel",
    }.items()
    for typed in words.split()
}


class SearchFeature(Feature):
    wanted = Signal()  # the user asks for the search field

    def __init__(
        self,
        session: ProjectSession,
        tabs: Tabs,
        scripts: list[ScriptFeature],
        features: Callable[[], list[Feature]],
        actions: Callable[[], list[Action]],
    ) -> None:
        super().__init__(session, tabs)
        self._scripts, self._features, self._actions = scripts, features, actions

    def commands(self) -> list[Action]:
        return [Action("Search everything", self.wanted.emit, ("Ctrl+K",), "View")]

    def find(self, text: str) -> list[NavigatorNode]:
        """A section for each kind of thing that has the text."""
        offered = defaultdict[str, list[NavigatorNode]](list, Actions=self._commands())
        for feature in self._features():
            for heading, nodes in feature.searchable().items():
                offered[heading] += nodes
        found = {heading: _matches(nodes, text) for heading, nodes in offered.items()}
        found["In code"] = list(islice(self._in_code(text), _MOST_HITS))
        found["Manual"] = _matches(self._manual(), text)
        return [NavigatorNode(Address("search", title), title, children=hits) for title, hits in found.items() if hits]

    def _in_code(self, text: str) -> Iterator[NavigatorNode]:
        for feature in self._scripts:
            for document in feature.documents.current():
                for _, code in document.codes():
                    yield from _hits_in(feature, document, code, text)

    def _commands(self) -> list[NavigatorNode]:
        return [
            NavigatorNode(
                Address("action", each.label), each.label, "lightning", detail=each.shortcut_text, open=each.run
            )
            for each in self._actions()
            if each.enabled()
        ]

    def _manual(self) -> list[NavigatorNode]:
        return [
            NavigatorNode(
                Address("manual", each.link),
                each.text,
                "book-open",
                detail=each.page_title * (each.text != each.page_title),
                tip=" › ".join(dict.fromkeys([each.page_title, each.text])),
                open=partial(show_manual, self._tabs, each.link),
            )
            for each in manual_headings()
        ]


def _matches(nodes: list[NavigatorNode], text: str) -> list[NavigatorNode]:
    """Those in which each typed word begins a word, in any order. Labels that begin as typed come first."""
    words = [word for word in re.findall(r"\w+", text.casefold()) if word not in _FILLERS] or [text.casefold()]
    stems = [word.removesuffix("s") if len(word) > 3 else word for word in words]
    patterns = [re.compile(rf"\b({re.escape(stem)}|{_SYNONYMS.get(stem, '(?!)')})", re.IGNORECASE) for stem in stems]
    found = [node for node in nodes if all(each.search(f"{node.label} {node.keywords}") for each in patterns)]
    return sorted(found, key=lambda node: not patterns[0].match(node.label))[:_MOST_HITS]


def _hits_in(feature: ScriptFeature, document: Transformation, code: Code, text: str) -> Iterator[NavigatorNode]:
    """Yields the first match in the code's text, else a match in its name. A step's settings comment is skipped."""
    script = code.script
    begin = len(script) - len(sql_in(script)) if step_in(script) else 0
    if found := re.compile(re.escape(text), re.IGNORECASE).search(script, begin):
        offset = found.start()
        lead = script[max(begin, offset - 40) : offset].rpartition("\n")[2]
        lead = " ".join(lead.split(" ")[-2:])  # from the word before
        excerpt = (lead + script[offset : offset + 80].partition("\n")[0]).strip()
    elif text.casefold() in code.plain_name.casefold():
        offset, excerpt = 0, code.plain_name
    else:
        return
    index = [each.key for _, each in document.codes()].index(code.key)
    reveal = partial(feature.reveal, document.id, index, offset)
    address = Address("hit", f"{document.id} {code.key}")
    yield NavigatorNode(
        address, excerpt, "code", detail=document.name, tip=f"{document.name} › {code.plain_name}", open=reveal
    )
