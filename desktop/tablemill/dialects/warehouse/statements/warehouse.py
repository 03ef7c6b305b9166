"""A warehouse at work: its session so far, the database that holds its rows, and its own rules for statements."""

import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any, ClassVar, Protocol

from tablemill.dialects.syntax import commands, tree
from tablemill.dialects.syntax.commands import CreateView
from tablemill.dialects.syntax.types import DATETIME, INSTANT, Kind, Type
from tablemill.dialects.warehouse import zones
from tablemill.dialects.warehouse.dialect import WarehouseDialect
from tablemill.dialects.warehouse.parser import Parser
from tablemill.dialects.warehouse.queries.select import translate_query
from tablemill.dialects.warehouse.queries.translator import Translator, find_table, writable_name
from tablemill.dialects.warehouse.refusals import WarehouseError
from tablemill.dialects.warehouse.scope import NameScope, TranslatedQuery
from tablemill.dialects.warehouse.session import Context, Result, Session, StoredField, StoredTable
from tablemill.dialects.warehouse.values import Value, fill, text_value
from tablemill.model.errors import SqlError
from tablemill.model.names import unused_name

RunStatement = Callable[[Any, Any], str | None]  # takes the warehouse and a node, and returns the table that it wrote


class Engine(Protocol):
    """Runs DuckDB SQL. A failure is a `SqlError` without a place, and ends any transaction."""

    @property
    def binds_only(self) -> bool:
        """Statements are checked and tables are made, but there are no rows."""

    def execute(self, sql: str) -> int:
        """Returns the number of rows that changed."""

    def make(self, path: tuple[str, ...], query: str) -> int:
        """Stores the rows of a query in a table, and returns their number."""

    def keep(self, query: str) -> tuple[str, int]:
        """Stores the rows of a query where no script can name them. Returns that relation, and their number."""

    def release(self, relation: str) -> None:
        """Lets kept rows go. It runs no SQL, so it may be called at any moment."""

    def unlink(self, path: tuple[str, ...], with_rows: bool = True) -> None:
        """Gives a table rows of its own if it is still a view of an input, so that it can be changed."""

    def fetch(self, sql: str) -> list[tuple[str | None, ...]]: ...
    def begin(self) -> None: ...
    def end(self, commit: bool) -> None: ...
    @property
    def in_transaction(self) -> bool: ...
    def check(self, started: float) -> None:
        """Raises after Cancel, or when the time of a statement that began at `started` is up."""


