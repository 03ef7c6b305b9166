"""Traces each column of a query back to the columns that it is computed from."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from tablemill.dialects.dialect import Dialect
from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.tree import nodes_in
from tablemill.dialects.syntax.types import Kind
from tablemill.sql.plan.traces import CONSTANT, OPAQUE, UNKNOWN, Trace, TracedColumn, TracedTable, Untraceable, merged


@dataclass
class TraceScope:
    """The names that an expression can use."""

    key: Callable[[str], str]  # equal for two names that are the same
    outer: "TraceScope | None" = None
    ctes: dict[str, TracedTable] = field(default_factory=dict)  # all that can be read here, by key
    sources: dict[str, TracedTable] = field(default_factory=dict)  # by the key of their alias
    columns: list[TracedColumn] = field(default_factory=list)  # of all sources, as `*` gives them
    rests: list[Trace] = field(default_factory=list)  # of the sources whose columns are not all known
    rows: list[Trace] = field(default_factory=list)
    aliases: list[TracedColumn] = field(default_factory=list)  # from the select list
    windows: dict[str, tree.Window] = field(default_factory=dict)

    def inner(self) -> "TraceScope":
        return TraceScope(self.key, self, dict(self.ctes))

    def add(self, alias: str, table: TracedTable) -> None:
        self.sources[self.key(alias)] = table
        self.columns += table.columns
        self.rests += [] if table.rest is None else [table.rest]
        self.rows.append(table.rows)

    def source(self, alias: str) -> TracedTable | None:
        return self.sources.get(self.key(alias)) or (self.outer.source(alias) if self.outer else None)

    def index(self, columns: Sequence[TracedColumn], name: str) -> int | None:
        return next((at for at, each in enumerate(columns) if name and self.key(each.name) == self.key(name)), None)

    def find(self, columns: Sequence[TracedColumn], name: str) -> Trace | None:
        return None if (at := self.index(columns, name)) is None else columns[at].trace

    def resolve(self, path: Sequence[str]) -> Trace | None:
        """A dotted name: a column, with or without its table before it and fields of its own after it."""
        for at in range(min(len(path) - 1, 3)):
            if (source := self.source(path[at])) and not (at and self.find(self.columns, path[0])):
                return self.find(source.columns, path[at + 1]) or source.rest or self.find(self.columns, path[0])
        return self._bare(path[0])

    def _bare(self, name: str) -> Trace | None:
        if trace := self.find(self.columns, name):
            return trace
        row = self.sources.get(self.key(name))
        alias, further = self.find(self.aliases, name), self.outer._bare(name) if self.outer else None
        if self.rests:  # one of those sources may have it, and would come first
            return UNKNOWN if alias or further else merged([*self.rests, *([row.values] if row else ())])
        return alias or (row.values if row else further)


class QueryTracer:
    def __init__(
        self, dialect: Dialect, read: Callable[[Sequence[str]], TracedTable], functions: Collection[str]
    ) -> None:
        """`read` gives a table by the parts of its name. `functions` are the script's own, which may read anything."""
        self._dialect, self._read, self._functions = dialect, read, functions

    def query(self, node: tree.Node, outer: TraceScope) -> TracedTable:
        try:
            match node:
                case tree.Query(body=tree.Select() as select):
                    return self._select(select, node, self.scope_of(node, outer))
                case tree.Query():
                    scope = self.scope_of(node, outer)
                    scope.add("", table := self.query(node.body, scope.inner()))
                    picking = [self.value(each.key, scope) for each in node.order if node.limit]
                    return table._replace(rows=merged([table.rows, *picking]))
                case tree.Select():
                    return self._select(node, tree.Query(0, node), outer.inner())
                case tree.SetOperation():
                    return self._combined(node, outer)
                case tree.Values():
                    cells = (self.values(column, outer) for column in zip(*node.rows, strict=False))
                    return TracedTable(tuple(TracedColumn("", trace) for trace in cells), CONSTANT)
        except Untraceable:
            pass
        return OPAQUE

    def scope_of(self, node: tree.Query, outer: TraceScope) -> TraceScope:
        """A scope with the query's CTEs."""
        scope = outer.inner()
        for cte in node.ctes:
            key, body, found = scope.key(cte.name), cte.query.body, None
            may_recur = node.recursive or self._dialect.has_implicit_recursion
            if may_recur and isinstance(body, tree.SetOperation) and _names_table(body.operands[1:], key, scope):
                scope.ctes[key] = OPAQUE
                found = self.query(body.operands[0], scope).renamed(cte.columns)
                while found != scope.ctes[key]:  # each round can only add sources
                    scope.ctes[key] = found
                    for operand in body.operands[1:]:
                        found = _union(found, self.query(operand, scope), scope)
            scope.ctes[key] = found or self.query(cte.query, scope).renamed(cte.columns)
        return scope

    def values(self, nodes: Iterable[tree.Node | None], scope: TraceScope) -> Trace:
        return merged(self.value(node, scope) for node in nodes)

    def value(self, node: tree.Node | None, scope: TraceScope) -> Trace:
        """Everything that an expression is computed from."""
        match node:
            case None:
                return CONSTANT
            case tree.Variable() | tree.Name(computed=tree.Node()) | tree.Star(pattern=str()):
                return UNKNOWN
            case tree.Name():
                return scope.resolve(node.parts) or UNKNOWN
            case tree.Star():
                return merged(column.trace for column in self._star(node, scope))
            case tree.Subquery():
                table = self.query(node.query, scope)
                return merged([table.rows, self.value(node.operand, scope), *[table.values] * (node.form != "EXISTS")])
            case tree.Lambda():
                inside = scope.inner()
                inside.columns = [TracedColumn(name, CONSTANT) for name, _ in node.parameters]
                return self.value(node.body, inside)
            case tree.Call():
                return self._call(node, scope)
        return self.values(nodes_in(node), scope)

    def join(self, node: tree.Node, scope: TraceScope) -> None:
        """Adds the tables of a FROM clause to the scope."""
        match node:
            case tree.Source(of=tree.Query(body=tree.Select(keeps_aliases=True) as select) as query):
                inside = TraceScope(scope.key, scope.outer, scope.ctes)
                table = self._select(select, query, inside)
                hidden = set(map(scope.key, tree.new_names(select)))
                scope.sources |= {alias: each for alias, each in inside.sources.items() if alias not in hidden}
                return scope.add("", table)
        if isinstance(node, tree.Source):
            name = node.of.parts[-1] if isinstance(node.of, tree.Name) and node.of.parts else ""
            return scope.add(node.alias or name, self._source(node, scope).renamed(node.columns))
        assert isinstance(node, tree.Join)
        first, rests = len(scope.columns), len(scope.rests)
        self.join(node.left, scope)
        middle = len(scope.columns)
        self.join(node.right, scope)
        left, right = scope.columns[first:middle], scope.columns[middle:]
        shared = [each.name for each in left if scope.find(right, each.name)] if node.natural else node.using
        if node.natural and scope.rests[rests:]:
            raise Untraceable
        if shared:
            scope.columns[first:] = self._joined(left, right, shared, node.kind, scope)
        scope.rows.append(self.values([node.on, node.nearest], scope))
        if node.kind in ("SEMI", "ANTI"):
            scope.columns[first:] = left
        return None

    def _call(self, node: tree.Call, scope: TraceScope) -> Trace:
        if node.name.rpartition(".")[2] in self._functions:
            return UNKNOWN
        words = [each for at, each in enumerate(node.arguments) if at in self._dialect.word_arguments(node.name)]
        parts = [part for part in nodes_in(node) if not any(part is word for word in words)]
        window, named = node.window, dict(scope.windows)
        while window := window and named.pop(scope.key(window.base or ""), None):
            parts += nodes_in(window)
        is_constant = all(isinstance(each, tree.Literal) or each == tree.Star(each.at) for each in node.arguments)
        if node.name in ("COUNT", "COUNT_STAR") and is_constant:
            return merged([*scope.rows, self.values(parts[len(node.arguments) :], scope)])
        return self.values(parts, scope)

    def _select(self, node: tree.Select, around: tree.Query, scope: TraceScope) -> TracedTable:
        if node.packing in ("STRUCT", "VALUE"):
            raise Untraceable
        scope.windows = {scope.key(name): window for name, window in node.windows}
        if node.source:
            self.join(node.source, scope)
        sees_aliases, before_where = self._dialect.has_lateral_aliases, replace(scope, aliases=[])
        for value, alias in node.items if sees_aliases and node.where else ():
            before_where.aliases += [TracedColumn(alias, self.value(value, before_where))] if alias else []
        scope.rows.append(self.value(node.where, before_where))
        made = [list(self._selected(item, scope, sees_aliases)) for item in node.items]
        scope.aliases = columns = [column for each in made for column in each]
        is_picking = around.limit or around.is_piped or node.top or node.distinct_on
        keys = [*node.group, *node.distinct_on, *(each.key for each in around.order if is_picking)]
        for key in tree.plain_keys(keys):
            if isinstance(key, tree.Literal) and key.kind is Kind.DECIMAL and key.text.isdigit():
                scope.rows += [column.trace for column in columns[int(key.text) - 1 : int(key.text)]]
            elif isinstance(key, tree.Grouping):  # ALL
                is_group = any(key is each for each in node.group)
                plain = (c for i, c in zip(node.items, made, strict=True) if not (is_group and self._sums_up(i.value)))
                scope.rows += [column.trace for each in plain for column in each]
            else:
                scope.rows.append(self.value(key, scope))
        scope.rows.append(self.values([node.having, node.qualify, around.limit], scope))
        scope.rows += [column.trace for column in columns if node.distinct]
        return TracedTable(_told_apart(columns, scope), merged(scope.rows))

    def _selected(self, item: tree.Item, scope: TraceScope, sees_aliases: bool) -> Iterator[TracedColumn]:
        value, alias = item
        if _picks_columns(value) or (isinstance(value, tree.Call) and value.name == "UNNEST" and not alias):
            raise Untraceable  # it may stand for any number of columns
        if isinstance(value, tree.Star):
            yield from self._star(value, scope)
            return
        name = value.parts[-1] if isinstance(value, tree.Name) and value.parts else ""
        yield (column := TracedColumn(alias or name, self.value(value, scope)))
        scope.aliases += [column] if alias and sees_aliases else []

    def _star(self, node: tree.Star, scope: TraceScope) -> list[TracedColumn]:
        source = scope.source(node.of.parts[-1]) if isinstance(node.of, tree.Name) and node.of.parts else None
        if (source is None or source.rest) if node.of else scope.rests:
            raise Untraceable
        columns = list(source.columns if source else scope.columns)

        def place(name: str | None) -> int:
            """With two columns of one name, the dialects differ in which they mean."""
            places = [at for at, column in enumerate(columns) if name and scope.key(column.name) == scope.key(name)]
            if len(places) != 1:
                raise Untraceable
            return places[0]

        for name in node.excluded:
            del columns[place(name)]
        for value, alias in node.replaced:
            columns[place(alias)] = columns[place(alias)]._replace(trace=self.value(value, scope))
        for at, new_name in [(place(old), new) for old, new in node.renamed]:
            columns[at] = columns[at]._replace(name=new_name)
        return columns

    def _combined(self, node: tree.SetOperation, scope: TraceScope) -> TracedTable:
        if node.by_name not in ("", "FULL", "STRICT") or node.columns:
            raise Untraceable
        table, *others = (self.query(operand, scope) for operand in node.operands)
        for other in others:
            if node.operator.startswith("UNION"):
                table = _union(table, other, scope, bool(node.by_name))
            else:
                table = table._replace(rows=merged([table.rows, other.rows, other.values]))
        return table if node.operator == "UNION ALL" else table._replace(rows=merged([table.rows, table.values]))

    def _source(self, node: tree.Source, scope: TraceScope) -> TracedTable:
        match node.of:
            case tree.Name(parts=path, computed=None):
                if len(path) > 1 and scope.source(path[0]):  # an array in an earlier table
                    return TracedTable((), trace := scope.resolve(path) or UNKNOWN, trace)
                return (scope.ctes.get(scope.key(path[0])) if len(path) == 1 else None) or self._read(path)
            case tree.Call():  # each column of a table function comes from its arguments
                trace = self.value(node.of, scope)
                names = [node.alias if self._dialect.has_nested_paths else None, node.offset_alias]
                return TracedTable(tuple(TracedColumn(name, trace) for name in names if name), trace, trace)
        sees_left = self._dialect.has_lateral_subqueries
        return self.query(node.of, scope if sees_left else TraceScope(scope.key, scope.outer, scope.ctes))

    def _joined(
        self, left: list[TracedColumn], right: list[TracedColumn], shared: Sequence[str], kind: str, scope: TraceScope
    ) -> list[TracedColumn]:
        """A column of USING is there once, with the value of the side whose rows are all kept."""
        columns, keys = list(left), []
        for name in shared:
            if (at := scope.index(columns, name)) is None:
                raise Untraceable
            ours, theirs = left[at].trace, scope.find(right, name) or merged(scope.rests or [UNKNOWN])
            scope.rows += [ours, theirs]
            columns[at] = left[at]._replace(trace={"RIGHT": theirs, "FULL": merged([ours, theirs])}.get(kind, ours))
            keys.append(columns[at])
        if self._dialect.using_columns_come_first:
            columns = keys + [column for column in columns if not scope.find(keys, column.name)]
        return columns + [column for column in right if not scope.find(keys, column.name)]

    def _sums_up(self, node: tree.Node) -> bool:
        if isinstance(node, tree.Call) and not node.window and self._dialect.is_aggregate(node.name):
            return True
        return not isinstance(node, tree.Query) and any(map(self._sums_up, nodes_in(node)))


