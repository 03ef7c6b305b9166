"""The plan down to columns: follows a script's tables from statement to statement, with the sources of each column."""

from collections.abc import Callable, Sequence

from tablemill.dialects import dialect_of
from tablemill.dialects.syntax import commands, tree
from tablemill.model.names import match_name
from tablemill.sql.plan.parsing import parse_code
from tablemill.sql.plan.queries import QueryTracer, TraceScope
from tablemill.sql.plan.script import Plan
from tablemill.sql.plan.statements import OWN_SCHEMAS, StatementPlan
from tablemill.sql.plan.traces import CONSTANT, OPAQUE, UNKNOWN, Trace, TracedColumn, TracedTable, Untraceable, merged


class ColumnPlan:
    def __init__(self, plan: Plan, inputs: dict[str, TracedTable], read_storage: Callable[[str], TracedTable]) -> None:
        """`read_storage` takes a table's full name as the plan spells it."""
        self._dialect, self._read_storage = dialect_of(plan.language), read_storage
        self._tables = {self._dialect.table_key(name): table for name, table in inputs.items()}
        self._views: dict[str, commands.CreateView] = {}  # they read their tables when they are read
        self._view_results: dict[str, TracedTable] = {}  # during one statement
        self._temporary: set[str] = set()
        self._functions: set[str] = set()
        self._queries = QueryTracer(self._dialect, self._read, self._functions)
        self._is_lost = plan.may_create_any_table
        for _, statement in () if self._is_lost else plan.statements:
            self._follow(statement)
            self._view_results.clear()

    def table(self, name: str) -> TracedTable:
        """As the script leaves it."""
        found = match_name(name, [*self._tables, *self._views])
        try:
            return OPAQUE if found is None or self._is_lost else self._read([found])
        except RecursionError:
            return OPAQUE

    def _follow(self, statement: StatementPlan) -> None:
        if statement.is_query:
            return
        [(_, _, node, _)] = parse_code(statement.text, self._dialect)
        self._functions.update(_functions_defined_in(node))
        if isinstance(node, commands.Transaction) and node.verb == "ROLLBACK":
            self._tables, self._views = dict.fromkeys([*self._tables, *self._views], OPAQUE), {}
        try:
            if statement.writes:
                self._apply(node, statement)
        except (Untraceable, RecursionError):
            for key in [*self._tables, *self._views]:
                if key.lower() in statement.written:
                    self._views.pop(key, None)
                    self._tables[key] = OPAQUE

    def _apply(self, node: tree.Node, statement: StatementPlan) -> None:
        scope = TraceScope(self._dialect.column_key)
        if isinstance(node, commands.AlterTable):
            return self._alter(node, scope)
        if len(statement.writes) > 1 or len(statement.writes[0].path) > 1:
            raise Untraceable
        key = self._dialect.table_key(statement.writes[0].table)
        if isinstance(node, tree.Query):
            scope, node = self._queries.scope_of(node, scope), node.body
        match node.change if isinstance(node, commands.Returning) else node:
            case commands.CreateTable() | commands.CreateView() as creation:
                self._create(key, creation)
            case commands.Drop():
                self._forget(key)
            case commands.Truncate():
                self._tables[key] = self._table(key).emptied()
            case commands.Housekeeping():
                pass
            case change if scope.key(key) not in scope.ctes:  # which would be read in the target's place
                self._tables[key] = _RowChange(self._queries, self._table(key), scope).apply(change)
            case _:
                raise Untraceable
        return None

    def _create(self, key: str, node: commands.CreateTable | commands.CreateView) -> None:
        is_temporary = isinstance(node, commands.CreateTable) and node.is_temporary
        if key in self._temporary and not is_temporary:  # the temporary one goes on hiding it
            raise Untraceable
        if node.if_exists == "KEEP" and (key in self._tables or key in self._views):
            if is_temporary != (key in self._temporary):
                raise Untraceable
            return
        table = self._defined(node) if isinstance(node, commands.CreateTable) else None
        self._forget(key)
        self._temporary |= {key} if is_temporary else set()
        if isinstance(node, commands.CreateView):
            self._views[key] = node
        elif table:
            self._tables[key] = table

    def _defined(self, node: commands.CreateTable) -> TracedTable:
        if node.query:
            return self._result(node.query, [column.name for column in node.columns])
        if node.model:
            model = OPAQUE if node.model.computed else self._read(node.model.parts)
            return model if node.with_rows else model.emptied()
        return TracedTable(tuple(map(_new_column, node.columns)), CONSTANT) if node.columns else OPAQUE

    def _result(self, query: tree.Query, names: Sequence[str]) -> TracedTable:
        return self._queries.query(query, TraceScope(self._dialect.column_key)).renamed(names)

    def _alter(self, node: commands.AlterTable, scope: TraceScope) -> None:
        key = self._dialect.table_key(node.name.parts[-1])
        if len(node.name.parts) > 1 or key in self._views or self._table(key).rest:
            raise Untraceable
        for change in node.alterations:
            table, subject = self._table(key), change.subject
            columns = list(table.columns)
            if isinstance(subject, tree.Name):
                if change.verb != "RENAME TO":
                    raise Untraceable
                self._forget(key)
                self._temporary.add(key := self._dialect.table_key(subject.parts[-1]))  # as it may be one
            elif change.verb == "ADD":
                columns += [] if scope.find(columns, subject.name) else [_new_column(subject)]
            elif (at := scope.index(columns, subject.name)) is None or subject.is_generated:
                raise Untraceable
            elif change.verb == "RENAME":
                columns[at] = columns[at]._replace(name=change.new_name)
            elif change.verb == "DROP":
                del columns[at]
            self._tables[key] = table._replace(columns=tuple(columns))

    def _read(self, path: Sequence[str]) -> TracedTable:
        if len(path) > 1 and path[-2].lower() not in OWN_SCHEMAS:
            return self._read_storage(".".join(path[-2:]).lower())
        key = self._dialect.table_key(path[-1])
        if len(path) > 1 and key in self._temporary:
            return OPAQUE
        if (view := self._views.get(key)) and key not in self._view_results:
            self._view_results[key] = OPAQUE  # for one that reads itself
            self._view_results[key] = self._result(view.query, view.columns)
        return self._view_results[key] if view else self._table(key)

    def _table(self, key: str) -> TracedTable:
        return self._tables.get(key, OPAQUE)

    def _forget(self, key: str) -> None:
        self._tables.pop(key, None)
        self._views.pop(key, None)
        self._temporary.discard(key)


