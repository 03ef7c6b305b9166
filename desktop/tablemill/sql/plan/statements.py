"""What one statement reads, writes and depends on, from its syntax tree."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from functools import lru_cache
from typing import NamedTuple

from tablemill.dialects import dialect_of
from tablemill.dialects.dialect import Dialect
from tablemill.dialects.syntax import commands, tree
from tablemill.dialects.syntax.tokens import TokenKind, code_tokens
from tablemill.dialects.syntax.tree import nodes_in
from tablemill.dialects.syntax.types import Kind
from tablemill.model.languages import Language
from tablemill.sql.plan.parsing import Parsed, parse_code

ANY = "*"  # among the names of tables: the statement may read or write tables that it does not name
OWN_SCHEMAS = {"main", "temp", "_session", "workspace"}  # other names for the staging
INFORMATION_SCHEMA = "information_schema"
_BUCKET = re.compile(r"(in|out)(\.c-|_c_)[\w-]+")  # as either warehouse spells one
_ABOUT_THE_SESSION = (
    commands.Transaction,
    commands.Configure,
    commands.Declare,
    commands.Assign,
    commands.DeclareCursor,
    commands.CreateFunction,
)


class Volatility(IntEnum):
    """How soon the same statement on the same tables may give another result."""

    NEVER = 0
    TOMORROW = 1  # it asks for today's date
    AT_ONCE = 2  # it depends on chance or the time of day, or nobody knows


class Verb(Enum):
    CREATE = auto()  # also for the new name of a table that is renamed
    CHANGE = auto()  # its rows
    ALTER = auto()  # its columns, or what else it is
    RENAME = auto()  # it no longer has this name
    TRUNCATE = auto()
    DROP = auto()


class Write(NamedTuple):
    verb: Verb
    path: tuple[str, ...]  # the table's name as the dialect stores it, after its qualifiers
    offset: int

    @property
    def table(self) -> str:
        return self.path[-1]


@dataclass(frozen=True)
class StatementPlan:
    """It may list too much, but never too little. Names are in lower case, and a Storage table is `bucket.name`."""

    text: str
    start: int  # in its code
    kind: type[tree.Node] = commands.NoEffect  # of its syntax tree
    reads: frozenset[str] = frozenset()  # tables and views
    writes: tuple[Write, ...] = ()
    columns: frozenset[str] = frozenset()  # those that it refers to by name
    volatility: Volatility = Volatility.NEVER
    spelled_tables: frozenset[str] = frozenset()  # full names in its strings, from which a name may be computed
    computes_names: bool = False  # of tables or columns, from values
    changes_session: bool = False  # something beside tables: a variable, a function, a setting, a transaction
    affects_later: bool = False  # any later statement may read what it reads, as with a function or a trigger
    has_open_columns: bool = False  # only the data can tell which columns it gives, as with a PIVOT
    is_ordered: bool = False  # it has an ORDER BY somewhere
    is_grouped: bool = False  # it has a GROUP BY or a DISTINCT somewhere
    fills_new_table: bool = False  # from a query, as CREATE TABLE ... AS does

    @property
    def written(self) -> frozenset[str]:
        return frozenset(write.table.lower() for write in self.writes)

    @property
    def tables(self) -> frozenset[str]:
        """All that it reads or writes."""
        return self.reads | self.written

    @property
    def is_opaque(self) -> bool:
        """It may read or write any table."""
        return ANY in self.reads

    @property
    def is_query(self) -> bool:
        return self.kind is tree.Query and not self.writes

    @property
    def is_script(self) -> bool:
        """It is a whole code with blocks, branches or loops."""
        return self.kind is commands.Block

    @property
    def only_fills_new_table(self) -> bool:
        """Its query could be run anywhere else, since it writes nothing and its columns are fixed."""
        return self.fills_new_table and len(self.writes) == 1 and not (self.changes_session or self.has_open_columns)


@lru_cache(maxsize=16_384)
def plan_code(script: str, language: Language) -> tuple[StatementPlan, ...]:
    dialect = dialect_of(language)
    return tuple(_Planner(parsed, dialect).plan for parsed in parse_code(script, dialect))


def plan_server_code(script: str, language: Language) -> StatementPlan:
    """A code that a server runs may do anything there. It can read no table of Storage but its inputs."""
    writes, words = (Write(Verb.CREATE, (ANY,), 0),), frozenset(words_in(script, language))
    return StatementPlan(script, 0, commands.Unknown, frozenset([ANY]), writes, words, Volatility.AT_ONCE)


def created_tables(scripts: Iterable[str], language: Language = Language.DUCKDB) -> list[str]:
    """The tables and views that exist once the scripts have run, in the order of their making."""
    if not language.is_sql:
        return []
    tables, key = dict[str, str](), dialect_of(language).table_key
    for write in (write for script in scripts for each in plan_code(script, language) for write in each.writes):
        if write.verb in (Verb.DROP, Verb.RENAME):
            tables.pop(key(write.table), None)
        elif write.verb is Verb.CREATE and write.table != ANY:
            tables[key(write.table)] = write.table
    return list(tables.values())


def words_in(text: str, language: Language) -> set[str]:
    """All that may be a name in a text that has no syntax tree, strings included and comments not."""
    return {word for token in code_tokens(text, language) for word in re.findall(r"\w+", token.text.lower())}


class _Planner:
    """Visits every node of a statement once."""

    def __init__(self, parsed: Parsed, dialect: Dialect) -> None:
        self._parsed, self._dialect = parsed, dialect
        self._reads, self._columns, self._spelled = set[str](), set[str](), set[str]()
        self._writes: list[Write] = []
        self._procedures: set[str] = set()  # those that it defines, so that their statements are part of it
        self._volatility = Volatility.NEVER
        self._changes_session = self._affects_later = self._has_open_columns = self._is_ordered = False
        self._computes_names = self._is_grouped = False
        waiting = [(parsed.node, frozenset[str]())]  # each with the names of the CTEs that it sees
        while waiting:
            waiting += reversed(list(self._visit(*waiting.pop())))

    @property
    def plan(self) -> StatementPlan:
        start, text, node, _ = self._parsed
        return StatementPlan(
            text,
            start,
            type(node),
            frozenset(self._reads),
            tuple(self._writes),
            frozenset(self._columns),
            self._volatility,
            frozenset(self._spelled),
            self._computes_names,
            self._changes_session,
            self._affects_later,
            self._has_open_columns,
            self._is_ordered,
            self._is_grouped,
            isinstance(node, commands.CreateTable) and node.query is not None and node.with_rows,
        )

    def _visit(self, node: tree.Node, ctes: frozenset[str]) -> Iterator[tuple[tree.Node, frozenset[str]]]:
        """Notes what the node itself does, and yields the nodes that are left to visit."""
        tables = list(self._tables_of(node, ctes))
        self._note(node)
        self._computes_names |= any(isinstance(name, tree.Name) and name.computed for name in (node, *tables))
        if isinstance(node, tree.Query):
            for cte in node.ctes:  # one that names itself counts as reading a table of its name too
                yield cte.query, ctes
                ctes |= {self._dialect.column_key(cte.name)}
        for part in self._executed(node) if isinstance(node, commands.Execute) else ():
            yield part, ctes
        for part in nodes_in(node):
            if not any(part is name for name in tables) and not isinstance(part, tree.Cte):
                yield part, ctes
        yield from ((name.computed, ctes) for name in tables if name.computed)

    def _tables_of(self, node: tree.Node, ctes: frozenset[str]) -> Iterator[tree.Name]:
        """Notes the tables that the node itself reads or writes, and yields their names."""
        match node:
            case tree.Source(of=tree.Name() as name) if not self._dialect.is_native and _is_catalog(name):
                self._look_at_catalog(name)
                yield name
            case tree.Source(of=tree.Name() as name):
                is_cte = len(name.parts) == 1 and self._dialect.column_key(name.parts[0]) in ctes
                yield name if is_cte and not name.computed else self._read(name)
            case commands.CreateTable() | commands.CreateView():
                yield self._write(Verb.CREATE, node.name)
                if isinstance(node, commands.CreateTable) and node.model:
                    yield self._read(node.model)
            case commands.Invalid(creates=tree.Name() as name):
                yield self._write(Verb.CREATE, name)
            case commands.Unknown():
                yield from map(self._read, node.reads)
                for verb, names in (Verb.CHANGE, node.changes), (Verb.DROP, node.drops), (Verb.CREATE, node.creates):
                    yield from (self._write(verb, name) for name in names)
            case commands.Drop(kind="TABLE" | "VIEW"):
                yield self._write(Verb.DROP, node.name)
            case commands.Truncate():
                yield self._write(Verb.TRUNCATE, node.name)
            case commands.AlterTable():
                is_renamed = any(each.verb == "RENAME TO" for each in node.alterations)
                yield self._write(Verb.RENAME if is_renamed else Verb.ALTER, node.name)
            case commands.Alteration(subject=tree.Name() as name):
                yield self._write(Verb.CREATE if node.verb == "RENAME TO" else Verb.ALTER, name)
            case commands.Housekeeping(table=tree.Name() as name):
                yield self._write(Verb.ALTER, name)
            case commands.Insert():
                yield self._write(Verb.CHANGE, node.table)
            case commands.InsertSeveral():
                yield from (self._write(Verb.CHANGE, target.table) for target in node.targets)
            case commands.Update() | commands.Delete() | commands.Merge() if isinstance(node.target.of, tree.Name):
                self._write(Verb.CHANGE, node.target.of)

    def _note(self, node: tree.Node) -> None:
        self._changes_session |= isinstance(node, (*_ABOUT_THE_SESSION, commands.Drop)) and not self._writes
        self._affects_later |= isinstance(node, commands.CreateFunction | commands.DeclareCursor)
        self._is_grouped |= isinstance(node, tree.Select) and bool(node.group or node.distinct or node.distinct_on)
        match node:
            case tree.Name():
                self._columns.update(part.lower() for part in node.parts)
                if node.computed:
                    self._columns |= words_in(self._parsed.text, self._dialect.language)
            case tree.Star():
                named = (*node.excluded, *(item.alias or "" for item in node.replaced), *dict(node.renamed))
                self._columns.update(name.lower() for name in named)
            case tree.Join():
                self._columns.update(name.lower() for name in node.using)
            case commands.Alteration(subject=commands.ColumnDefinition(name=name)) if node.verb != "ADD":
                self._columns.add(name.lower())
            case tree.Literal(kind=Kind.TEXT) if "." in node.text or "_c_" in node.text:
                self._spelled |= _full_names_in(node.text, self._dialect.language) | self._buckets_in(node.text)
            case commands.CreateProcedure():
                self._procedures.add(".".join(node.name.parts).upper())
            case commands.CallProcedure() if node.call.name not in self._procedures:
                self._write(Verb.CREATE, tree.Name(0, ()))
                self._computes_names = True
            case tree.Call():
                self._is_ordered |= bool(node.order or node.window)
                always_changing = (self._dialect.chance_functions, self._dialect.clock_functions, [tree.CATALOG])
                if any(node.name in names for names in (*always_changing, self._dialect.history_functions)):
                    self._volatility = Volatility.AT_ONCE
                elif node.name in self._dialect.date_functions:
                    self._volatility = max(self._volatility, Volatility.TOMORROW)
            case tree.Source() | tree.Select() if node.sample:
                self._volatility = Volatility.AT_ONCE
            case tree.Query():
                self._is_ordered |= bool(node.order)
            case tree.Pivot():
                self._has_open_columns |= not isinstance(node.values, tuple)
            case commands.Housekeeping():
                self._reach_any_table()
            case (
                commands.Block()
                | commands.CreateSequence()
                | commands.ColumnDefinition(identity=tuple())
                | commands.CreateTable(has_foreign_key=True)
            ):
                self._reach_any_table()
                self._affects_later = True
            case commands.Invalid():
                self._columns |= words_in(self._parsed.text, self._dialect.language)
                self._spelled |= (spelled := _full_names_in(self._parsed.text, self._dialect.language))
                self._reads |= spelled
            case commands.Unknown():
                self._assume_anything()

    def _executed(self, node: commands.Execute) -> list[tree.Node]:
        """The statements of an EXECUTE IMMEDIATE, if they are written out."""
        if isinstance(node.text, tree.Literal):
            return [parsed.node for parsed in parse_code(node.text.text, self._dialect)]
        self._assume_anything()
        return []

    def _assume_anything(self) -> None:
        self._write(Verb.CREATE, tree.Name(0, ()))
        self._volatility, self._affects_later, self._computes_names = Volatility.AT_ONCE, True, True
        self._columns |= words_in(self._parsed.text, self._dialect.language)
        self._spelled |= _full_names_in(self._parsed.text, self._dialect.language)

    def _look_at_catalog(self, view: tree.Name) -> None:
        """The result depends on every table that exists, and on all that is in a bucket which the script names."""
        self._reach_any_table()
        self._volatility = Volatility.AT_ONCE
        self._columns.add(INFORMATION_SCHEMA)
        self._spelled |= self._buckets_in(" ".join(view.parts))

    def _buckets_in(self, text: str) -> set[str]:
        """As `bucket.*`, for a warehouse's INFORMATION_SCHEMA."""
        return set() if self._dialect.is_native else {f"{found[0]}.*" for found in _BUCKET.finditer(text.lower())}

    def _reach_any_table(self) -> None:
        self._reads.add(ANY)
        self._changes_session = True

    def _read(self, name: tree.Name) -> tree.Name:
        self._reads.update([ANY] if name.computed else [], [_key(name.parts)] if name.parts else [])
        return name

    def _write(self, verb: Verb, name: tree.Name) -> tree.Name:
        offset = max(self._parsed.start, self._parsed.shift + name.at)
        self._writes.append(Write(verb, name.parts or (ANY,), offset))
        self._changes_session |= len(name.parts) > 1  # it may be in a schema of the script's own
        if not name.parts:
            self._reach_any_table()
        return name


def _is_catalog(name: tree.Name) -> bool:
    return INFORMATION_SCHEMA in map(str.lower, name.parts[-2:-1])


def _key(path: tuple[str, ...]) -> str:
    is_own = len(path) == 1 or path[-2].lower() in OWN_SCHEMAS
    return ".".join(path[-1:] if is_own else path[-2:]).lower()


def _full_names_in(text: str, language: Language, depth: int = 2) -> set[str]:
    """Each `a.b` in a text, and in the strings that it holds."""
    tokens, names = code_tokens(text, language), set[str]()
    for at, token in enumerate(tokens):
        if token.kind is TokenKind.STRING and depth and "." in token.text:
            names |= _full_names_in(token.text.strip(token.text[-1]), language, depth - 1)
        elif token.name:
            names.add(".".join(token.name.split(".")[-2:]).lower())  # BigQuery quotes a dotted name whole
            if at > 1 and tokens[at - 1].word == "." and (owner := tokens[at - 2].name):
                names.add(f"{owner}.{token.name}".lower())
    return {name for name in names if "." in name}
