"""What Snowflake's statements do in their own way."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType

from tablemill.dialects.snowflake import history
from tablemill.dialects.snowflake.casts import SnowflakeContext
from tablemill.dialects.snowflake.formats import date_format
from tablemill.dialects.snowflake.parser import SnowflakeParser
from tablemill.dialects.snowflake.queries import SnowflakeTranslator
from tablemill.dialects.snowflake.settings import SETTINGS, WITHOUT_EFFECT, checked_setting, setting
from tablemill.dialects.syntax import commands, tree, types
from tablemill.dialects.syntax.types import FLOAT, INT64, TEXT, Kind, Type
from tablemill.dialects.warehouse.casts import cast, coerce, unify
from tablemill.dialects.warehouse.refusals import WarehouseError, unsupported
from tablemill.dialects.warehouse.scope import FromTable
from tablemill.dialects.warehouse.session import Context, Result, StoredField, StoredTable
from tablemill.dialects.warehouse.statements.changes import merge, named_fields, row_sql, written_values
from tablemill.dialects.warehouse.statements.warehouse import Warehouse, constant
from tablemill.dialects.warehouse.values import Value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name

_OTHER_ERROR_CODE = 100000  # Tablemill does not know Snowflake's own number for each error


def _insert_several(warehouse: Warehouse, node: commands.InsertSeveral) -> str:
    """The query runs once, before any table changes."""
    relation, kept = warehouse.translator.query(node.query), (warehouse.free_name("rows to insert"),)
    columns = relation.columns("given")
    translator = warehouse.translator.within(warehouse.translator.scope.with_table(FromTable(None, "given", columns)))
    emptying, inserting = [], []
    for target in node.targets:
        name, table = warehouse.writable(target.table)
        fields, path = named_fields(warehouse, table, target.columns), quote_name(*table.path)
        values = (
            [value for _, value in columns]
            if target.values is None
            else written_values(fields, target.values, translator)
        )
        rows = f"FROM {quote_name(*kept)} AS given WHERE {translator.condition(target.condition)}"
        emptying += [f"TRUNCATE {path}"] * node.overwrite
        inserting.append(f"INSERT INTO {path} SELECT {row_sql(warehouse, table, fields, values)} {rows}")
    making, dropping = f"CREATE TABLE {quote_name(*kept)} AS {relation.sql}", f"DROP TABLE {quote_name(*kept)}"
    warehouse.engine.execute(";\n".join([making, *emptying, *inserting, dropping]))
    return name


def _merge(warehouse: "SnowflakeWarehouse", node: commands.Merge) -> str:
    """DuckDB counts the rows of all clauses together. The change in the table's size tells two kinds apart."""
    assert isinstance(node.target.of, tree.Name)
    verbs, path = {clause.verb for clause in node.clauses}, quote_name(*warehouse.writable(node.target.of)[1].path)

    def size() -> int:
        return int(warehouse.engine.fetch(f"SELECT count(*) FROM {path}")[0][0] or 0) if len(verbs) == 2 else 0

    before, name = size(), merge(warehouse, node)
    total, growth = int(warehouse.session.variables[warehouse.row_count_variable].constant or 0), size() - before
    if len(verbs) != 2:
        counts = dict.fromkeys(verbs, total) if len(verbs) == 1 else {}
    elif "UPDATE" in verbs:
        counts = dict.fromkeys(verbs, abs(growth)) | {"UPDATE": total - abs(growth)}
    else:
        counts = {"INSERT": (total + growth) // 2, "DELETE": (total - growth) // 2}
    warehouse.merged = counts
    return name


class SnowflakeWarehouse(Warehouse):
    parser_class, context_class, translator_class = SnowflakeParser, SnowflakeContext, SnowflakeTranslator
    own_statements = MappingProxyType({commands.InsertSeveral: _insert_several, commands.Merge: _merge})

    session_variable_prefix, row_count_variable = "$", "SQLROWCOUNT"
    redeclares_variables = overloads_functions = True
    return_ends_code = False

    merged: Mapping[str, int] = MappingProxyType({})  # the rows of the last MERGE, by what was done to them

    def begin(self) -> None:
        if not self.session_at_begin:
            super().begin()

    def before_statement(self, node: tree.Node) -> None:
        if isinstance(node, commands.Create | commands.Drop | commands.AlterTable):
            self.end(commit=True)

    def after_statement(self, node: tree.Node, script: str, result: Result | None) -> Result | None:
        return history.record(self, node, script, result, self.merged)

    def is_of_session(self, variable: str) -> bool:
        return variable[0] == "$"

    def error_variables(self, error: WarehouseError) -> dict[str, Value]:
        code, state = (_OTHER_ERROR_CODE, "P0000") if error.number is None else (error.number, "P0001")
        texts = {"SQLERRM": constant(str(error), TEXT), "SQLSTATE": constant(state, TEXT)}
        return texts | {"SQLCODE": constant(str(code), INT64)}

    def configure(self, name: str, value: tree.Node | None) -> bool:
        if isinstance(value, tree.Name):  # a word without quotes
            value = tree.Literal(value.at, Kind.TEXT, ".".join(value.parts))
        text = self.constant_of(value).constant if value else None
        if name in ("TIMEZONE", "TIME_ZONE"):
            self.set_time_zone(text)
        elif name in SETTINGS:
            if text and name.endswith("_FORMAT") and text.upper() != "AUTO":
                date_format(text)  # refuses what it does not know
            self.set_entry("settings", name, text and checked_setting(name, text))
        return name in ("TIMEZONE", "TIME_ZONE", *SETTINGS, *WITHOUT_EFFECT)

    def converted_for(self, field: StoredField, value: Value, context: Context) -> str:
        if value.type.kind is Kind.TEXT and field.type.is_json:
            raise SqlError(f"The column {field.name} takes no text. Use PARSE_JSON or TO_VARIANT in a SELECT.")
        is_flag = value.type.kind is Kind.BOOLEAN and field.type.is_number
        return (cast if is_flag else coerce)(value, field.type, context).sql

    def column_type(self, given: Type) -> Type:
        if given.kind is Kind.DECIMAL and given.scale:
            return types.number(max(given.precision, 18), given.scale)
        return TEXT if given.kind is Kind.NULL else given

    def variable_type(self, given: Type) -> Type:
        if given.is_exact:
            return FLOAT if given.scale else types.number(types.MAX_PRECISION)
        return TEXT if given.kind is Kind.NULL else given

    def replaced_table(self, name: str, is_temporary: bool) -> tuple[object, StoredTable | None]:
        """A temporary table hides a lasting one of its name."""
        if not isinstance(existing := self.session.tables.get(name), StoredTable):
            return existing, None
        if existing.is_temporary and not is_temporary:
            raise unsupported(f"A lasting table under the temporary {name}", "Drop that first, or write TEMPORARY.")
        return (existing, existing.hidden) if existing.is_temporary == is_temporary else (None, existing)

    def check_added(self, column: commands.ColumnDefinition) -> None:
        """Any column can be added."""

    def may_retype(self, old: Type, new: Type) -> bool:
        """Only a length or a precision can change."""
        return (old.kind is new.kind or (old.is_exact and new.is_exact)) and old.scale == new.scale

    def inserted_values(self, column: Sequence[Value]) -> Sequence[Value]:
        """Literals that start with a number all become numbers."""
        are_numbers = column[0].type.is_number and all(value.is_literal for value in column)
        return unify(column, self.context) if are_numbers else column

    def refuses_ambiguous_update(self) -> bool:
        return setting("ERROR_ON_NONDETERMINISTIC_UPDATE", self.context) == "TRUE"

    def ambiguous_merge(self, verb: str) -> str | None:
        """Several rows may delete the same one."""
        is_strict = setting("ERROR_ON_NONDETERMINISTIC_MERGE", self.context) == "TRUE"
        return f"max({verb}) = 'UPDATE'" if is_strict else None


WAREHOUSE = SnowflakeWarehouse
