"""Asks DuckDB's own parser for the tree of a query, and converts that into the tree that all dialects share.

The result serves the plan, and is never written back as SQL. So it keeps every name, call and subquery, but neither
types nor positions.
"""

import json
import threading
from collections.abc import Iterator
from functools import cache
from typing import Any

import duckdb

from tablemill.dialects.syntax import commands, tree
from tablemill.dialects.syntax.tree import Call, Item, Literal, Name, Node, Ordering, Query, Source
from tablemill.dialects.syntax.types import Kind
from tablemill.duckdb_instances import blank_instance
from tablemill.model.quoting import quote_text

Json = dict[str, Any]

# A query that selects a call of this first stands for a PIVOT whose columns come from the data.
OPEN_PIVOT = "tablemill_open_pivot"
# DuckDB parses these as columns, and calls the function when no column has the name.
_CALLED_WITHOUT_BRACKETS = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
_SCHEMAS_OF_FUNCTIONS = {"main", "system", "temp", "pg_catalog"}
# These table functions and views look at tables that the SQL does not name as tables.
_LOOK_AT_ANY_TABLE = ("query", "histogram", "duckdb_", "pragma_", "json_execute_")
_CATALOG_PREFIXES = ("duckdb_", "pragma_", "sqlite_", "pg_", "information_schema")
_lock = threading.Lock()


class NoTree(Exception):
    """DuckDB gave no tree, or one that has no counterpart here."""

    def __init__(self, is_syntax_error: bool = False) -> None:
        self.is_syntax_error = is_syntax_error


def parse_query(sql: str) -> Query:
    try:
        with _lock:
            [(text,)] = _parser().execute(f"EXECUTE tree_of({quote_text(sql)})").fetchall()
    except (duckdb.Error, TypeError, UnicodeError):  # text that DuckDB cannot take, such as half a character
        raise NoTree(is_syntax_error=True) from None
    answer = json.loads(text)
    if answer["error"] or len(answer["statements"]) != 1:
        raise NoTree(answer.get("error_type") != "not implemented")
    try:
        return _query(answer["statements"][0]["node"])
    except KeyError:  # a kind of node that is laid out in another way
        raise NoTree from None


@cache
def _parser() -> duckdb.DuckDBPyConnection:
    parser = blank_instance().execute("SET threads = 1; SET enable_external_access = false")
    return parser.execute("PREPARE tree_of AS SELECT json_serialize_sql($1::VARCHAR, skip_null := true)")


def _query(node: Json) -> Query:
    modifiers = {modifier["type"]: modifier for modifier in node["modifiers"]}
    limits = modifiers.get("LIMIT_MODIFIER", {})
    ctes = node["cte_map"]["map"]
    return Query(
        0,
        _body(node, modifiers.get("DISTINCT_MODIFIER")),
        tuple(tree.Cte(0, c["key"], tuple(c["value"]["aliases"]), _query(c["value"]["query_node"])) for c in ctes),
        any(cte["value"]["query_node"]["type"] == "RECURSIVE_CTE_NODE" for cte in ctes),
        _orderings(modifiers.get("ORDER_MODIFIER", {}).get("orders", ())),
        _optional(limits.get("limit")),
        _optional(limits.get("offset")),
    )


def _body(node: Json, distinct: Json | None) -> Node:
    match node["type"]:
        case "SELECT_NODE":
            return _select(node, distinct)
        case "SET_OPERATION_NODE":
            verb, by_name, _ = node["setop_type"].partition("_BY_NAME")
            operator = "UNION ALL" if verb == "UNION" and node["setop_all"] else verb
            return tree.SetOperation(0, operator, tuple(map(_query, node["children"])), by_name and "FULL")
        case "RECURSIVE_CTE_NODE":
            operands = (_query(node["left"]), _query(node["right"]))
            return tree.SetOperation(0, "UNION ALL" if node["union_all"] else "UNION", operands)
    change = _change(node)
    return commands.Returning(0, change, _expressions_in(node["returning_list"])) if node["returning_list"] else change


