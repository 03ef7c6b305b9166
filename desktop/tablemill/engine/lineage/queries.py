"""Traces the columns of one query."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import chain

from sqlglot import exp

from tablemill.engine.lineage.scope import Names, Scope
from tablemill.engine.lineage.shapes import by_position, joined_fields, shared_names, told_apart, union
from tablemill.engine.lineage.stars import star_fields
from tablemill.engine.lineage.traces import CONSTANT, OPAQUE, UNKNOWN, Field, Relation, Trace, Untraceable, merged
from tablemill.model.languages import Language

_RESHAPING = ("pivots", "match", "connect", "into", "exclude", "kind")
_HIDING = (exp.Columns, exp.PositionalColumn, exp.Parameter, exp.Placeholder, exp.Comprehension, exp.DynamicIdentifier)
_DATE_PART = re.compile(r"(year|quarter|month|week|day|hour|minute|second)s?", re.IGNORECASE)
_ROW_MAKERS = (exp.Unnest, exp.Explode, exp.GenerateSeries, exp.Generator)


class Queries:
    def __init__(self, names: Names, read: Callable[[list[str]], Relation], routines: Collection[str]) -> None:
        """`read` gives a table by the parts of its name. `routines` are functions that may read anything."""
        self._names, self._read, self._routines = names, read, routines

    def query(self, node: exp.Expr, outer: Scope) -> Relation:
        try:
            if isinstance(node, exp.SetOperation):
                return self._combined(node, self.scope_of(node, outer))
            refuse(node, *_RESHAPING)
            if isinstance(node, exp.Select):
                return self._select(node, self.scope_of(node, outer))
            if isinstance(node, exp.Subquery):
                refuse(node, "joins")
                return self._ordered(node, self.query(node.this, self.scope_of(node, outer)), outer)
            if isinstance(node, exp.Values):
                rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
                cells = (merged(self.value(cell, outer) for cell in column) for column in zip(*rows, strict=False))
                return Relation(tuple(Field("", trace) for trace in cells), CONSTANT)
        except Untraceable:
            pass
        return OPAQUE

    def scope_of(self, node: exp.Expr, outer: Scope) -> Scope:
        """A scope for a query or statement, with its CTEs."""
        scope = outer.inner()
        for cte in clause.expressions if (clause := node.args.get("with_")) else ():
            key, columns = self._names.key(self._alias(cte)), self._column_aliases(cte)
            body, found = cte.this, None
            names_itself = any(table.name.lower() == key.lower() for table in body.find_all(exp.Table))
            may_recur = node.args["with_"].recursive or self._names.language is Language.SNOWFLAKE
            if may_recur and names_itself and isinstance(body, exp.Union):
                scope.ctes[key] = OPAQUE
                found = self.query(body.left, scope).renamed(columns)
                while found != scope.ctes[key]:  # each round can only add sources
                    scope.ctes[key] = found
                    found = union(self._names, found, self.query(body.right, scope))
            scope.ctes[key] = found or self.query(body, scope).renamed(columns)
        return scope

    def value(self, node: exp.Expr | None, scope: Scope) -> Trace:
        """Everything that an expression is computed from."""
        traces, waiting, windows = [], [node] if node else [], dict(scope.windows)
        while waiting:
            if trace := self._leaf(part := waiting.pop(), scope):
                traces.append(trace)
                continue
            waiting += part.iter_expressions()
            if isinstance(part, exp.Window) and (named := windows.pop(part.alias.lower(), None)):
                waiting.append(named)
        return merged(traces)

    def join(self, source: exp.Expr, scope: Scope, join: exp.Join | None = None) -> None:
        """Adds an entry of a FROM clause to the scope."""
        relation, left = self._source(source, scope).renamed(self._column_aliases(source)), list(scope.fields)
        alias = self._alias(source) or (self._names.of(source.this) if isinstance(source, exp.Table) else "")
        shared = shared_names(self._names, join, left, relation, scope) if join else []
        scope.add(alias, relation)
        if shared:
            scope.fields = joined_fields(self._names, left, relation, shared, join.side if join else "", scope)
        if join:
            refuse(join, "pivots")
            scope.rows += [self.value(join.args.get(name), scope) for name in ("on", "match_condition")]
            if join.kind in ("SEMI", "ANTI"):
                scope.fields = left
        for further in source.args.get("joins") or ():
            self.join(further.this, scope, further)

    def _leaf(self, node: exp.Expr, scope: Scope) -> Trace | None:
        """None for an expression that depends on its parts and nothing else."""
        if isinstance(node, _HIDING):
            return UNKNOWN
        if isinstance(node, exp.Func) and _function_name(node) in self._routines:
            return UNKNOWN
        if isinstance(node, exp.Count) and not node.find(exp.Identifier, exp.Query, *_HIDING):
            return merged(scope.rows)
        if isinstance(node, exp.Exists) and isinstance(node.this, exp.Query):
            return self.query(node.this, scope).rows
        if isinstance(node, exp.Query):
            relation = self.query(node, scope)
            return merged([relation.values, relation.rows])
        if isinstance(node, exp.Star | exp.Column) and node.is_star:
            return merged(field.trace for field in star_fields(node, scope, self.value))
        if isinstance(node, exp.Var) and node.arg_key == "unit" and not _DATE_PART.fullmatch(node.name):
            return UNKNOWN if scope.resolve([node.name]) else None  # sqlglot takes a column there for a word
        if isinstance(node, exp.Column):
            return scope.resolve([self._names.of(part) for part in node.parts]) or UNKNOWN
        if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Func) and not node.this.find(exp.Column):
            path = [self._names.of(part) for part in node.this.find_all(exp.Identifier, bfs=False)]  # name.upper()
            return merged([(scope.resolve(path) if path else None) or UNKNOWN, self.value(node.expression, scope)])
        return None

    def _select(self, node: exp.Select, scope: Scope) -> Relation:
        scope.windows = {window.name.lower(): window for window in node.args.get("windows") or ()}
        refuse(node, "laterals")
        if first := node.args.get("from_"):
            self.join(first.this, scope)
        for join in node.args.get("joins") or ():
            self.join(join.this, scope, join)
        scope.rows.append(self.value(node.args.get("where"), self._with_aliases(node, scope)))
        fields = list(chain.from_iterable(self._selected(node, scope)))
        scope.aliases = fields
        order_matters = node.args.get("limit") or node.args.get("distinct")
        for name in ("group", "having", "qualify", "distinct", "limit", *(["order"] if order_matters else [])):
            if clause := node.args.get(name):
                scope.rows += [self.value(clause, scope), *by_position(self._names, clause, node, fields)]
        return Relation(told_apart(self._names, fields), merged(scope.rows))

    def _with_aliases(self, node: exp.Select, scope: Scope) -> Scope:
        """For WHERE, which may use the names of the select list."""
        trial = replace(scope, aliases=[])
        if node.args.get("where") and self._names.language is not Language.BIGQUERY:
            for item in node.expressions:
                if isinstance(item, exp.Alias) and not item.find(exp.Query):
                    trial.aliases.append(Field(self._names.of(item.args["alias"]), self.value(item.this, trial)))
        return trial

    def _selected(self, node: exp.Select, scope: Scope) -> Iterator[list[Field]]:
        for item in node.expressions:
            if _has_any_width(item):
                raise Untraceable
            if isinstance(item, exp.Star | exp.Column) and item.is_star:
                yield star_fields(item, scope, self.value)
                continue
            name = item.this if isinstance(item, exp.Column) else None
            name = item.args["alias"] if isinstance(item, exp.Alias) else name
            field = Field(self._names.of(name), self.value(item, scope))
            if isinstance(item, exp.Alias) and self._names.language is not Language.BIGQUERY:
                scope.aliases.append(field)
            yield [field]

    def _combined(self, node: exp.SetOperation, scope: Scope) -> Relation:
        refuse(node, "side", "kind", "on")
        left, right = self.query(node.left, scope), self.query(node.right, scope)
        if isinstance(node, exp.Union):
            both = union(self._names, left, right, bool(node.args.get("by_name")))
            both = both._replace(rows=merged([both.rows, both.values])) if node.args.get("distinct") else both
        else:
            both = left._replace(rows=merged([left.rows, left.values, right.rows, right.values]))
        return self._ordered(node, both, scope)

    def _ordered(self, node: exp.Expr, relation: Relation, outer: Scope) -> Relation:
        if not (node.args.get("limit") and node.args.get("order")):
            return relation
        (scope := outer.inner()).add("", relation)
        return relation._replace(rows=merged([relation.rows, self.value(node.args["order"], scope)]))

    def _source(self, node: exp.Expr, scope: Scope) -> Relation:
        refuse(node, "pivots")
        inner = node.this if isinstance(node, exp.Table | exp.Lateral | exp.TableFromRows) else node
        if isinstance(inner, _ROW_MAKERS):  # each of its columns comes from its arguments
            trace = self.value(inner, scope)
            offset = self._names.of(offset) if isinstance(offset := inner.args.get("offset"), exp.Expr) else ""
            return Relation((Field(offset, trace),) if offset else (), trace, trace)
        if isinstance(inner, exp.Subquery | exp.Values):
            refuse(inner, "pivots")
            # Only DuckDB lets a subquery see the tables before it without being told to.
            sees_left = isinstance(node, exp.Lateral) or self._names.language is Language.DUCKDB
            around = scope if sees_left else Scope(self._names, scope.outer, scope.ctes)
            return self.query(inner.this if isinstance(inner, exp.Subquery) else inner, around)
        if not isinstance(node, exp.Table) or not all(path := [self._names.of(part) for part in node.parts]):
            return OPAQUE
        if len(path) > 1 and self._names.language is Language.BIGQUERY and scope.source(path[0]):  # FROM t, t.items
            trace = scope.resolve(path) or UNKNOWN
            return Relation((), trace, trace)
        return (scope.ctes.get(self._names.key(path[0])) if len(path) == 1 else None) or self._read(path)

    def _alias(self, node: exp.Expr) -> str:
        return self._names.of(alias.this) if (alias := node.args.get("alias")) else ""

    def _column_aliases(self, node: exp.Expr) -> list[str]:
        return [self._names.of(column) for column in alias.columns] if (alias := node.args.get("alias")) else []


def refuse(node: exp.Expr, *clauses: str) -> None:
    if any(node.args.get(clause) for clause in clauses):
        raise Untraceable


def _function_name(node: exp.Func) -> str:
    return (node.name if isinstance(node, exp.Anonymous) else node.sql_name()).lower()


def _has_any_width(item: exp.Expr) -> bool:
    """Whether an entry of a select list may stand for other columns than one, or those of a plain `*`."""
    inner = item.unalias()
    picks_from_star = isinstance(inner, exp.Binary | exp.Not) and any(
        isinstance(part, exp.Star) for part in inner.walk(prune=lambda part: isinstance(part, exp.Func | exp.Query))
    )
    return picks_from_star or item.find(exp.Columns) is not None or isinstance(item, exp.Explode | exp.Unnest)
