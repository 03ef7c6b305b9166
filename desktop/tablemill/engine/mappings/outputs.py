"""Carries out the output mappings: a staging's results back into Storage."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tablemill.engine.mappings.marked_deletes import with_marks
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.mappings import (
    ColumnType,
    DeleteFilter,
    OutputMapping,
    check_mappings,
    expanded,
)
from tablemill.model.names import CHANGE_TIME, TableId
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.tables import Column, ColumnKind, RowFilter, Table, column_finder, find_column
from tablemill.storage.catalog import Catalog, columns_of, storable
from tablemill.storage.changes import Change
from tablemill.storage.dry_run import dry_run_before
from tablemill.storage.layout import view_of
from tablemill.storage.loading import Load
from tablemill.storage.selection import changed, converted, matching

_CHANGE_TIME_COLUMN = re.compile(rf"{CHANGE_TIME}([_:]\d+)?", re.IGNORECASE)  # a join numbers the second one


class Output(NamedTuple):
    mapping: OutputMapping
    relation: str
    value_tables: dict[str, str]  # the relations of the staging tables that its delete rules name
    rules: Load = Load()  # for its load, beside those of its mapping


def collect_outputs(
    mappings: Sequence[OutputMapping], made: Iterable[str], relation_of: Callable[[str], str | None]
) -> list[Output]:
    """Each output with the relation that holds its rows. `made` names the tables that a pattern may cover."""
    names = list(made)
    plain = [each for mapping in mappings for each in expanded(mapping, names) or [mapping]]
    needed = [name for mapping in plain for name in (mapping.source, *_value_tables(mapping))]
    relations = {name: relation for name in dict.fromkeys(needed) if (relation := relation_of(name))}
    if missing := [f'"{name}"' for name in dict.fromkeys(needed) if name not in relations]:
        raise NotFound(f"The output mapping names {', '.join(missing)}, but no code created that.")
    check_mappings((), tuple(plain))
    return [Output(m, relations[m.source], {name: relations[name] for name in _value_tables(m)}) for m in plain]


def publish_outputs(outputs: list[Output], change: Change) -> list[Table]:
    """Loads the outputs if their checks hold. `change` has loaded nothing yet."""
    if any(output.mapping.checks for output in outputs):
        from tablemill.engine.mappings.checks import (  # only a run with checks loads them
            enforce_checks,
            needed_by_checks,
        )

        needed = needed_by_checks([output.mapping for output in outputs])
        with dry_run_before(change) as dry_run:
            load_outputs([output for output in outputs if output.mapping in needed], dry_run)
            enforce_checks(needed, dry_run)
    return load_outputs(outputs, change)


def load_outputs(outputs: list[Output], change: Change) -> list[Table]:
    tables = []
    for output in outputs:
        mapping, deleted = output.mapping, partial(_deleted, output, change)
        load = replace(
            output.rules,
            incremental=mapping.incremental,
            primary_key=mapping.primary_key,
            strategy=mapping.deduplication_strategy,
            deleted=deleted,
        )
        facts = {"description": mapping.description} if mapping.description else {}
        table_id, rows = TableId.parse(mapping.destination), _published(output, change)
        if mapping.mark_deletes:
            rows = with_marks(rows, change.catalog.find(table_id), mapping.primary_key, change.cursor)
        tables.append(change.load(table_id, rows, load, **facts))
    return tables


def _published(output: Output, change: Change) -> str:
    """The output's relation with the types that its mapping asks for, and without change times."""
    mapping = output.mapping
    columns, owner = columns_of(change.cursor, output.relation), f'"{mapping.source}"'
    column_called = column_finder(columns, owner)
    wanted = {column_called(each.source): each for each in mapping.column_types}
    has_change_time = any(column.name.lower() == CHANGE_TIME for column in columns)
    if not (mapping.reshapes or has_change_time):
        return storable(columns, output.relation)
    values = []
    for column in columns:
        if not (has_change_time and _CHANGE_TIME_COLUMN.fullmatch(column.name)):
            each = wanted.get(column, ColumnType(column.name))
            value = converted(column, each, owner)
            if mapping.data_type_support != "authoritative":
                value = f"{quote_name(column.name)}::VARCHAR"
                value = f"coalesce({value}, '')" if mapping.data_type_support == "none" else value
            values.append(f"{value} AS {quote_name(each.destination or column.name)}")
    if not values:
        raise InvalidInput(f"{owner} has no column but {CHANGE_TIME}, which is never written. Give it another name.")
    reshaped = f"(SELECT {', '.join(values)} FROM {_with_nulls(output, columns)})"
    return storable(columns_of(change.cursor, reshaped), reshaped)


def _with_nulls(output: Output, columns: Sequence[Column]) -> str:
    """The output's relation, with NULL in place of the texts that stand for it."""
    texts = ", ".join(map(quote_text, output.mapping.treat_values_as_null))
    names = [quote_name(column.name) for column in columns if column.kind is ColumnKind.TEXT]
    values = ", ".join(f"CASE WHEN {name}::VARCHAR NOT IN ({texts}) THEN {name} END AS {name}" for name in names)
    return f"(SELECT * REPLACE ({values}) FROM {output.relation})" if texts and names else output.relation


def _value_tables(mapping: OutputMapping) -> list[str]:
    filters = (each for rule in mapping.delete_rules for each in rule.where_filters)
    return [each.values_from_workspace.table for each in filters if each.values_from_workspace]


def _deleted(output: Output, change: Change, table: Table) -> str:
    """The condition for the rows that the output's rules delete."""
    rules = []
    for rule in output.mapping.delete_rules:
        conditions = [_delete_filter(each, output, change, table) for each in rule.where_filters]
        conditions += [changed(">=", rule.changed_since)] if rule.changed_since else []
        conditions += [changed("<=", rule.changed_until)] if rule.changed_until else []
        rules.append(f"({' AND '.join(conditions)})")
    return " OR ".join(rules)


def _delete_filter(each: DeleteFilter, output: Output, change: Change, table: Table) -> str:
    other = each.values_from_workspace or each.values_from_storage
    if other is None:
        return matching(table, RowFilter(each.column, each.values_from_set, each.operator == "ne"))
    if each.values_from_workspace:
        rows = output.value_tables[other.table]
    else:
        rows = view_of(Catalog(change.cursor).get(TableId.parse(other.full_name)).id)
    own, theirs = (
        table.column(each.column),
        find_column(columns_of(change.cursor, rows), other.column or each.column, other.table),
    )
    cast = "::VARCHAR" if ColumnKind.TEXT in (own.kind, theirs.kind) else ""
    found = f"coalesce({quote_name(own.name)}{cast} IN (SELECT {quote_name(theirs.name)}{cast} FROM {rows}), false)"
    return f"NOT {found}" if each.operator == "ne" else found
