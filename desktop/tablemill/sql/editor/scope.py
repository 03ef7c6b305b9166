"""Which tables and columns a place in a statement can see. It reads an outline, so the SQL need not be whole."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import dropwhile
from typing import NamedTuple

from tablemill.dialects.syntax.statements import Statement
from tablemill.dialects.syntax.tokens import Token
from tablemill.model.tables import Column
from tablemill.sql.editor.keywords import RESERVED
from tablemill.sql.editor.outline import Group, Items, outline, split_at, word_at

_SET_OPERATORS = ("UNION", "INTERSECT", "EXCEPT")
_SOURCE_OPENERS = ("FROM", "JOIN", "UPDATE", "INTO", "USING", "PIVOT", "UNPIVOT")
_AFTER_ITEMS = frozenset("FROM SELECT WHERE GROUP HAVING QUALIFY WINDOW ORDER LIMIT SET VALUES".split())
_CLAUSES = _AFTER_ITEMS | {"WHEN"}
_VARIETIES = "OR REPLACE TEMP TEMPORARY LOCAL GLOBAL TRANSIENT VOLATILE SECURE MATERIALIZED".split()  # of a table


class Relation(NamedTuple):
    """A table, CTE or alias. A column's type is empty where it is not known."""

    name: str
    columns: tuple[Column, ...] = ()
    alias_of: str = ""


class Cte(NamedTuple):
    """A CTE as it stands in the text."""

    name: Token
    columns: tuple[Column, ...]  # where it lists them
    body: Group


Relations = Mapping[str, Relation]  # by lower-case name; a Storage table is under its id


@dataclass(frozen=True)
class VisibleNames:
    tables: Relations  # what FROM may name
    sources: Relations = field(default_factory=dict)  # what FROM has named, by alias, innermost first
    aliases: tuple[Column, ...] = ()  # what the select list makes


def by_name(relations: Iterable[Relation]) -> dict[str, Relation]:
    return {relation.name.lower(): relation for relation in relations}


def scope_at(items: Items, offset: int, outer: VisibleNames, is_query: bool = True) -> VisibleNames:
    scope = outer
    if is_query:
        tables = _with_ctes(items, outer.tables, before=offset)
        branch = next((b for b in reversed(_branches(items)) if b and b[0].start <= offset), items)
        own = _sources(branch, tables)
        sources = own | {name: source for name, source in outer.sources.items() if name not in own}
        scope = VisibleNames(tables, sources, tuple(_selected(branch, own)))
    for at, item in enumerate(items):
        if isinstance(item, Group) and item.holds(offset):
            stands_alone = item.is_query and word_at(items, at - 1) in ("AS", "MATERIALIZED", "FROM")
            return scope_at(
                item.items, offset, replace(outer, tables=scope.tables) if stands_alone else scope, item.is_query
            )
    return scope


def tables_after(statement: Statement, tables: Relations) -> Relations:
    """The tables once `statement` has run."""
    items = list(dropwhile(lambda item: item.word in _VARIETIES, outline(statement.tokens[1:])))
    if statement.word(0) not in ("CREATE", "DROP") or word_at(items, 0) not in ("TABLE", "VIEW"):
        return tables
    items = list(dropwhile(lambda item: item.word in ("IF", "NOT", "EXISTS"), items[1:]))
    while word_at(items, 1) == ".":
        del items[:2]
    if not (items and isinstance(token := items[0], Token) and token.name):
        return tables
    name = token.name.rpartition(".")[2] if token.text[0] == "`" else token.name  # backticks may hold a whole path
    if statement.word(0) == "DROP":
        return {key: table for key, table in tables.items() if key != name.lower()}
    return {**tables, name.lower(): Relation(name, _defined(items, tables))}


def _defined(items: Items, tables: Relations) -> tuple[Column, ...]:
    """The columns of a new table, from their list or from its query."""
    for at, item in enumerate(items):
        if isinstance(item, Group):
            return _listed(item)
        if item.word == "AS":
            return _result(items[at + 1 :], tables)
    return ()


def _listed(group: Group) -> tuple[Column, ...]:
    parts = (part for part in split_at(group.items, [","]) if part and part[0].word not in RESERVED)
    return tuple(Column(part[0].name, word_at(part, 1)) for part in parts if part[0].name)


def _result(items: Items, tables: Relations) -> tuple[Column, ...]:
    """The columns that a query gives."""
    first = _branches(items)[0]
    if len(first) == 1 and isinstance(first[0], Group):
        return _result(first[0].items, tables)
    sources = _sources(first, _with_ctes(items, tables))
    if any(item.word == "SELECT" for item in first):
        return tuple(_selected(first, sources))
    return tuple(column for source in sources.values() for column in source.columns)