class _RowChange:
    """What an INSERT, UPDATE, DELETE or MERGE does to the columns of its table. `scope` has the statement's CTEs."""

    def __init__(self, queries: QueryTracer, table: TracedTable, scope: TraceScope) -> None:
        self._queries, self._scope = queries, scope
        self._columns, self._rows = list(table.columns), [table.rows]
        if table.rest:
            raise Untraceable

    def apply(self, node: tree.Node) -> TracedTable:
        match node:
            case commands.Insert(on_conflict=None):
                self._insert(node)
            case commands.Update():
                condition = self._matching(node.target, node.source, node.where)
                self._assign([name for name, _ in node.assignments], [v for _, v in node.assignments], condition)
            case commands.Delete():
                self._rows.append(self._matching(node.target, node.source, node.where))
            case commands.Merge():
                self._merge(node)
            case _:
                raise Untraceable
        return TracedTable(tuple(self._columns), merged(self._rows))

    def _insert(self, node: commands.Insert) -> None:
        new = self._queries.query(node.rows, self._scope)
        if new.rest:
            raise Untraceable
        if node.overwrite:
            self._columns, self._rows = [TracedColumn(column.name, CONSTANT) for column in self._columns], []
        names = [column.name for column in new.columns] if node.by_name else list(map(self._column, node.columns))
        self._fill(names, [column.trace for column in new.columns])
        self._rows.append(new.rows)

    def _merge(self, node: commands.Merge) -> None:
        source_only = self._scope.inner()  # a row that matched nothing has no values in the target
        source_only.outer = None
        self._queries.join(node.source, source_only)
        matching = self._matching(node.target, node.source, node.on)
        for clause in node.clauses:
            condition = merged([matching, self._queries.value(clause.condition, self._scope)])
            if clause.verb in ("UPDATE", "INSERT") and clause.values is None:
                raise Untraceable
            if clause.verb == "UPDATE":
                self._assign(clause.columns, clause.values or (), condition)
                continue
            self._rows.append(condition)
            if clause.verb == "INSERT":
                traces = [self._queries.value(each, source_only) for each in clause.values or ()]
                self._fill(list(map(self._column, clause.columns)), traces)

    def _matching(self, target: tree.Source, others: tree.Node | None, condition: tree.Node | None) -> Trace:
        """What decides which rows of the target are changed."""
        for source in filter(None, [target, others]):
            self._queries.join(source, self._scope)
        return merged([*self._scope.rows[1:], self._queries.value(condition, self._scope)])

    def _assign(self, columns: Sequence[tree.Name], values: Sequence[tree.Node], condition: Trace) -> None:
        """Some rows keep their value, and the condition decides which."""
        traces = [merged([self._queries.value(value, self._scope), condition]) for value in values]
        self._fill(list(map(self._column, columns)), traces)

    def _fill(self, names: Sequence[str], traces: Sequence[Trace]) -> None:
        """Without names, all columns in their order."""
        places = [self._scope.index(self._columns, name) for name in names] or list(range(len(self._columns)))
        if len(traces) != len(places):
            raise Untraceable
        for at, trace in zip(places, traces, strict=True):
            if at is None:
                raise Untraceable
            self._columns[at] = self._columns[at]._replace(trace=merged([self._columns[at].trace, trace]))

    def _column(self, name: tree.Name) -> str:
        if len(name.parts) > 1 and not self._scope.source(name.parts[0]):  # a field of a column
            raise Untraceable
        return name.parts[-1]


def _new_column(column: commands.ColumnDefinition) -> TracedColumn:
    return TracedColumn(column.name, UNKNOWN if column.is_generated else CONSTANT)


def _functions_defined_in(node: tree.Node) -> list[str]:
    if isinstance(node, commands.CreateFunction):
        return [part.upper() for part in node.name.parts[-1:]]
    parts = () if isinstance(node, tree.Query) else tree.nodes_in(node)
    return [name for part in parts for name in _functions_defined_in(part)]
