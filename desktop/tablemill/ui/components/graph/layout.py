"""Places nodes in layers from left to right. Nothing here recurses, and the time grows with nodes plus edges."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import sqrt
from statistics import fmean

WIDTH, HEIGHT = 184, 48  # of a node
LAYER = WIDTH + 48
_GAP = 18
_SWEEPS = 3
_LONGEST_ROUTED = 12  # an edge across more layers runs straight, behind the nodes in its way
Point = tuple[float, float]
Link = tuple[str, str]


@dataclass
class GraphLayout:
    places: dict[str, Point] = field(default_factory=dict)  # the middle of each node's left side
    routes: dict[Link, list[Point]] = field(default_factory=dict)  # where a long edge enters each layer it crosses


@dataclass(eq=False)
class _Slot:
    """Room in a layer, for a node or for an edge that passes."""

    height: int = HEIGHT + _GAP
    layer: int = 0
    x: float = 0
    y: float = 0
    before: list["_Slot"] = field(default_factory=list)
    after: list["_Slot"] = field(default_factory=list)


def lay_out(keys: Iterable[str], links: Iterable[Link]) -> GraphLayout:
    """Places the nodes. A link that closes a cycle is ignored for that, and so runs from right to left."""
    slots = {key: _Slot() for key in keys}
    forward = _assign_layers(slots, list(dict.fromkeys(links)))
    passes = {link: _connect(slots[link[0]], slots[link[1]]) for link in forward}
    groups = _groups(slots.values())
    for group in groups:
        _arrange(group)
    _pack(groups)
    return GraphLayout(
        {key: (slot.x, slot.y) for key, slot in slots.items()},
        {link: [(slot.x, slot.y) for slot in passed] for link, passed in passes.items() if passed},
    )


def _assign_layers(slots: dict[str, _Slot], links: list[Link]) -> list[Link]:
    """Gives each slot its layer, and returns the links that run forward."""
    targets: dict[str, list[str]] = {key: [] for key in slots}
    for source, target in links:
        targets[source].append(target)
    order = _depth_first_order(targets)
    rank = {key: at for at, key in enumerate(order)}
    onward = {key: [slots[target] for target in targets[key] if rank[target] > rank[key]] for key in order}
    for key in order:
        for following in onward[key]:
            following.layer = max(following.layer, slots[key].layer + 1)
    for key in reversed(order):  # a node stands just before the first one that needs it
        if onward[key]:
            slots[key].layer = min(following.layer for following in onward[key]) - 1
    return [(source, target) for source, target in links if rank[source] < rank[target]]


def _depth_first_order(targets: dict[str, list[str]]) -> list[str]:
    """Orders the keys so that each comes before its targets, except along links that close a cycle."""
    finished, seen = [], set[str]()
    stack = [("", iter(targets))]
    while stack:
        key = next((key for key in stack[-1][1] if key not in seen), None)
        if key is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(key)
            stack.append((key, iter(targets[key])))
    return finished[-2::-1]


def _connect(source: _Slot, target: _Slot) -> list[_Slot]:
    crossed = range(source.layer + 1, target.layer)
    passed = [_Slot(_GAP, layer) for layer in crossed] if len(crossed) <= _LONGEST_ROUTED else []
    for left, right in pairwise([source, *passed, target]):
        left.after.append(right)
        right.before.append(left)
    return passed


def _groups(slots: Iterable[_Slot]) -> list[list[_Slot]]:
    """The connected parts, largest first."""
    groups, seen = [], set[_Slot]()
    for first in slots:
        group, waiting = [], deque([first])
        while waiting:
            if (slot := waiting.popleft()) not in seen:
                seen.add(slot)
                group.append(slot)
                waiting.extend([*slot.before, *slot.after])
        if group:
            groups.append(group)
    return sorted(groups, key=len, reverse=True)


def _arrange(group: list[_Slot]) -> None:
    """Sweeps to and fro over the layers, moving each slot towards its neighbours in the layer before."""
    by_layer: dict[int, list[_Slot]] = {}
    for slot in group:
        by_layer.setdefault(slot.layer, []).append(slot)
    layers = [by_layer[number] for number in sorted(by_layer)]
    for layer in layers:
        _place_near_neighbours(layer, [[] for _ in layer])
    for _ in range(_SWEEPS if len(layers) > 1 else 0):
        for layer in reversed(layers):
            _place_near_neighbours(layer, [slot.after for slot in layer])
        for layer in layers:
            _place_near_neighbours(layer, [slot.before or slot.after for slot in layer])


def _place_near_neighbours(layer: list[_Slot], neighbours: Sequence[list[_Slot]]) -> None:
    """Puts the slots as near to their neighbours as they can be without overlapping."""
    wishes = {s: fmean([n.y for n in near]) if near else s.y for s, near in zip(layer, neighbours, strict=True)}
    layer.sort(key=wishes.__getitem__)
    runs: list[tuple[float, int]] = []  # of slots that touch: the sum of the shifts they wish for, and their number
    bottom = 0
    for slot in layer:
        slot.y, bottom = bottom + slot.height / 2, bottom + slot.height
        total, count = wishes[slot] - slot.y, 1
        while runs and runs[-1][0] / runs[-1][1] > total / count:
            above = runs.pop()
            total, count = total + above[0], count + above[1]
        runs.append((total, count))
    for slot, shift in zip(layer, (total / count for total, count in runs for _ in range(count)), strict=True):
        slot.y += shift


def _pack(groups: list[list[_Slot]]) -> None:
    """Stacks the groups in columns, so that the whole has about the shape of a screen."""
    boxes = []
    for group in groups:
        first, top = min(slot.layer for slot in group), min(slot.y for slot in group)
        width = (max(slot.layer for slot in group) - first + 1) * LAYER
        boxes.append((first, top, width, max(slot.y for slot in group) - top + HEIGHT + _GAP))
    tallest = max(640, sqrt(sum(width * height for _, _, width, height in boxes) / 1.6))
    x = y = widest = 0.0
    for group, (first, top, width, height) in zip(groups, boxes, strict=True):
        if y > tallest:
            x, y, widest = x + widest, 0, 0
        for slot in group:
            slot.x, slot.y = x + (slot.layer - first) * LAYER, y + slot.y - top
        y, widest = y + height + (_GAP if len(group) > 1 else 0), max(widest, width)
