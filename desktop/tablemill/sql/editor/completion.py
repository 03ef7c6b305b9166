"""What could be typed at a place in a script."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from tablemill.dialects import dialect_of
from tablemill.dialects.dialect import Dialect
from tablemill.dialects.syntax.statements import Statement, split_statements
from tablemill.dialects.syntax.tokens import Token, TokenKind, tokenize
from tablemill.model.languages import Language
from tablemill.model.tables import Column, Table
from tablemill.model.variables import Values
from tablemill.sql.editor.keywords import KEYWORDS
from tablemill.sql.editor.outline import outline
from tablemill.sql.editor.scope import Relation, Relations, VisibleNames, by_name, scope_at, tables_after

_MOST_SUGGESTIONS = 100
_BLANK = "_"
_BEFORE_A_BODY = ("BEGIN", "THEN", "ELSE", "DO", "LOOP", "REPEAT")  # in a script
_BEFORE_A_TABLE = ("FROM", "JOIN", "INTO", "UPDATE", "TABLE", "VIEW", "TRUNCATE", "PIVOT", "UNPIVOT", "DESCRIBE")


class Suggestion(NamedTuple):
    label: str
    insert: str
    detail: str


class Completions(NamedTuple):
    """A chosen suggestion replaces the text from `start` to `end`."""

    start: int
    end: int
    suggestions: Sequence[Suggestion] = ()


class Known(NamedTuple):
    """What exists where a script starts."""

    tables: Relations
    functions: Mapping[str, str]  # each name, in lower case, with its signature
    language: Language = Language.DUCKDB
    variables: Values = MappingProxyType({})

    @property
    def dialect(self) -> Dialect:
        return dialect_of(self.language)


def stored_relations(tables: Iterable[Table], language: Language) -> Relations:
    """Storage's tables under the full names that the language gives them."""
    return by_name([Relation(".".join(dialect_of(language).full_name(t.id)), t.columns) for t in tables])


def complete_variable(script: str, offset: int, known: Known) -> Completions | None:
    if opened := re.search(r"\{\{(\s*([\w.-]*))\Z", script[max(0, offset - 100) : offset]):
        rest = re.match(r"[\w.-]*\s*\}\}|", script[offset:])
        offers = (Suggestion(name, f" {name} }}}}", value[:40]) for name, value in known.variables.items())
        return Completions(
            offset - len(opened[1]), offset + (rest.end() if rest else 0), ranked(offers, opened[2].lower())
        )
    return None


def complete(script: str, offset: int, known: Known) -> Completions:
    if variables := complete_variable(script, offset, known):
        return variables
    typed = next((token for token in tokenize(script, known.language) if token.start < offset <= token.end), None)
    if typed and typed.kind in (TokenKind.COMMENT, TokenKind.STRING, TokenKind.NUMBER):
        return Completions(offset, offset)
    is_quoted, quote = typed is not None and typed.kind is TokenKind.QUOTED_NAME, known.dialect.name_quote
    start = typed.start if typed and typed.name is not None else offset
    prefix = script[start + is_quoted : offset]
    if is_quoted and quote in prefix:
        return Completions(offset, offset)
    rest = re.match(rf"[\w .-]*{quote}(?!\w)" if is_quoted else r"\w*", script[offset:])
    end = offset + (rest.end() if rest else 0)
    # A blank stands in for the half-typed name, whose open quote would swallow the rest of the statement.
    before, scope = context_at(f"{script[:start]}{_BLANK:{end - start}}{script[end:]}", start, known)
    candidates = _Offers(scope, known, is_quoted).after(before, bool(prefix))
    return Completions(start, end, ranked(candidates, prefix.lower()))


def context_at(script: str, offset: int, known: Known) -> tuple[list[Token], VisibleNames]:
    """The tokens of the statement up to `offset`, and the scope there."""
    tables = known.tables
    for written in split_statements(script, known.language):
        statement = _as_stored(written, known.dialect)
        if statement.tokens[-1].end > offset:
            before = [token for token in statement.tokens if token.end <= offset]
            return before, scope_at(outline(statement.tokens), offset, VisibleNames(tables))
        tables = tables_after(statement, tables)
    return [], VisibleNames(tables)


