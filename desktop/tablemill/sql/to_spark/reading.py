"""Reads DuckDB SQL with its functions as they were written, and asks DuckDB what its names and values are."""

import re
from collections.abc import Iterable, Sequence
from typing import ClassVar, cast

import duckdb
import sqlglot
from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.errors import ErrorLevel, ParseError, SqlglotError
from sqlglot.generators.duckdb import DuckDBGenerator
from sqlglot.parsers.duckdb import DuckDBParser

from tablemill.model.errors import SqlError
from tablemill.model.languages import Language
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column
from tablemill.model.variables import PLACEHOLDER, Values
from tablemill.sql.substitution import substitute

VARIABLE_MARK = "\ue000"  # a letter to the parser, which stands for the braces and spaces of a placeholder
_MARKED = re.compile(rf"{VARIABLE_MARK}{{2}}([0-9]+){VARIABLE_MARK}+")


class Untranslatable(SqlError):
    @classmethod
    def of(cls, what: str, node: exp.Expr | None = None, advice: str = "") -> "Untranslatable":
        starts = (each.meta["start"] for each in (node.walk() if node else ()) if "start" in each.meta)
        return cls(f"{what} has no exact equal in Spark SQL. {advice}".strip(), min(starts, default=None))


class _AsWritten(DuckDB):
    """sqlglot would merge functions whose rules differ. Here each stays an `Anonymous` call with its own name."""

    INDEX_OFFSET = 0

    class Parser(DuckDBParser):
        FUNCTIONS: ClassVar = {}
        EXTRACT_FUNCTIONS: ClassVar = {}
        FUNCTION_PARSERS: ClassVar = {
            name: DuckDBParser.FUNCTION_PARSERS[name]
            for name in "CAST TRY_CAST EXTRACT POSITION SUBSTRING TRIM".split()
        }

    class Generator(DuckDBGenerator):
        MULTI_ARG_DISTINCT = True


def parse(sql: str) -> exp.Expr:
    try:
        return sqlglot.parse_one(sql, read=_AsWritten)
    except ParseError as error:
        near = next((each["highlight"] for each in error.errors), sql[:30])
        raise Untranslatable.of(f'The SQL near "{near}"') from error
    except SqlglotError as error:
        raise Untranslatable.of("This statement") from error


def as_duckdb(node: exp.Expr) -> str:
    return node.sql(_AsWritten, comments=False, unsupported_level=ErrorLevel.IGNORE)


