"""The canvas with its side panel, which holds the steps to drag in or the details of the selected node."""

from collections.abc import Callable, Iterable
from functools import partial

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QStackedWidget

from tablemill.model.errors import InvalidInput
from tablemill.model.mappings import InputMapping, OutputMapping, ServerInput, ServerOutput
from tablemill.model.steps import step_at, step_in, with_step
from tablemill.model.transformation import Code, Transformation
from tablemill.model.wording import counted
from tablemill.ui.components.graph.scene import GraphNode
from tablemill.ui.components.mappings.inputs import InputsCard
from tablemill.ui.components.mappings.outputs import OutputsCard
from tablemill.ui.components.mappings.server_tables import ServerCard
from tablemill.ui.components.script.problem_list import ProblemList
from tablemill.ui.components.script.script_page import ScriptCanvas
from tablemill.ui.features.steps.canvas_view import CanvasView
from tablemill.ui.features.steps.catalog import StepList, icon_of
from tablemill.ui.features.steps.diagram import Diagram, NamedInput, code_node_key
from tablemill.ui.features.steps.step_editing import StepEditor
from tablemill.ui.features.steps.step_forms import add_step, ask_for_step, code_actions, form_for
from tablemill.ui.kit.actions import Action, pop_up
from tablemill.ui.kit.folding import SidePanel
from tablemill.ui.kit.switcher import SegmentedControl
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    button,
    column,
    label,
    panel,
    refill,
    row,
    scrolling,
)

_STEPS, _DETAILS = 0, 1


class CanvasPane(ScriptCanvas):
    def __init__(self, steps: StepEditor) -> None:
        super().__init__()
        self._steps, self._page, self._document = steps, steps.page, steps.document
        self._diagram = Diagram(Transformation("", ""), steps.made_by, {})
        self._detailed: object = None
        self.view, self.catalog = CanvasView(), StepList(steps.library)
        self._title, self._details, self._marks = ElidedLabel(role="heading"), column(), ProblemList()
        self._sides = SegmentedControl("Steps", "Details")
        panes = QStackedWidget()
        panes.addWidget(self.catalog)
        panes.addWidget(
            scrolling(panel(column(self._title, self._details, self._marks, STRETCH, margins=(2, 2, 4, 0))))
        )
        self._sides.chosen.connect(panes.setCurrentIndex)
        self._sides.choose(_STEPS)
        side = panel(column(self._sides, panes, margins=(8, 8, 8, 8), grow=panes), "card")
        self._keep = button(
            "+ Output", lambda: self._keep_as_output(self.view.selected), "link", "Keep the selected node's table"
        )
        self._new_step = button("+ Step", self._ask_for_step, "link")
        tools = row(
            button("+ Table", self._page.inputs.add, "link"),
            self._new_step,
            self._keep,
            STRETCH,
            spacing=2,
        )
        graph = column(tools, self.view, spacing=2, grow=self.view)
        folding = SidePanel(side)
        self.view.activated.connect(lambda: folding.set_open(True))
        self.setLayout(row(graph, folding, spacing=0, margins=(0, 0, 0, 8), grow=graph))
        self.setFocusProxy(self.view)
        self._connect()

    def select_code(self, key: int) -> None:
        if code_node_key(key) in self.view.shown.nodes:
            self.view.select(code_node_key(key))

    def showEvent(self, event: object) -> None:
        """Draws the graph, and previews the last code if any row count is missing."""
        self._show()
        self.view.setFocus()
        results, codes = self._page.analysis.results(), self._document.value.enabled_codes()
        if any(code.key not in results or results[code.key].run.rows is None for _, _, code in codes if code.script):
            self._steps.follow(codes[-1][2].key)

    def _connect(self) -> None:
        view, page = self.view, self._page
        self._steps.changed.connect(self._show)
        view.selection_changed.connect(self._selected)
        view.activated.connect(self._open)
        view.connected.connect(self._link)
        view.removal_wanted.connect(self._remove)
        view.menu_wanted.connect(self._show_menu)
        view.tables_dropped.connect(page.inputs.add_tables)
        view.step_dropped.connect(self._add_step)
        self.catalog.chosen.connect(lambda id: self._add_step(id, None))

    # Edits

    def _table_of(self, key: str | None) -> str | None:
        return (key and self._diagram.parts[key].table) or None

    def _add_step(self, id: str, key: str | None) -> None:
        add_step(self._steps, id, self._table_of(key or self.view.selected))

    def _ask_for_step(self, key: str | None = None) -> None:
        ask_for_step(self._steps, self._table_of(key or self.view.selected))

    def _link(self, source: str, target: str, port: int) -> None:
        def connect(document: Transformation) -> Transformation:
            connected = self._diagram.connected(document, source, target, port)
            code = self._diagram.parts[target].thing
            if isinstance(code, Code) and (old := step_in(code.script)) and (new := step_at(connected, code.key)):
                return with_step(connected, code.key, self._steps.suggested(new, old))
            return connected

        self._edit("Connect", target, connect)
        self.view.select(target)

    def _remove(self, key: str) -> None:
        self._edit("Delete", key, partial(self._diagram.removed, key=key))

    def _keep_as_output(self, key: str | None) -> None:
        if key and self._table_of(key):
            self._edit("Keep", key, partial(self._diagram.kept, key=key))

    def _edit(self, verb: str, key: str, edit: Callable[[Transformation], Transformation]) -> None:
        try:
            self._document.edit(f"{verb} {self.view.shown.nodes[key].title}", edit(self._document.value))
        except InvalidInput as error:
            self._page.session.refuse(str(error))

    def _open(self, key: str) -> None:
        if isinstance(code := self._diagram.parts[key].thing, Code):
            self._page.show_blocks().focus_editor(code.key)

    def _show_menu(self, key: str | None, at: QPoint) -> None:
        actions = [Action("Add a step…", partial(self._ask_for_step, key), enabled=self._new_step.isVisible)]
        if key:
            actions.append(
                Action("Keep as an output", partial(self._keep_as_output, key), enabled=partial(self._table_of, key))
            )
            if isinstance(code := self._diagram.parts[key].thing, Code):
                actions += [
                    Action("Show in Blocks", partial(self._open, key), group=2),
                    *code_actions(self._steps, code),
                ]
            actions.append(Action("Delete", partial(self._remove, key), ("Del",), group=9))
        pop_up(self, actions, at)

    # Drawing

    def _show(self) -> None:
        if not self.isVisible():
            return
        self._diagram = diagram = Diagram(
            self._document.linked, self._steps.made_by, self._page.analysis.named_tables()
        )
        nodes = nodes_of(diagram, self._steps)
        self.view.sources = {node.key for node in nodes if diagram.parts[node.key].table}
        self.view.show_graph(nodes, diagram.edges)
        takes_steps = self._document.value.takes_steps
        for part in (self._new_step, self._sides):
            part.setVisible(takes_steps)
        if not takes_steps:
            self._sides.choose(_DETAILS)
        self._show_details()

    def _selected(self, key: str | None) -> None:
        self._sides.choose(_DETAILS if key or not self._document.value.takes_steps else _STEPS)
        self._show_details()
        thing, session = self._diagram.parts[key].thing if key else None, self._page.session
        if isinstance(thing, Code):
            self._steps.follow(thing.key)
        elif thing and (
            table := session.table(thing.destination if isinstance(thing, OutputMapping) else thing.source)
        ):
            self._page.results.show_pane(self._page.previews)
            self._page.previews.show_sheet(session.project.storage.sheet(table), "as it is in Storage")

    def _show_details(self) -> None:
        key = self.view.selected
        thing = part.thing if (part := self._diagram.parts.get(key or "")) else None
        code = thing if isinstance(thing, Code) else None
        self._keep.setEnabled(bool(part and part.table))
        self._marks.show_marks([mark for mark in self._page.analysis.marks() if code and mark.key == code.key])
        cards: Iterable[InputsCard] = self.findChildren(InputsCard)
        for card in cards:
            card.show_named(self._page.analysis.named_tables())
        self._title.setText(self._page.analysis.title_of(code) if code else "")
        self._title.setVisible(code is not None)
        if (state := (code.key, bool(step_in(code.script))) if code else "mappings") == self._detailed:
            return
        self._detailed, session = state, self._page.session
        if code is None:
            inputs = InputsCard(session, self._document)
            inputs.show_named(self._page.analysis.named_tables())
            refill(self._details, inputs, OutputsCard(session, self._document))
            ServerCard(session, self._document).place_in(self._details.addWidget)
        elif step_in(code.script):
            refill(self._details, form_for(self._steps, code.key, is_narrow=True))
        else:
            edit = button("Edit its SQL", partial(self._open, code_node_key(code.key)))
            refill(self._details, label("This code is written by hand.", "muted"), edit)


