"""Mappings and checks as queries, written in DuckDB's dialect."""

from msgspec.structs import replace

from tablemill.dialects import dialect_of
from tablemill.interop.dbt.exporting.models import Plan, Refused, Variable
from tablemill.model.checks import Check
from tablemill.model.column_types import duckdb_type
from tablemill.model.languages import Language
from tablemill.model.mappings import ColumnType, InputMapping, OutputMapping
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.tables import ColumnKind, Table
from tablemill.model.variables import PLACEHOLDER


def input_query(mapping: InputMapping, table: Table | None, plan: Plan) -> str:
    if mapping.changed_since:
        raise Refused(f"The input {mapping.source} has changed_since, and dbt's sources have no change times.")
    is_converted = mapping.as_text or mapping.empty_as_null
    names = mapping.columns or [column.name for column in (table.columns if table and is_converted else ())]
    columns = list(mapping.column_types or map(ColumnType, names))
    if is_converted and not (columns if mapping.as_text else table):
        raise Refused(f"The input {mapping.source} converts its columns, which are not known until it is loaded.")
    if table and mapping.empty_as_null:
        is_text = {column.name.lower(): column.kind is ColumnKind.TEXT for column in table.columns}
        columns = [replace(c, convert_empty_values_to_null=is_text.get(c.source.lower(), False)) for c in columns]
    selected = ", ".join(_value(each, mapping.as_text) for each in columns)
    query = f"SELECT {selected or '*'} FROM {plan.marker(mapping.source)}"
    if mapping.where_column:
        as_text = table is None or table.column(mapping.where_column).kind is ColumnKind.TEXT
        values = ", ".join(_literal(value, plan) for value in mapping.where_values if value or as_text) or "NULL"
        column = _text(mapping.where_column) if as_text else quote_name(mapping.where_column)
        found = f"COALESCE({column} IN ({values}), {'' in mapping.where_values} AND {column} IS NULL)"
        query += f" WHERE {'NOT ' * (mapping.where_operator == 'ne')}{found}"
    return query + (f" LIMIT {mapping.limit}" if mapping.limit else "")


def check_output(mapping: OutputMapping) -> None:
    unsupported = {
        "delete_where": mapping.delete_rules,
        "mark_deletes": mapping.mark_deletes,
        "treat_values_as_null": mapping.treat_values_as_null,
        f"data_type_support = {mapping.data_type_support}": mapping.data_type_support != "authoritative",
        "new column names": any(column.destination for column in mapping.column_types),
    }
    for option in (option for option, is_used in unsupported.items() if is_used):
        raise Refused(f"The output {mapping.destination} has {option}, which a model cannot express.")


def keeps_one_row(mapping: OutputMapping) -> bool:
    return bool(mapping.primary_key) and mapping.deduplication_strategy == "keep_last"


def output_query(mapping: OutputMapping, rows: str, target: Language) -> str:
    """Rows with one key collapse, as in a load. Only DuckDB knows which row of a table is the last."""
    typed = ", ".join(_value(column, False) for column in mapping.column_types if column.type)
    values = f"* REPLACE ({typed})" if typed else "*"
    if not keeps_one_row(mapping):
        return f"SELECT {'DISTINCT ' * bool(mapping.primary_key)}{values} FROM {rows}"
    key = ", ".join(map(quote_name, mapping.primary_key))
    order = "rowid DESC" if dialect_of(target).is_native else key
    return f"SELECT {values} FROM {rows} QUALIFY ROW_NUMBER() OVER (PARTITION BY {key} ORDER BY {order}) = 1"


def offenders(check: Check, rows: str, plan: Plan) -> str:
    """An empty cell fails only the check that is about empty cells."""
    names = ", ".join(map(quote_name, check.columns))
    is_blank = " AND ".join(f"{_text(name)} = ''" for name in check.columns)
    if check.type == "unique":
        return f"SELECT {names} FROM {rows} WHERE NOT ({is_blank}) GROUP BY {names} HAVING COUNT(*) > 1"
    if check.type == "row_count":
        return f"SELECT n FROM (SELECT COUNT(*) AS n FROM {rows}) AS counted WHERE NOT ({_within('n', check)})"
    if check.type == "exists_in":
        pairs = zip(check.columns, check.table_columns or check.columns, strict=True)
        same = " AND ".join(f"{_text(ours, 'a.')} = {_text(theirs, 'b.')}" for ours, theirs in pairs)
        lacking = f"NOT EXISTS (SELECT 1 FROM {plan.marker(check.table)} AS b WHERE {same})"
        return f"SELECT * FROM {rows} AS a WHERE NOT ({is_blank}) AND {lacking}"
    return f"SELECT * FROM {rows} WHERE {' OR '.join(_offends(check, name, plan) for name in check.columns)}"


def _offends(check: Check, name: str, plan: Plan) -> str:
    if check.type == "not_empty":
        return f"{_text(name)} = ''"
    is_numeric = all(_is_number(each) for each in (*check.values, check.min, check.max) if each != "")
    value = f"TRY_CAST({_text(name)} AS DOUBLE)" if is_numeric else _text(name)
    if check.type == "accepted_values":
        allowed = (str(each) if is_numeric else _literal(str(each), plan) for each in check.values if each != "")
        holds = f"{value} IN ({', '.join(allowed)})"
    else:
        holds = _within(value, check)
    return f"({_text(name)} <> '' AND NOT COALESCE({holds}, FALSE))"


def _within(value: str, check: Check) -> str:
    limits = [(sign, limit) for sign, limit in ((">=", check.min), ("<=", check.max)) if limit != ""]
    is_numeric = all(_is_number(limit) for _, limit in limits)
    return " AND ".join(f"{value} {sign} {limit if is_numeric else quote_text(str(limit))}" for sign, limit in limits)


def _is_number(value: object) -> bool:
    digits = str(value).removeprefix("-")
    is_code = len(digits) > 1 and digits[0] == "0" and digits[1] != "."
    return digits.replace(".", "", 1).isdecimal() and digits.isascii() and not is_code


def _value(column: ColumnType, as_text: bool) -> str:
    value = quote_name(column.source)
    value = f"NULLIF(CAST({value} AS VARCHAR), '')" if column.convert_empty_values_to_null else value
    if column.type:
        value = f"CAST({value} AS {duckdb_type(column.type, column.length)})"
    elif as_text:
        value = _text(column.source)
    return f"{value} AS {quote_name(column.destination or column.source)}"


def _text(column: str, owner: str = "") -> str:
    return f"COALESCE(CAST({owner}{quote_name(column)} AS VARCHAR), '')"


def _literal(value: str, plan: Plan) -> str:
    return quote_text(PLACEHOLDER.sub(lambda found: plan.marker(Variable(found[1]), "text"), value))
