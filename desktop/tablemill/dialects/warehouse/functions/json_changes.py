"""BigQuery's functions that change JSON. Their paths may name keys, but no array indexes."""

from collections.abc import Sequence
from functools import partial

from tablemill.dialects.syntax.types import VARIANT
from tablemill.dialects.warehouse.functions.bigquery_json import as_json, path_steps
from tablemill.dialects.warehouse.functions.call import Call
from tablemill.dialects.warehouse.functions.rules import BIGQUERY, Topic
from tablemill.dialects.warehouse.functions.snowflake_objects import member
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.values import Value, bind, fill
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_text

topic = Topic("JSON and objects")


@topic.rule(BIGQUERY, "JSON_SET", "json, path, value[, ...]")
def _set(call: Call) -> Value:
    if len(call) % 2 == 0:
        raise SqlError("JSON_SET takes paths and their values in turn.")

    def build(keys: Sequence[str], old: str, new: str) -> str:
        return f"CASE WHEN {old} IS NOT NULL THEN {_changed(keys, old, new)} END"

    document = call.typed(0, VARIANT).sql
    for at in range(1, len(call), 2):
        document = bind([document, as_json(call[at + 1], call.context).sql], partial(build, _keys(call, at)))
    return Value(document, VARIANT)


@topic.rule(BIGQUERY, "JSON_REMOVE", "json, path[, ...]")
def _remove(call: Call) -> Value:
    document = call.typed(0, VARIANT).sql
    for at in range(1, len(call)):
        document = bind([document], partial(_changed, _keys(call, at)))
    return Value(document, VARIANT)


def _keys(call: Call, index: int) -> list[str]:
    steps = path_steps(call.constant(index))
    if not steps or any(isinstance(step, int) for step in steps):
        raise unsupported(f"{call.name} with a path that is not only keys", "Build the value with JSON_OBJECT.")
    return list(map(str, steps))


def _changed(keys: Sequence[str], old: str, new: str | None = None) -> str:
    """`old` with `new` at the keys, or without the last key. Setting makes the objects that are missing on the way."""
    if not keys:
        return new or "CAST(NULL AS JSON)"
    inner = _changed(keys[1:], member(Value(old, VARIANT), keys[0]).sql, new)
    is_open = "coalesce(json_type($0), 'NULL') IN ('OBJECT', 'NULL')" if new else "json_type($0) = 'OBJECT'"
    entries = "coalesce(tm_entries($0, tm_keys_but($0, [$1])), []) || [tm_entry($1, $2)]"
    return fill(f"CASE WHEN {is_open} THEN tm_object({entries}) ELSE $0 END", old, quote_text(keys[0]), inner)
