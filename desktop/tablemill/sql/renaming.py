"""Makes a document follow tables and buckets that are renamed: its mappings, and its SQL where that names them in full.

It works on tokens, because code with variables in it does not parse, and because all else must stay as it is written.
Renaming back gives the first text exactly. Where the new name alone could not bring the old spelling back, that
spelling is kept in a comment, such as `/* was spelled "in.c-shop".SALES */`.
"""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from tablemill.dialects import dialect_of
from tablemill.dialects.dialect import Dialect
from tablemill.dialects.syntax.tokens import Token, TokenKind, code_tokens
from tablemill.model.languages import Language
from tablemill.model.renaming import with_renamed_mappings
from tablemill.model.transformation import Transformation

_NOTE = re.compile(r" /\* was (?:spelled )?(.+?) \*/")  # spelled: in another letter case than the table's id
_BEFORE_A_SOURCE = {"FROM", "JOIN", "USING", "PIVOT", "UNPIVOT", "PIVOT_WIDER", "PIVOT_LONGER"}
_BEFORE_A_TABLE = {"TABLE", "VIEW", "INTO", "CLONE", "COPY", "DESCRIBE", "SUMMARIZE", "SHOW"}  # which takes no alias
_FUNCTIONS_WITH_FROM = {"EXTRACT", "TRIM", "SUBSTRING", "OVERLAY"}
_AFTER_THE_SOURCES = set(
    "SELECT WHERE GROUP HAVING QUALIFY WINDOW ORDER LIMIT UNION INTERSECT EXCEPT MINUS SET RETURNING WHEN".split()
)
_NO_ALIAS = _AFTER_THE_SOURCES | _BEFORE_A_SOURCE
_NO_ALIAS |= set("LEFT RIGHT FULL INNER CROSS NATURAL ASOF MATCH_CONDITION OFFSET FETCH AT BEFORE END".split())


def with_renames(document: Transformation, renamed: dict[str, str]) -> Transformation:
    """`renamed` has the new id of a table or a bucket by its old one."""
    if not renamed:
        return document
    document, edited = with_renamed_mappings(document, renamed), partial(renamed_sql, renamed=renamed)
    outputs = tuple(
        replace(mapping, checks=tuple(replace(c, sql=edited(c.sql, Language.DUCKDB)) for c in mapping.checks))
        for mapping in document.outputs
    )
    blocks = document.blocks
    if document.is_local_sql and not (language := document.language).needs_server:  # a server knows no Storage
        changed = dataclasses.replace
        blocks = tuple(
            changed(block, codes=tuple(changed(code, script=edited(code.script, language)) for code in block.codes))
            for block in blocks
        )
    return dataclasses.replace(document, outputs=outputs, blocks=blocks)


def renamed_sql(sql: str, language: Language, renamed: dict[str, str]) -> str:
    dialect = dialect_of(language)
    renames = _Renames(renamed, dialect)
    if not renames.may_touch(sql):
        return sql
    statements = groupby(_with_bodies(code_tokens(sql, language), dialect), lambda token: token.word == ";")
    edits = [edit for _, tokens in statements for edit in _Statement(sql, list(tokens), renames, dialect).edits()]
    for start, end, text in reversed(edits):
        sql = sql[:start] + text + sql[end:]
    return sql


class _FullName(NamedTuple):
    schema: str
    table: str


class _Renames:
    """The renames in the names that a dialect's SQL uses."""

    def __init__(self, renamed: dict[str, str], dialect: Dialect) -> None:
        self._tables, self._schemas = dict[tuple[str, str], _FullName](), dict[str, str]()
        self._spellings: dict[str, str] = {}
        for old, new in renamed.items():
            (old_bucket, _, old_name), (new_bucket, _, new_name) = old.lower().rpartition("."), new.rpartition(".")
            given = (dialect.schema_of(old), dialect.schema_of(old.rpartition(".")[0]), old.rpartition(".")[2])
            self._spellings |= {name.lower(): name for name in given}
            if old_bucket in ("", "in", "out"):
                self._schemas[dialect.schema_of(old.lower())] = dialect.schema_of(new)
            else:
                self._tables[dialect.schema_of(old_bucket), old_name] = _FullName(
                    dialect.schema_of(new_bucket), new_name
                )

    def may_touch(self, sql: str) -> bool:
        return any(schema in sql.lower() for schema in (*self._schemas, *(schema for schema, _ in self._tables)))

    def new_name(self, name: _FullName) -> _FullName | None:
        if schema := self._schemas.get(name.schema.lower()):
            return name._replace(schema=schema)
        return self._tables.get((name.schema.lower(), name.table.lower()))

    def as_given(self, name: _FullName) -> _FullName:
        """An old name in the letter case of its id, which is what renaming back will write."""
        return _FullName(*(self._spellings.get(part.lower(), part) for part in name))

    def leading_to(self, table: str) -> _FullName | None:
        """The new name that ends in `table`, if there is one."""
        return next((new for new in self._tables.values() if new.table.lower() == table.lower()), None)


