"""Loads a table from a database, whole or from its watermark on, and shows what a load would bring."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from tablemill.api.services import Services
from tablemill.model.connections import ServerTable
from tablemill.model.errors import HistoryAtRisk, InvalidInput
from tablemill.model.imports import Note
from tablemill.model.names import NameIndex, TableId, check_new_table, match_name
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.tables import Column, ColumnKind, Table, TextRow, find_column
from tablemill.model.task import Task
from tablemill.model.transfers import DatabaseLink, Source, Watermark
from tablemill.model.updates import Choice
from tablemill.storage.catalog import Catalog
from tablemill.storage.changes import Change
from tablemill.storage.layout import POSITION
from tablemill.storage.loading import Load, exact_value
from tablemill.storage.parts import from_loads, rows_with_origin

if TYPE_CHECKING:
    from tablemill.databases.server import Server
    from tablemill.databases.spool import Rows

_PREVIEW_ROWS = 100
_PARSERS: dict[ColumnKind, Callable[[str], Decimal | date | str]] = {  # of watermarks other than numbers
    ColumnKind.DATE: date.fromisoformat,
    ColumnKind.TIMESTAMP: datetime.fromisoformat,
    ColumnKind.TEXT: str,
}


class SourcePreview(NamedTuple):
    """The types rest only on the rows that are shown."""

    columns: tuple[Column, ...]
    rows: list[TextRow]
    notes: tuple[Note, ...]
    key: tuple[str, ...]  # the source's own


def preview_source(project: Services, connection_id: str, source: Source, task: Task) -> SourcePreview:
    server = project.connections.open(connection_id, task)
    with server.reading(source, project.database.scratch, task, _PREVIEW_ROWS) as rows:
        cells = ", ".join(f"left({quote_name(column.name)}::VARCHAR, 200)" for column in rows.columns)
        shown = rows.connection.execute(f"SELECT {cells} FROM ({rows.query})").fetchall()
    return SourcePreview(rows.columns, shown, rows.notes, _key_of(server, source, task))


def may_be_watermark(column: Column) -> bool:
    return column.kind.is_number or column.kind in (ColumnKind.DATE, ColumnKind.TIMESTAMP, ColumnKind.TEXT)


def load_table(project: Services, table_id: TableId, link: DatabaseLink, key: Sequence[str], task: Task) -> Table:
    """Makes or replaces the table. With a watermark it takes the source's key, so that a changed row is not doubled."""
    check_new_table(table_id, (table.id for table in project.storage.tables(task)))  # before the rows are fetched
    server = project.connections.open(link.connection, task)
    key = key or [link.own_name(name) for name in (_key_of(server, link.source, task) if link.watermark else ())]
    with (
        server.reading(link.source, project.database.scratch, task) as rows,
        project.storage.changing(f"Load of {link.source} from {server.name}", task) as change,
    ):
        watermark = _watermark_of(rows, link.watermark).name if link.watermark else ""
        link = replace(link, load=change.next_number(), watermark=watermark)
        load = Load(primary_key=key, may_change_key=True, number=link.load, ignores_order=True)
        return change.load(table_id, _arriving(change, rows, link), load, database=link, notes=rows.notes)


def reload_table(project: Services, table: Table, link: DatabaseLink, choice: Choice | None, task: Task) -> Table:
    """Rows from elsewhere stay. If the database has nothing new, Storage and its history are left as they are."""
    server, scratch = project.connections.open(link.connection, task), project.database.scratch
    since = _stored_watermark(project, table, link, task) if link.watermark and choice is not Choice.REBUILD else None
    if since:
        with suppress(_NeedsAllRows), server.reading(link.source, scratch, task, since=since) as rows:
            return _store(project, table, link, rows, since, choice, task)
        since = since._replace(value=None)
    with server.reading(link.source, scratch, task, since=since) as rows:
        return _store(project, table, link, rows, since, choice, task)


class _NeedsAllRows(Exception):
    """The source has changed below its watermark too."""


