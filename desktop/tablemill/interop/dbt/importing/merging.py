"""Brings a transformation up to a new import, and keeps what its user has done to it since the last one.

Each part is known in three states: as the last import brought it, as it is now, and as the new import brings it.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple, TypeVar

from msgspec import structs

from tablemill.model.documents import merge
from tablemill.model.mappings import InputMapping, OutputMapping
from tablemill.model.migration import Remark, Report, subject
from tablemill.model.transformation import Block, Code, Transformation
from tablemill.sql.plan.statements import words_in

T = TypeVar("T", InputMapping, OutputMapping)
_OFFERED = " (from dbt)"  # after the name of a code that waits, disabled, beside the user's own version of it


class _Placed(NamedTuple):
    block: Block  # without its codes
    code: Code | None  # None keeps the place of an empty block


def merged(last: Transformation, own: Transformation, new: Transformation, report: Report) -> Transformation:
    """The report gets what has changed, and where the user's work and the new import differ."""
    old_outputs, own_outputs, new_outputs = _by_model(last.outputs), _own_outputs(last, own), _by_model(new.outputs)
    touched = {name for name, mapping in old_outputs.items() if own_outputs.get(name, mapping) != mapping}
    blocks, kept = _blocks(last, own, new, touched, report)
    outputs = _merged(
        old_outputs, own_outputs, {name: old_outputs[name] for name in kept & old_outputs.keys()} | new_outputs
    )
    old_inputs, own_inputs, new_inputs = ({m.destination: m for m in each.inputs} for each in (last, own, new))
    gone = old_inputs.keys() - new_inputs.keys()
    words = (
        {word for block in blocks for code in block.codes for word in words_in(code.script, own.language)}
        if gone
        else set()
    )
    needed = {name for name in gone if name.lower() in words and name not in (m.source for m in new.outputs)}
    inputs = _merged(old_inputs, own_inputs, new_inputs | {name: old_inputs[name] for name in needed})
    return replace(merge(last, new, own)[0], inputs=tuple(inputs), outputs=tuple(outputs), blocks=blocks)


def _by_model(outputs: Iterable[OutputMapping]) -> dict[str, OutputMapping]:
    """By the name of the model, which is also that of its code."""
    return {mapping.destination.rpartition(".")[2]: mapping for mapping in outputs}


def _own_outputs(last: Transformation, own: Transformation) -> dict[str, OutputMapping]:
    """The user may have sent a model to another table, or added outputs."""
    models = {mapping.source: name for name, mapping in _by_model(last.outputs).items()}
    return {models.pop(mapping.source, mapping.destination): mapping for mapping in own.outputs}


def _merged(old: Mapping[str, T], own: Mapping[str, T], new: Mapping[str, T]) -> Iterator[T]:
    """Of mappings. Where both have changed one option, the user's stands."""
    for name, mapping in own.items():
        if name in old and name in new:
            yield _with_options(old[name], mapping, new[name])
        elif mapping != old.get(name):
            yield mapping
    yield from (mapping for name, mapping in new.items() if name not in old and name not in own)


def _with_options(old: T, own: T, new: T) -> T:
    mapping = merge(old, new, own)[0]
    if isinstance(old, OutputMapping) and isinstance(own, OutputMapping) and isinstance(new, OutputMapping):
        staying = (check for check in own.checks if check in new.checks or check not in old.checks)
        added = (check for check in new.checks if check not in old.checks and check not in own.checks)
        return structs.replace(mapping, checks=(*staying, *added))
    return mapping


def _blocks(
    last: Transformation, own: Transformation, new: Transformation, touched: set[str], report: Report
) -> tuple[tuple[Block, ...], set[str]]:
    """Also returns the models that dbt no longer has, and that stay because the user has worked on them."""
    old, fresh = ({p.code.name: p for p in _placed(each) if p.code} for each in (last, new))
    mine, brought, kept = _placed(own), dict[str, list[_Placed]](), set[str]()
    places: dict[str, int] = {}  # of the user's copy of each code that an import has brought
    for at, (_, code) in enumerate(mine):
        if code and code.name in old:
            places.setdefault(code.name, at)
    for name in dict.fromkeys([*old, *fresh]):
        before, now, title = old.get(name), fresh.get(name), subject("code", name)
        copy = mine[places[name]] if name in places else None
        if now and not before:
            brought[name] = [now]
            report.done.append(Remark(title, "New"))
        elif before and now and copy:
            brought[name] = _updated(before, copy, now, report)
        elif before and copy and (copy.code != before.code or name in touched):
            kept.add(name)
            report.note(title, "dbt no longer has it. It stays, since you have changed it or its output.")
        elif copy:
            report.done.append(Remark(title, "Removed. A table that it made stays in Storage."))
        elif before and now and now.code != before.code:
            report.leave_out(title, "It has changed in dbt, but you have deleted or renamed it here.")
    is_reordered = [name for name in old if name in fresh] != list(fresh)
    order = [name for name in (fresh if is_reordered else places) if name in brought]
    ranks, after, latest = {name: rank for rank, name in enumerate(order)}, dict[int, list[_Placed]](), -1
    offers = {each.code.name for parts in brought.values() for each in parts[1:] if each.code}
    for at, each in enumerate(mine):  # the user's own codes stay behind all that stood before them
        name = each.code.name if each.code else ""
        if places.get(name) == at and name not in kept:
            latest = max(latest, ranks.get(name, -1))
        elif not (each.code and each.code.disabled and name in offers):
            after.setdefault(latest, []).append(each)
    flat = [
        *after.get(-1, ()),
        *(each for rank, name in enumerate(order) for each in (*brought[name], *after.get(rank, ()))),
    ]
    grouped = groupby(flat, lambda each: each.block)
    return tuple(
        replace(block, codes=tuple(each.code for each in group if each.code)) for block, group in grouped
    ), kept


def _placed(document: Transformation) -> list[_Placed]:
    return [_Placed(replace(block, codes=()), code) for block in document.blocks for code in block.codes or [None]]


def _updated(before: _Placed, copy: _Placed, now: _Placed, report: Report) -> list[_Placed]:
    assert before.code and copy.code and now.code
    title, block = subject("code", now.code.name), now.block if copy.block == before.block else copy.block
    code, clashes = merge(*(replace(each, key=0) for each in (before.code, now.code, copy.code)))
    placed = [_Placed(block, replace(code, key=copy.code.key))]
    if "script" in clashes:
        offer = Code(f"{code.name}{_OFFERED}", now.code.script, disabled=True)
        report.note(
            title, f'Both you and dbt have changed it. Yours runs, and dbt\'s waits disabled as "{offer.name}".'
        )
        return [*placed, _Placed(block, offer)]
    if code.script != copy.code.script:
        report.done.append(Remark(title, "Updated"))
    return placed
