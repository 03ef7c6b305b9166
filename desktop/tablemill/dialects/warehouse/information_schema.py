"""The tables that INFORMATION_SCHEMA tells of. Each dialect makes its own views of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import Type
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.scope import TranslatedQuery, constant_rows
from tablemill.dialects.warehouse.session import OWN_SCHEMA, Session, StoredField, StoredTable
from tablemill.model.errors import SqlError


class ListedTable(NamedTuple):
    schema: str
    name: str
    stored: StoredTable | None  # None for a view
    fields: Sequence[StoredField]


class CatalogView(NamedTuple):
    columns: Mapping[str, Type]
    rows: Callable[[Sequence[ListedTable]], Sequence[Sequence[object]]]


def is_catalog_view(parts: Sequence[str]) -> bool:
    return len(parts) > 1 and parts[-2].upper() == "INFORMATION_SCHEMA"


def listed_tables(session: Session, rows_of: Callable[[tree.Name], TranslatedQuery]) -> Iterator[ListedTable]:
    """The script's own, and those of Storage that its plan lets it read. A view that looks at this is left empty."""
    for name, table in session.tables.items():
        fields: Sequence[StoredField] = table.fields if isinstance(table, StoredTable) else ()
        if not isinstance(table, StoredTable) and not _looks_at_catalog(table.query, session):
            with suppress(SqlError):  # a table that it reads is gone
                fields = rows_of(tree.Name(0, (name,))).fields
        yield ListedTable(OWN_SCHEMA, name, table if isinstance(table, StoredTable) else None, fields)
    yield from (ListedTable(schema, name, table, table.fields) for (schema, name), table in session.storage.items())


def catalog_rows(views: Mapping[str, CatalogView], name: str, tables: Sequence[ListedTable]) -> TranslatedQuery:
    if (view := views.get(name.upper())) is None:
        raise unsupported(f"INFORMATION_SCHEMA.{name}", f"Its views are {', '.join(views)}.")
    return constant_rows(view.columns, view.rows(tables))


def _looks_at_catalog(query: tree.Query, session: Session, through: frozenset[str] = frozenset()) -> bool:
    names = [node.of for node in tree.walk(query) if isinstance(node, tree.Source) and isinstance(node.of, tree.Name)]
    views = ((name, session.tables.get(name)) for name in set(tree.table_names(query)) - through)
    return any(is_catalog_view(name.parts) for name in names) or any(
        _looks_at_catalog(view.query, session, through | {name})
        for name, view in views
        if view and not isinstance(view, StoredTable)
    )
