"""Column lineage across transformations. Each is traced when a question first reaches it."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from msgspec.structs import replace

from tablemill.engine.resolving import Resolved
from tablemill.engine.updates.graph import Graph
from tablemill.model.lineage import ROWS, ColumnLineage, ColumnRef, Hop
from tablemill.model.mappings import ColumnType, InputMapping, OutputMapping, expanded
from tablemill.model.names import CHANGE_TIME, match_name
from tablemill.model.tables import Table
from tablemill.model.task import Task
from tablemill.sql.plan.columns import ColumnPlan
from tablemill.sql.plan.script import Plan
from tablemill.sql.plan.traces import OPAQUE, UNKNOWN, Trace, TracedColumn, TracedTable, merged

Hops = Callable[[ColumnRef, Task], Iterator[Hop]]


class Columns:
    def __init__(self, graph: Graph, definitions: Mapping[str, Resolved], tables: Mapping[str, Table]) -> None:
        self._graph, self._definitions, self._tables = graph, definitions, tables
        self._outputs: dict[str, dict[str, TracedTable]] = {}  # of each traced transformation, by table
        self._readers, self._aliases = defaultdict[str, list[str]](list), defaultdict[str, list[Table]](list)
        self._turn = threading.Lock()
        for id, access in graph.access.items():
            trained_on = (t for w in graph.model_writers.get(id, ()) for t in graph.access[w].reads)
            for table_id in dict.fromkeys([*access.reads, *trained_on]):
                self._readers[table_id].append(id)
        for table in tables.values():
            if table.alias:
                self._aliases[str(table.alias.source)].append(table)

    def names(self, table_id: str, task: Task) -> list[str]:
        """The columns that the table has, and those that the code as it is now would give it."""
        with self._turn:
            self._trace(self._graph.writers.get(table_id, []), task)
            return self._listed(table_id)

    def lineage(self, column: ColumnRef, task: Task) -> ColumnLineage:
        with self._turn:
            return ColumnLineage(column, _tree(column, self._sources, task), _tree(column, self._dependents, task))

    def _listed(self, table_id: str) -> list[str]:
        table = self._tables.get(table_id)
        names = [column.name for column in table.columns] if table else []
        names += [field.name for made in self._made(table_id) for field in made.columns if field.name]
        return list({name.lower(): name for name in reversed(names)}.values())[::-1]

    def _sources(self, column: ColumnRef, task: Task) -> Iterator[Hop]:
        if (table := self._tables.get(column.table_id)) and table.alias:
            yield from (Hop(0, source, None) for source in _aliased(table, column.name))
        writers = self._graph.writers.get(column.table_id, [])
        self._trace(writers, task)
        for id in writers:
            trace = _trace_of(self._outputs[id][column.table_id], column.name)
            yield from (Hop(0, source, id) for source in sorted(trace.sources))
            yield from [Hop(0, None, id, is_unknown=True)] * trace.is_unknown

    def _dependents(self, column: ColumnRef, task: Task) -> Iterator[Hop]:
        for alias in self._aliases[column.table_id]:
            names = (
                name for name in dict.fromkeys([column.name, ROWS]) if _key(column) in map(_key, _aliased(alias, name))
            )
            yield from (Hop(0, ColumnRef(str(alias.id), name), None) for name in names)
        self._trace(self._readers[column.table_id], task)
        for id in self._readers[column.table_id]:
            for table_id, made in self._outputs[id].items():
                for name in [*self._listed(table_id), ROWS]:
                    trace = _trace_of(made, name)
                    is_sure = _key(column) in map(_key, trace.sources)
                    if is_sure or trace.is_unknown:
                        yield Hop(0, ColumnRef(table_id, name), id, not is_sure)

    def _made(self, table_id: str) -> list[TracedTable]:
        return [self._outputs[id][table_id] for id in self._graph.writers.get(table_id, ()) if id in self._outputs]

    def _trace(self, ids: list[str], task: Task) -> None:
        """Traces upstream transformations first, because they say which columns a table will have."""
        if any(id not in self._outputs for id in ids):
            wanted = self._graph.with_upstream(ids) - self._outputs.keys()
            for id in filter(wanted.__contains__, self._graph.order):
                task.check()
                self._outputs[id] = self._traced(id)

    def _traced(self, id: str) -> dict[str, TracedTable]:
        resolved, access = self._definitions[id], self._graph.access[id]
        document = resolved.document
        if resolved.problems or not document.is_local_sql:
            return dict.fromkeys(access.writes, OPAQUE)
        plan = Plan.of(document)
        named = {plan.full_name(table_id): table_id for table_id in access.reads}
        mappings = (each for pattern in document.inputs for each in expanded(pattern, access.reads))
        inputs = {m.destination: _staged(self._stored(match_name(m.source, access.reads)), m) for m in mappings}
        columns = ColumnPlan(plan, inputs, lambda name: self._stored(named.get(name)))
        return {
            table_id: _published(columns.table(mapping.source), mapping, self._tables.get(table_id))
            for table_id, mapping in access.writes.items()
        }

    def _stored(self, table_id: str | None) -> TracedTable:
        """A table as a reader finds it once those that write it have run."""
        if not table_id:
            return OPAQUE
        table, made = self._tables.get(table_id), self._made(table_id)
        writers = self._graph.writers.get(table_id, [])
        is_replaced = len(made) == len(writers) == 1 and self._graph.replaces(writers[0], table_id)
        if made and not made[0].rest and all(field.name for field in made[0].columns) and (is_replaced or not table):
            names = [field.name for field in made[0].columns] if is_replaced else self._listed(table_id)
        elif table:
            names = [column.name for column in table.columns] if is_replaced else self._listed(table_id)
        else:
            return OPAQUE
        fields = tuple(TracedColumn(name, Trace(frozenset([ColumnRef(table_id, name)]))) for name in names)
        return TracedTable(fields, Trace(frozenset([ColumnRef(table_id, ROWS)])))


def _tree(root: ColumnRef, hops_from: Hops, task: Task) -> tuple[Hop, ...]:
    """Walks depth first, and opens each column once. Past an unknown step it opens all columns."""
    listed, opened = [], {(_key(root), False)}
    waiting = list(hops_from(root, task))[::-1]
    while waiting:
        step = waiting.pop()
        further = list(hops_from(step.column, task)) if step.column else []
        is_repeat = bool(
            step.column and further and {(_key(step.column), u) for u in (False, step.is_unknown)} & opened
        )
        listed.append(replace(step, is_repeat=is_repeat))
        if step.column and not is_repeat:
            opened.add((_key(step.column), step.is_unknown))
            waiting += [
                replace(s, depth=step.depth + 1, is_unknown=s.is_unknown or step.is_unknown) for s in further[::-1]
            ]
    return tuple(listed)


def _key(column: ColumnRef) -> tuple[str, str]:
    return column.table_id, column.name.lower()


def _aliased(alias: Table, name: str) -> list[ColumnRef]:
    assert alias.alias
    filter = alias.alias.filter
    return [
        ColumnRef(str(alias.alias.source), each) for each in [name, *([filter.column] if filter and not name else [])]
    ]


def _trace_of(relation: TracedTable, name: str) -> Trace:
    if name == ROWS:
        return relation.rows
    return next((field.trace for field in relation.columns if field.name.lower() == name.lower()), UNKNOWN)


def _staged(table: TracedTable, mapping: InputMapping) -> TracedTable:
    wanted = mapping.column_types or [ColumnType(name) for name in mapping.columns]
    spelled = {field.name.lower(): field.name for field in table.columns}
    fields = tuple(
        TracedColumn(each.destination or spelled.get(each.source.lower(), each.source), _trace_of(table, each.source))
        for each in wanted
        if each.source.lower() != CHANGE_TIME
    )
    rows = merged([table.rows, _trace_of(table, mapping.where_column)])
    return TracedTable(fields, rows) if wanted else table._replace(rows=rows)


def _published(made: TracedTable, mapping: OutputMapping, stored: Table | None) -> TracedTable:
    """A column that DuckDB named, such as `sum(n)`, is known by its place, if all else is in its place too."""
    new_names = {each.source.lower(): each.destination for each in mapping.column_types if each.destination}
    fields = [
        f._replace(name=new_names.get(f.name.lower(), f.name)) for f in made.columns if f.name.lower() != CHANGE_TIME
    ]
    names = [column.name for column in stored.columns] if stored else []
    if len(names) == len(fields) and all(f.name.lower() in ("", n.lower()) for f, n in zip(fields, names, strict=True)):
        fields = [field._replace(name=field.name or name) for field, name in zip(fields, names, strict=True)]
    filters = [each for rule in mapping.delete_rules for each in rule.where_filters if mapping.incremental]
    deletions = [UNKNOWN for each in filters if each.values_from_storage or each.values_from_workspace]
    return TracedTable(tuple(fields), merged([made.rows, *deletions]), made.rest)