def _store(
    project: Services,
    table: Table,
    link: DatabaseLink,
    rows: "Rows",
    since: Watermark | None,
    choice: Choice | None,
    task: Task,
) -> Table:
    origin = project.connections.get(link.connection).name
    with project.storage.changing(f"Reload of {table.id} from {origin}", task) as change:
        before = change.catalog.with_aliases(now := change.catalog.get(table.id))
        if now.database != link or (since and now.version != table.version):
            raise InvalidInput(f"{table.id} was changed while its rows were being read. Reload it again.")
        relation, own = _arriving(change, rows, link), partial(Load, True, number=link.load, earlier=(link.load,))
        if link.watermark:
            _watermark_of(rows, link.watermark)
        if not since:
            load = own(replaces_earlier=True, ignores_order=True)
        elif not _has_new_columns(now, link, rows):
            relation, load = _new_rows(change, now, link, relation, since)
        elif since.value is None:
            load = own(corrects=True)
        else:
            raise _NeedsAllRows
        new = change.load(now.id, relation, load, notes=now.notes if since else rows.notes)
        stays_empty = not (new.row_count or now.row_count) and new.columns == now.columns
        if new.version == now.version or stays_empty:
            new = now
            for each in before:
                change.put(each)
        if since:
            link = _counted(change, new, link, rows, since.value is None, choice is Choice.NEW_ROWS_ONLY)
        else:
            link = replace(link, surplus=0, keeps_gone_rows=False)
        if link != new.database:
            change.put(new := replace(new, database=link))
        return new


def _counted(
    change: Change, table: Table, link: DatabaseLink, rows: "Rows", are_all: bool, agrees: bool
) -> DatabaseLink:
    """Checks a reload by watermark: the table must have as many more rows than the source as it had the last time.

    Fewer mean that rows came late. More mean that rows were deleted or, without a key, that changed ones are doubled.
    """
    [(read,)] = rows.connection.execute(f"SELECT count(*) FROM ({rows.query})").fetchall()
    surplus = change.writer.count(_own_rows(table, link)) - read - rows.passed_over
    keeps_gone_rows = link.keeps_gone_rows or agrees
    if surplus > link.surplus and not (table.primary_key or keeps_gone_rows):
        raise HistoryAtRisk(
            f"{table.id} has rows that were changed or deleted in its database. It has no key, so adding only the "
            "new rows keeps a changed row twice. If the rows have an id, make it the primary key."
        )
    if surplus != link.surplus and not are_all:
        raise _NeedsAllRows
    return replace(link, surplus=surplus, keeps_gone_rows=keeps_gone_rows)


def _has_new_columns(table: Table, link: DatabaseLink, rows: "Rows") -> bool:
    """Refuses a change of columns that a reload by watermark cannot follow."""
    ours, theirs = [column.name for column in table.columns], [link.own_name(column.name) for column in rows.columns]

    def refusal(cause: str) -> InvalidInput:
        advice = "Reload all rows, which also drops those that the database no longer has."
        return InvalidInput(f"{cause} {advice}").with_command_hint("For that, add --choice rebuild.")

    if gone := _lacking(theirs, ours):
        raise refusal(f'The source no longer has the column "{link.source_name(gone[0])}".')
    if (added := _lacking(ours, theirs)) and not table.primary_key:
        raise refusal(f'The source has a new column, "{added[0]}", which only a key could add to old rows.')
    return bool(added)