class Warehouse(ABC):
    """Each dialect has a subclass in its `statements` module, which names it WAREHOUSE."""

    parser_class: ClassVar[type[Parser]]
    context_class: ClassVar[type[Context]]
    translator_class: ClassVar[type[Translator]]
    own_statements: ClassVar[Mapping[type, RunStatement]] = {}  # by the class of the node

    session_variable_prefix: ClassVar[str] = ""  # tells the variables of the session from those of a block
    row_count_variable: ClassVar[str]
    redeclares_variables: ClassVar[bool]
    overloads_functions: ClassVar[bool]  # by the types of their parameters
    return_ends_code: ClassVar[bool]  # and not only its own block

    def __init__(self, dialect: WarehouseDialect, engine: Engine) -> None:
        self.dialect, self.session, self.engine = dialect, Session(), engine
        self.session_at_begin: Session | None = None  # while a transaction is open
        self._kept_since_begin = weakref.WeakSet[Result]()
        # A run's id is the microsecond in which it began.
        self.preset(KBC_RUNID=str(time.time_ns() // 1000), KBC_COMPONENTID=dialect.language.component_id)
        self.preset(KBC_PROJECTID="0", KBC_STACKID="tablemill")

    def preset(self, **texts: str) -> None:
        """Sets variables that a script may read without declaring them, as in Keboola."""
        for name, text in texts.items():
            self.set_entry("variables", self.session_variable(name), text_value(text)._replace(is_literal=False))

    @property
    def context(self) -> Context:
        return self.context_class(self.dialect.under(self.session.settings), self.session, self.engine.fetch)

    @property
    def translator(self) -> Translator:
        return self.translator_class(NameScope(self.context), translate_query)

    def set_entry(self, part: str, name: str, value: Any) -> None:
        """Sets one entry in a part of the session, such as its `tables`. None takes the entry out."""
        entries: Any = {**getattr(self.session, part), name: value}
        if value is None:
            del entries[name]
        self.session = replace(self.session, **{part: entries})

    def session_variable(self, name: str) -> str:
        """The key in `Session.variables` of the session variable of that name."""
        return self.dialect.column_key(self.session_variable_prefix + name)

    def set_time_zone(self, name: str | None) -> None:
        """None restores the default. An unknown zone fails here, and not when it is first used."""
        if name:
            self.evaluate(Value(zones.clock(Value("now()", INSTANT), self.context, text_value(name)), DATETIME))
        self.set_entry("settings", "TIMEZONE", name)

    def free_name(self, name: str) -> str:
        """A name in DuckDB that no table has in any letter case."""
        tables = [table for table in self.session.tables.values() if isinstance(table, StoredTable)]
        return unused_name(name, [each.path[-1] for table in tables for each in (table, table.hidden) if each], "_")

    def writable(self, name: tree.Name) -> tuple[str, StoredTable]:
        own = writable_name(name, self.translator)
        table = find_table(name, self.translator)
        if isinstance(table, CreateView):
            raise SqlError(f"{own} is a view, and cannot be changed as a table.", name.at)
        self.engine.unlink(table.path)
        return own, table

    def constant_of(self, node: tree.Node) -> Value:
        return self.evaluate(self.translator.value(node))

    def evaluate(self, value: Value) -> Value:
        """The value as it is now, as a constant."""
        if value.constant is not None:
            return value._replace(is_literal=False)
        return constant(self.context.text_of(value), value.type)

    def keep(self, query: TranslatedQuery) -> Result:
        """Runs the query now."""
        relation, count = self.engine.keep(query.sql)
        weakref.finalize(result := Result(relation, query.fields, count), self.engine.release, relation)
        self._kept_since_begin.add(result)
        return result

    def stored_value(self, value: Value, field: StoredField) -> Value:
        """What a column holds when it is given `value`."""
        return Value(self.stored_values([value], field)[0], field.type)

    def stored_values(self, values: Sequence[Value], field: StoredField) -> list[str]:
        """The SQL of `stored_value` for each."""
        context, complaint = self.context, text_value(f"The column {field.name} cannot be NULL.")
        sqls = (self.converted_for(field, value, context) for value in values)
        if field.required:
            sqls = (fill("CASE WHEN $0 IS NULL THEN tm_fail($1) ELSE $0 END", sql, complaint) for sql in sqls)
        return [f"CAST({sql} AS {field.type.sql})" for sql in sqls]

    def begin(self) -> None:
        self.engine.begin()
        self.session_at_begin = self.session
        self._kept_since_begin.clear()

    def end(self, commit: bool) -> None:
        """Ends the transaction, if one is open."""
        if before := self.session_at_begin:
            if self.engine.in_transaction or commit:
                self.engine.end(commit)
            if not commit:
                self.session = replace(self.session, tables=before.tables, storage=before.storage)
                for result in self._kept_since_begin:
                    result.is_rolled_back = True
            self.session_at_begin = None

    # What differs between dialects

    @abstractmethod
    def before_statement(self, node: tree.Node) -> None:
        """Refuses what cannot run inside an open transaction, or ends that first."""

    def after_statement(self, node: tree.Node, script: str, result: Result | None) -> Result | None:
        """Notes a statement of `script` that has run. Returns its result, which a dialect may also give to others."""
        return result

    @abstractmethod
    def is_of_session(self, variable: str) -> bool:
        """Whether a procedure shares the variable of this key with its caller."""

    @abstractmethod
    def error_variables(self, error: WarehouseError) -> dict[str, Value]:
        """Those that describe the error inside a handler."""

    @abstractmethod
    def configure(self, name: str, value: tree.Node | None) -> bool:
        """Changes a setting of the session, and tells whether there is such a setting. None restores its default."""

    @abstractmethod
    def converted_for(self, field: StoredField, value: Value, context: Context) -> str: ...

    @abstractmethod
    def column_type(self, given: Type) -> Type:
        """The type of a new table's column whose query gives this type, which has no members."""

    @abstractmethod
    def variable_type(self, given: Type) -> Type:
        """The type of a variable that is declared with only a value of the type `given`."""

    def replaced_table(self, name: str, is_temporary: bool) -> tuple[object, StoredTable | None]:
        """What is in the way of a new table, and the table that the new one only hides."""
        return self.session.tables.get(name), None

    @abstractmethod
    def check_added(self, column: commands.ColumnDefinition) -> None:
        """Raises if ALTER TABLE cannot add such a column."""

    @abstractmethod
    def may_retype(self, old: Type, new: Type) -> bool: ...

    def inserted_values(self, column: Sequence[Value]) -> Sequence[Value]:
        """One column of INSERT ... VALUES, before it is converted to the type of its target."""
        return column

    def refuses_ambiguous_update(self) -> bool:
        """Whether UPDATE fails when a row matches several source rows."""
        return True

    def ambiguous_merge(self, verb: str) -> str | None:
        """SQL that tells whether MERGE fails on the source rows that match one row. `verb` is what each would do."""
        return "true"


def warehouse_for(dialect: WarehouseDialect, engine: Engine) -> Warehouse:
    """Loads the rules of that dialect, and of no other."""
    warehouse: Warehouse = import_module(f"tablemill.dialects.{dialect.language}.statements").WAREHOUSE(dialect, engine)
    return warehouse


def constant(text: str | None, type: Type) -> Value:
    if type.kind is Kind.NULL:
        return Value("NULL", type)
    return Value(f"CAST({'NULL' if text is None else text_value(text).sql} AS {type.sql})", type, text)
