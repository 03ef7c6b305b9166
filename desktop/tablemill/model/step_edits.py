"""Edits that keep a chain of steps connected."""

from collections.abc import Iterable
from dataclasses import replace

from msgspec import structs

from tablemill.model import edits
from tablemill.model.mappings import InputMapping, OutputMapping
from tablemill.model.names import TableId, default_output, unused_name
from tablemill.model.steps import Step, step_at, step_in, with_step
from tablemill.model.transformation import UNNAMED_STEP, Block, Code, Transformation


def starting_from(table: TableId, name: str) -> Transformation:
    """A new transformation that reads a table. Its one output keeps that table, until a step is added to it."""
    staged = table.name.replace("-", "_")
    document = Transformation(
        "", name, inputs=(InputMapping(str(table), staged),), outputs=(OutputMapping(staged, own_output(name)),)
    )
    return edits.insert_block(document, edits.new_block(document))


def own_output(transformation_name: str) -> str:
    """The id of the table that is named after a transformation."""
    return str(default_output(transformation_name, transformation_name))


def with_own_output_moved(document: Transformation, old: str, new: str) -> Transformation:
    """If the output that is named after the transformation keeps the table `old`, it keeps `new` instead."""
    moved = (old, own_output(document.name))
    outputs = (structs.replace(m, source=new) if (m.source, m.destination) == moved else m for m in document.outputs)
    return replace(document, outputs=tuple(outputs))


def new_step_code(document: Transformation, title: str, step: Step, is_named: bool = False) -> Code:
    taken = (code.plain_name for _, code in document.codes())
    return Code(unused_name(title, taken) + UNNAMED_STEP * (not is_named), step.script())


def unused_result(document: Transformation, wish: str, tables: Iterable[str]) -> str:
    results = [step.result for _, code in document.codes() if (step := step_in(code.script))]
    return unused_name(wish, [*tables, *results, *(mapping.destination for mapping in document.inputs)], "_")


def append(document: Transformation, code: Code, block_key: int | None = None) -> Transformation:
    """Adds a code to the end of that block, or of the last. It replaces a block's only code if that is empty."""
    document = document if document.blocks else edits.insert_block(document, Block("Block 1"))
    block = next((block for block in document.blocks if block.key == block_key), document.blocks[-1])
    if len(block.codes) == 1 and not block.codes[0].script.strip():
        document = edits.remove(document, block.codes[0].key)
    return edits.insert_code(document, code, block.key)


def insert_after(document: Transformation, code: Code, key: int) -> Transformation:
    block = next(block for block, other in document.codes() if other.key == key)
    keys: list[int | None] = [*(other.key for other in block.codes), None]
    return edits.insert_code(document, code, block.key, keys[keys.index(key) + 1])


def redirect(document: Transformation, after_key: int, old: str, new: str) -> Transformation:
    """Makes the steps below that code, and the outputs, read `new` in place of `old`."""
    keys = [code.key for _, code in document.codes()]
    for key in keys[keys.index(after_key) + 1 :]:
        if (step := step_at(document, key)) and old.lower() in map(str.lower, step.inputs):
            inputs = tuple(new if name.lower() == old.lower() else name for name in step.inputs)
            document = with_step(document, key, replace(step, inputs=inputs))
    outputs = (structs.replace(m, source=new) if m.source.lower() == old.lower() else m for m in document.outputs)
    return replace(document, outputs=tuple(outputs))


def remove_bridging(document: Transformation, key: int) -> Transformation:
    """Removes a step. If it had only one input, whatever read the step reads that input instead."""
    step = step_at(document, key)
    if step and len(step.inputs) == 1 and step.inputs[0]:
        document = redirect(document, key, step.result, step.inputs[0])
    return edits.remove(document, key)
