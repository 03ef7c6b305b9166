"""Loads the outputs that stay on a server into their tables, in one transaction there."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import sqlalchemy as sa

from tablemill.databases.merging import (
    advance_sequences,
    create_staging,
    delete_others,
    insert,
    key_problem,
    lock,
    merge,
    staging_for,
)
from tablemill.databases.reflection import Reference, ServerType, references_to, reflect
from tablemill.databases.sql_text import table_in
from tablemill.databases.writing import check_names, check_rolls_back
from tablemill.engine.executors.remote.checks import enforce_checks
from tablemill.engine.executors.remote.selection import deleted_rows
from tablemill.engine.executors.remote.site import Destination, SiteColumn, column_named
from tablemill.engine.executors.remote.sql_site import SqlSite
from tablemill.model.connections import ServerError
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.names import match_name
from tablemill.model.tables import ColumnKind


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
        self._types: dict[str, ServerType] = {}  # of the table that exists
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
        check_names(site.server.system, [destination.table])
        present = [column.name for column in site.columns(self.target)] if destination.exists else []
        names = {column.name: match_name(column.name, present) or column.name for column in self._columns}
        if site.tables()[self._source_name] or list(names) != list(names.values()):
            self._copy(", ".join(f"{site.quoted(old)} AS {site.quoted(new)}" for old, new in names.items()))
        if (key := self._key()) and (problem := self._key_problem()):
            with suppress(ServerError):  # not every type can be compared
                self._copy("DISTINCT *")  # rows that are the same in every column count as one
                problem = self._key_problem()
            if problem:
                raise InvalidInput(problem)
        if destination.exists:
            with site.working():
                old = reflect(site.session, destination.schema, sa.quoted_name(destination.table, quote=True))
                self._references, self._types = (references_to(site.session, old), old.types) if old else ([], {})
            if self._mapping.incremental:
                self._merge_key = key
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
        with site.working():
            lock(site.session, self._tables()[0])
            check_rolls_back(site.session, destination.schema, destination.table)
        site.check_destination(destination)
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
                insert(site.session, target, sa.select(source))
            elif not self._mapping.incremental:
                merge(site.session, target, source, self._merge_key)
                delete_others(site.session, target, source, self._merge_key, self._references)
            elif site.has_hash_joins:
                merge(site.session, target, source, self._merge_key)
            else:
                staging = staging_for(site.session.dialect, target)
                create_staging(site.session, target, staging, {name: self._types[name] for name in self._merge_key})
                insert(site.session, staging, sa.select(source))
                merge(site.session, target, staging, self._merge_key, may_empty_staging=True)
            advance_sequences(site.session, target)
            self._refuse_long_texts(source)
        for column, place in places.items() if self.destination.exists else ():
            self._refuse_changed_values(column, place)

    def _refuse_changed_values(self, column: SiteColumn, place: SiteColumn) -> None:
        """A server rounds a number or cuts off a time without a word, if the column's type is narrower."""
        site = self._site
        if changed := site.changed_values(self._source, column, self.target, place):
            for (value,) in site.rows(site.limited(changed, 1)):
                raise InvalidInput(
                    f'Its column "{place.name}" cannot hold {value} exactly. Round or cast it in the SQL.'
                )

    def _refuse_long_texts(self, source: sa.TableClause) -> None:
        """A server refuses a text that is too long, unless only spaces are over. Those it cuts off."""
        session, to = self._site.session, self.destination
        if not to.exists or self._site.server.system.is_file:
            return
        table = reflect(session, to.schema, sa.quoted_name(to.table, quote=True))  # it may have new types by now
        for column in (each for each in self._columns if each.kind is ColumnKind.TEXT):
            if table and isinstance(type := table.types.get(column.name), sa.VARCHAR) and type.length:
                text = sa.type_coerce(source.c[column.name], sa.String)
                is_long = sa.func.char_length(text + ".") > type.length + 1  # SQL Server counts no spaces at the end
                for (value,) in session.execute(sa.select(text).where(is_long).limit(1)).all():
                    raise InvalidInput(f'Its column "{column.name}" cannot hold "{value}" whole. Trim it in the SQL.')

    def _key(self) -> list[str]:
        owner = f"{self.destination.source} for the key"
        return [column_named(self._columns, name, owner).name for name in self._mapping.primary_key]

    def _key_problem(self) -> str:
        with self._site.working():
            return key_problem(self._site.session, self._tables()[1], self._key())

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
