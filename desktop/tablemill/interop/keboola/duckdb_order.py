"""The order in which Keboola's DuckDB component runs the items of a block.

It runs an item after the one that makes each table that it reads, wherever that is written. The maker is the last
INSERT into the table, or else the last statement that writes it. Items that wait equally long run side by side.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from heapq import heapify, heappop, heappush

from tablemill.dialects.syntax.tokens import code_tokens
from tablemill.model.languages import Language
from tablemill.sql.plan.statements import StatementPlan, Verb, plan_code

_Item = Sequence[StatementPlan]
_SESSION = ""  # stands among the tables for macros, types and settings, which any item may use


def running_order(blocks: Sequence[Sequence[str]]) -> list[list[int] | None]:
    """The places of each block's items, moved only as far as it can change a result. None if Keboola finds a cycle."""
    planned = [[plan_code(item, Language.DUCKDB) for item in block] for block in blocks]
    makers = {
        write.table.lower(): (number, at)
        for only_inserts in (False, True)
        for number, items in enumerate(planned)
        for at, item in enumerate(items)
        for statement in item
        for write in statement.writes
        if write.verb in (Verb.CREATE, Verb.CHANGE) and (_is_insert(item) or not only_inserts)
    }
    orders: list[list[int] | None] = []
    for number, items in enumerate(planned):
        try:
            batched = list(_batched(items, {name: at for name, (block, at) in makers.items() if block == number}))
            orders.append(_nearest_to_written(items, batched))
        except CycleError:
            orders.append(None)
    return orders


def _inserts(statement: StatementPlan) -> bool:
    words = {token.word for token in code_tokens(statement.text)}
    return "INSERT" in words and "MERGE" not in words


def _is_insert(item: _Item) -> bool:
    """Its first CREATE or INSERT decides."""
    return next((_inserts(each) for each in item if _inserts(each) or _created([each])), False)


def _created(item: _Item) -> set[str]:
    return {write.table.lower() for each in item for write in each.writes if write.verb is Verb.CREATE}


def _batched(items: Sequence[_Item], makers: dict[str, int]) -> Iterator[int]:
    creators = {name: at for at, item in enumerate(items) if not _is_insert(item) for name in _created(item)}
    order = TopologicalSorter[int]()
    for at, item in enumerate(items):
        inserted = {name for each in item if _inserts(each) for name in each.written}
        read = {name for each in item for name in each.tables} - inserted - _created(item)
        filled = inserted if _is_insert(item) else set()
        order.add(
            at, *(makers[name] for name in read & makers.keys()), *(creators[n] for n in filled & creators.keys())
        )
    order.prepare()
    while batch := sorted(order.get_ready()):
        yield from batch
        order.done(*batch)


def _nearest_to_written(items: Sequence[_Item], batched: list[int]) -> list[int]:
    """Two items keep Keboola's order if one writes what the other uses. Otherwise the written one decides."""
    order, writer, readers = TopologicalSorter[int](), dict[str, int](), defaultdict[str, list[int]](list)
    for at in batched:
        written = {name for each in items[at] for name in each.written}
        written |= {_SESSION for each in items[at] if each.changes_session or each.is_opaque}
        used = {_SESSION, *(name for each in items[at] for name in each.tables)}
        order.add(at, *(writer[name] for name in used & writer.keys()))
        for name in written:
            order.add(at, *readers.pop(name, ()))
            writer[name] = at
        for name in used - written:
            readers[name].append(at)
    order.prepare()
    heapify(ready := list(order.get_ready()))
    places = []
    while ready:
        places.append(heappop(ready))
        order.done(places[-1])
        for at in order.get_ready():
            heappush(ready, at)
    return places