def _branches(items: Items) -> list[Items]:
    """The queries on either side of each set operator. BigQuery's `* EXCEPT (...)` is not one."""
    cuts = [at for at, item in enumerate(items) if item.word in _SET_OPERATORS and word_at(items, at - 1) != "*"]
    return [items[start:end] for start, end in zip([0, *cuts], [*cuts, len(items)], strict=True)]


def ctes_in(items: Items) -> Iterator[Cte]:
    for at, item in enumerate(items):
        if isinstance(item, Token) and item.name and word_at(items, at - 1) in ("WITH", "RECURSIVE", ","):
            rest = [each for each in items[at + 1 : at + 6] if each.word not in ("NOT", "MATERIALIZED")]
            names = rest.pop(0) if word_at(rest, 0) == "(" else None
            if word_at(rest, 0) == "AS" and len(rest) > 1 and isinstance(body := rest[1], Group):
                yield Cte(item, _listed(names) if isinstance(names, Group) else (), body)


def _with_ctes(items: Items, tables: Relations, before: float = float("inf")) -> Relations:
    for name, columns, body in ctes_in(items):
        if name.name and body.end <= before:
            tables = {**tables, name.name.lower(): Relation(name.name, columns or _result(body.items, tables))}
    return tables


def _sources(items: Items, tables: Relations) -> dict[str, Relation]:
    found, in_from = [], False
    for at, item in enumerate(items):
        opens = item.word in _SOURCE_OPENERS and word_at(items, at - 1) != "DISTINCT"
        in_from = opens or (in_from and item.word not in _CLAUSES)
        if (opens or (in_from and item.word == ",")) and (source := _source(items[at + 1 : at + 12], tables)):
            found.append(source)
    return by_name(found)


def _source(items: Items, tables: Relations) -> Relation | None:
    """The table or subquery that `items` open with, under its alias."""
    at, path = int(word_at(items, 0) == "LATERAL"), []
    while at < len(items) and (name := _plain_name(items, at)):
        path += [name]
        at += 2 if word_at(items, at + 1) == "." else 1
        if word_at(items, at - 1) != ".":
            break
    source = Relation(path[-1] if path else "")
    if at < len(items) and isinstance(group := items[at], Group):
        at += 1
        if group.is_query and not path:
            source = Relation("", _result(group.items, tables))
        elif not path:
            return None
    if path and (table := tables.get(".".join(path[-2:]).lower()) or tables.get(path[-1].lower())):
        source = Relation(source.name, table.columns, table.name)
    at += word_at(items, at) == "AS"
    if alias := _plain_name(items, at):
        names = items[at + 1] if at + 1 < len(items) else None
        return Relation(alias, _listed(names) if isinstance(names, Group) else source.columns, source.alias_of)
    return source if source.name or source.columns else None


def _plain_name(items: Items, at: int) -> str | None:
    return items[at].name if at < len(items) and items[at].word not in RESERVED else None


def _selected(items: Items, sources: Relations) -> Iterator[Column]:
    start = next((at + 1 for at, item in enumerate(items) if item.word == "SELECT"), len(items))
    end = next((at for at in range(start, len(items)) if items[at].word in _AFTER_ITEMS), len(items))
    everything = [column for source in sources.values() for column in source.columns]
    for part in split_at(items[start:end], [","]):
        part = part[word_at(part, 0) == "DISTINCT" :]
        is_qualified = word_at(part, 1) == "."
        pool = sources.get((part[0].name or "").lower(), Relation("")).columns if is_qualified else everything
        rest = part[2:] if is_qualified else part
        if word_at(rest, 0) == "*":
            dropped = rest[2] if word_at(rest, 1) in ("EXCLUDE", "EXCEPT") and len(rest) > 2 else Group(0)
            names = {(each.name or "").lower() for each in (dropped.items if isinstance(dropped, Group) else [dropped])}
            yield from (column for column in pool if column.name.lower() not in names)
        elif len(rest) == 1 and (name := rest[0].name):
            yield next((column for column in pool if column.name.lower() == name.lower()), Column(name, ""))
        elif len(rest) > 1 and (name := _plain_name(rest, len(rest) - 1)) and _can_precede_alias(rest):
            yield Column(name, "")


def _can_precede_alias(part: Items) -> bool:
    before = part[-2]
    return isinstance(before, Group) or before.word not in (".", ":", "+", "-", "*", "/", "|", "=", "<", ">", "%")
