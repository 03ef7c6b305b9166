"""Edits to a transformation. Each takes the document and returns the next; parts are named by key."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from tablemill.model.names import unused_name
from tablemill.model.transformation import Block, Code, Transformation, new_key

Part = TypeVar("Part", bound=Block | Code)


def find(document: Transformation, key: int) -> Block | Code | None:
    parts: list[Block | Code] = [*document.blocks, *(code for _, code in document.codes())]
    return next((part for part in parts if part.key == key), None)


def new_code(document: Transformation) -> Code:
    names = [code.name for _, code in document.codes()]
    return Code(unused_name(f"Code {len(names) + 1}", names))


def new_block(document: Transformation) -> Block:
    names = [block.name for block in document.blocks]
    return Block(unused_name(f"Block {len(names) + 1}", names), (new_code(document),))


def insert_block(document: Transformation, block: Block, before: int | None = None) -> Transformation:
    """Puts `block` above the block with key `before`, or last."""
    return replace(document, blocks=_insert(document.blocks, block, before))


def insert_code(document: Transformation, code: Code, block_key: int, before: int | None = None) -> Transformation:
    blocks = (replace(b, codes=_insert(b.codes, code, before)) if b.key == block_key else b for b in document.blocks)
    return replace(document, blocks=tuple(blocks))


def change(document: Transformation, key: int, **values: Any) -> Transformation:
    return _substitute(document, key, lambda part: [replace(part, **values)])


def remove(document: Transformation, key: int) -> Transformation:
    return _substitute(document, key, lambda _: [])


def duplicate(document: Transformation, key: int) -> Transformation:
    def with_copy(part: Any) -> list[Any]:
        copy = replace(part, name=f"{part.name} (copy)", key=new_key())
        if isinstance(copy, Block):
            copy = replace(copy, codes=tuple(replace(code, key=new_key()) for code in copy.codes))
        return [part, copy]

    return _substitute(document, key, with_copy)


def move(document: Transformation, key: int, before: int | None, block_key: int | None = None) -> Transformation:
    """Moves a block, or a code into the block `block_key`, to stand above the part `before`, or last."""
    part = find(document, key)
    if isinstance(part, Block) and key != before:
        return insert_block(remove(document, key), part, before)
    if isinstance(part, Code) and key != before and block_key and find(document, block_key):
        return insert_code(remove(document, key), part, block_key, before)
    return document


def nudge(document: Transformation, key: int, step: int) -> Transformation:
    """Moves a part one place up (-1) or down (1). A code at its block's edge enters the neighbouring block."""
    part, rest = find(document, key), remove(document, key)
    if isinstance(part, Block):
        places = [(before, 0) for before in _gaps(rest.blocks)]
        here = [block.key for block in document.blocks].index(key)
    else:
        places = [(before, block.key) for block in rest.blocks for before in _gaps(block.codes)]
        here = [before for block in document.blocks for before in _gaps(block.codes)].index(key)
    return move(document, key, *places[here + step]) if 0 <= here + step < len(places) else document


def replace_blocks(document: Transformation, blocks: tuple[Block, ...]) -> Transformation:
    """Takes freshly parsed blocks. Those that keep their name keep their key, so views keep their state."""
    old_blocks, old_codes = list(document.blocks), [code for _, code in document.codes()]
    keyed = (
        replace(_inherit_key(block, old_blocks), codes=tuple(_inherit_key(code, old_codes) for code in block.codes))
        for block in blocks
    )
    return replace(document, blocks=tuple(keyed))


def _gaps(parts: Sequence[Block | Code]) -> list[int | None]:
    """The places among `parts`, each named by the key of the part below it."""
    return [*(part.key for part in parts), None]


def _insert(parts: tuple[Part, ...], part: Part, before: int | None) -> tuple[Part, ...]:
    at = next((i for i, other in enumerate(parts) if other.key == before), len(parts))
    return (*parts[:at], part, *parts[at:])


def _substitute(document: Transformation, key: int, by: Callable[[Any], list[Any]]) -> Transformation:
    def within(parts: tuple[Part, ...]) -> tuple[Part, ...]:
        return tuple(new for part in parts for new in (by(part) if part.key == key else [part]))

    return replace(document, blocks=tuple(replace(b, codes=within(b.codes)) for b in within(document.blocks)))


def _inherit_key(part: Part, unclaimed: list[Part]) -> Part:
    at = next((i for i, old in enumerate(unclaimed) if old.name == part.name), None)
    return part if at is None else replace(part, key=unclaimed.pop(at).key)
