"""Which nodes and edges a transformation has, and the edits that gestures on them come to."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from tablemill.model import edits, step_edits
from tablemill.model.documents import with_fields
from tablemill.model.errors import InvalidInput, SqlError
from tablemill.model.mappings import InputMapping, OutputMapping, ServerOutput, covers, is_pattern
from tablemill.model.names import default_output, unused_name
from tablemill.model.steps import step_in, with_step
from tablemill.model.transformation import Code, Transformation
from tablemill.sql.plan.statements import StatementPlan, plan_code
from tablemill.sql.substitution import substitute
from tablemill.ui.components.graph.scene import GraphEdge


class NamedInput(InputMapping, frozen=True):
    """A table that SQL reads by its full name. The document has no mapping for it."""


Thing = InputMapping | Code | OutputMapping


class DiagramPart(NamedTuple):
    thing: Thing
    table: str = ""  # that a connection from it carries


class Diagram:
    def __init__(
        self, document: Transformation, made_by: Callable[[Code], list[str]], by_full_name: dict[int, list[str]]
    ) -> None:
        """`document` has its shared code linked in. `by_full_name` has the tables that codes read so, by their keys."""
        self.parts: dict[str, DiagramPart] = {}
        self.edges: list[GraphEdge] = []
        self._makers: dict[str, str] = {}  # the node that last wrote each table, or pattern of tables
        for mapping in (*document.inputs, *document.server_inputs):
            key = self._makers[mapping.destination.lower()] = f"input {mapping.source} {mapping.destination}"
            self.parts[key] = DiagramPart(mapping, "" if is_pattern(mapping.destination) else mapping.destination)
        for _, code in document.codes():
            for table_id in by_full_name.get(code.key, ()):
                self.parts[key := f"named {table_id}"] = DiagramPart(NamedInput(table_id, table_id.rpartition(".")[2]))
                self.edges.append(GraphEdge(key, code_node_key(code.key)))
        for block, code in document.codes():
            key, step, made = code_node_key(code.key), step_in(code.script), made_by(code)
            planned = () if step else _planned(code, document)
            named = sorted(set[str]().union(*(each.tables for each in planned)))
            reads = enumerate(step.inputs) if step else ((0, name) for name in named)
            is_off = block.disabled or code.disabled
            self.edges += [
                GraphEdge(maker, key, port, is_off) for port, name in reads for maker in self._making(name, bool(step))
            ]
            written = [*(name for each in planned for name in sorted(each.written) if name in self._makers), *made]
            self.parts[key] = DiagramPart(code, next(reversed(written), ""))
            self._makers |= {} if is_off else dict.fromkeys(map(str.lower, written), key)
        for output in (*document.outputs, *document.server_outputs):
            name = f"there {output.table}" if isinstance(output, ServerOutput) else output.destination
            self.parts[key := f"output {name}"] = DiagramPart(output)
            makers = [maker for name, maker in self._makers.items() if covers(output.source, name)]
            self.edges += [GraphEdge(maker, key) for maker in makers]

    def connected(self, document: Transformation, source: str, target: str, port: int) -> Transformation:
        table, thing = self.parts[source].table, self.parts[target].thing
        if isinstance(thing, OutputMapping):
            if is_pattern(thing.source):
                raise InvalidInput(f"That output keeps every table named {thing.source}, so it cannot take just one.")
            outputs = (structs.replace(m, source=table) if m == thing else m for m in document.outputs)
            there = (structs.replace(m, source=table) if m == thing else m for m in document.server_outputs)
            return replace(document, outputs=tuple(outputs), server_outputs=tuple(there))
        if not (isinstance(thing, Code) and (step := step_in(thing.script))):
            raise InvalidInput("Only a step or an output can be connected to. SQL names the tables that it reads.")
        if source in (below := self._downstream(target)):
            raise InvalidInput("That would make a loop.")
        inputs = [*step.inputs, *[""] * (port + 1 - len(step.inputs))]
        inputs[port] = table
        document = with_step(document, thing.key, replace(step, inputs=tuple(inputs)))
        if isinstance(last := self.parts[source].thing, Code):  # what needs its result must run after it
            keys = list(self.parts)
            for key in reversed([key for key in keys[: keys.index(source)] if key in below]):
                moved = self.parts[key].thing
                if isinstance(moved, Code) and isinstance(code := edits.find(document, moved.key), Code):
                    document = step_edits.insert_after(edits.remove(document, code.key), code, last.key)
        return document

    def kept(self, document: Transformation, key: str) -> Transformation:
        """The document with the node's table added as an output."""
        table = self.parts[key].table
        destination = unused_name(
            str(default_output(document.name, table)), (m.destination for m in document.outputs), "_"
        )
        return replace(document, outputs=(*document.outputs, OutputMapping(table, destination)))

    def removed(self, document: Transformation, key: str) -> Transformation:
        if isinstance(thing := self.parts[key].thing, Code):
            return step_edits.remove_bridging(document, thing.key)
        if isinstance(thing, NamedInput):
            raise InvalidInput(f"The SQL reads {thing.source} by its full name. Take it out of the SQL.")
        sides = ("inputs", "outputs", "server_inputs", "server_outputs")
        return with_fields(
            document, **{side: tuple(m for m in getattr(document, side) if m != thing) for side in sides}
        )

    def _making(self, name: str, is_table: bool) -> Iterator[str]:
        """The nodes that make a table. Only a step's input matches a bucket's pattern: a name in SQL may be a CTE."""
        if name.lower() in self._makers:
            yield self._makers[name.lower()]
        elif is_table:
            yield from (maker for pattern, maker in self._makers.items() if covers(pattern, name))

    def _downstream(self, key: str) -> set[str]:
        reached = {key}
        for edge in self.edges:  # they are in written order
            if edge.source in reached:
                reached.add(edge.target)
        return reached


def _planned(code: Code, document: Transformation) -> tuple[StatementPlan, ...]:
    try:
        return plan_code(substitute(code.script, document.variables, document.language).text, document.language)
    except SqlError:  # Problems says what is wrong with the value
        return ()


def code_node_key(code_key: int) -> str:
    return f"code {code_key}"