def _lacking(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    index = NameIndex(names)
    return [name for name in wanted if not index.match(name)]


def _key_of(server: "Server", source: Source, task: Task) -> tuple[str, ...]:
    return server.locate(ServerTable(source.schema, source.table), task).key if source.table else ()


def _arriving(change: Change, rows: "Rows", link: DatabaseLink) -> str:
    """The rows as a relation in Storage, with the names that the user has given their columns."""
    change.task.step("Storing the rows")
    change.cursor.register("arriving", rows)
    names = (f"{quote_name(c.name)} AS {quote_name(link.own_name(c.name))}" for c in rows.columns)
    return f"(SELECT {', '.join(names)} FROM arriving)"


def _watermark_of(rows: "Rows", name: str) -> Column:
    column = find_column(rows.columns, name, "For its watermark, the source")
    doubts = [note.text for note in rows.notes if note.column == column.name and column.kind is ColumnKind.TEXT]
    if doubts or not may_be_watermark(column):
        why = doubts[0] if doubts else f"It is {column.type_label}."
        raise InvalidInput(f'"{column.name}" cannot be the watermark, which needs values that can be ordered. {why}')
    return column


def _own_rows(table: Table, link: DatabaseLink) -> str:
    return f"(FROM {rows_with_origin(table)} WHERE {from_loads([link.load])})"


def _stored_watermark(project: Services, table: Table, link: DatabaseLink, task: Task) -> Watermark | None:
    """It is read from the rows themselves, so it follows an undo.

    With a key it lies a day back. A row that a long transaction has changed would otherwise go unseen and uncounted.
    """
    column = table.column(link.own_name(link.watermark))
    is_float, is_moment = column.kind is ColumnKind.FLOAT, column.kind in (ColumnKind.DATE, ColumnKind.TIMESTAMP)
    name = quote_name(column.name) + "::DOUBLE" * is_float
    usable = f"year({name}) BETWEEN 1 AND 9999" if is_moment else f"isfinite({name})" if is_float else "true"
    with project.database.reading(task) as cursor:
        rows = _own_rows(Catalog(cursor).get(table.id), link)
        [(text,)] = cursor.execute(f"SELECT max({name})::VARCHAR FROM {rows} WHERE {usable}").fetchall()
    if text is None:
        return None
    texts = frozenset(link.source_name(each.name).lower() for each in table.columns if each.kind is ColumnKind.TEXT)
    value = _PARSERS.get(column.kind, Decimal)(text)
    if table.primary_key and isinstance(value, date) and value.year > 1:
        value -= timedelta(days=1)
    return Watermark(link.watermark, value, texts)


def _new_rows(change: Change, table: Table, link: DatabaseLink, relation: str, since: Watermark) -> tuple[str, Load]:
    """The rows that the table does not have yet. Of equal rows, as many are left out as it has.

    Without a key, a row that has got its watermark cannot be told from a new one, so those that had none are replaced.
    """
    column = table.column(link.own_name(link.watermark))
    mark = quote_name(column.name)
    if isinstance(since.value, datetime):  # the database may have been asked for a day more
        last = f"CAST({quote_text(str(since.value))} AS {column.type})"
        relation += f" WHERE coalesce(TRY_CAST({mark} AS {column.type}) >= {last}, true)"
    batch, old = change.writer.write(f"FROM {relation}"), {each.name: each for each in table.columns}
    pairs = [(old[name], new) for new in batch.columns if (name := match_name(new.name, old))]

    def compared(side: int) -> str:
        is_alike = (a.type == b.type or not {a.kind, b.kind} & {ColumnKind.TEXT} for a, b in pairs)
        columns = (
            p[side] if same else Column(p[side].name, "VARCHAR") for p, same in zip(pairs, is_alike, strict=True)
        )
        return ", ".join(f"{exact_value(each, 't')} AS c{at}" for at, each in enumerate(columns))

    own, unmarked = _own_rows(table, link), f"{mark} IS NULL"
    gone = (
        f"(SELECT {compared(0)} FROM {own} t WHERE {unmarked} EXCEPT ALL SELECT {compared(1)} FROM {batch.relation} t)"
    )
    replaces_unmarked = not table.primary_key and change.writer.count(gone) > 0
    reach = f"{mark} >= (SELECT min(TRY_CAST({mark} AS {column.type})) FROM {batch.relation})"
    known = f"SELECT {compared(0)}, count(*) AS n FROM {own} t WHERE {reach}"
    known += f"{f' OR {unmarked}' * (not replaces_unmarked)} GROUP BY ALL"
    cells = [f"c{at}" for at in range(len(pairs))]
    numbered = f"SELECT {compared(1)}, row_number() OVER () AS place FROM {batch.relation} t"
    same = " AND ".join(f"a.{cell} IS NOT DISTINCT FROM b.{cell}" for cell in cells)
    repeats = f"""SELECT place FROM ({numbered}) a JOIN ({known}) b ON {same}
        QUALIFY row_number() OVER (PARTITION BY {", ".join(f"a.{cell}" for cell in cells)}) <= n"""
    rest = f"""(SELECT * EXCLUDE ({POSITION}) FROM (SELECT *, row_number() OVER () AS {POSITION} FROM {batch.relation})
        WHERE {POSITION} NOT IN ({repeats}) ORDER BY {POSITION})"""
    deleted = f"{unmarked} AND {from_loads([link.load])}" * replaces_unmarked
    return rest, Load(True, deleted=lambda _: deleted, number=link.load, earlier=(link.load,))