def _as_stored(statement: Statement, dialect: Dialect) -> Statement:
    """Without the head of a block that stands before CREATE or DROP, and with names as the dialect stores them."""
    heads = (at for at, token in enumerate(statement.tokens) if token.word in ("CREATE", "ALTER", "DROP"))
    start = next((at for at in heads if statement.word(at - 1) in _BEFORE_A_BODY), 0)
    tokens = (t._replace(text=dialect.stored_name(t.text, False)) if t.word else t for t in statement.tokens[start:])
    return Statement(statement.text, tuple(tokens))


class _Offers(NamedTuple):
    """Makes the suggestions for one place."""

    scope: VisibleNames
    known: Known
    is_quoted: bool

    def after(self, before: list[Token], has_prefix: bool) -> Iterator[Suggestion]:
        words, dialect = ["", "", *(token.word for token in before)], self.known.dialect
        types = frozenset(dialect.type_names())
        if words[-1] == "." and len(before) > 1:
            yield from self._members((before[-2].name or "").lower())
        elif words[-1] in _BEFORE_A_TABLE and words[-2] != "DISTINCT" and words[-4:-2] != ["EXTRACT", "("]:
            yield from self._tables()
        elif words[-2:] == [":", ":"]:
            yield from _words(types, "type")
        elif words[-1] == "AS":  # a new name, a type or a query follows
            yield from _words(types | {"SELECT", "WITH", "FROM"}, "keyword")
        else:
            yield from self._names_in_scope()
            yield from self._tables() if self.is_quoted else _words(KEYWORDS, "keyword")
            for name, signature in self.known.functions.items() if has_prefix and not self.is_quoted else ():
                usual = name.upper() if dialect.capitalizes_functions else name
                yield Suggestion(usual, f"{usual}(", signature)

    def _names_in_scope(self) -> Iterator[Suggestion]:
        sources = self.scope.sources
        relations = sources or {name: table for name, table in self.scope.tables.items() if "." not in name}
        columns = [*(column for relation in relations.values() for column in relation.columns), *self.scope.aliases]
        yield from (self._column(column) for column in columns if column.name != _BLANK)
        yield from (self._name(source.name, "table") for source in sources.values() if source.name)

    def _members(self, owner: str) -> Iterator[Suggestion]:
        """The columns of a table, or the tables of a bucket."""
        if relation := self.scope.sources.get(owner) or self.scope.tables.get(owner):
            yield from (self._column(column) for column in relation.columns)
        for table in self.scope.tables.values():
            bucket, _, name = table.name.rpartition(".")
            if bucket.lower() == owner:
                yield self._name(name, "table")

    def _tables(self) -> Iterator[Suggestion]:
        for table in sorted(self.scope.tables.values(), key=lambda table: "." in table.name):
            if "." in table.name:
                parts = (self.known.dialect.quoted(part, always=True) for part in table.name.rsplit(".", 1))
                yield Suggestion(table.name, ".".join(parts), "Storage")
            else:
                yield self._name(table.name, "table")

    def _column(self, column: Column) -> Suggestion:
        return self._name(column.name, column.type_label or "column")

    def _name(self, name: str, detail: str) -> Suggestion:
        return Suggestion(name, self.known.dialect.quoted(name, always=self.is_quoted), detail)


def _words(words: frozenset[str], detail: str) -> Iterator[Suggestion]:
    return (Suggestion(word, word, detail) for word in sorted(words))


def ranked(candidates: Iterator[Suggestion], prefix: str) -> list[Suggestion]:
    """Names that start with the prefix, then those with a later part that does."""
    starting: dict[str, Suggestion] = {}
    holding: dict[str, Suggestion] = {}
    later_part = re.compile(rf"[_. -]{re.escape(prefix)}")
    for candidate in candidates:
        label = candidate.label.lower()
        if label.startswith(prefix):
            starting.setdefault(candidate.insert, candidate)
        elif len(prefix) > 1 and later_part.search(label):
            holding.setdefault(candidate.insert, candidate)
    return [*starting.values(), *holding.values()][:_MOST_SUGGESTIONS]
