"""Runs the SQL of a warehouse: each statement is translated, and then run."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from tablemill.dialects.dialect import Dialect
from tablemill.dialects.syntax import tree
from tablemill.dialects.warehouse import macros
from tablemill.dialects.warehouse.dialect import WarehouseDialect
from tablemill.dialects.warehouse.fine_times import checked_inside
from tablemill.dialects.warehouse.queries.sources import table_rows
from tablemill.dialects.warehouse.scope import TranslatedQuery, fields_for, select_list
from tablemill.dialects.warehouse.session import Session, StoredField, StoredTable
from tablemill.dialects.warehouse.statements.interpreter import Interpreter
from tablemill.dialects.warehouse.statements.warehouse import warehouse_for
from tablemill.dialects.warehouse.storage_types import from_duckdb
from tablemill.dialects.warehouse.values import Value
from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.runner import EmptyTable, Outcome, run_part
from tablemill.engine.staging.warehouse_engine import StagingEngine
from tablemill.model.errors import InvalidInput, SqlError
from tablemill.model.names import match_name
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column, Table
from tablemill.sql.plan.statements import StatementPlan
from tablemill.storage.catalog import columns_of
from tablemill.storage.layout import view_of


class WarehouseRunner:
    def __init__(self, dialect: Dialect, staging: Staging, document_id: str) -> None:
        assert isinstance(dialect, WarehouseDialect)
        self._language, self._dialect, self._staging = dialect.language, dialect, staging
        self._engine = StagingEngine(staging)
        self._warehouse = warehouse_for(dialect, self._engine)
        self._warehouse.preset(KBC_CONFIGID=document_id)
        self._interpreter = Interpreter(self._warehouse)

    @property
    def session(self) -> Session:
        """All that the codes have built up besides the rows in the staging."""
        return self._warehouse.session

    def stage(self, name: str, query: str) -> None:
        fields, rows = self._in_held_types(columns_of(self._staging.cursor, f"({query})"), f"({query})")
        stored = self._warehouse.free_name(name)
        self._staging.stage_input_view(stored, rows)
        self._warehouse.set_entry("tables", name, StoredTable((stored,), fields))

    def expose(self, tables: Iterable[Table]) -> None:
        for table in tables:
            fields, rows = self._in_held_types(table.columns, view_of(table.id))
            exposed = {
                self._dialect.full_name(table.id): StoredTable(
                    self._staging.store_temporary(rows, as_input=True), fields
                )
            }
            self._warehouse.session = replace(self.session, storage={**self.session.storage, **exposed})

    def run(self, script: str) -> Outcome:
        self._engine.recorded = []
        self._interpreter.run(script)
        written, result = self._interpreter.written, self._interpreter.result
        if written is None:
            return Outcome(rows=result.count if result else None)
        return Outcome(written, self._staging.row_count(self.stored_name(written)))

    def output(self, name: str) -> str | None:
        if (found := match_name(name, self.session.tables)) is None:
            return None
        relation = self._rows(found)
        if len({field.name.lower() for field in relation.fields}) < len(relation.fields):
            raise InvalidInput(f'"{found}" has columns that differ only by letter case, which Storage cannot hold.')
        table = self.session.tables[found]
        if isinstance(table, StoredTable) and all(map(self._fits_storage, table.fields)):
            return self._staging.materialize_output(table.path[-1])
        return self._stored_copy(relation)

    def run_without_rows(self, statement: StatementPlan) -> EmptyTable:
        with self._engine.withholding_rows() as queries:
            name = str(run_part(self, statement.text, statement.start).table)
        table = self.session.tables[name]
        assert isinstance(table, StoredTable)
        columns = columns_of(self._staging.cursor, quote_name(*table.path))
        fits = all(map(self._fits_storage, table.fields))
        return EmptyTable(name, table.path[-1], columns, f"({queries[table.path]})", fits)

    def stored_name(self, table: str) -> str | None:
        return found.path[-1] if isinstance(found := self.session.tables.get(table), StoredTable) else None

    def tables(self, only: Collection[str] | None = None) -> dict[str, tuple[Column, ...]]:
        tables = {}
        for name in (name for name in self.session.tables if only is None or name.lower() in only):
            with suppress(SqlError, RecursionError):  # a view of a table that is gone, or of itself
                tables[name] = tuple(Column(f.name, self._for_storage(f).type.sql) for f in self._rows(name).fields)
        return tables

    def stored_tables(self) -> list[str]:
        return [name for name, table in self.session.tables.items() if isinstance(table, StoredTable)]

    def copy_input(self, name: str) -> None:
        if isinstance(table := self.session.tables[name], StoredTable):
            self._engine.unlink(table.path)

    def forget(self, names: Collection[str]) -> None:
        for name, table in self.session.tables.items():
            if name.lower() in names:
                self._warehouse.set_entry("tables", name, None)
                if isinstance(table, StoredTable):
                    self._staging.drop([each.path[-1].lower() for each in (table, table.hidden) if each])

    def result(self) -> str | None:
        result = self._interpreter.result
        if result is None or result.is_rolled_back:
            return None
        return self._stored_copy(TranslatedQuery(result.relation, result.fields))

    def as_run(self) -> list[str]:
        """The DuckDB statements of the last code, after the macros that they call."""
        return [*macros.definitions(" ".join(self._engine.recorded), set()), *self._engine.recorded]

    def _rows(self, name: str) -> TranslatedQuery:
        return table_rows(tree.Name(0, (name,)), self._warehouse.translator)

    def _for_storage(self, field: StoredField) -> Value:
        return self._warehouse.context.for_storage(Value("x", field.type))

    def _fits_storage(self, field: StoredField) -> bool:
        return field.name == field.stored and self._for_storage(field).sql == "x"

    def _stored_copy(self, relation: TranslatedQuery) -> str:
        """A temporary table of the rows, with the names and types that Storage is to get."""
        values = [self._warehouse.context.for_storage(value) for _, value in relation.columns("t")]
        fields = [field._replace(stored=field.name or field.stored) for field in relation.fields]
        query = f"SELECT {select_list(values, fields)} FROM {relation.sql} AS t"
        self._engine.prepare(query)
        try:
            return quote_name(*self._staging.store_temporary(query))
        except SqlError as error:
            raise SqlError(macros.failure_message(str(error))) from error

    def _in_held_types(self, columns: Sequence[Column], relation: str) -> tuple[tuple[StoredField, ...], str]:
        """A table of Storage with the types that stand for the warehouse's."""
        fields, values = list(fields_for((column.name, from_duckdb(column.type)) for column in columns)), []
        for at, (column, field) in enumerate(zip(columns, fields, strict=True)):
            sql = quote_name(column.name)
            if not self._has_nanoseconds(column, relation):
                self._engine.prepare(sql := f"CAST({checked_inside(sql, column.type)} AS {field.type.sql})")
            elif self._warehouse.context.has_nanoseconds:
                fields[at] = field._replace(is_fine=True)
            else:  # DuckDB's cast would round, perhaps into the next day
                self._engine.prepare(sql := f"tm_last_microsecond({sql})")
            values.append(Value(sql, field.type))
        return tuple(fields), f"SELECT {select_list(values, fields)} FROM {relation}"

    def _has_nanoseconds(self, column: Column, relation: str) -> bool:
        """Most columns of TIMESTAMP_NS, as pandas writes them, have none."""
        if column.type != "TIMESTAMP_NS" or self._engine.binds_only:
            return False
        finer = f"SELECT NULL FROM {relation} WHERE epoch_ns({quote_name(column.name)}) % 1000 <> 0 LIMIT 1"
        return bool(self._engine.fetch(finer))
