"""The functions that give rows."""

from collections.abc import Callable
from dataclasses import replace

from tablemill.dialects.syntax import tree, types
from tablemill.dialects.syntax.types import BOOLEAN, INT64, TEXT, VARIANT, Kind
from tablemill.dialects.warehouse.casts.explicit import cast
from tablemill.dialects.warehouse.functions.call import Call
from tablemill.dialects.warehouse.functions.snowflake_objects import at_path
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.queries.calls import bound_function, positional, unknown_function
from tablemill.dialects.warehouse.queries.expressions import Expressions
from tablemill.dialects.warehouse.queries.scope import Relation, fields_for, select_list
from tablemill.dialects.warehouse.refusals import placed
from tablemill.dialects.warehouse.values import Value, fill, text_value
from tablemill.model.errors import SqlError
from tablemill.model.languages import Language
from tablemill.model.quoting import quote_name, quote_text

_NUMBER = types.number(18)
NUMBERED = ("FLATTEN", "SPLIT_TO_TABLE", "STRTOK_SPLIT_TO_TABLE")  # their first column is SEQ
_NO_SEQ = Value("CAST(tm_fail('Tablemill has no SEQ after a join. Use a key of the row instead.') AS BIGINT)", _NUMBER)

macro(
    "tm_children(j, path, mode)",
    r"""CASE WHEN json_type(j) = 'ARRAY' AND mode <> 'OBJECT' THEN list_filter(
        list_transform(json_extract(j, '$[*]'), lambda child, ordinal: {key: CAST(NULL AS VARCHAR),
            path: path || '[' || (ordinal - 1) || ']', index: ordinal - 1, value: tm_defined(child), this: j}),
        lambda found: found.value IS NOT NULL)
    WHEN json_type(j) = 'OBJECT' AND mode <> 'ARRAY' THEN list_transform(json_keys(j), lambda label: {key: label,
        path: path || CASE WHEN NOT regexp_full_match(label, '[A-Za-z_]\w*') THEN '[''' || label || ''']'
                           WHEN path = '' THEN label ELSE '.' || label END,
        index: CAST(NULL AS BIGINT), value: json_extract(j, tm_key_path(label)), this: j}) END""",
)


def translate(node: tree.Call, expressions: Expressions) -> Relation:
    with placed(node.at):
        if node.name in expressions.context.session.functions:
            return _own_function(node, expressions)
        if node.name not in TABLE_FUNCTIONS[expressions.context.dialect.language]:
            raise unknown_function(node.name, expressions)
        rows, parameters = TABLE_FUNCTIONS[expressions.context.dialect.language][node.name]
        call = Call(replace(node, arguments=positional(node, parameters)), expressions)
        if not call.has(0) or len(call) > len(parameters):
            raise SqlError(f"{node.name} takes {', '.join(parameters)}, and needs the first.")
        aggregates = len(expressions.scope.aggregates)
        relation = rows(call)
        if len(expressions.scope.aggregates) > aggregates:
            raise SqlError(f"An aggregate cannot stand inside {node.name}. Work it out in a subquery first.")
        return relation


def _unnest(call: Call) -> Relation:
    if call[0].type.kind is not Kind.LIST:
        raise call.mismatch(0, "an array")
    fields = fields_for([("element", call[0].type.element), ("position", INT64)])
    columns = "unnest(_list) AS element, generate_subscripts(_list, 1) - 1 AS position"
    return Relation(f"SELECT {columns} FROM (SELECT {call[0].sql} AS _list)", fields, is_value=True)