def nodes_of(diagram: Diagram, steps: StepEditor) -> list[GraphNode]:
    """The nodes that the canvas draws for a diagram. An empty code gets none."""
    page = steps.page
    marks, results = page.analysis.marks(), page.analysis.results()
    enabled = {code.key for _, _, code in steps.document.value.enabled_codes()}

    def table_node(key: str, name: str, table_id: str, side: str, fill: str, ports: int) -> GraphNode:
        table = page.session.table(table_id)
        detail = f"{side} · {counted(table.row_count, 'row')}" if table else side
        return GraphNode(key, name, detail, "table", "accent", fill, tip=table_id, ports=ports)

    def code_node(key: str, code: Code, table: str) -> GraphNode:
        step, result, title = step_in(code.script), results.get(code.key), page.analysis.title_of(code)
        specification = steps.library.value.steps.get(step.id) if step else None
        problems = [mark for mark in marks if mark.key == code.key]
        rows = result.run.rows if result and result.is_current else None
        facts = ("" if rows is None else counted(rows, "row"), "" if table == title else table)
        return GraphNode(
            key,
            title,
            " · ".join(filter(None, facts)) if code.key in enabled else "disabled",
            icon_of(specification) if step else "code",
            state="bad" if any(mark.is_error for mark in problems) else "faint" if problems else "",
            tip="\n".join([title, *(mark.message for mark in problems)]),
            ports=specification.slots(step) if step and specification else 1,
        )

    nodes = []
    for key, (thing, table) in diagram.parts.items():
        match thing:
            case ServerInput():
                nodes.append(
                    GraphNode(key, table, "input on the server", "database", "accent", tip=thing.table, ports=0)
                )
            case ServerOutput(_, name):
                nodes.append(
                    GraphNode(key, name, "output on the server", "database", "accent", "accent_soft", tip=thing.table)
                )
            case NamedInput(source, name):
                nodes.append(table_node(key, name, source, "by full name", "surface", 0))
            case InputMapping(source, name):
                nodes.append(table_node(key, name, source, "input", "surface", 0))
            case OutputMapping(_, destination):
                nodes.append(table_node(key, destination.rpartition(".")[2], destination, "output", "accent_soft", 1))
            case Code() if thing.script.strip():
                nodes.append(code_node(key, thing, table))
    return nodes