class _Part(NamedTuple):
    """One part of a dotted name. Its span leaves out any quotes."""

    name: str  # as the dialect stores it
    start: int
    end: int
    token: Token


class _DottedName(NamedTuple):
    parts: list[_Part]
    before: str  # the word or symbol before it
    after: Sequence[Token]  # the next two
    is_table: bool
    is_source: bool  # a table that could have an alias

    @property
    def ends_in_dot(self) -> bool:
        return [token.word for token in self.after[:1]] == ["."]


class _Statement:
    def __init__(self, sql: str, tokens: list[Token], renames: _Renames, dialect: Dialect) -> None:
        self._sql, self._renames, self._dialect = sql, renames, dialect
        self._names = list(_dotted_names(tokens, dialect))
        self._aliased = set[str]()  # the old names of the tables that get one as their alias
        # The names that an alias must keep, or that a table's new name would clash with.
        self._mentioned = {
            name.parts[-1 if name.is_table else 0].name.lower()
            for name in self._names
            if not (self._renamed_span(name) or name.before in _BEFORE_A_TABLE or self._is_own_alias(name))
            and name.parts[0].token.word not in dialect.reserved
        }

    def edits(self) -> list[tuple[int, int, str]]:
        """The spans to replace, in order, each with its new text."""
        edits = [self._table_edit(name) for name in self._names if name.is_table]
        edits += [self._qualifier_edit(name) for name in self._names if not name.is_table]
        return sorted(filter(None, edits))

    def _is_own_alias(self, name: _DottedName) -> bool:
        tables = (other for other in self._names if other.is_table)
        return name.before == "AS" and any(table.after[1:] == [name.parts[0].token] for table in tables)

    def _renamed_span(self, name: _DottedName) -> list[_Part] | None:
        """The parts as far as the name of a table that is renamed, be it read here or the qualifier of a column."""
        parts = name.parts
        ends = [len(parts)] if name.is_table else [end for end in (2, 3) if end < len(parts) + name.ends_in_dot]
        return next((parts[:end] for end in ends if end > 1 and self._renames.new_name(_full_name(parts[:end]))), None)

    def _table_edit(self, name: _DottedName) -> tuple[int, int, str] | None:
        if not (parts := self._renamed_span(name)):
            return None
        start, end = parts[0].token.start, parts[-1].token.end
        follower = name.after[0] if name.after else None
        if name.is_source and len(name.after) == 2 and name.after[0].word == "AS" and name.after[1].name:
            end = name.after[1].end
        has_bare_alias = name.before == ":" or bool(
            follower
            and follower.name
            and follower.word not in _NO_ALIAS
            and follower.word not in self._dialect.reserved
        )
        takes_alias = name.is_source and not has_bare_alias
        edit = self._edit(start, end, _full_name(parts), takes_alias)
        if takes_alias and end == parts[-1].token.end and " AS " in _NOTE.sub("", edit[2]):
            self._aliased.add(parts[-1].name.lower())
        return edit

    def _qualifier_edit(self, name: _DottedName) -> tuple[int, int, str] | None:
        """An alias hides its table's full name, so the columns that were qualified by that take the alias."""
        first = name.parts[0].token
        if parts := self._renamed_span(name):
            start, end = first.start, parts[-1].token.end
            if parts[-1].name.lower() in self._aliased:
                return start, end, f"{self._alias(parts[-1])} /* was {self._sql[start:end]} */"
            return self._edit(start, end, _full_name(parts), takes_alias=False)
        note = _NOTE.match(self._sql, first.end)
        was = self._parts_of(note[1]) if note and (len(name.parts) > 1 or name.ends_in_dot) else []
        if note and len(was) > 1 and (new := self._renames.leading_to(was[-1].name)):
            return first.start, note.end(), self._respelled(note[1], new, takes_alias=False)
        return None

    def _edit(self, start: int, end: int, old: _FullName, takes_alias: bool) -> tuple[int, int, str]:
        """The new text is made from the first spelling, which a comment holds if it still fits."""
        respelled = partial(self._respelled, takes_alias=takes_alias)
        current, note = self._sql[start:end], _NOTE.match(self._sql, end)
        first, first_name, keeps_case = current, old, self._renames.as_given(old) != old
        if note and len(was := self._parts_of(note[1])) > 1 and respelled(note[1], old) == current:
            first, first_name, keeps_case, end = note[1], _full_name(was), "was spelled " in note[0], note.end()
        text = respelled(first, self._renames.new_name(old) or old)
        needs_note = text != first and (keeps_case or respelled(text, first_name) != first)
        if needs_note and not re.search(r"\*/|\n", first):
            text += f" /* was {'spelled ' * keeps_case}{first} */"
        return start, end, text

    def _respelled(self, reference: str, new: _FullName, takes_alias: bool) -> str:
        """A table's name, with its `AS alias` if it has one, changed to name another table."""
        parts, text = self._parts_of(reference), reference
        old_table, tail = parts[-1], reference[parts[-1].token.end :]
        for part, name in zip(parts[::-1], new[::-1], strict=False):
            if not self._is_same(part.name, name):
                is_quoted = part.token.kind is TokenKind.QUOTED_NAME
                text = text[: part.start] + (name if is_quoted else self._dialect.quoted(name)) + text[part.end :]
        if not takes_alias or self._is_same(old_table.name, new.table):
            return text
        if not tail and self._mentioned & {old_table.name.lower(), new.table.lower()}:
            return f"{text} AS {self._alias(old_table)}"
        is_idle = tail == f" AS {self._alias(self._parts_of(text)[-1])}" and new.table.lower() in self._mentioned
        return text.removesuffix(tail) if is_idle else text

    def _is_same(self, name: str, other: str) -> bool:
        """The warehouses find a table of Storage only in its own letter case."""
        return name.lower() == other.lower() if self._dialect.is_native else name == other

    def _alias(self, part: _Part) -> str:
        return self._dialect.quoted(part.name) if "." in part.token.text else part.token.text

    def _parts_of(self, reference: str) -> list[_Part]:
        first = next(_dotted_names(code_tokens(reference, self._dialect.language), self._dialect), None)
        return first.parts if first else []


