"""The Lineage page, which draws the project's tables, transformations and reports as a graph."""

from collections.abc import Collection
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget

from tablemill.api.lineage import REPORT, TABLE, TRANSFORMATION, Item, Lineage
from tablemill.model.task import Task
from tablemill.model.wording import counted
from tablemill.ui.components.graph.graph_view import GraphView
from tablemill.ui.components.graph.scene import GraphEdge, GraphNode, GraphScene
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Page
from tablemill.ui.components.update_states import state_colour
from tablemill.ui.features.lineage.details import LineageDetails
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.fields import check_box, search_field
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import STRETCH, Message, configured, label, splitter

_PAUSE_MILLISECONDS = 150
_TABLE_STATES = {"": "", "up to date": "good", "missing": "bad", "not written yet": "faint"}
_REPORT_STATES = {"": "", "delivered": "good", "problem": "bad", "held back": "bad"}


class LineagePage(Page):
    def __init__(self, session: ProjectSession) -> None:
        super().__init__()
        self._session = session
        self._lineage: Lineage | None = None
        self._is_stale = True
        self._wanted: Item | None = None  # to select once it is drawn
        self._focus: Item | None = None  # only what is related to it is drawn
        self.graph, self.details = GraphView(), LineageDetails(session)
        self.graph.selection_changed.connect(self._show_selection)
        self.graph.activated.connect(lambda key: self._open(item_of(key)))
        self.details.traced.connect(lambda items: self.graph.highlight(set(map(key_of, items))))
        self.details.open_wanted.connect(self._open)
        self.details.visit_wanted.connect(self.visit)
        self._summary = label(role="muted")
        self._only = check_box("Only what is related")
        self._only.setEnabled(False)
        self._only.clicked.connect(self._narrow)
        self._search = search_field("Find in the graph")
        self._search.setFixedWidth(scaled(220))
        self._search.textEdited.connect(lambda: self._find(after=None))
        self._search.returnPressed.connect(lambda: self._find(after=self.graph.selected))
        self._message, self._body = Message("Reading the project…"), QStackedWidget()
        self._body.addWidget(self._message)
        self._body.addWidget(splitter(Qt.Orientation.Horizontal, (self.graph, 800), (self.details, 290), grow=0))
        self.lay_out("Lineage", self._summary, STRETCH, self._only, self._search, body=self._body)
        self._pause = configured(QTimer(self), singleShot=True, interval=_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._read)
        libraries = (session.transformations, session.shared_code, session.reports)
        for signal in (session.tables_changed, session.jobs_changed, *(library.changed for library in libraries)):
            signal.connect(self._outdate)

    def commands(self) -> list[Action]:
        return [Action("Find", self._search.setFocus)]

    def visit(self, item: Item) -> None:
        """Selects a table or transformation and brings it into view."""
        if (key := key_of(item)) in self.graph.shown.nodes:
            self.graph.select(key)
            self.graph.reveal(key)
        else:
            self._wanted, self._focus = item, None
            self._only.setChecked(False)
            self._outdate()

    def showEvent(self, event: QShowEvent) -> None:
        self._read()

    def _outdate(self) -> None:
        self._is_stale = True
        self._pause.start()

    def _read(self) -> None:
        if self._is_stale and self.isVisible():
            self._is_stale, session = False, self._session
            listed = (session.transformations.listing.documents, session.shared_code.listing.documents)

            def work(focus: Item | None, task: Task) -> tuple[Lineage, GraphScene]:
                lineage = Lineage(session.project, task, *listed)
                return lineage, scene_of(lineage, lineage.related(focus) if focus else ())

            session.background.run(partial(work, self._focus), self._take, owner=self, name="lineage")

    def _take(self, found: tuple[Lineage, GraphScene]) -> None:
        self._lineage, scene = found
        counts = counted(len(self._lineage.states), "transformation"), counted(len(self._lineage.table_ids), "table")
        self._summary.setText(" · ".join(counts))
        self._message.say("Import a file and write a transformation to see here what is made from what.")
        self._body.setCurrentIndex(int(bool(scene.nodes or self._focus)))
        self.graph.show_scene(scene)
        self._show_selection(self.graph.selected)
        wanted, self._wanted = self._wanted, None
        if wanted and key_of(wanted) in scene.nodes:
            self.visit(wanted)

    def _show_selection(self, key: str | None) -> None:
        if lineage := self._lineage:
            item = item_of(key) if key else None
            self.graph.highlight(set(map(key_of, lineage.related(item))) if item else ())
            self.details.show_item(lineage, item)
            self._only.setEnabled(bool(item or self._focus))

    def _narrow(self) -> None:
        self._focus = item_of(self.graph.selected) if self._only.isChecked() and self.graph.selected else None
        self.graph.fit()
        self._outdate()

    def _find(self, after: str | None) -> None:
        text, nodes = self._search.text().strip().lower(), self.graph.shown.nodes
        keys = [key for key, node in nodes.items() if text in f"{node.title} {item_of(key).id}".lower()]
        keys.sort(key=lambda key: nodes[key].title.lower() != text)
        if text and keys:
            self.visit(item_of(keys[(keys.index(after) + 1) % len(keys) if after and after in keys else 0]))

    def _open(self, item: Item) -> None:
        if item.kind != TABLE or self._session.table(item.id):
            self._session.show(*item)
        else:
            self._session.tell(f"{item.id} is not in Storage yet.")


def key_of(item: Item) -> str:
    return " ".join(item)


def item_of(key: str) -> Item:
    return Item(*key.split(" ", 1))


def scene_of(lineage: Lineage, only: Collection[Item] = ()) -> GraphScene:
    items = [*(Item(TABLE, id) for id in lineage.table_ids), *(Item(TRANSFORMATION, id) for id in lineage.states)]
    items += [Item(REPORT, id) for id in lineage.reports]
    # Dashed to an alias, and to a transformation that reads another's table on a server.
    edges = (GraphEdge(key_of(a), key_of(b), dashed=a.kind == b.kind) for a, b in lineage.links)
    return GraphScene((_node(lineage, item) for item in items if not only or item in only), edges)


def _node(lineage: Lineage, item: Item) -> GraphNode:
    words = lineage.state(item)
    if item.kind == TRANSFORMATION:
        state = lineage.states[item.id]
        dot, tip = state_colour(state), f"{state.name}\n{state.explanation}"
        return GraphNode(key_of(item), state.name, words, "code", "accent", "accent_soft", dot, tip)
    if item.kind == REPORT:
        report = lineage.reports[item.id]
        dot, tip = _REPORT_STATES.get(words, "warning"), f"{report.name}\n{report.explanation}".strip()
        return GraphNode(
            key_of(item), report.name, words or "report", "presentation-chart", "accent", "accent_soft", dot, tip
        )
    table, (bucket, _, name) = lineage.tables.get(item.id), item.id.rpartition(".")
    size = counted(table.row_count, "row") if table else ""
    detail = f"{size if words in ('', 'up to date') else words} · {table.id.bucket.label if table else bucket}"
    tip = "\n".join(filter(None, [item.id, size, words, f"alias of {table.alias}" if table and table.alias else ""]))
    icon = "link" if table and table.alias else "table"
    return GraphNode(key_of(item), name, detail, icon, state=_TABLE_STATES.get(words, "warning"), tip=tip)
