"""Gives tables on a cluster new rows as safely as Spark allows, which has no transactions.

Each table is first made whole under another name beside the old one. Only then do the two change places, and the old
ones are kept until all have. The names of these tables begin with a token, and tell `tidy` how far the work had come.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tablemill.databases.spark.session import Session, quoted
from tablemill.model.connections import ServerError
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.names import match_name

_FILE_FORMATS = {"parquet", "orc", "csv", "json", "avro", "text", "hive"}


class TableLoad:
    """`source` is a table on the cluster. `exists` says whether the table to load does."""

    def __init__(self, session: Session, token: str, schema: str, table: str, exists: bool, source: str) -> None:
        self._session, self._source, self.exists = session, source, exists
        self._token, self._schema, self._table = token, schema, table.lower()
        self.target, self.new = quoted(schema, table), self._beside("new")
        self._types = session.fields(source)
        self._is_in_place = exists and not _may_be_renamed(session, self.target)

    def prepare(self, key: Sequence[str], kept: str | None = None, may_reshape: bool = False) -> None:
        """Makes `new`. `kept` is the condition for the old rows that stay, unless a new row has their key."""
        session, key = self._session, [_named(name, self._types, "its key") for name in key]
        rows = self._unique_rows(key)
        old = session.fields(self.target) if self.exists else {}
        if not old or (may_reshape and kept is None and old != self._types and not self._is_in_place):
            session.rows(f"CREATE TABLE {self.new} AS SELECT * FROM {rows}")
            return
        values = self._converted(old)
        query = f"SELECT {', '.join(f'{values.get(name, _null(old[name]))} AS {quoted(name)}' for name in old)}"
        if kept is None:
            query += f" FROM {rows}"
        elif not key:
            query = f"SELECT * FROM {self.target} WHERE {kept} UNION ALL {query} FROM {rows}"
        else:  # an updated row keeps its values in the columns that are not written
            names = [quoted(_named(name, old, "its key")) for name in key]
            is_old = f"n.{names[0]} IS NULL"
            merged = (f"if({is_old}, o.{quoted(c)}, n.{quoted(c)})" if c in values else f"o.{quoted(c)}" for c in old)
            query = f"""SELECT {", ".join(merged)} FROM (SELECT * FROM {self.target} WHERE {kept}) o
                FULL JOIN ({query} FROM {rows}) n ON {" AND ".join(f"o.{name} = n.{name}" for name in names)}"""
        shape = f"AS SELECT * FROM {self.target} LIMIT 0" if self._is_in_place else f"LIKE {self.target}"
        session.rows(f"CREATE TABLE {self.new} {shape}")
        session.rows(f"INSERT INTO {self.new} {query}")

    def append(self) -> None:
        """Adds the rows to the table as it is. Spark shows the files of one statement only when all are written."""
        values = self._converted(self._session.fields(self.target))
        names = ", ".join(map(quoted, values))
        self._session.rows(
            f"INSERT INTO {self.target} ({names}) SELECT {', '.join(values.values())} FROM {self._source}"
        )

    def take_place(self) -> None:
        run = self._session.rows
        if self._is_in_place:
            run(f"CREATE TABLE {self._beside('copy')} AS SELECT * FROM {self.target}")
            _overwrite(self._session, self.target, self.new)
            run(f"DROP TABLE {self.new}")
            return
        if self.exists:
            run(f"ALTER TABLE {self.target} RENAME TO {self._beside('old')}")
        run(f"ALTER TABLE {self.new} RENAME TO {self.target}")

    def _beside(self, role: str) -> str:
        return quoted(self._schema, f"{self._token}_{role}_{self._table}")

    def _unique_rows(self, key: list[str]) -> str:
        """Rows that are the same in every column count as one."""
        run, names = self._session.rows, ", ".join(map(quoted, key))

        def repeated(rows: str) -> str:
            found = run(f"SELECT {names} FROM {rows} GROUP BY ALL HAVING count(*) > 1 LIMIT 1")
            return ", ".join(f"{name} = {value}" for row in found for name, value in zip(key, row, strict=True))

        if key and run(
            f"SELECT 1 FROM {self._source} WHERE {' OR '.join(f'{quoted(n)} IS NULL' for n in key)} LIMIT 1"
        ):
            raise InvalidInput(f"A row has no value in its key, {', '.join(key)}.")
        if not (key and repeated(self._source)):
            return self._source
        if clash := repeated(distinct := f"(SELECT DISTINCT * FROM {self._source})"):
            raise InvalidInput(f"Rows that differ have the same key: {clash}.")
        return distinct

    def _converted(self, old: dict[str, Any]) -> dict[str, str]:
        """The SQL for each column of the old table that is written. Spark would round a value without a word."""
        values = {}
        for name, type in self._types.items():
            place, value = _named(name, old, "the new rows"), quoted(name)
            if (theirs := _spelled(old[place])) != _spelled(type):
                is_lost = f"NOT (try_cast(try_cast({value} AS {theirs}) AS {_spelled(type)}) <=> {value})"
                for (lost,) in self._session.rows(
                    f"SELECT string({value}) FROM {self._source} WHERE {is_lost} LIMIT 1"
                ):
                    raise InvalidInput(f'Its column "{place}" is {theirs}, which cannot hold "{lost[:60]}" exactly.')
                value = f"CAST({value} AS {theirs})"
            values[place] = value
        return values


def swap_in(session: Session, loads: Sequence[TableLoad]) -> None:
    """Puts the prepared tables in place. Cancel no longer stops it. After a failure, `tidy` puts the old ones back."""
    session.task.check()
    with session.finishing():
        done: list[TableLoad] = []
        try:
            for load in sorted(loads, key=lambda load: not load.exists):
                load.take_place()
                done.append(load)
        except ServerError:
            for load in (load for load in done if not load.exists):
                with suppress(ServerError):
                    session.rows(f"DROP TABLE {load.target}")
            raise


def tidy(session: Session, token: str, schemas: Sequence[str]) -> None:
    """Removes the tables of that token. If a new one has not taken its place, all the old ones get theirs back."""
    with session.finishing():
        present = {(t.schema, t.name) for schema in {*schemas} & {*session.schemas()} for t in session.tables(schema)}
        own = [
            (schema, *found.groups()) for schema, name in present if (found := re.match(f"{token}_(.+?)_(.+)", name))
        ]
        is_unfinished = any(role == "new" for _, role, _ in own)
        for schema, role, name in sorted(own, key=lambda each: each[1] == "new"):
            table, target = quoted(schema, f"{token}_{role}_{name}"), quoted(schema, name)
            if is_unfinished and role == "old":
                if (schema, "new", name) not in own:
                    session.rows(f"DROP TABLE IF EXISTS {target}")
                elif (schema, name) in present:  # someone has made it anew since, so both stay
                    continue
                session.rows(f"ALTER TABLE {table} RENAME TO {target}")
                continue
            if is_unfinished and role == "copy":
                _overwrite(session, target, table)
            session.rows(f"DROP TABLE {table}")


def _overwrite(session: Session, table: str, source: str) -> None:
    session.rows("SET spark.sql.sources.partitionOverwriteMode = static")  # or partitions without new rows would stay
    session.rows(f"INSERT OVERWRITE {table} SELECT * FROM {source}")


def _may_be_renamed(session: Session, table: str) -> bool:
    """A table with a folder of its own choosing, or with a history as Delta's and Iceberg's have, must stay itself."""
    facts = {name: str(value).lower() for name, value, _ in session.rows(f"DESCRIBE EXTENDED {table}")}
    return facts.get("Type") == "managed" and facts.get("Provider") in _FILE_FORMATS


def _named(name: str, columns: dict[str, Any], purpose: str) -> str:
    if found := match_name(name, columns):
        return found
    raise NotFound(f'It has no column "{name}" for {purpose}. Its columns are: {", ".join(columns)}.')


def _null(type: Any) -> str:
    return f"CAST(NULL AS {_spelled(type)})"


def _spelled(type: Any) -> str:
    """Spark's own spelling leaves the names of a struct's fields without quotes."""
    match type.typeName():
        case "struct":
            return f"struct<{', '.join(f'{quoted(each.name)}: {_spelled(each.dataType)}' for each in type)}>"
        case "array":
            return f"array<{_spelled(type.elementType)}>"
        case "map":
            return f"map<{_spelled(type.keyType)}, {_spelled(type.valueType)}>"
    return str(type.simpleString())