def _change(node: Json) -> Node:
    match node["type"]:
        case "INSERT_QUERY_NODE":
            rows, conflict = node.get("select_statement"), node.get("on_conflict_info")
            return commands.Insert(
                0,
                _table_name(node),
                tuple(Name(0, (column,)) for column in node["columns"]),
                _query(rows["node"]) if rows else tree.Default(0),
                by_name=node["column_order"] == "INSERT_BY_NAME",
                on_conflict=_expressions_in(conflict) if conflict else None,
            )
        case "UPDATE_QUERY_NODE":
            changes = node["set_info"]
            columns = (Name(0, (column,)) for column in changes["columns"])
            assignments = tuple(zip(columns, map(_expression, changes["expressions"]), strict=True))
            source = _source(node["from_table"]) if "from_table" in node else None
            return commands.Update(0, _target(node["table"]), assignments, source, _optional(changes.get("condition")))
        case "DELETE_QUERY_NODE":
            source = None
            for other in map(_source, node["using_clauses"]):
                source = tree.Join(0, "CROSS", source, other) if source else other
            return commands.Delete(0, _target(node["table"]), source, _optional(node.get("condition")))
    raise NoTree


def _select(node: Json, distinct: Json | None) -> tree.Select:
    items = tuple(map(_item, node["select_list"]))
    source = None if node["from_table"]["type"] == "EMPTY" else _source(node["from_table"])
    if source and isinstance(first := items[0].value, Call) and first.name == OPEN_PIVOT.upper():
        source, items = Source(0, tree.Pivot(0, source, items[1:], first, None)), (Item(tree.Star(0)),)
    groups_by_all = node["aggregate_handling"] == "FORCE_AGGREGATES"
    return tree.Select(
        0,
        items,
        distinct=distinct is not None and not distinct["distinct_on_targets"],
        distinct_on=_expressions_in(distinct),
        source=source,
        where=_optional(node.get("where_clause")),
        group=(tree.Grouping(0, "ALL"),) if groups_by_all else _expressions_in(node["group_expressions"]),
        having=_optional(node.get("having")),
        qualify=_optional(node.get("qualify")),
        sample=_sample(node),
    )


def _source(node: Json) -> Node:
    of: Node
    match node["type"]:
        case "JOIN":
            kind = "FULL" if node["join_type"] == "OUTER" else node["join_type"]
            left, right = _source(node["left"]), _source(node["right"])
            on = Call(0, "AND", _expressions_in([part for key, part in node.items() if key not in ("left", "right")]))
            of = tree.Join(0, kind, left, right, on, tuple(node["using_columns"]), node["ref_type"] == "NATURAL")
            if not _sample(node):
                return of
            of = Query(0, tree.Select(0, (Item(tree.Star(0)),), source=of))
        case "BASE_TABLE":
            of = _table_name(node)
            if any(part.lower().startswith(_CATALOG_PREFIXES) for part in of.parts):
                of = Name(0, of.parts, Call(0, tree.CATALOG))
        case "SUBQUERY":
            of = _query(node["subquery"]["node"])
        case "EXPRESSION_LIST":
            of = tree.Values(0, tuple(tuple(map(_expression, row)) for row in node["values"]))
        case "TABLE_FUNCTION":
            of = _expression(node["function"])
            if (function := node["function"]["function_name"].lower()).startswith(_LOOK_AT_ANY_TABLE):
                of = Name(0, (), Call(0, tree.CATALOG, (of,)) if function.startswith(_CATALOG_PREFIXES) else of)
        case "PIVOT":
            expressions = Call(0, "PIVOT", _expressions_in([node["pivots"], node["aggregates"]]))
            of = tree.Pivot(0, _source(node["source"]), (), expressions, ())
        case "SHOW_REF" if "query" in node:
            of = tree.Pivot(0, Source(0, _query(node["query"])), (), Call(0, node["show_type"]), ())
        case "SHOW_REF":
            of = Name(0, (), Call(0, tree.CATALOG))
        case _:
            raise NoTree
    return Source(0, of, node["alias"] or None, tuple(node.get("column_name_alias", ())), sample=_sample(node))


def _target(node: Json) -> Source:
    return Source(0, _table_name(node), node["alias"] or None)


def _table_name(node: Json) -> Name:
    return Name(0, tuple(node["qualified_name"]["path"]))


def _sample(node: Json) -> tree.Sample | None:
    if not (sample := node.get("sample")):
        return None
    return tree.Sample(Literal(0, Kind.DECIMAL, str(sample["sample_size"]["value"])), not sample["is_percentage"])


def _item(node: Json) -> Item:
    is_plain_star = node["class"] == "STAR" and not node["columns"]
    return Item(_star(node, None) if is_plain_star else _expression(node), node["alias"] or None)


