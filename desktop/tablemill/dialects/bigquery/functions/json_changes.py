"""BigQuery's functions that change a JSON value. A change that does not fit the value leaves it as it is."""

from collections.abc import Callable, Sequence
from functools import partial

from tablemill.dialects.bigquery.functions.json import as_json, json_elements
from tablemill.dialects.bigquery.functions.json_paths import Step, duckdb_path, path_steps
from tablemill.dialects.syntax.types import BOOLEAN, TEXT, VARIANT, Kind
from tablemill.dialects.warehouse.casts import coerce
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.json_values import JSON_STRING
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import Value, bind, fill, text_value
from tablemill.model.errors import SqlError

topic = Topic("JSON and objects")

Change = Callable[[str], str]  # from the SQL of a value, NULL if it is missing, to that of the new one, NULL if none

macro("tm_nulls(n) AS list_transform(range(n), lambda gap: CAST('null' AS JSON))")
macro("""tm_entries_but(j, key) AS
    list_transform(list_filter(list_zip(json_keys(j), json_extract(j, '$.*')), lambda other: other[1] <> key),
        lambda entry: tm_entry(entry[1], entry[2]))""")
macro("tm_items_or_none(j) AS CASE WHEN json_type(j) = 'NULL' THEN CAST([] AS JSON[]) ELSE tm_elements(j) END")
# The items, with others in the place of those from `place` up to `stop`. Nulls fill a gap.
macro("""tm_spliced(items, place, stop, others) AS
    tm_json_array(items[:place] || tm_nulls(place - len(items)) || others || items[stop + 1:])""")
macro(rf"""tm_without_spare_commas(j) AS
    regexp_replace(j, '({JSON_STRING})|([\[{{]),+|,+([\]}}])|(,),+', '\1\2\3\4', 'g')""")


@topic.rule("JSON_SET", "json, path, value[, ...]", named="CREATE_IF_MISSING")
def _set(call: Call) -> Value:
    creates = _option(call, "CREATE_IF_MISSING", True)

    def change(steps: Sequence[Step], new: str, old: str) -> str:
        return _changed(steps, old, lambda found: new if creates else f"if({found} IS NULL, NULL, {new})", creates)

    return _pairwise(call, lambda value: as_json(value, call.context).sql, change, is_idle=creates is None)


@topic.rule("JSON_ARRAY_APPEND", "json, path, value[, ...]", named="APPEND_EACH_ELEMENT")
@topic.rule("JSON_ARRAY_INSERT", "json, path, value[, ...]", named="INSERT_EACH_ELEMENT")
def _add(call: Call) -> Value:
    verb = call.name.rpartition("_")[2]
    spreads = _option(call, f"{verb}_EACH_ELEMENT", True)

    def items(value: Value) -> str:
        if spreads and value.type.kind is Kind.LIST:
            return f"coalesce({json_elements(value, call.context)}, tm_nulls(1))"
        return f"[{as_json(value, call.context).sql}]"

    def change(steps: Sequence[Step], new: str, old: str) -> str:
        if verb == "APPEND":
            return _changed(steps, old, lambda found: f"tm_json_array(tm_items_or_none({found}) || {new})")
        if not steps or not isinstance(place := steps[-1], int):
            return old
        return _changed(
            steps[:-1], old, lambda found: f"tm_spliced(tm_items_or_none({found}), {place}, {place}, {new})"
        )

    return _pairwise(call, items, change, is_idle=spreads is None)


@topic.rule("JSON_REMOVE", "json, path[, ...]")
def _remove(call: Call) -> Value:
    def without(last: Step, old: str) -> str:
        if isinstance(last, int):
            return f"tm_json_array(tm_elements({old})[:{last}] || tm_elements({old})[{last + 2}:])"
        return (
            f"CASE WHEN json_type({old}) = 'OBJECT' THEN tm_object(tm_entries_but({old}, {text_value(last).sql})) END"
        )

    document = call.typed(0, VARIANT).sql
    for steps in (_steps(call, at) for at in range(1, len(call))):
        if steps == []:
            raise SqlError("JSON_REMOVE cannot remove $, which is the whole value.")
        if steps:
            document = _applied(partial(_changed, steps[:-1], change=partial(without, steps[-1])), document)
    return Value(document, VARIANT)


