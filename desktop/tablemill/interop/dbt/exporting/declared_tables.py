"""A table that a script declares and then fills. Each INSERT becomes a query with the table's types and defaults."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tablemill.dialects import dialect_of
from tablemill.dialects.syntax.tokens import Token
from tablemill.interop.dbt.exporting.models import Refused
from tablemill.model.languages import Language
from tablemill.sql.editor.outline import Group, Items, text_of, word_at

QUERY_WORDS = ("SELECT", "WITH", "FROM", "VALUES", "(")
_KEYS = ("PRIMARY", "UNIQUE")
_OF_THE_TABLE = (*_KEYS, "CONSTRAINT", "FOREIGN", "CHECK")
_NO_QUERY_HAS = ("AUTOINCREMENT", "IDENTITY", "GENERATED", "AS", "COLLATE", "CHECK")
_AFTER_THE_TYPE = (*_OF_THE_TABLE, *_NO_QUERY_HAS, "NOT", "NULL", "DEFAULT", "REFERENCES", "COMMENT", "OPTIONS")


class DeclaredColumn(NamedTuple):
    name: str  # as it is stored
    type: str = ""  # none where CREATE ... AS only names the columns
    default: str = "NULL"
    is_required: bool = False
    decimals: str = ""  # to round to, where a CAST cannot say so


class DeclaredTable:
    def __init__(self, name: str, language: Language, columns: Sequence[DeclaredColumn] = ()) -> None:
        self._name, self._language, self._dialect = name, language, dialect_of(language)
        self.columns = list(columns)
        self.keys: list[tuple[str, ...]] = []  # only DuckDB enforces them
        self.unsized: list[str] = []  # the columns whose declared size a model cannot have

    def declare(self, definitions: Group, script: str) -> None:
        """Takes the columns from the brackets of a CREATE TABLE."""
        for items in _listed(definitions.items):
            words, is_column = [item.word for item in items], items[0].word not in _OF_THE_TABLE
            for word in (word for word in words[is_column:] if word in _NO_QUERY_HAS):
                raise Refused(f"The table {self._name} has {word} in its definition, which a model cannot have.")
            if is_column:
                self.columns.append(self._column(items, script))
            if self._dialect.is_native and set(_KEYS) & set(words[is_column:]):
                listed = items[:1] if is_column else next(each for each in items if isinstance(each, Group)).items
                self.keys.append(key := tuple(self._column_called(item).name for item in listed if item.name))
                if "PRIMARY" in words:
                    self.columns = [c._replace(is_required=True) if c.name in key else c for c in self.columns]

    def without_rows(self) -> str:
        return f"{self._select({})}\nLIMIT 0"

    def inserted(self, items: Items, script: str, target: Language) -> list[str]:
        """The queries for what follows the table's name in an INSERT."""
        columns = self.columns
        if isinstance(listed := items[0], Group) and not listed.is_query:
            columns, items = [self._column_called(item) for item in listed.items if item.name], items[1:]
        words = [item.word for item in items]
        if word_at(items, 0) not in QUERY_WORDS or ("ON", "CONFLICT") in pairwise(words) or "RETURNING" in words:
            raise Refused(f"The INSERT into {self._name} has more than a list of columns and a query or VALUES.")
        if words[0] != "VALUES":
            return [self.filled_from(text_of(script, items), target, columns)]
        rows = [list(_listed(row.items)) for row in items if isinstance(row, Group)]
        if any(len(row) != len(columns) for row in rows) or not rows:
            raise Refused(f"The INSERT into {self._name} does not give one value for each column.")
        cells = [
            {
                c.name: c.default if cell[0].word == "DEFAULT" else text_of(script, cell)
                for c, cell in zip(columns, row, strict=True)
            }
            for row in rows
        ]
        if len(rows) == 1 or Language.BIGQUERY in (self._language, target):
            return list(map(self._select, cells))
        if self._dialect.is_native:  # its INSERT casts each value alone, where its VALUES finds one type for all
            cells = [{c.name: f"CAST({row[c.name]} AS {c.type})" for c in columns} for row in cells]
        values = ",\n".join(f"    ({', '.join(row.values())})" for row in cells)
        return [self.filled_from(f"VALUES\n{values}", target, columns)]

    def filled_from(self, query: str, target: Language, columns: Sequence[DeclaredColumn]) -> str:
        """The query's columns go by their places, whatever it calls them."""
        names = {column.name: self._dialect.quoted(column.name) for column in columns}
        if Language.BIGQUERY not in (self._language, target):
            return f"{self._select(names)}\nFROM (\n{query}\n) AS inserted ({', '.join(names.values())})"
        # BigQuery has no such list of names. A first query without rows gives them, and in its own SQL the types too.
        types = {c.name: c.type for c in columns if c.type and self._language is Language.BIGQUERY}
        first = ", ".join(f"{f'CAST(NULL AS {types[n]})' if n in types else 'NULL'} AS {names[n]}" for n in names)
        rows = f"SELECT {first} FROM (SELECT 1) AS nothing WHERE FALSE\nUNION ALL (\n{query}\n)"
        return f"{self._select(names)}\nFROM (\n{rows}\n) AS inserted"

    def _select(self, values: dict[str, str]) -> str:
        def typed(column: DeclaredColumn) -> str:
            value = values.get(column.name, column.default)
            value = f"CAST({value} AS {column.type})" if column.type else value
            return f"ROUND({value}, {column.decimals})" if column.decimals else value

        return "SELECT\n" + ",\n".join(f"    {typed(c)} AS {self._dialect.quoted(c.name)}" for c in self.columns)

    def _column(self, items: Items, script: str) -> DeclaredColumn:
        words, name = [item.word for item in items], self._stored(items[0])
        starts = [at for at in range(1, len(items)) if words[at] in _AFTER_THE_TYPE and words[at - 1] != "DEFAULT"]
        clauses = {words[start]: items[start + 1 : end] for start, end in pairwise([*starts, len(items)])}
        type, decimals = items[1 : min(starts, default=None)], ""
        if self._language is Language.BIGQUERY and type and isinstance(size := type[-1], Group):
            is_number = type[0].word not in ("STRING", "BYTES")
            type, decimals = type[:-1], (text_of(script, size.items[2:]) or "0") * is_number
            self.unsized.append(name)
        default = text_of(script, clauses.get("DEFAULT", ())) or "NULL"
        return DeclaredColumn(name, text_of(script, type), default, ("NOT", "NULL") in pairwise(words), decimals)

    def _stored(self, item: Token | Group) -> str:
        return self._dialect.stored_name(item.name or "", is_quoted=not item.word)

    def _column_called(self, item: Token | Group) -> DeclaredColumn:
        key = self._dialect.column_key
        for column in (column for column in self.columns if key(column.name) == key(self._stored(item))):
            return column
        raise Refused(f"The table {self._name} has no column {self._stored(item)}.")


def _listed(items: Items) -> Iterator[Items]:
    """Divides at the commas that stand in no kind of brackets."""
    start, depth = 0, 0
    for at, item in enumerate(items):
        depth += item.word in ("[", "{") or (item.word == "<" and word_at(items, at - 1) in ("STRUCT", "ARRAY"))
        depth -= item.word in ("]", "}") or (item.word == ">" and depth > 0)
        if item.word == "," and not depth:
            yield items[start:at]
            start = at + 1
    if items[start:]:
        yield items[start:]