def _picks_columns(node: tree.Node) -> bool:
    is_pattern = isinstance(node, tree.Star) and node.pattern is not None
    return is_pattern or (not isinstance(node, tree.Query) and any(map(_picks_columns, nodes_in(node))))


def _names_table(nodes: Iterable[tree.Node], key: str, scope: TraceScope) -> bool:
    return any(
        (isinstance(node, tree.Name) and [key] == list(map(scope.key, node.parts)))
        or _names_table(nodes_in(node), key, scope)
        for node in nodes
    )


def _union(left: TracedTable, right: TracedTable, scope: TraceScope, by_name: bool = False) -> TracedTable:
    if left.rest or (by_name and (right.rest or not all(each.name for each in (*left.columns, *right.columns)))):
        return OPAQUE
    if by_name:
        others = [scope.find(right.columns, column.name) or CONSTANT for column in left.columns]
    elif right.rest or len(left.columns) != len(right.columns):
        others = [UNKNOWN] * len(left.columns)
    else:
        others = [column.trace for column in right.columns]
    columns = [TracedColumn(c.name, merged([c.trace, other])) for c, other in zip(left.columns, others, strict=True)]
    columns += [column for column in right.columns if by_name and not scope.find(left.columns, column.name)]
    return TracedTable(tuple(columns), merged([left.rows, right.rows]))


def _told_apart(columns: list[TracedColumn], scope: TraceScope) -> tuple[TracedColumn, ...]:
    """DuckDB numbers a name that repeats, which may take the name of a later column too."""
    seen, repeated, named = set[str](), set[str](), []
    for column in columns:
        key = scope.key(column.name)
        repeated |= {key} & seen
        seen.add(key)
        is_renamed = key in repeated or key.rpartition("_")[0] in repeated - {""}
        named.append(column._replace(name="") if is_renamed else column)
    return tuple(named)