@topic.rule("JSON_STRIP_NULLS", "json[, path, ...]", named="INCLUDE_ARRAYS REMOVE_EMPTY")
def _strip_nulls(call: Call) -> Value:
    """Works on the text, which has no spaces. Each pattern puts the strings back as they are."""
    document, steps = call.typed(0, VARIANT), _steps(call, 1) if call.has(1) else []
    in_arrays, removes_empty = _option(call, "INCLUDE_ARRAYS", True), _option(call, "REMOVE_EMPTY", False)
    if len(call) > 2:
        raise SqlError("JSON_STRIP_NULLS takes include_arrays and remove_empty by name.")
    if steps is None or in_arrays is None or removes_empty is None:
        return document
    void = "null" + r"|\{\}" * removes_empty + r"|\[\]" * (removes_empty and in_arrays)
    pattern = f"{JSON_STRING}:(?:{void})|({JSON_STRING})|" + (void if in_arrays else f"^(?:{void})$")
    once = rf"tm_without_spare_commas(regexp_replace(_text, '{pattern}', '\1', 'g'))"

    def change(old: str) -> str:
        rounds = f"tm_json_depth({old}) + 1" if removes_empty else "1"
        stripped = f"list_reduce(range({rounds}), lambda _text, _round: {once}, CAST({old} AS VARCHAR))"
        return f"CAST(regexp_replace({stripped}, '^$', 'null') AS JSON)"

    return Value(_applied(partial(_changed, steps, change=change), document.sql), VARIANT)


def _pairwise(
    call: Call, encode: Callable[[Value], str], change: Callable[[Sequence[Step], str, str], str], is_idle: bool
) -> Value:
    """Makes a change for each path and value in turn."""
    if len(call) % 2 == 0:
        raise SqlError(f"{call.name} takes paths and their values in turn.")
    document = call.typed(0, VARIANT).sql
    for at in range(1, len(call), 2):
        if (steps := _steps(call, at)) is not None and not is_idle:
            document = _applied(partial(change, steps), encode(call[at + 1]), document)
    return Value(document, VARIANT)


def _applied(change: Callable[..., str], *operands: str) -> str:
    """The last operand is the document."""

    def build(*sqls: str) -> str:
        return f"CASE WHEN {sqls[-1]} IS NOT NULL THEN coalesce({change(*sqls)}, {sqls[-1]}) END"

    return bind(operands, build)


def _changed(steps: Sequence[Step], old: str, change: Change, creates: bool | None = False) -> str:
    """`old` with the change made at the end of the steps, or NULL. `creates` makes what is missing on the way."""
    if not steps:
        return change(old)
    step = steps[0]
    new = bind([f"json_extract({old}, {duckdb_path([step])})"], lambda part: _changed(steps[1:], part, change, creates))
    kind = "ARRAY" if isinstance(step, int) else "OBJECT"
    fits = f"coalesce(json_type($0), 'NULL') IN ('{kind}', 'NULL')" if creates else f"json_type($0) = '{kind}'"
    if isinstance(step, int):
        rebuilt, key = f"tm_spliced(coalesce(tm_elements($0), []), {step}, {step + 1}, [$1])", "NULL"
    else:
        rebuilt, key = "tm_object(coalesce(tm_entries_but($0, $2), []) || [tm_entry($2, $1)])", text_value(step).sql
    return fill(f"CASE WHEN {fits} AND $1 IS NOT NULL THEN {rebuilt} END", old, new, key)


def _steps(call: Call, index: int) -> list[Step] | None:
    """None for a path that is NULL."""
    path = call.known(call.typed(index, TEXT), call.node.arguments[index], f"argument {index + 1}")
    return None if path is None else path_steps(path)


def _option(call: Call, name: str, default: bool) -> bool | None:
    if (node := dict(call.node.named).get(name)) is None:
        return default
    text = call.known(coerce(call.translator.value(node), BOOLEAN, call.context), node, name.lower())
    return None if text is None else text == "true"
