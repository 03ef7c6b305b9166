"""What BigQuery's statements do in their own way."""

from dataclasses import replace

from tablemill.dialects.abort import ABORT_VARIABLE
from tablemill.dialects.bigquery.casts import BigQueryContext
from tablemill.dialects.bigquery.parser import BigQueryParser
from tablemill.dialects.bigquery.queries import BigQueryTranslator
from tablemill.dialects.syntax import commands, tree
from tablemill.dialects.syntax.statements import split_statements
from tablemill.dialects.syntax.types import INT64, Kind, Type
from tablemill.dialects.warehouse.casts import coerce, coerces
from tablemill.dialects.warehouse.dialect import WarehouseDialect
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.refusals import Place, WarehouseError
from tablemill.dialects.warehouse.session import OWN_DATABASE, OWN_SCHEMA, Context, StoredField
from tablemill.dialects.warehouse.statements.warehouse import Engine, Warehouse
from tablemill.dialects.warehouse.values import Value, fill, text_value
from tablemill.model.errors import SqlError

# BigQuery stores a NULL array as an empty one, and cannot store a NULL element.
macro("""tm_storable(items, name) AS
    CASE WHEN list_count(items) < len(items) THEN tm_fail('The array ' || name || ' cannot hold a NULL element.')
        ELSE coalesce(items, []) END""")


class BigQueryWarehouse(Warehouse):
    parser_class, context_class, translator_class = BigQueryParser, BigQueryContext, BigQueryTranslator

    row_count_variable = "@@row_count"
    redeclares_variables = overloads_functions = False
    return_ends_code = True

    def __init__(self, dialect: WarehouseDialect, engine: Engine) -> None:
        super().__init__(dialect, engine)
        self.preset(**{ABORT_VARIABLE: "", "@@project_id": OWN_DATABASE, "@@dataset_id": OWN_SCHEMA})

    def end(self, commit: bool) -> None:
        if not self.session_at_begin:
            raise WarehouseError("No transaction is open.")
        super().end(commit)

    def before_statement(self, node: tree.Node) -> None:
        if self.session_at_begin and isinstance(node, commands.CreateTable) and not node.is_temporary:
            raise WarehouseError("Inside a transaction BigQuery creates only temporary tables.")

    def is_of_session(self, variable: str) -> bool:
        return variable.upper().startswith(("@@", "KBC_", ABORT_VARIABLE))

    def error_variables(self, error: WarehouseError) -> dict[str, Value]:
        script, at = error.statement or Place("", 0)
        text = next((each.text for each in split_statements(script[at:], self.dialect.language)), "")
        line, column = script.count("\n", 0, at) + 1, at - script.rfind("\n", 0, at)
        about = {"message": str(error), "statement_text": text, "formatted_stack_trace": f"At [{line}:{column}]\n"}
        return {f"@@error.{name}": text_value(value) for name, value in about.items()}

    def configure(self, name: str, value: tree.Node | None) -> bool:
        text = self.constant_of(value).constant if value else None
        if name in ("TIME_ZONE", "TIMEZONE"):
            self.set_time_zone(text)
        return name in ("TIME_ZONE", "TIMEZONE", "QUERY_LABEL")

    def converted_for(self, field: StoredField, value: Value, context: Context) -> str:
        sql = coerce(value, field.type, context).sql
        return fill("tm_storable($0, $1)", sql, text_value(field.name)) if field.type.kind is Kind.LIST else sql

    def column_type(self, given: Type) -> Type:
        return replace(self.variable_type(given), limit=None)

    def variable_type(self, given: Type) -> Type:
        return INT64 if given.kind is Kind.NULL else given

    def check_added(self, column: commands.ColumnDefinition) -> None:
        if column.required or column.default:
            raise SqlError("BigQuery adds a column only without NOT NULL and DEFAULT. Set its default afterwards.")

    def may_retype(self, old: Type, new: Type) -> bool:
        """A length or a precision can change, and a number can become wider."""
        return old.kind is new.kind or (old.is_number and coerces(Value("", old), new, self.context))


WAREHOUSE = BigQueryWarehouse
