"""Loads the outputs that stay on a server into their tables, in one transaction there."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa

from tablemill.engine.executors.remote.checks import enforce_checks
from tablemill.engine.executors.remote.selection import comparable, matching
from tablemill.engine.executors.remote.site import Destination, SiteColumn, column_named
from tablemill.engine.executors.remote.sql_site import SqlSite
from tablemill.model.connections import ServerError
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.mappings import DeleteFilter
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
        self._source_name = destination.source
        self._columns = site.columns(self._source)
        self._key = [column_named(self._columns, name, destination.source) for name in self._mapping.primary_key]
        self.is_created = False

    @property
    def _source(self) -> str:
        return self._site.relation(self._source_name)

    @contextmanager
    def naming(self) -> Iterator[None]:
        try:
            yield
        except (InvalidInput, NotFound, ServerError) as error:
            kind = ServerError if self._site.session.invalidated else InvalidInput
            raise kind(f"{self.destination} on {self._site.server.name} cannot be loaded. {error}") from error

    def prepare(self) -> None:
        """Runs a view, which may read a table that is about to be emptied, and makes sure of the key."""
        site, key = self._site, self._names(self._key)
        if site.tables()[self._source_name]:
            self._copy(f"SELECT * FROM {self._source}")
        if not key:
            return
        if site.count(
            f"SELECT * FROM {self._source} WHERE {' OR '.join(f'{self._name(c)} IS NULL' for c in self._key)}"
        ):
            raise InvalidInput(f"A row has no value in its key, {', '.join(self._mapping.primary_key)}.")
        if self._repeated_key():  # rows that are the same in every column count as one
            self._copy(f"SELECT DISTINCT * FROM {self._source}")
            if repeated := self._repeated_key():
                raise InvalidInput(f"Rows that differ have the same key: {repeated}.")

    def create(self) -> None:
        if not (self.destination.exists or self.is_created):
            self._site.execute(self._site.table_from(self.target, f"SELECT * FROM {self._source} WHERE 1 = 0"))
            self.is_created = True
            if self._key:
                self._site.add_key(self.destination, [column.name for column in self._key])

    def delete(self) -> None:
        site, destination = self._site, self.destination
        site.check_destination(destination)
        if destination.exists and not self._mapping.incremental:
            site.execute(f"DELETE FROM {self.target} WHERE 1 = 1")
            shapes = ({(c.name, c.type) for c in columns} for columns in (self._columns, site.columns(self.target)))
            if destination.is_own and next(shapes) != next(shapes):
                site.reshape(destination)
        elif destination.exists and self._mapping.delete_rules:
            rules = (" AND ".join(map(self._delete_filter, rule.where_filters)) for rule in self._mapping.delete_rules)
            site.execute(f"DELETE FROM {self.target} WHERE {' OR '.join(f'({rule})' for rule in rules)}")

    def insert(self) -> None:
        site, present = self._site, self._site.columns(self.target)
        places = {column: column_named(present, column.name, "it") for column in self._columns}
        source = self._table(self._source_name, site.schema_of_own(self._source_name), self._columns)
        target = self._table(self.destination.table, self.destination.schema, present)
        values = {target.c[place.name]: source.c[column.name] for column, place in places.items()}
        new_rows = sa.select(*values.values())
        if self._key and self._mapping.incremental and self.destination.exists:
            key = {target.c[places[column].name]: source.c[column.name] for column in self._key}
            is_same = sa.and_(*(ours == theirs for ours, theirs in key.items()))
            if others := {column: value for column, value in values.items() if column not in key}:
                site.execute(sa.update(target).where(is_same).values(others))
            new_rows = new_rows.select_from(source.outerjoin(target, is_same)).where(next(iter(key)).is_(None))
        site.execute(sa.insert(target).from_select(list(values), new_rows))
        for column, place in places.items():
            if column.type != place.type and place.kind in (ColumnKind.DECIMAL, ColumnKind.TIMESTAMP):
                self._refuse_changed_values(column, place)

    def _refuse_changed_values(self, column: SiteColumn, place: SiteColumn) -> None:
        """A server rounds a number or cuts off a time without a word, if the column's type is narrower."""
        site, ours, theirs = self._site, f"a.{self._name(column)}", f"b.{self._name(place)}"
        lost = f"{ours} IS NOT NULL AND NOT EXISTS (SELECT 1 FROM {self.target} b WHERE {theirs} = {ours})"
        for (value,) in site.rows(site.limited(f"SELECT {ours} FROM {self._source} a WHERE {lost}", 1)):
            raise InvalidInput(f'Its column "{place.name}" cannot hold {value} exactly. Round or cast it in the SQL.')

    def _delete_filter(self, each: DeleteFilter) -> str:
        site, is_negated = self._site, each.operator == "ne"
        own = column_named(site.columns(self.target), each.column, "it")
        if not (other := each.values_from_workspace):
            return matching(site, own, each.values_from_set, is_negated)
        if not (table := match_name(other.table, site.tables())):
            raise NotFound(f'Its rule for deleting names "{other.table}", but no code created that.')
        theirs = column_named(site.columns(site.relation(table)), other.column or each.column, table)
        ours, value = comparable(site, own, theirs, self.target), comparable(site, theirs, own, "b")
        found = (
            f"{ours} IS NOT NULL AND {ours} IN (SELECT {value} FROM {site.relation(table)} b WHERE {value} IS NOT NULL)"
        )
        return f"NOT ({found})" if is_negated else found

    def _repeated_key(self) -> str:
        key = self._names(self._key)
        rows = self._site.rows(
            self._site.limited(f"SELECT {key} FROM {self._source} GROUP BY {key} HAVING count(*) > 1", 1)
        )
        return ", ".join(
            f"{column.name} = {value}" for row in rows for column, value in zip(self._key, row, strict=True)
        )

    def _copy(self, query: str) -> None:
        self._spare_name += "_"
        self._site.link(self._spare_name, query, as_copy=True)
        self._site.borrowed.add(self._spare_name)
        self._source_name = self._spare_name
        self._columns = self._site.columns(self._source)
        self._key = [column_named(self._columns, column.name, self._source_name) for column in self._key]

    def _name(self, column: SiteColumn) -> str:
        return self._site.quoted(column.name)

    def _names(self, columns: Sequence[SiteColumn]) -> str:
        return ", ".join(map(self._name, columns))

    @staticmethod
    def _table(name: str, schema: str | None, columns: Sequence[SiteColumn]) -> sa.TableClause:
        exact: list[sa.ColumnClause[object]] = [
            sa.column(sa.quoted_name(column.name, quote=True)) for column in columns
        ]
        return sa.table(sa.quoted_name(name, quote=True), *exact, schema=schema and sa.quoted_name(schema, quote=True))
