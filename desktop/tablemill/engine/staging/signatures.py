"""A script as steps with signatures, and the least work that brings a warm staging to any point in it.

Two steps have the same signature when a clean run from the top would do the same in both.
"""

import time
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from enum import Enum, auto
from hashlib import blake2b
from typing import NamedTuple

from tablemill.sql.effects import Unit

INPUT = -1  # in place of a code's index
_QUARTER_HOUR = 900  # every time zone's midnight falls on one


class Step(NamedTuple):
    code_index: int
    unit: Unit  # its mentions include what the views and functions that it uses mention
    signature: bytes


class Sameness(Enum):
    """When two steps count as the same."""

    RESULT = auto()  # they give the same rows now, so never if they depend on chance or the clock
    DEFINITION = auto()  # they and all that they depend on are written the same
    SHAPE = auto()  # they bind the same, provided that the tables they read still have the same columns


def sign(units: Iterable[tuple[int, Unit]], outside: Mapping[str, Hashable], sameness: Sameness) -> list[Step]:
    """`outside` holds the state of what a name can mean beyond the staging, such as a Storage table's version."""
    steps: list[Step] = []
    last_writer: dict[str, bytes] = {}
    behind: dict[str, frozenset[str]] = {}  # what each view reads when it is used
    ambient, session = frozenset[str](), b""  # what functions and other definitions mention, and their state
    seen = Counter[bytes]()
    for index, plain in units:
        unit = plain._replace(mentions=_reach(plain.mentions | ambient, behind))
        causes = [(name, last_writer.get(name), outside.get(name)) for name in sorted(unit.mentions)]
        if unit.is_opaque:
            causes += [("", step.signature, None) for step in steps] + [("", None, tuple(outside.items()))]
        moment = time.time_ns() if unit.is_by_chance else time.time() // _QUARTER_HOUR * unit.is_by_the_date
        signature = _digest(
            unit.text,
            session,
            moment * (sameness is Sameness.RESULT),
            [cause for cause in causes if cause[1:] != (None, None)],
        )
        seen[signature] += 1
        steps.append(Step(index, unit, _digest(signature, seen[signature])))
        is_only_a_shape = sameness is Sameness.SHAPE and unit.is_table_from_query
        for name in unit.writes:
            last_writer[name] = _digest(name, last_writer.get(name)) if is_only_a_shape else steps[-1].signature
        if unit.defines_view:
            behind.update(dict.fromkeys(unit.writes, plain.mentions))
        if unit.changes_session or unit.is_opaque:
            session = steps[-1].signature
            ambient |= plain.mentions if _defines_routine(plain) else frozenset()
    return steps


def to_undo(done: Sequence[Step], wanted: Sequence[Step], upto: int, looks_at: Unit | None = None) -> list[Step] | None:
    """Which `done` steps must go before the rest of `wanted[:upto]` can run, or None if only a fresh staging will do.

    Undoing a step drops the tables that it wrote. Steps past `upto` stay where they disturb neither a step that has
    to run nor `looks_at`, which stands at `upto`.
    """
    place = {step.signature: at for at, step in enumerate(wanted)}
    undone = {step.signature for step in done if step.signature not in place}
    while True:
        dropped = {name for step in done if step.signature in undone for name in step.unit.writes}
        kept = [step for step in done if step.signature not in undone]
        have = {step.signature for step in kept}
        due = [(at, step.unit) for at, step in enumerate(wanted[:upto]) if step.signature not in have]
        due += [(upto - 1, looks_at)] if looks_at else []
        more = {
            step.signature
            for step in kept
            if step.unit.writes & dropped
            or (dropped and step.unit.is_opaque)
            or any(at < place[step.signature] and _disturbs(step.unit, unit) for at, unit in due)
        }
        if not more:
            break
        undone |= more
    going = [step for step in done if step.signature in undone]
    return None if any(step.unit.changes_session or step.unit.is_opaque for step in going) else going


def _disturbs(later: Unit, earlier: Unit) -> bool:
    return (
        later.changes_session or later.is_opaque or earlier.is_opaque or not later.writes.isdisjoint(earlier.mentions)
    )


def _defines_routine(unit: Unit) -> bool:
    return "create" in unit.mentions


def _reach(names: frozenset[str], behind: Mapping[str, frozenset[str]]) -> frozenset[str]:
    while (wider := names.union(*(behind[name] for name in behind.keys() & names))) != names:
        names = wider
    return names


def _digest(*parts: object) -> bytes:
    return blake2b(repr(parts).encode(errors="surrogatepass"), digest_size=16).digest()
