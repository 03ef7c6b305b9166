"""SQL that picks rows and columns of a table on the server, by the rules that hold for a table in Storage."""

import re
from collections.abc import Sequence

from tablemill.engine.executors.remote.site import Site, SiteColumn, column_named
from tablemill.model.errors import NotFound
from tablemill.model.mappings import DeleteFilter, ServerInput, ServerOutput
from tablemill.model.names import match_name
from tablemill.model.tables import ColumnKind

NUMBER = re.compile(r"[-+]?[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?")


def input_query(site: Site, mapping: ServerInput) -> str:
    relation = site.find(mapping.source, mapping.schema)
    columns = site.columns(relation)
    chosen = [site.quoted(column_named(columns, name, mapping.table).name) for name in mapping.columns]
    query = f"SELECT {', '.join(chosen) or '*'} FROM {relation}"
    if picked := mapping.filter:
        column = column_named(columns, picked.column, mapping.table)
        query += f" WHERE {matching(site, column, picked.values, picked.negated)}"
    return site.limited(query, mapping.limit) if mapping.limit else query


def deleted_rows(site: Site, mapping: ServerOutput, target: str) -> str:
    """The condition for the rows of `target` that the mapping's rules delete. It is empty without rules."""
    rules = (" AND ".join(_delete_filter(site, f, target) for f in rule.where_filters) for rule in mapping.delete_rules)
    return " OR ".join(f"({rule})" for rule in rules)


def _delete_filter(site: Site, each: DeleteFilter, target: str) -> str:
    is_negated = each.operator == "ne"
    own = column_named(site.columns(target), each.column, "it")
    if not (other := each.values_from_workspace):
        return matching(site, own, each.values_from_set, is_negated)
    if not (table := match_name(other.table, site.tables())):
        raise NotFound(f'Its rule for deleting names "{other.table}", but no code created that.')
    theirs = column_named(site.columns(site.relation(table)), other.column or each.column, table)
    ours, value = comparable(site, own, theirs, target), comparable(site, theirs, own, "b")
    values = f"SELECT DISTINCT {value} AS value_ FROM {site.relation(table)} b WHERE {value} IS NOT NULL"
    found = f"{ours} IS NOT NULL AND {ours} IN (SELECT value_ FROM ({values}) c)"  # MariaDB indexes only such a table
    return f"NOT ({found})" if is_negated else found


def matching(site: Site, column: SiteColumn, values: Sequence[str], negated: bool = False) -> str:
    """Whether a row has one of the values, or none of them. The value '' stands for an empty cell."""
    name, tests = site.quoted(column.name), [is_empty(site, column)] * ("" in values)
    if column.kind is ColumnKind.DECIMAL:
        literals = [value for value in values if NUMBER.fullmatch(value)]
    else:
        literals = [site.dialect.text_literal(value) for value in values if value]
    if listed := ", ".join(literals):
        exact = [site.is_among(name, listed)] * (column.kind in (ColumnKind.TEXT, ColumnKind.OTHER))
        plain = [f"{name} IN ({listed})"] * (column.kind is not ColumnKind.OTHER)  # which can use an index
        tests.append(" AND ".join([f"{name} IS NOT NULL", *plain, *exact]))
    found = " OR ".join(f"({test})" for test in tests) or "1 = 0"
    return f"NOT ({found})" if negated else f"({found})"


def is_empty(site: Site, column: SiteColumn) -> str:
    """It is never NULL, not even in Oracle, whose '' is."""
    name = site.quoted(column.name)
    may_be_text = column.kind in (ColumnKind.TEXT, ColumnKind.OTHER)
    return (
        f"CASE WHEN {name} IS NULL OR {site.as_text(name)} = '' THEN 1 ELSE 0 END = 1"
        if may_be_text
        else f"{name} IS NULL"
    )


def comparable(site: Site, column: SiteColumn, other: SiteColumn, table: str) -> str:
    """The column of `table`, ready to be compared with `other`. If either may be text, both are."""
    value = f"{table}.{site.quoted(column.name)}"
    return site.as_key(value) if {column.kind, other.kind} & {ColumnKind.TEXT, ColumnKind.OTHER} else value
