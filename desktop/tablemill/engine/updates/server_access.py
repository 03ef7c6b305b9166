"""Which tables on a server a transformation reads and writes, as far as that shows without asking the server."""

import re
from collections.abc import Set
from typing import NamedTuple

from tablemill.dialects.server.statements import changed_elsewhere, server_statements
from tablemill.model.transfers import Source
from tablemill.model.transformation import Transformation
from tablemill.sql.plan.statements import created_tables, words_in


class ServerAccess(NamedTuple):
    """Names are in lower case. A table is its schema, which is empty for the account's own, and its name."""

    connection: str
    reads: frozenset[tuple[str, str]]  # by its mappings
    writes: frozenset[tuple[str, str]]
    words: frozenset[str]  # all in its code and mappings that may name a table on a server
    may_write: frozenset[str]  # the names of `writes`, and those that its SQL changes with their schema

    @classmethod
    def of(cls, document: Transformation) -> "ServerAccess":
        scripts, language = [code.script for _, _, code in document.enabled_codes()], document.language
        reads = frozenset((m.schema.lower(), m.source.lower()) for m in document.server_inputs)
        writes = frozenset((m.schema.lower(), m.destination.lower()) for m in document.server_outputs)
        checks = [text for m in document.server_outputs for check in m.checks for text in (check.table, check.sql)]
        own = [*created_tables(scripts, language), *(m.destination for m in document.inputs)]
        dotted = {word for script in scripts for word in re.findall(r"\.\W?(\w+)", script.lower())}
        words = {word for text in (*scripts, *checks) for word in words_in(text, language)}
        words = words - set(map(str.lower, own)) | dotted | {name for _, name in reads}
        statements = (each for script in scripts if language.is_sql for each in server_statements(script, language))
        changed = {name.lower() for statement in statements for name in changed_elsewhere(statement)}
        changed |= {name for _, name in writes}
        return cls(document.connection.lower(), reads, writes, frozenset(words), frozenset(changed))

    def needs(self, other: "ServerAccess") -> bool:
        """Whether it is sure to read what the other makes."""
        return self.connection == other.connection and not other.writes.isdisjoint(self.reads - self.writes)

    def may_need(self, other: "ServerAccess") -> bool:
        """Two connections may lead to one server, and a schema may be spelled out or not, so only names count."""
        return any(_is_among(name, self.words) for name in other.may_write - self.may_write)

    def may_feed(self, source: Source) -> bool:
        """Whether a table that is loaded from there may hold what it writes."""
        words = set(re.findall(r"\w+", f"{source.table} {source.query}".lower()))
        return any(_is_among(name, words) for name in self.may_write)


def _is_among(table: str, words: Set[str]) -> bool:
    return set(re.findall(r"\w+", table)) <= words
