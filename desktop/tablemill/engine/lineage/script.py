"""Follows a script's tables from statement to statement."""

import logging
from collections.abc import Callable
from itertools import pairwise

import sqlglot
from sqlglot import exp

from tablemill.engine.lineage.queries import Queries
from tablemill.engine.lineage.scope import Names, Scope
from tablemill.engine.lineage.traces import CONSTANT, OPAQUE, UNKNOWN, Field, Relation, Untraceable
from tablemill.engine.lineage.writes import Writes
from tablemill.model.names import match_name
from tablemill.model.languages import Language
from tablemill.sql.effects import Unit, units_of
from tablemill.dialects.syntax.statements import split_statements
from tablemill.sql.tables import writes

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns of each statement that it does not know

_REACH_ANYTHING = {"rollback", "abort", "immediate", "call", "identifier("}
_ROUTINES = {"macro", "function"}
_OWN_SCHEMAS = {"main", "temp", "_session"}


class ScriptTracer:
    def __init__(self, language: Language, read_storage: Callable[[str, str], Relation]) -> None:
        """`read_storage` takes a bucket and a table as the SQL spells them."""
        self._names, self._read_storage = Names(language), read_storage
        self._tables: dict[str, Relation] = {}
        self._views: dict[str, exp.Create] = {}  # they read their tables when they are read
        self._view_results: dict[str, Relation] = {}  # during one statement
        self._temporary: set[str] = set()
        self._routines = {"getvariable", "query_table"}
        self._has_trigger = False
        self._queries = Queries(self._names, self._read, self._routines)

    def stage(self, name: str, relation: Relation) -> None:
        self._tables[self._names.table_key(name)] = relation

    def output(self, name: str) -> Relation:
        found = match_name(name, [*self._tables, *self._views])
        try:
            return OPAQUE if found is None or self._has_trigger else self._read([found])
        except RecursionError:
            return OPAQUE

    def run(self, script: str) -> None:
        for unit in units_of(script, self._names.language):
            if "create" in unit.mentions and not unit.writes:
                self._has_trigger |= "trigger" in unit.mentions
                if unit.mentions & _ROUTINES:
                    self._routines.add(_routine_name(unit, self._names.language))
            try:
                if not unit.is_query:
                    self._run(unit)
            except (Untraceable, sqlglot.errors.SqlglotError, RecursionError):
                self._spoil(unit)
            self._view_results.clear()

    def _run(self, unit: Unit) -> None:
        language = self._names.language
        if unit.is_script or "identifier" in unit.writes or (not unit.writes and unit.mentions & _REACH_ANYTHING):
            raise Untraceable
        if not unit.writes:
            return
        if sum(1 for each in split_statements(unit.text, language) for _ in writes(each)) > 1:
            raise Untraceable
        node = sqlglot.parse_one(unit.text, read=language.value)
        if isinstance(node, exp.Create):
            self._create(node)
        elif isinstance(node, exp.Drop):
            for table in node.args["tables"]:
                self._forget(self._key(table))
        elif isinstance(node, exp.TruncateTable):
            for key in map(self._key, node.expressions):
                fields = tuple(Field(field.name, CONSTANT) for field in self._table(key).fields)
                self._tables[key] = self._table(key)._replace(fields=fields, rows=CONSTANT)
        elif isinstance(node, exp.Alter):
            self._alter(node)
        else:
            key = self._key(node.this)
            scope = self._queries.scope_of(node, Scope(self._names))
            if self._names.key(key) in scope.ctes:  # which would be read in the target's place
                raise Untraceable
            self._tables[key] = Writes(self._queries, self._table(key), scope).apply(node)

    def _create(self, node: exp.Create) -> None:
        if node.kind == "INDEX":
            return
        key, is_temporary = self._key(node.this), node.find(exp.TemporaryProperty) is not None
        if key in self._temporary and not is_temporary:  # the temporary one goes on hiding it
            raise Untraceable
        if node.args.get("exists") and (key in self._tables or key in self._views):
            if is_temporary != (key in self._temporary):
                raise Untraceable
            return
        relation = None if node.kind == "VIEW" else self._defined(node)
        self._forget(key)
        self._temporary |= {key} if is_temporary else set()
        if relation:
            self._tables[key] = relation
        else:
            self._views[key] = node

    def _defined(self, node: exp.Create) -> Relation:
        listed = [each for each in node.this.expressions if isinstance(each, exp.ColumnDef | exp.Identifier)]
        names = [self._names.of(each.this if isinstance(each, exp.ColumnDef) else each) for each in listed]
        if node.expression:
            return self._queries.query(node.expression, self._queries.scope_of(node, Scope(self._names))).renamed(names)
        if model := node.find(exp.Clone, exp.LikeProperty):
            copy = self._read([self._names.of(part) for part in model.this.parts])
            empty = copy._replace(fields=tuple(Field(field.name, CONSTANT) for field in copy.fields), rows=CONSTANT)
            return copy if isinstance(model, exp.Clone) else empty
        traces = (UNKNOWN if each.find(exp.Column) else CONSTANT for each in listed)  # a generated column
        return Relation(tuple(map(Field, names, traces)), CONSTANT) if names else OPAQUE

    def _alter(self, node: exp.Alter) -> None:
        key, names = self._key(node.this), self._names
        if node.args.get("options") or key in self._views or self._table(key).rest:
            raise Untraceable
        for action in node.args["actions"]:
            table = self._table(key)
            fields = list(table.fields)
            if isinstance(action, exp.AlterRename):
                self._forget(key)
                self._temporary.add(key := self._key(action.this))  # as it may be one
            elif isinstance(action, exp.ColumnDef) and not action.find(exp.Column):
                fields += [] if names.find(fields, name := names.of(action.this)) else [Field(name, CONSTANT)]
            elif isinstance(action, exp.RenameColumn):
                at = self._place(fields, action.this)
                fields[at] = fields[at]._replace(name=names.of(action.args["to"].this))
            elif isinstance(action, exp.Drop) and action.kind == "COLUMN":
                for column in action.args["tables"]:
                    del fields[self._place(fields, column)]
            elif not isinstance(action, exp.AlterColumn | exp.AddConstraint) or action.args.get("using"):
                raise Untraceable
            self._tables[key] = table._replace(fields=tuple(fields))

    def _spoil(self, unit: Unit) -> None:
        """Whatever the statement may have written is unknown from here on."""
        named = unit.mentions if unit.is_script or not unit.writes else unit.writes
        reaches_all = bool(unit.mentions & _REACH_ANYTHING) and (unit.changes_session or "identifier" in unit.writes)
        for key in [*self._tables, *self._views]:
            if reaches_all or key.lower() in named:
                self._views.pop(key, None)
                self._tables[key] = OPAQUE
        if unit.mentions & _ROUTINES:
            self._routines |= {name[:-1] for name in unit.mentions if name[-1] == "("}

    def _read(self, path: list[str]) -> Relation:
        if len(path) > 1 and path[-2].lower() not in _OWN_SCHEMAS:
            return self._read_storage(*path[-2:])
        key = self._names.table_key(path[-1])
        if len(path) > 1 and key in self._temporary:
            return OPAQUE
        if key in self._views and key not in self._view_results:
            self._view_results[key] = OPAQUE  # for one that reads itself
            self._view_results[key] = self._defined(self._views[key])
        return self._view_results[key] if key in self._views else self._table(key)

    def _table(self, key: str) -> Relation:
        return self._tables.get(key, OPAQUE)

    def _forget(self, key: str) -> None:
        self._tables.pop(key, None)
        self._views.pop(key, None)
        self._temporary.discard(key)

    def _key(self, target: exp.Expr | None) -> str:
        table = target.this if isinstance(target, exp.Schema) else target
        if not isinstance(table, exp.Table) or table.db or not (name := self._names.of(table.this)):
            raise Untraceable
        return self._names.table_key(name)

    def _place(self, fields: list[Field], column: exp.Expr) -> int:
        if (at := self._names.index(fields, self._names.of(column.this))) is None:
            raise Untraceable
        return at


def _routine_name(unit: Unit, language: Language) -> str:
    """The name before the first bracket."""
    tokens = split_statements(unit.text, language)[0].tokens
    names = (token.name for token, following in pairwise(tokens) if following.word == "(")
    return (next(names, None) or "").lower()
