"""What each node of the canvas says."""

from tablemill.model.mappings import InputMapping, OutputMapping
from tablemill.model.steps import step_in
from tablemill.model.transformation import Code
from tablemill.model.wording import counted
from tablemill.ui.canvas.diagram import Diagram
from tablemill.ui.catalog.shelves import icon_of
from tablemill.ui.catalog.steps import PageSteps
from tablemill.ui.graph.values import Node


def nodes_of(diagram: Diagram, steps: PageSteps) -> list[Node]:
    """An empty code has none."""
    page = steps.page
    marks, results = page.assistant.marks(), page.assistant.results()
    enabled = {code.key for _, _, code in steps.document.value.enabled_codes()}

    def table_node(key: str, name: str, table_id: str, side: str, fill: str, ports: int) -> Node:
        table = page.session.table(table_id)
        detail = f"{side} · {counted(table.row_count, 'row')}" if table else side
        return Node(key, name, detail, "table", "accent", fill, tip=table_id, ports=ports)

    def code_node(key: str, code: Code, table: str) -> Node:
        step, result = step_in(code.script), results.get(code.key)
        specification = steps.library.value.steps.get(step.id) if step else None
        problems = [mark.message for mark in marks if mark.key == code.key]
        rows = result.run.rows if result and result.is_current else None
        facts = ("" if rows is None else counted(rows, "row"), table)
        return Node(
            key,
            code.name,
            " · ".join(filter(None, facts)) if code.key in enabled else "disabled",
            icon_of(specification) if step else "code",
            state="bad" if problems else "",
            tip="\n".join([code.name, *problems]),
            ports=specification.slots(step) if step and specification else 1,
        )

    nodes = []
    for key, (thing, table) in diagram.parts.items():
        match thing:
            case InputMapping(source, name):
                nodes.append(table_node(key, name, source, "input", "surface", 0))
            case OutputMapping(_, destination):
                nodes.append(table_node(key, destination.rpartition(".")[2], destination, "output", "accent_soft", 1))
            case Code() if thing.script.strip():
                nodes.append(code_node(key, thing, table))
    return nodes
