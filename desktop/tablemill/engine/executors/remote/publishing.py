"""Loads the outputs that stay on a server into their tables, in one transaction there."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa

from tablemill.databases.merging import delete_others, merge
from tablemill.databases.reflection import Reference, references_to, reflect
from tablemill.databases.sql_text import table_in
from tablemill.engine.executors.remote.checks import enforce_checks
from tablemill.engine.executors.remote.selection import deleted_rows
from tablemill.engine.executors.remote.site import Destination, SiteColumn, column_named
from tablemill.engine.executors.remote.sql_site import SqlSite
from tablemill.model.connections import ServerError
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.names import match_name
from tablemill.model.tables import ColumnKind

_MOST_PAIRS = 20_000_000  # of rows that may be compared for want of an index


def publish(site: SqlSite, destinations: Sequence[Destination]) -> list[int]:
    """A table that exists only gets other rows, so it keeps its keys and grants."""
    loads = [_Load(site, destination, number) for number, destination in enumerate(destinations)]
    for load in loads:
        with load.naming():
            load.prepare()
    try:
        # Where CREATE commits, the new tables are made first, empty, and dropped again after a failure.
        for load in () if site.has_transactional_ddl else loads:
            with load.naming():
                load.create()
        with site.transaction():
            for load in reversed(loads):  # a table that refers to another is usually mapped after it
                with load.naming():
                    load.create()
                    load.delete()
            for load in loads:
                with load.naming():
                    load.insert()
            enforce_checks(site, {load.destination: load.target for load in loads})
            return [site.count(f"SELECT * FROM {load.target}") for load in loads]
    except BaseException:
        if not site.has_transactional_ddl and (created := [load.target for load in loads if load.is_created]):
            site.drop_if_empty(created)
        raise


class _Load:
    def __init__(self, site: SqlSite, destination: Destination, number: int) -> None:
        self._site, self.destination, self._mapping = site, destination, destination.mapping
        self.target, self._spare_name = site.relation(destination.table, destination.schema), f"_output_{number}"
        self._take_source(destination.source)
        self._merge_key: Sequence[str] = ()  # by which the rows that the table has are updated
        self._references: list[Reference] = []
        self.is_created = False

    @contextmanager
    def naming(self) -> Iterator[None]:
        try:
            yield
        except (InvalidInput, NotFound, ServerError) as error:
            kind = ServerError if self._site.session.invalidated else InvalidInput
            raise kind(f"{self.destination} on {self._site.server.name} cannot be loaded. {error}") from error

    def prepare(self) -> None:
        """All that can be done in the scratch schema. A view runs now, since it may read a table that will change."""
        site, destination = self._site, self.destination
        present = [column.name for column in site.columns(self.target)] if destination.exists else []
        names = {column.name: match_name(column.name, present) or column.name for column in self._columns}
        if site.tables()[self._source_name] or list(names) != list(names.values()):
            self._copy(", ".join(f"{site.quoted(old)} AS {site.quoted(new)}" for old, new in names.items()))
        if key := self._key():
            if site.count(
                f"SELECT * FROM {self._source} WHERE {' OR '.join(f'{site.quoted(n)} IS NULL' for n in key)}"
            ):
                raise InvalidInput(f"A row has no value in its key, {', '.join(key)}.")
            if self._repeated_key():  # rows that are the same in every column count as one
                self._copy("DISTINCT *")
                if repeated := self._repeated_key():
                    raise InvalidInput(f"Rows that differ have the same key: {repeated}.")
        if destination.exists:
            with site.working():
                old = reflect(site.session, destination.schema, sa.quoted_name(destination.table, quote=True))
                self._references = references_to(site.session, old) if old else []
            if self._mapping.incremental:
                self._merge_key = key
                if old and key and not site.has_hash_joins and set(old.key[:1]).isdisjoint(key):
                    self._refuse_slow_merge()
            elif old and self._references and set(old.key) <= set(names.values()):  # so those rows stay in place
                self._merge_key = old.key

    def create(self) -> None:
        if not (self.destination.exists or self.is_created):
            self._site.execute(self._site.table_from(self.target, f"SELECT * FROM {self._source} WHERE 1 = 0"))
            self.is_created = True
            if key := self._key():
                self._site.add_key(self.destination, key)

    def delete(self) -> None:
        site, destination = self._site, self.destination
        site.take_destination(destination)
        if not destination.exists:
            return
        if not (self._mapping.incremental or self._merge_key):
            with site.working():
                delete_others(site.session, self._tables()[0], None, (), self._references)
            if destination.is_own and _shape(self._columns) != _shape(site.columns(self.target)):
                site.reshape(destination)
        elif self._mapping.incremental and self._mapping.delete_rules:
            for other in self._references:
                if other.constraint.get("options", {}).get("ondelete", "").upper().startswith(("CASCADE", "SET")):
                    raise InvalidInput(
                        f"Deleting its rows would also change {other.table}. Update them by key instead."
                    )
            site.execute(f"DELETE FROM {self.target} WHERE {deleted_rows(site, self._mapping, self.target)}")

    def insert(self) -> None:
        site, present = self._site, self._site.columns(self.target)
        places = {column: column_named(present, column.name, "it") for column in self._columns}
        target, source = self._tables()
        with site.working():
            if not self._merge_key:
                site.session.execute(sa.insert(target).from_select(list(target.c), sa.select(source)))
            else:
                merge(site.session, target, source, self._merge_key)
                if not self._mapping.incremental:
                    delete_others(site.session, target, source, self._merge_key, self._references)
        for column, place in places.items():
            if column.type != place.type and place.kind in (ColumnKind.DECIMAL, ColumnKind.TIMESTAMP):
                self._refuse_changed_values(place)

    def _refuse_slow_merge(self) -> None:
        site, table = self._site, self.destination
        with site.working():
            indexes = sa.inspect(site.session).get_indexes(table.table, table.schema, include_auto_indexes=True)
        if not any(index["column_names"][0] in self._merge_key for index in indexes):
            old, new = (site.count(f"SELECT * FROM {relation}") for relation in (self.target, self._source))
            if old * new > _MOST_PAIRS:
                raise InvalidInput(f"To update so many rows, give it an index on {', '.join(self._merge_key)}.")

    def _refuse_changed_values(self, column: SiteColumn) -> None:
        """A server rounds a number or cuts off a time without a word, if the column's type is narrower."""
        site, name = self._site, self._site.quoted(column.name)
        stored = f"{name} + 0.0" if column.kind is ColumnKind.DECIMAL else name  # or both could become short floats
        both = (
            f"SELECT {name} AS value_, 0 AS side_ FROM {self._source} UNION ALL SELECT {stored}, 1 FROM {self.target}"
        )
        lost = f"SELECT value_ FROM ({both}) b WHERE value_ IS NOT NULL GROUP BY value_ HAVING max(side_) = 0"
        for (value,) in site.rows(site.limited(lost, 1)):
            raise InvalidInput(f'Its column "{column.name}" cannot hold {value} exactly. Round or cast it in the SQL.')

    def _key(self) -> list[str]:
        return [column_named(self._columns, name, self.destination.source).name for name in self._mapping.primary_key]

    def _repeated_key(self) -> str:
        site, key = self._site, self._key()
        names = ", ".join(map(site.quoted, key))
        rows = site.rows(site.limited(f"SELECT {names} FROM {self._source} GROUP BY {names} HAVING count(*) > 1", 1))
        return ", ".join(f"{name} = {value}" for row in rows for name, value in zip(key, row, strict=True))

    def _copy(self, values: str) -> None:
        self._spare_name += "_"
        self._site.link(self._spare_name, f"SELECT {values} FROM {self._source}", as_copy=True)
        self._site.borrowed.add(self._spare_name)
        self._take_source(self._spare_name)

    def _take_source(self, name: str) -> None:
        self._source_name, self._source = name, self._site.relation(name)
        self._columns = self._site.columns(self._source)

    def _tables(self) -> tuple[sa.TableClause, sa.TableClause]:
        """The target and the source, each with the source's columns."""

        def table(schema: str | None, name: str) -> sa.TableClause:
            exact = (
                sa.quoted_name(each, quote=True) for each in (schema or "", name, *(c.name for c in self._columns))
            )
            return table_in(self._site.session.dialect, *exact)

        source = table(self._site.schema_of_own(self._source_name), self._source_name)
        return table(self.destination.schema, self.destination.table), source


def _shape(columns: Sequence[SiteColumn]) -> dict[str, object]:
    return {column.name: column.type for column in columns}
