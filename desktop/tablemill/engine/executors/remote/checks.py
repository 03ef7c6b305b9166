"""Runs the checks of outputs that stay on the server, there. Only the first offending rows come here."""

from collections.abc import Mapping

from tablemill.dialects.server.statements import is_query, server_statements
from tablemill.engine.executors.remote.selection import NUMBER, comparable, is_empty, matching
from tablemill.engine.executors.remote.site import Destination, Site, SiteColumn, column_named
from tablemill.model.checks import Check, FailedCheck
from tablemill.model.connections import ServerError
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.jobs import ChecksFailed
from tablemill.model.names import match_name
from tablemill.model.tables import ColumnKind

_KEPT_ROWS = 100
_KEPT_CHARACTERS = 200  # of a cell


def enforce_checks(site: Site, relations: Mapping[Destination, str]) -> None:
    """Raises `ChecksFailed` with every check that fails. Each relation is its table as the run would leave it."""
    failures = []
    for destination in relations:
        for check in destination.mapping.checks:
            try:
                failures.append(_failure(site, check, destination, relations))
            except (InvalidInput, NotFound, ServerError) as error:
                raise InvalidInput(f'The check "{check}" of {destination} cannot run. {error}') from error
    if any(failures):
        raise ChecksFailed([failure for failure in failures if failure])


def _failure(site: Site, check: Check, table: Destination, relations: Mapping[Destination, str]) -> FailedCheck | None:
    if check.type == "row_count":
        count = site.count(f"SELECT * FROM {relations[table]}")
        holds = int(check.min or 0) <= count and (check.max == "" or count <= int(check.max))
        return None if holds else FailedCheck(str(table), str(check), count)
    query = (_own_query if check.type == "sql" else _offenders)(site, check, table, relations)
    if not (count := site.count(query)):
        return None
    rows = site.rows(site.limited(query, _KEPT_ROWS))
    texts = tuple(tuple(None if cell is None else str(cell)[:_KEPT_CHARACTERS] for cell in row) for row in rows)
    return FailedCheck(str(table), str(check), count, tuple(c.name for c in site.columns(f"(\n{query}\n) q")), texts)


def _own_query(site: Site, check: Check, table: Destination, relations: Mapping[Destination, str]) -> str:
    statements = server_statements(check.sql, site.dialect.language)
    if len(statements) != 1 or not is_query(statements[0]):
        raise InvalidInput("Its SQL must be one query, which selects the offending rows.")
    named = {
        site.quoted(each.source): relation for each, relation in relations.items() if each.source.lower() != "this"
    }
    tables = ", ".join(
        f"{name} AS (SELECT * FROM {rows})" for name, rows in {**named, "this": relations[table]}.items()
    )
    return f"WITH {tables} SELECT * FROM (\n{statements[0].text}\n) q"


def _offenders(site: Site, check: Check, table: Destination, relations: Mapping[Destination, str]) -> str:
    """An empty cell fails only the check that is about empty cells."""
    rows = relations[table]
    present = site.columns(rows)
    columns = [column_named(present, name, str(table)) for name in check.columns]
    names = ", ".join(site.quoted(column.name) for column in present)
    is_filled = f"NOT ({' AND '.join(is_empty(site, column) for column in columns)})"
    if check.type == "unique":
        key = ", ".join(comparable(site, column, column, "a") for column in columns)
        counted = f"SELECT a.*, count(*) OVER (PARTITION BY {key}) AS times_ FROM {rows} a WHERE {is_filled}"
        return f"SELECT {names} FROM ({counted}) b WHERE times_ > 1"
    if check.type == "exists_in":
        other = _other_table(site, check.table, relations)
        theirs = [column_named(site.columns(other), name, check.table) for name in check.table_columns or check.columns]
        pairs, nulls = list(enumerate(zip(columns, theirs, strict=True))), ", ".join(["NULL"] * len(present))
        own_keys = ", ".join(f"{comparable(site, a, b, 'a')} AS key_{at}_" for at, (a, b) in pairs)
        other_keys = ", ".join(comparable(site, b, a, "b") for _, (a, b) in pairs)
        # Both tables are sorted together. For a join, some servers would compare each row with each.
        both = f"SELECT a.*, {own_keys}, 0 AS side_ FROM {rows} a WHERE {is_filled}"
        both += f" UNION ALL SELECT {nulls}, {other_keys}, 1 FROM {other} b"
        key = ", ".join(f"key_{at}_" for at, _ in pairs)
        counted = f"SELECT c.*, sum(side_) OVER (PARTITION BY {key}) AS times_ FROM ({both}) c"
        return f"SELECT {names} FROM ({counted}) d WHERE times_ = 0"
    return f"SELECT * FROM {rows} WHERE {' OR '.join(_offends(site, check, column) for column in columns)}"


def _other_table(site: Site, name: str, relations: Mapping[Destination, str]) -> str:
    """Another output, a table of the script or of its inputs, or one on the server."""
    outputs = {key: rows for each, rows in relations.items() for key in (each.mapping.source, str(each))}
    if found := match_name(name, outputs):
        return outputs[found]
    if found := match_name(name, site.tables()):
        return site.relation(found)
    schema, _, table = name.rpartition(".")
    return site.find(table, schema)


def _offends(site: Site, check: Check, column: SiteColumn) -> str:
    if check.type == "not_empty":
        return is_empty(site, column)
    if check.type == "accepted_values":
        return matching(site, column, ("", *map(str, check.values)), negated=True)
    limits = {test: str(limit) for test, limit in {">=": check.min, "<=": check.max}.items() if limit != ""}
    if not all(map(NUMBER.fullmatch, limits.values())):
        if column.kind is ColumnKind.DECIMAL:
            raise InvalidInput(f'"{column.name}" holds numbers, so its limits must be numbers.')
        limits = {test: site.dialect.text_literal(limit) for test, limit in limits.items()}
    elif column.kind is ColumnKind.TEXT:  # as text, 9 > 10
        raise InvalidInput(f'"{column.name}" is text on the server. Cast it to a number in the SQL.')
    within = " AND ".join(f"{site.quoted(column.name)} {test} {limit}" for test, limit in limits.items())
    return f"(NOT ({is_empty(site, column)}) AND NOT ({within}))"