def _flatten(call: Call) -> Relation:
    if call[0].type.kind is Kind.TEXT:
        raise call.mismatch(0, "a VARIANT, such as PARSE_JSON() or SPLIT() makes,")
    path, mode = call.constant(1, ""), call.constant(4, "BOTH").upper()
    is_outer, is_recursive = (call.constant(at, "false", BOOLEAN).lower() == "true" for at in (2, 3))
    if mode not in ("BOTH", "ARRAY", "OBJECT"):
        raise SqlError("The MODE of FLATTEN is 'OBJECT', 'ARRAY' or 'BOTH'.")
    whole = at_path(call.typed(0, VARIANT), path) if path else call.typed(0, VARIANT)
    children = f"tm_children(_whole, {quote_text(path)}, '{mode}')"
    if is_outer:
        lone = f"[{{key: NULL, path: {quote_text(path)}, index: NULL, value: NULL, this: _whole}}]"
        children = f"CASE WHEN len({children}) > 0 THEN {children} ELSE {lone} END"
    rows = f"SELECT unnest({children}) AS _row FROM (SELECT {whole.sql} AS _whole)"
    if is_recursive:
        deeper = f"SELECT unnest(tm_children(_row.value, _row.path, '{mode}')) FROM _tree"
        rows = f"WITH RECURSIVE _tree AS ({rows} UNION ALL {deeper}) FROM _tree"
    kinds = {"KEY": TEXT, "PATH": TEXT, "INDEX": _NUMBER, "VALUE": VARIANT, "THIS": VARIANT}
    return _numbered(call, {name: Value(f'_row."{name}"', type) for name, type in kinds.items()}, f"({rows})")


def _split_to_table(call: Call) -> Relation:
    template = "tm_split($0, $1)" if call.name == "SPLIT_TO_TABLE" else "tm_tokens($0, $1)"
    parts = fill(template, call.typed(0, TEXT), call.optional(1, TEXT) or text_value(" "))
    columns = {"INDEX": Value("generate_subscripts(_list, 1)", _NUMBER), "VALUE": Value("unnest(_list)", TEXT)}
    return _numbered(call, columns, f"(SELECT {parts} AS _list)")


def _numbered(call: Call, columns: dict[str, Value], source: str) -> Relation:
    """SEQ numbers the input rows. Those of a table are numbered by the join, or else it fails when read."""
    columns = {"SEQ": _NO_SEQ if '"."' in call[0].sql else Value("1", _NUMBER), **columns}
    fields = fields_for((name, value.type) for name, value in columns.items())
    return Relation(f"SELECT {select_list(columns.values(), fields)} FROM {source}", fields)


def _generator(call: Call) -> Relation:
    return Relation(f"SELECT range AS seq FROM range({call.integer(0)})", fields_for([("seq", types.number(10))]))


def _own_function(node: tree.Call, expressions: Expressions) -> Relation:
    function, parameters = bound_function(node, expressions)
    if not isinstance(function.body, tree.Query) or not isinstance(function.returns, tuple):
        raise SqlError(f"{node.name} does not give a table.")
    with placed(node.at, always=True):
        relation = expressions.within(expressions.scope.apart(parameters)).query(function.body)
    if not function.returns:
        return relation
    if len(function.returns) != len(relation.fields):
        raise SqlError(f"{node.name} gives other columns than it declares.")
    alias = expressions.scope.free_alias("result")
    pairs = list(zip(function.returns, relation.values(alias), strict=True))
    values = [cast(value, column.type or value.type, expressions.context) for column, value in pairs]
    fields = fields_for((column.name, value.type) for column, value in zip(function.returns, values, strict=True))
    return Relation(f"SELECT {select_list(values, fields)} FROM ({relation.sql}) AS {quote_name(alias)}", fields)


TABLE_FUNCTIONS: dict[Language, dict[str, tuple[Callable[[Call], Relation], list[str]]]] = {
    Language.SNOWFLAKE: {
        "FLATTEN": (_flatten, ["INPUT", "PATH", "OUTER", "RECURSIVE", "MODE"]),
        "SPLIT_TO_TABLE": (_split_to_table, ["STRING", "DELIMITER"]),
        "STRTOK_SPLIT_TO_TABLE": (_split_to_table, ["STRING", "DELIMITERS"]),
        "GENERATOR": (_generator, ["ROWCOUNT"]),
    },
    Language.BIGQUERY: {"UNNEST": (_unnest, ["ARRAY"])},
}