def _full_name(parts: list[_Part]) -> _FullName:
    return _FullName(parts[-2].name, parts[-1].name)


def _with_bodies(tokens: list[Token], dialect: Dialect) -> Iterator[Token]:
    """The tokens, with those of the SQL between the $$ of a procedure, a function or an EXECUTE IMMEDIATE."""
    for before, token in zip([None, *tokens], tokens, strict=False):
        is_body = dialect.function_bodies_are_strings and before and before.word in ("AS", "IMMEDIATE")
        if is_body and token.text.startswith("$$"):
            inside = code_tokens(token.text[2:].removesuffix("$$"), dialect.language)
            yield Token(TokenKind.SYMBOL, ";", token.start)
            yield from (each._replace(start=token.start + 2 + each.start) for each in inside)
        else:
            yield token


def _dotted_names(tokens: list[Token], dialect: Dialect) -> Iterator[_DottedName]:
    """Every name of a statement, keywords too, and whether it stands where a table does."""
    words = ["", *(token.word for token in tokens), ""]  # the word before token `at` is words[at]
    brackets = [("", False)]  # for each that is open: the word before it, and whether a comma there adds a source
    at, expects_source = 0, False
    while at < len(tokens):
        before, word, first = words[at], words[at + 1], at
        opener, lists_sources = brackets[-1]
        at += 1
        if tokens[first].name is not None and before != ".":
            while words[at + 1] == "." and at + 1 < len(tokens) and tokens[at + 1].name is not None:
                at += 2
            parts = [part for token in tokens[first:at:2] for part in _parts(token, dialect)]
            is_model = before == "LIKE" and words[1] == "CREATE" and "AS" not in words[:first]
            is_table = (expects_source or before in _BEFORE_A_TABLE or is_model) and words[at + 1] not in ("(", ".")
            yield _DottedName(parts, before, tokens[at : at + 2], is_table, is_table and expects_source)
            word = word if at == first + 1 else ""
        if word in ("(", "[", "{", "CASE"):
            expects_source = expects_source and word == "(" and before != "USING"
            brackets.append((before, expects_source))
        elif word in (")", "]", "}", "END"):
            brackets, expects_source = brackets[:-1] or brackets, False
        elif word in _BEFORE_A_SOURCE and not (word == "FROM" and _is_in_expression(words[first - 1 : at], opener)):
            brackets[-1], expects_source = (opener, word in ("FROM", "JOIN", "USING")), True
        elif word in _AFTER_THE_SOURCES:
            brackets[-1], expects_source = (opener, False), False
        else:  # DuckDB can write `alias: table`, and a BigQuery project can have a dash
            goes_on = word in (":", "-", "LATERAL") or words[at + 1] in (":", "-")
            expects_source = lists_sources if word == "," else expects_source and goes_on


def _is_in_expression(last_words: list[str], opener: str) -> bool:
    """For the word FROM, given with the two words before it."""
    return opener in _FUNCTIONS_WITH_FROM or last_words[:2] in (["IS", "DISTINCT"], ["NOT", "DISTINCT"])


def _parts(token: Token, dialect: Dialect) -> Iterator[_Part]:
    name = token.name or ""
    if token.kind is not TokenKind.QUOTED_NAME:
        yield _Part(dialect.stored_name(name, is_quoted=False), token.start, token.end, token)
    elif dialect.has_nested_paths and name.strip("."):  # one pair of quotes may hold a whole dotted name
        for found in re.finditer(r"[^.]+", name):
            yield _Part(found[0], token.start + 1 + found.start(), token.start + 1 + found.end(), token)
    else:
        yield _Part(name, token.start + 1, token.end - 1, token)
