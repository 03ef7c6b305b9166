"""The names that an expression can use, and how a language tells names apart."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from tablemill.engine.lineage.traces import UNKNOWN, Field, Relation, Trace, merged
from tablemill.model.languages import Language


@dataclass(frozen=True)
class Names:
    language: Language

    def of(self, identifier: exp.Expr | None) -> str:
        """As the language stores it. Anything but an identifier has no name."""
        if not isinstance(identifier, exp.Identifier):
            return ""
        is_folded = self.language is Language.SNOWFLAKE and not identifier.quoted
        return identifier.name.upper() if is_folded else identifier.name

    def key(self, name: str) -> str:
        """Equal for two columns or aliases that are the same."""
        return name if self.language is Language.SNOWFLAKE else name.lower()

    def table_key(self, name: str) -> str:
        return name.lower() if self.language is Language.DUCKDB else name

    def index(self, fields: Sequence[Field], name: str) -> int | None:
        key = self.key(name)
        return next((at for at, each in enumerate(fields) if name and self.key(each.name) == key), None)

    def find(self, fields: Sequence[Field], name: str) -> Trace | None:
        return None if (at := self.index(fields, name)) is None else fields[at].trace


@dataclass
class Scope:
    names: Names
    outer: "Scope | None" = None
    ctes: dict[str, Relation] = field(default_factory=dict)  # all that can be read here, by key
    sources: dict[str, Relation] = field(default_factory=dict)  # by the key of their alias
    fields: list[Field] = field(default_factory=list)  # of all sources, as `*` gives them
    rests: list[Trace] = field(default_factory=list)  # of the sources whose columns are not all known
    rows: list[Trace] = field(default_factory=list)
    aliases: list[Field] = field(default_factory=list)  # from the select list
    windows: dict[str, exp.Expr] = field(default_factory=dict)

    def inner(self) -> "Scope":
        return Scope(self.names, self, dict(self.ctes))

    def add(self, alias: str, relation: Relation) -> None:
        self.sources[self.names.key(alias)] = relation
        self.fields += relation.fields
        self.rests += [] if relation.rest is None else [relation.rest]
        self.rows.append(relation.rows)

    def source(self, alias: str) -> Relation | None:
        found = self.sources.get(self.names.key(alias))
        return found or (self.outer.source(alias) if self.outer else None)

    def resolve(self, path: Sequence[str]) -> Trace | None:
        """A dotted name: a column, with or without its table before it and fields of its own after it."""
        for at in range(min(len(path) - 1, 3)):
            if (source := self.source(path[at])) and not (at and self.names.find(self.fields, path[0])):
                if trace := self.names.find(source.fields, path[at + 1]):
                    return trace
                return source.rest or self.names.find(self.fields, path[0])
        return self._bare(path[0])

    def _bare(self, name: str) -> Trace | None:
        if trace := self.names.find(self.fields, name):
            return trace
        row = self.sources.get(self.names.key(name))
        alias, further = self.names.find(self.aliases, name), self.outer._bare(name) if self.outer else None
        if self.rests:  # one of those sources may have it, and would come first
            return UNKNOWN if alias or further else merged([*self.rests, *([row.values] if row else ())])
        return alias or (row.values if row else further)