class Binder:
    """An empty copy of a script's tables, in a DuckDB that can reach nothing else."""

    def __init__(self, variables: Values) -> None:
        self._duckdb = duckdb.connect(
            config={"enable_external_access": False, "python_enable_replacements": False, "threads": 1}
        )
        self._variables, self._placeholders = variables, list[str]()
        self.tables: dict[str, tuple[Column, ...]] = {}  # by their names in lower case

    def close(self) -> None:
        self._duckdb.close()

    def marked(self, placeholder: str) -> str:
        """A word of the same length that stands for a placeholder outside quotes."""
        if placeholder not in self._placeholders:
            self._placeholders.append(placeholder)
        number = self._placeholders.index(placeholder)
        return f"{VARIABLE_MARK * 2}{number}{VARIABLE_MARK}".ljust(len(placeholder), VARIABLE_MARK)

    def unmarked(self, sql: str) -> str:
        return _MARKED.sub(lambda found: self._placeholders[int(found[1])], sql)

    def filled(self, sql: str) -> str:
        return substitute(self.unmarked(sql), self._variables, Language.DUCKDB).text

    def key(self, table: str) -> str:
        return PLACEHOLDER.sub(lambda found: self._variables.get(found[1], ""), self.unmarked(table)).lower()

    def put(self, table: str, columns: Iterable[Column]) -> None:
        self.tables[name := self.key(table)] = tuple(columns)
        listed = ", ".join(f"{quote_name(column.name)} {column.type}" for column in self.tables[name])
        self.run(f"CREATE OR REPLACE TABLE {quote_name(name)} ({listed})")

    def drop(self, table: str) -> None:
        if self.tables.pop(name := self.key(table), None):
            self.run(f"DROP TABLE {quote_name(name)}")

    def run(self, sql: str) -> list[tuple[str, ...]]:
        try:
            return self._duckdb.execute(self.filled(sql)).fetchall()
        except duckdb.Error as error:
            raise Untranslatable(re.sub(r"^[\w ]+ Error: ", "", str(error).splitlines()[0])) from error

    def described(self, query: str) -> tuple[Column, ...]:
        return tuple(Column(name, type) for name, type, *_ in self.run(f"DESCRIBE {query}"))

    def columns_of(self, query: exp.Expr) -> tuple[Column, ...]:
        """`query` is part of a statement, whose CTEs and outer tables it may use."""
        return self._described_at(query, as_duckdb(query))

    def selected(self, values: Sequence[exp.Expr], select: exp.Select | None, at: exp.Expr) -> tuple[Column, ...]:
        """The columns that `values` would be in the list of `select`. Without a `select`, they stand `at` a node."""
        query = f"SELECT {', '.join(map(as_duckdb, values))}"
        if select is None:
            return self._described_at(at, query)
        columns = [column for value in values for column in value.find_all(exp.Column)]
        groups = {as_duckdb(c) for c in columns if c.parent_select is select and VARIABLE_MARK not in c.name}
        query += f" {_sources(select)}"
        if groups and not any(value.is_star for value in values):  # so that aggregates may stand beside columns
            query += f" GROUP BY {', '.join(groups)}"
        if (windows := select.args.get("windows")) and any(value.find(exp.Window) for value in values):
            query += f" WINDOW {', '.join(map(as_duckdb, windows))}"
        return self._described_at(select, _under(select.args.get("with_"), None, query))

    def type_of(self, value: exp.Expr) -> Column:
        if isinstance(value, exp.Literal) and value.is_string:
            return Column("", "VARCHAR")
        if isinstance(clause := value.find_ancestor(exp.Qualify, exp.Select), exp.Qualify):  # it may use aliases
            select = cast(exp.Select, clause.parent)
            return self._described_at(select, as_duckdb(select.select(value.copy().as_("_value"))))[-1]
        return self.selected([value], value.parent_select, value)[0]

    def _described_at(self, node: exp.Expr, query: str) -> tuple[Column, ...]:
        """Goes outwards from `node`. The tables of an outer query come into view only if the query needs them."""
        try:
            return self.described(_with_ctes(node, query))
        except Untranslatable:
            if not (outer := node.parent_select) or not outer.args.get("from_"):
                raise
            inner = _with_ctes(node, query, up_to=outer)
            lateral = f"SELECT _inner.* {_sources(outer)}, LATERAL ({inner}) AS _inner"
            return self._described_at(outer, _under(outer.args.get("with_"), None, lateral))


def _sources(select: exp.Select) -> str:
    sources = exp.Select(from_=(from_ := select.args.get("from_")) and from_.copy())
    sources.set("joins", [join.copy() for join in select.args.get("joins") or ()])
    return as_duckdb(sources).removeprefix("SELECT")


def _with_ctes(node: exp.Expr, query: str, up_to: exp.Expr | None = None) -> str:
    own = None
    while node.parent and node.parent is not up_to:
        own = node if isinstance(node, exp.CTE) else own
        if (clause := node.parent.args.get("with_")) is not None:
            query = _under(clause, own if clause is node else None, query)
        node = node.parent
    return query


def _under(clause: exp.With | None, own: exp.Expr | None, query: str) -> str:
    """The query under those CTEs of a WITH that it can see, if it stands in the CTE `own`."""
    is_recursive = bool(clause and clause.recursive)
    ctes = clause.expressions[: (own.index or 0) + is_recursive if own else None] if clause else []
    return f"WITH {'RECURSIVE ' * is_recursive}{', '.join(map(as_duckdb, ctes))} FROM ({query})" if ctes else query
