"""The statements that a code has run, with the results that Snowflake gives them, for RESULT_SCAN and its kin."""

import re
from collections.abc import Mapping
from dataclasses import replace
from uuid import uuid4

from tablemill.dialects.syntax import commands, tree
from tablemill.dialects.syntax.types import BOOLEAN, INT64, TEXT, Kind
from tablemill.dialects.warehouse.casts import cast
from tablemill.dialects.warehouse.scope import constant_rows
from tablemill.dialects.warehouse.session import PastStatement, Result
from tablemill.dialects.warehouse.statements.procedures import one_row
from tablemill.dialects.warehouse.statements.warehouse import Warehouse, constant
from tablemill.dialects.warehouse.values import text_value

_KEPT_STATEMENTS, _KEPT_RESULTS = 100, 10
_CHANGES = {commands.Insert: "INSERT", commands.Update: "UPDATE", commands.Delete: "DELETE"}
_DONE = {"INSERT": "inserted", "UPDATE": "updated", "DELETE": "deleted"}
_SCRIPTING = (
    *(commands.Block, commands.If, commands.Loop, commands.For, commands.Raise, commands.Execute, commands.Capture),
    *(commands.DeclareCursor, commands.UseCursor, commands.NoEffect),
)


def record(
    warehouse: Warehouse, node: tree.Node, script: str, result: Result | None, merged: Mapping[str, int]
) -> Result | None:
    """Returns the result of the statement. `merged` counts the rows of the last MERGE by their verb."""
    if not _is_sql(node) and not (result and isinstance(node, commands.Block)):
        return result
    is_change = isinstance(node, (*_CHANGES, commands.Merge))
    count = warehouse.session.variables[warehouse.row_count_variable].constant if is_change else None
    if isinstance(node, commands.ShowVariables):
        result = _variables(warehouse, node.pattern)
    elif count is not None:
        result = _counts(node, merged if isinstance(node, commands.Merge) else {_CHANGES[type(node)]: int(count)})
    elif status := _status(warehouse, node):
        result = one_row([("status", text_value(status))])
    history = [*warehouse.session.history[1 - _KEPT_STATEMENTS :], PastStatement(str(uuid4()), script, node.at, result)]
    if len(history) > _KEPT_RESULTS:
        history[-1 - _KEPT_RESULTS] = history[-1 - _KEPT_RESULTS]._replace(result=None)
    about = {
        "SQLID": constant(history[-1].id, TEXT),
        "SQLROWCOUNT": constant(count, INT64),
        "SQLFOUND": constant(count and str(count != "0").lower(), BOOLEAN),
        "SQLNOTFOUND": constant(count and str(count == "0").lower(), BOOLEAN),
        "ACTIVITY_COUNT": constant(str(result.count) if result and isinstance(node, tree.Query) else count, INT64),
    }
    session = warehouse.session
    warehouse.session = replace(session, history=tuple(history), variables={**session.variables, **about})
    return result


def _is_sql(node: tree.Node) -> bool:
    """Whether the warehouse runs it, and not only the script."""
    if isinstance(node, commands.Assign | commands.Declare):
        return node.names[0][0] == "$" or isinstance(node.value, tree.Subquery)
    return not isinstance(node, _SCRIPTING)


def _counts(node: tree.Node, by_verb: Mapping[str, int]) -> Result | None:
    counts = {f"number of rows {done}": by_verb[verb] for verb, done in _DONE.items() if verb in by_verb}
    if isinstance(node, commands.Update) and not node.source:  # after a join these are not counted
        counts["number of multi-joined rows updated"] = 0
    return one_row([(heading, constant(str(n), INT64)) for heading, n in counts.items()]) if counts else None


def _status(warehouse: Warehouse, node: tree.Node) -> str | None:
    match node:
        case commands.CreateTable() | commands.CreateView() if node.if_exists != "KEEP":
            kind = "Table" if isinstance(node, commands.CreateTable) else "View"
            return f"{kind} {warehouse.translator.name_parts(node.name)[-1]} successfully created."
        case commands.Drop(if_exists=False, name=tree.Name(parts=(*_, name))):
            return f"{name} successfully dropped."
        case commands.Truncate() | commands.AlterTable() | commands.Transaction() | commands.Configure():
            return "Statement executed successfully."
    return "Statement executed successfully." if isinstance(node, commands.Assign) and node.names[0][0] == "$" else None


def _variables(warehouse: Warehouse, like: str) -> Result:
    pattern, context = re.escape(like).replace("%", ".*").replace("_", "."), warehouse.context
    rows = [
        (key[1:], context.text_of(cast(value, TEXT, context)) if value.type.kind is not Kind.NULL else None)
        for key, value in sorted(warehouse.session.variables.items(), key=lambda entry: entry[0])
        if warehouse.is_of_session(key) and re.fullmatch(pattern, key[1:], re.IGNORECASE)
    ]
    query = constant_rows({"name": TEXT, "value": TEXT}, rows)
    return Result(f"({query.sql})", query.fields, len(rows))
