"""Where each table of a dbt project is in Storage and in the script, and compiled SQL with those names in it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from tablemill.dialects import dialect_of
from tablemill.dialects.syntax.tokens import Token, code_tokens
from tablemill.interop.dbt.importing.manifest import Node
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.names import BucketId, TableId, table_name_from, unused_name
from tablemill.sql.editor.keywords import has_alias

_PRECEDENCE = ("model", "snapshot", "seed", "source")  # for a name, and for a table that two of them stand for
_FILE = ("dbt", "file")  # opens the path that stands for a source which is read from a file


class _Mention(NamedTuple):
    start: int
    end: int
    node_id: str
    alias: str  # by which the query knows the table, unless it gives it one itself


class Names:
    """All by the ids of nodes."""

    def __init__(self, nodes: Iterable[Node], language: Language, bucket: str) -> None:
        self._language, self._dialect = language, dialect_of(language)
        self._by_path: dict[tuple[str, ...], str] = {}
        self._external: dict[str, str] = {}  # the SQL that reads a source from a file, with a path to stand for it
        self.table_ids: dict[str, TableId] = {}
        self.same_as: dict[str, str] = {}  # a source may be a seed or a model under another name
        self.staged: dict[str, str] = {}
        nodes = list(nodes)
        tables = [n for n in nodes if n.relation_name and (n.is_built or n.resource_type in ("seed", "source"))]
        tables.sort(key=lambda node: (_PRECEDENCE.index(node.resource_type), node.unique_id))
        for node in tables:
            self._locate(node, bucket)
        hidden = defaultdict[str, set[str]](set)  # the names that a CTE takes in some query that reads the table
        for node in nodes:
            ctes = _cte_names(code_tokens(node.sql, language))
            for id in self.read_by(node.sql):
                hidden[id] |= ctes
        for node in (node for node in tables if node.unique_id in self.table_ids):
            name, taken = _plain(node.title), [*self.staged.values(), *hidden[node.unique_id]]
            if unused_name(name, taken) != name:
                name = unused_name(_plain(f"{node.source_name or node.resource_type}_{name}"), taken, "_")
            self.staged[node.unique_id] = self._dialect.stored_name(name, is_quoted=False)

    def read_by(self, sql: str) -> list[str]:
        return list(dict.fromkeys(each.node_id for each in self._mentions(self._without_files(sql))))

    def in_script(self, sql: str) -> str:
        return self._respelled(sql, lambda id: self.spelled(self.staged[id]))

    def in_check(self, sql: str, outputs: Iterable[str]) -> str:
        """A check knows the outputs by their names in the script, and other tables by those in Storage."""
        own = set(outputs)

        def spell(id: str) -> str:
            path = [self.staged[id]] if id in own else self._dialect.full_name(self.table_ids[id])
            return ".".join(map(self._dialect.quoted, path))

        return self._respelled(sql, spell)

    def spelled(self, staged: str) -> str:
        """In lower case where that means the same, as dbt's SQL usually is."""
        quoted = self._dialect.quoted(staged)
        return staged.lower() if quoted == staged and self._dialect.folds_names_to_upper else quoted

    def working_table(self, node: Node, suffix: str) -> str:
        name = unused_name(f"{self.staged[node.unique_id]}_{suffix}", self.staged.values(), "_")
        return self.spelled(self._dialect.stored_name(name, is_quoted=False))

    def _locate(self, node: Node, bucket: str) -> None:
        tokens = code_tokens(relation := node.relation_name or "", self._language)
        path = tuple(part for token in tokens if token.word != "." for part in _parts(token))
        if not all(token.name or token.word == "." for token in tokens) or len(path) < 2:
            path = (*_FILE, f"n{len(self._external)}")
            path = tuple(self._external.setdefault(relation, ".".join(path)).split("."))
        if (first := self._by_path.setdefault(path, node.unique_id)) != node.unique_id:
            self.same_as[node.unique_id] = first
            return
        self._by_path.setdefault(path[-2:], node.unique_id)
        own = _source_bucket(node) if node.source_name else BucketId(f"{'out' if node.is_built else 'in'}.c-{bucket}")
        taken = (each.name for each in self.table_ids.values() if each.bucket == own)
        self.table_ids[node.unique_id] = TableId(own, unused_name(table_name_from(node.title), taken, "_"))

    def _without_files(self, sql: str) -> str:
        for relation, path in self._external.items():
            sql = re.sub(rf"(?i)(\b(?:from|join)\s+){re.escape(relation)}", rf"\g<1>{path}", sql)
        return sql

    def _respelled(self, sql: str, spell: Callable[[str], str]) -> str:
        sql, pieces, done = self._without_files(sql), list[str](), 0
        for start, end, node_id, alias in self._mentions(sql):
            name = spell(node_id)
            is_same = alias.strip('"`').lower() in ("", name.rpartition(".")[2].strip('"`').lower())
            pieces += [sql[done:start], name if is_same else f"{name} as {self.spelled(alias)}"]
            done = end
        return "".join([*pieces, sql[done:]])

    def _mentions(self, sql: str) -> Iterator[_Mention]:
        """A table is named with its database, or after FROM or JOIN with its schema alone."""
        tokens = code_tokens(sql, self._language)
        for at, first in enumerate(tokens):
            before, path, last = tokens[at - 1].word if at else "", _parts(first), at
            while path and len(path) < 3 and [each.word for each in tokens[last + 1 : last + 2]] == ["."]:
                path, last = (*path, *(_parts(tokens[last + 2]) if last + 2 < len(tokens) else [""])), last + 2
            id = self._by_path.get(path) if before != "." and (len(path) == 3 or before in ("FROM", "JOIN")) else None
            if id:
                is_named = has_alias(tokens, last) or [each.word for each in tokens[last + 1 : last + 2]] == ["."]
                alias = self._dialect.stored_name((tokens[last].name or "").rpartition(".")[2], not tokens[last].word)
                yield _Mention(first.start, tokens[last].end, id, "" if is_named or path[:2] == _FILE else alias)


def _parts(token: Token) -> tuple[str, ...]:
    """BigQuery may quote a dotted name whole."""
    name = (token.name or "").lower()
    return tuple(name.split(".")) if token.text[0] == "`" else (name,) * bool(name)


def _cte_names(tokens: list[Token]) -> set[str]:
    """It may list too much."""
    around = zip(tokens, tokens[1:], tokens[2:], strict=False)
    return {b.name for a, b, c in around if b.name and a.word in ("WITH", "RECURSIVE", ",") and c.word in ("AS", "(")}


def _plain(name: str) -> str:
    return re.sub(r"\W", "_", name)


def _source_bucket(node: Node) -> BucketId:
    """A project that came from Tablemill has its buckets as schemas."""
    with suppress(InvalidInput):
        if node.schema.startswith(("in.", "out.")):
            return BucketId(node.schema)
    return BucketId(f"in.c-{table_name_from(node.source_name).lstrip('-')}")
