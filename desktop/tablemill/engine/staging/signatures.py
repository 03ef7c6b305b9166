"""Signs the statements of a plan, and finds the least work that brings a warm staging to any point in it.

Two statements have the same signature when a clean run from the top would do the same in both.
"""

import time
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from enum import Enum, auto
from hashlib import blake2b
from typing import NamedTuple

from tablemill.sql.plan.script import Plan
from tablemill.sql.plan.statements import StatementPlan, Volatility

INPUT = -1  # in place of a code's index, for the staging of an input
_QUARTER_HOUR = 900  # every time zone's midnight falls on one


class Signed(NamedTuple):
    code_index: int
    statement: StatementPlan
    signature: bytes


class Sameness(Enum):
    """When two statements count as the same."""

    RESULT = auto()  # they give the same rows now, so never if they depend on chance or the clock
    DEFINITION = auto()  # they and all that they depend on are written the same
    SHAPE = auto()  # they bind the same, provided that the tables they read still have the same columns


def sign(plan: Plan, storage: Mapping[str, Hashable], sameness: Sameness) -> list[Signed]:
    """`storage` holds the state of each Storage table that the plan may read, by its full name."""
    signed: list[Signed] = []
    last_writer: dict[str, bytes] = {}
    session = b""  # the signature of the last statement that changed it
    seen = Counter[bytes]()
    for index, statement in plan.statements:
        causes: list[object] = [(name, last_writer.get(name), storage.get(name)) for name in sorted(statement.tables)]
        if statement.is_opaque:
            causes += [sorted(last_writer.items()), tuple(storage.items())]
        moment = _moment(statement.volatility) if sameness is Sameness.RESULT else 0
        seen[signature := _digest(statement.text, session, moment, causes)] += 1
        signed.append(Signed(index, statement, _digest(signature, seen[signature])))
        is_only_a_shape = sameness is Sameness.SHAPE and statement.only_fills_new_table
        for name in statement.written:
            last_writer[name] = _digest(name, last_writer.get(name)) if is_only_a_shape else signed[-1].signature
        if _is_lasting(statement):
            session = signed[-1].signature
    return signed


def to_undo(
    done: Sequence[Signed], wanted: Sequence[Signed], upto: int, looks_at: StatementPlan | None = None
) -> list[Signed] | None:
    """Which of `done` must go before the rest of `wanted[:upto]` can run, or None if only a fresh staging will do.

    Undoing a statement drops the tables that it wrote. Statements past `upto` stay where they disturb neither one that
    has to run nor `looks_at`, which stands at `upto`.
    """
    place = {each.signature: at for at, each in enumerate(wanted)}
    undone = {each.signature for each in done if each.signature not in place}
    while True:
        dropped = {name for each in done if each.signature in undone for name in each.statement.written}
        kept = [each for each in done if each.signature not in undone]
        have = {each.signature for each in kept}
        due = [(at, each.statement) for at, each in enumerate(wanted[:upto]) if each.signature not in have]
        due += [(upto - 1, looks_at)] if looks_at else []
        more = {
            signature
            for _, statement, signature in kept
            if statement.written & dropped
            or (dropped and statement.is_opaque)
            or any(at < place[signature] and _disturbs(statement, earlier) for at, earlier in due)
        }
        if not more:
            break
        undone |= more
    going = [each for each in done if each.signature in undone]
    return None if any(_is_lasting(each.statement) for each in going) else going


def _is_lasting(statement: StatementPlan) -> bool:
    """Whether the statement has an effect that dropping its tables would not take back."""
    return statement.changes_session or statement.is_opaque


def _disturbs(later: StatementPlan, earlier: StatementPlan) -> bool:
    return _is_lasting(later) or earlier.is_opaque or not later.written.isdisjoint(earlier.tables)


def _moment(volatility: Volatility) -> float:
    return {Volatility.AT_ONCE: time.time_ns(), Volatility.TOMORROW: time.time() // _QUARTER_HOUR}.get(volatility, 0)


def _digest(*parts: object) -> bytes:
    return blake2b(repr(parts).encode(errors="surrogatepass"), digest_size=16).digest()
