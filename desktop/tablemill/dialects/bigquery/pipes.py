"""Reads pipe syntax. Each operator becomes a plain query over the one before, so no later stage needs to know it."""

import re
from collections.abc import Callable
from typing import TypeVar

from msgspec.structs import replace

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.tree import Item, Node, Ordering, Query, Select, Source, Star
from tablemill.dialects.syntax.types import Kind
from tablemill.dialects.warehouse.parser import Parser
from tablemill.dialects.warehouse.refusals import unsupported

T = TypeVar("T")


def whole_rows(at: int, source: Node) -> Select:
    """A FROM clause as a query."""
    return Select(at, (Item(Star(at)),), packing="UNCHANGED", source=source)


class Pipeline:
    """`_rows` is the FROM clause that gives the rows so far."""

    def __init__(self, parser: Parser, first: Query) -> None:
        self._parser, self._at, self._start = parser, first.at, first.at
        self._ctes, self._recursive = first.ctes, first.recursive
        self._rows: Node = _as_rows(replace(first, ctes=(), recursive=False))

    def read(self) -> Query:
        parser = self._parser
        while parser.accept("|>"):
            self._at = parser.at
            self._rows = _piped(self._operator())
        return replace(self._query(), at=self._start, ctes=self._ctes, recursive=self._recursive)

    def _operator(self) -> Node:
        parser, at = self._parser, self._at
        if parser.set_verb() in ("UNION", "INTERSECT", "EXCEPT"):
            operation = parser.set_operation()
            others = self._listed(lambda: parser.enclosed(parser.query))
            return Source(at, Query(at, replace(operation, operands=(self._query(), *others))))
        if parser.word() == "TABLESAMPLE":
            return parser.after_alias(self._passed_on())
        if rows := parser.join(self._rows) or parser.pivoted(at, self._rows):
            return rows
        readers: dict[str, Callable[[], Node]] = {
            "SELECT": self._select,
            **dict.fromkeys(["EXTEND", "WINDOW"], self._extend),
            "SET": lambda: self._passed_on(Star(at, replaced=self._listed(self._assignment))),
            "DROP": lambda: self._passed_on(Star(at, excluded=self._listed(parser.name))),
            "RENAME": lambda: self._passed_on(Star(at, renamed=self._listed(self._renaming))),
            "AS": lambda: Source(at, self._query(), parser.name()),
            "WHERE": self._where,
            "AGGREGATE": self._aggregate,
            "DISTINCT": lambda: Source(at, Query(at, replace(self._all(), distinct=True))),
            "WITH": self._with,
        }
        if word := parser.accept(*readers):
            return readers[word]()
        if parser.word() in ("ORDER", "LIMIT"):
            return Source(at, Query(at, self._all(), (), False, parser.order_by(), *parser.limit_and_offset()))
        if parser.peek().name is None:
            raise parser.unexpected("a pipe operator")
        raise unsupported(
            f"The pipe operator {parser.word()}", "Use the other operators, or a statement of its own.", at
        )

    def _query(self) -> Query:
        return Query(self._at, whole_rows(self._at, self._rows))

    def _all(self, star: Star | None = None, *added: Item) -> Select:
        return Select(self._at, (Item(star or Star(self._at)), *added), source=self._rows, keeps_aliases=True)

    def _passed_on(self, star: Star | None = None) -> Source:
        return Source(self._at, Query(self._at, self._all(star)))

    def _listed(self, read: Callable[[], T]) -> tuple[T, ...]:
        """A comma may follow the last entry."""
        parser, entries = self._parser, [read()]
        while parser.accept(",") and not (parser.done or parser.word() in ("|>", ")", ";", "GROUP")):
            entries.append(read())
        return tuple(entries)

    def _select(self) -> Node:
        parser, at = self._parser, self._at
        distinct, packing = parser.accept("DISTINCT", "ALL") == "DISTINCT", parser.packing()
        items = self._listed(parser.item)
        return Source(at, Query(at, Select(at, items, distinct, packing, self._rows, windows=parser.windows())))

    def _extend(self) -> Node:
        select = self._all(None, *self._listed(self._parser.item))
        return Source(self._at, Query(self._at, replace(select, windows=self._parser.windows())))

    def _assignment(self) -> Item:
        name, _ = self._parser.name(), self._parser.expect("=")
        return Item(self._parser.expression(), name)

    def _renaming(self) -> tuple[str, str]:
        old, _ = self._parser.name(), self._parser.accept("AS")
        return old, self._parser.name()

    def _where(self) -> Node:
        condition = self._parser.expression()
        has_window = any(isinstance(part, tree.Call) and part.window for part in tree.walk(condition, False))
        clause = {"qualify" if has_window else "where": condition}
        return Source(self._at, Query(self._at, replace(self._all(), **clause)))

    def _with(self) -> Node:
        """The CTEs join those before the first query, which is right only if that does not use their names."""
        parser = self._parser
        self._recursive |= bool(parser.accept("RECURSIVE"))
        for cte in self._listed(parser.cte):
            if any(name.lower() == cte.name.lower() for name in tree.table_names(self._rows)):
                raise unsupported("|> WITH a name that the query has used before", "Choose another name.", cte.at)
            self._ctes += (cte,)
        return self._rows

    def _aggregate(self) -> Node:
        parser, at = self._parser, self._at
        sums = () if parser.word() == "GROUP" else self._listed(self._sorted_item)
        keys: list[tuple[Item, Ordering | None]] = []

        def numbered(key: Node) -> Node:
            """Makes each key in ROLLUP and its kin a column, once."""
            if isinstance(key, tree.Grouping):
                return replace(key, keys=tuple(map(numbered, key.keys)))
            if _shape(key) not in (shapes := [_shape(item.value) for item, _ in keys]):
                keys.append((Item(key), None))
            return _column_number(key.at, [*shapes, _shape(key)].index(_shape(key)))

        def group_key() -> Node:
            if parser.word() in ("ROLLUP", "CUBE", "GROUPING") or parser.sees("( )"):
                return numbered(parser.grouping())
            keys.append(self._sorted_item())
            return _column_number(keys[-1][0].value.at, len(keys) - 1)

        opening = parser.accept("GROUP BY", "GROUP AND ORDER BY")
        group = self._listed(group_key) if opening else (tree.Grouping(at, ""),)
        columns, ordered_keys = [*keys, *sums], len(keys) * ("ORDER" in opening)
        order = tuple(
            (ordering or Ordering(item.value))._replace(key=_column_number(item.value.at, index))
            for index, (item, ordering) in enumerate(columns)
            if ordering or index < ordered_keys
        )
        select = Select(at, tuple(item for item, _ in columns), source=self._rows, group=group)
        return Source(at, Query(at, select, order=order))

    def _sorted_item(self) -> tuple[Item, Ordering | None]:
        item = self._parser.item()
        return item, self._parser.ordering(item.value) if self._parser.word() in ("ASC", "DESC", "NULLS") else None


def _as_rows(first: Query) -> Node:
    """The query before the first operator, as a FROM clause."""
    at, body = first.at, first.body
    is_bare = first == Query(at, body)
    if is_bare and isinstance(body, Query):
        return _as_rows(body)
    if is_bare and isinstance(body, Select) and body.source and body == whole_rows(body.at, body.source):
        return body.source  # whose aliases stay visible
    if not isinstance(body, Select):  # only a SELECT passes its order on
        inner = body if isinstance(body, Query) else Query(at, body)
        first = replace(first, body=whole_rows(at, _piped(Source(at, inner))))
    return _piped(Source(at, first))


def _piped(rows: Node) -> Node:
    if isinstance(rows, Source) and isinstance(rows.of, Query) and isinstance(rows.of.body, Select):
        return replace(rows, of=replace(rows.of, is_piped=True))
    return rows


def _column_number(at: int, index: int) -> Node:
    return tree.Literal(at, Kind.DECIMAL, str(index + 1))


def _shape(node: Node) -> str:
    """Equal for two expressions that differ only in their place and in the letter case of a plain name."""
    return ".".join(node.parts).lower() if isinstance(node, tree.Name) else re.sub(r"\(at=\d+", "(", repr(node))
