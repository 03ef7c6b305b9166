"""Brings a transformation up to a new import, and keeps what its user has done to it since the last one.

Each part is known in three states: as the last import brought it, as it is now, and as the new import brings it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, groupby
from typing import NamedTuple, TypeVar

from msgspec import structs

from tablemill.model.documents import merge
from tablemill.model.mappings import OutputMapping
from tablemill.model.migration import Remark, Report, subject
from tablemill.model.transformation import Block, Code, Transformation
from tablemill.sql.plan.statements import words_in

T = TypeVar("T")
_OFFERED = " (from dbt)"  # after the name of a code that waits, disabled, beside the user's own version of it


class _Placed(NamedTuple):
    block: Block  # without its codes
    code: Code | None  # None keeps the place of an empty block


def merged(last: Transformation, own: Transformation, new: Transformation, report: Report) -> Transformation:
    """The report gets what has changed, and where the user's work and the new import differ."""
    old_outputs, own_outputs = _by_model(last.outputs), _own_outputs(last, own)
    touched = {name for name, mapping in old_outputs.items() if own_outputs.get(name, mapping) != mapping}
    script = _Script(last, own, new, touched, report)
    new_outputs = {name: old_outputs[name] for name in script.kept & old_outputs.keys()} | _by_model(new.outputs)
    outputs = tuple(_merged(old_outputs, own_outputs, new_outputs, _joined_output))
    document = replace(_joined(last, own, new), blocks=script.blocks(), outputs=outputs)
    old_inputs, own_inputs, new_inputs = ({m.destination: m for m in each.inputs} for each in (last, own, new))
    for name in old_inputs.keys() - new_inputs.keys() - {mapping.source for mapping in new.outputs}:
        if any(name.lower() in words_in(code.script, own.language) for _, _, code in document.enabled_codes()):
            new_inputs[name] = old_inputs[name]  # a code of the user's still reads it
    return replace(document, inputs=tuple(_merged(old_inputs, own_inputs, new_inputs, _joined)))


def _by_model(outputs: Iterable[OutputMapping]) -> dict[str, OutputMapping]:
    """By the name of the model, which is also that of its code."""
    return {mapping.destination.rpartition(".")[2]: mapping for mapping in outputs}


def _own_outputs(last: Transformation, own: Transformation) -> dict[str, OutputMapping]:
    """The user may have sent a model to another table, or added outputs."""
    models = {mapping.source: name for name, mapping in _by_model(last.outputs).items()}
    return {models.pop(mapping.source, mapping.destination): mapping for mapping in own.outputs}


def _merged(
    old: Mapping[str, T], own: Mapping[str, T], new: Mapping[str, T], join: Callable[[T, T, T], T]
) -> Iterator[T]:
    for name, mapping in own.items():
        if name in old and name in new:
            yield join(old[name], mapping, new[name])
        elif mapping != old.get(name):
            yield mapping
    yield from (mapping for name, mapping in new.items() if name not in old and name not in own)


def _joined(old: T, own: T, new: T) -> T:
    """Where both have changed one option, the user's stands."""
    return merge(old, new, own)[0]


def _joined_output(old: OutputMapping, own: OutputMapping, new: OutputMapping) -> OutputMapping:
    staying = (check for check in own.checks if check in new.checks or check not in old.checks)
    added = (check for check in new.checks if check not in old.checks and check not in own.checks)
    return structs.replace(_joined(old, own, new), checks=(*staying, *added))


class _Script:
    """The codes. An imported one is known by its name."""

    def __init__(
        self, last: Transformation, own: Transformation, new: Transformation, touched: set[str], report: Report
    ) -> None:
        """`touched` has the models whose outputs the user has changed."""
        self._old, self._new = ({each.code.name: each for each in _placed(d) if each.code} for d in (last, new))
        self._own, self._touched, self._report = _placed(own), touched, report
        self._places: dict[str, int] = {}  # of the user's copy of each imported code
        for at, (_, code) in enumerate(self._own):
            if code and code.name in self._old:
                self._places.setdefault(code.name, at)
        self._brought: dict[str, list[_Placed]] = {}  # what each code of the new import becomes
        self.kept: set[str] = set()  # dbt no longer has these, but the user has worked on them
        for name in self._old | self._new:
            self._take(name)

    def blocks(self) -> tuple[Block, ...]:
        """The user's order stands unless dbt's has changed. Their own codes stay behind all that stood before them."""
        is_reordered = [name for name in self._old if name in self._new] != list(self._new)
        order = [name for name in (self._new if is_reordered else self._places) if name in self._brought]
        ranks, latest = {name: rank for rank, name in enumerate(order, 1)}, 0
        groups = [[], *(list(self._brought[name]) for name in order)]
        offers = {f"{name}{_OFFERED}" for name, parts in self._brought.items() if len(parts) > 1}
        for at, each in enumerate(self._own):
            name = each.code.name if each.code else ""
            if self._places.get(name) == at and name not in self.kept:
                latest = max(latest, ranks.get(name, 0))
            elif not (each.code and each.code.disabled and name in offers):  # a newer offer takes its place
                groups[latest].append(each)
        grouped = groupby(chain(*groups), lambda each: each.block)
        return tuple(replace(block, codes=tuple(p.code for p in group if p.code)) for block, group in grouped)

    def _take(self, name: str) -> None:
        before, now, title, report = self._old.get(name), self._new.get(name), subject("code", name), self._report
        copy = self._own[self._places[name]] if name in self._places else None
        if now and not before:
            self._brought[name] = [now]
            report.done.append(Remark(title, "New"))
        elif before and now and copy:
            self._brought[name] = _updated(before, copy, now, report)
        elif before and copy and (copy.code != before.code or name in self._touched):
            self.kept.add(name)
            report.note(title, "dbt no longer has it. It stays, since you have changed it or its output.")
        elif copy:
            report.done.append(Remark(title, "Removed. A table that it made stays in Storage."))
        elif before and now and now.code != before.code:
            report.leave_out(title, "It has changed in dbt, but you have deleted or renamed it here.")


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