def _expression(node: Json) -> Node:
    match node["class"]:
        case "CONSTANT":
            literal = node.get("literal", {})
            return Literal(0, Kind.DECIMAL if literal.get("kind") == "INTEGER" else Kind.TEXT, literal.get("text", ""))
        case "COLUMN_REF":
            parts = tuple(node["column_names"])
            return Call(0, parts[0].upper()) if ".".join(parts).lower() in _CALLED_WITHOUT_BRACKETS else Name(0, parts)
        case "STAR":  # inside an expression, or as COLUMNS(...), it picks columns by a rule
            return _star(node, "")
        case "SUBQUERY":
            form = "EXISTS" if node["subquery_type"] == "EXISTS" else "SCALAR"
            return tree.Subquery(0, _query(node["subquery"]["node"]), form, _optional(node.get("child")))
        case "LAMBDA" if node["syntax_type"] == "LAMBDA_KEYWORD":
            return _lambda(node)
        case "POSITIONAL_REFERENCE" | "PARAMETER":
            return tree.Variable(0, "?")
        case "FUNCTION" | "WINDOW":
            return _call(node)
    return Call(0, node["type"], _expressions_in(list(node.values())))


def _call(node: Json) -> Node:
    *owner, name = node["qualified_name"]["path"] or [node["function_name"]]
    name, values = name.upper(), [argument["expression"] for argument in node["arguments"]]
    # `x -> y` is a lambda as the argument of a list function, and elsewhere it picks from JSON.
    takes_lambdas = name.startswith(("LIST_", "ARRAY_")) or name in ("APPLY", "FILTER", "REDUCE")
    arguments = [
        _lambda(v) if takes_lambdas and at and v["class"] == "LAMBDA" else _expression(v) for at, v in enumerate(values)
    ]
    if owner and owner[-1].lower() not in _SCHEMAS_OF_FUNCTIONS:  # name.upper() is upper(name)
        arguments.insert(0, Name(0, tuple(owner)))
    if name == "AGE" and len(arguments) == 1:
        arguments.insert(0, Call(0, "CURRENT_DATE"))
    order = _orderings(
        [*node.get("orders", ()), *node.get("arg_orders", ()), *node.get("order_bys", {}).get("orders", ())]
    )
    others = _expressions_in(
        [part for key, part in node.items() if key not in ("arguments", "orders", "arg_orders", "order_bys")]
    )
    call = Call(
        0, name, (*arguments, *others), order=order, window=tree.Window() if node["class"] == "WINDOW" else None
    )
    return Call(0, name, (call, tree.Variable(0, "?"))) if name == "GETVARIABLE" else call


def _lambda(node: Json) -> tree.Lambda:
    left = _expression(node["lhs"])
    names = left.arguments if isinstance(left, Call) else (left,)
    if not all(isinstance(name, Name) for name in names):
        raise NoTree
    parameters = tuple((name.parts[0], None) for name in names if isinstance(name, Name))
    return tree.Lambda(0, parameters, _expression(node["expr"]))


def _star(node: Json, pattern: str | None) -> tree.Star:
    of: Node | None = Name(0, (node["relation_name"],)) if node["relation_name"] else _optional(node.get("expr"))
    return tree.Star(
        0,
        Name(0, (of.text,)) if isinstance(of, Literal) else of,
        "" if node["qualified_exclude_list"] else pattern,
        (*node["exclude_list"], *(each["column"] for each in node["qualified_exclude_list"])),
        tuple(Item(_expression(each["value"]), each["key"]) for each in node["replace_list"]),
        tuple((each["key"]["column"], each["value"]) for each in node["rename_list"]),
    )


def _orderings(orders: list[Json]) -> tuple[Ordering, ...]:
    keys = (order["expression"] for order in orders)
    return tuple(
        Ordering(tree.Grouping(0, "ALL") if k["class"] == "STAR" and "expr" not in k else _expression(k)) for k in keys
    )


def _optional(node: Json | None) -> Node | None:
    return _expression(node) if node else None


def _expressions_in(value: object) -> tuple[Node, ...]:
    """The outermost expressions anywhere in a part of DuckDB's tree, so that a clause which is new loses none."""

    def outermost(part: object) -> Iterator[Node]:
        if isinstance(part, dict) and "class" in part:
            yield _expression(part)
        elif isinstance(part, dict | list):
            for each in part.values() if isinstance(part, dict) else part:
                yield from outermost(each)

    return tuple(outermost(value))
