"""Translates a script statement by statement, and follows the tables that it makes."""

import re
from collections.abc import Iterable, Mapping

from sqlglot import exp
from sqlglot.errors import SqlglotError

from tablemill.dialects.abort import ABORT_VARIABLE
from tablemill.dialects.syntax.statements import Statement, split_statements
from tablemill.dialects.syntax.tokens import TokenKind, tokenize
from tablemill.model.languages import Language
from tablemill.model.names import one_line, unused_name
from tablemill.model.tables import Column
from tablemill.model.variables import PLACEHOLDER, Values
from tablemill.sql.editor.formatting import format_sql
from tablemill.sql.to_spark.reading import VARIABLE_MARK, Binder, Untranslatable, as_duckdb, parse
from tablemill.sql.to_spark.rewrites import Macro, as_query, inline_macros, name_columns, plain_query
from tablemill.sql.to_spark.values import quoted, spark_type
from tablemill.sql.to_spark.writer import SparkWriter

_PLAIN_VALUES = re.compile(r"""(\s*(-?[0-9.]+|\w+|'[^'\\]*')\s*(,|$))+""")  # which mean the same in both dialects
_MACRO = re.compile(r"CREATE (OR REPLACE )?(TEMP |TEMPORARY )?(MACRO|FUNCTION) ")
_OPENINGS = set("CREATE INSERT UPDATE DELETE ALTER DROP SET SELECT FROM WITH (".split())


class Translator:
    """`tables` are those that the script starts with. `value_sets` hold its variables, the defaults first."""

    def __init__(self, tables: Mapping[str, Iterable[Column]], *value_sets: Values) -> None:
        self._value_sets, self._binder = value_sets, Binder(value_sets[0] if value_sets else {})
        self._macros: dict[str, Macro] = {}
        self._views: set[str] = set()
        self.notes: set[str] = set()  # about what will behave otherwise from now on
        for name, columns in tables.items():
            self._binder.put(name, columns)

    def columns(self, table: str) -> tuple[Column, ...]:
        """Of a table that the SQL so far has made, with the types that it has in DuckDB."""
        return self._binder.tables[self._binder.key(table)]

    def close(self) -> None:
        self._binder.close()

    def translate(self, script: str) -> str:
        """The comments between its statements stay. The offset of an `Untranslatable` counts from its start."""
        marked, parts, done = self._with_marks(script), [], 0
        for statement in split_statements(marked):
            try:
                sql = self._binder.unmarked(format_sql(self._statement(statement), Language.SPARK)).rstrip()
            except Untranslatable as refusal:
                refusal.offset = statement.start + (refusal.offset or 0)
                raise
            except (SqlglotError, RecursionError) as error:
                raise Untranslatable("This statement has no exact equal in Spark SQL.", statement.start) from error
            parts += [marked[done : statement.start], sql]
            done = statement.tokens[-1].end
            done += marked.startswith(";", done) and sql.startswith("--")
        return "".join(parts) + marked[done:]

    def _with_marks(self, script: str) -> str:
        """Makes the placeholders that stand outside quotes into words."""
        if VARIABLE_MARK in script:
            raise Untranslatable(
                f"The character U+{ord(VARIABLE_MARK):X} cannot be translated.", script.index(VARIABLE_MARK)
            )
        braces = {token.start for token in tokenize(script) if token.kind is TokenKind.SYMBOL}

        def mark(found: re.Match[str]) -> str:
            if found.start() not in braces:
                return found[0]
            if not all(_PLAIN_VALUES.fullmatch(values.get(found[1], "0")) for values in self._value_sets):
                message = f'The variable "{found[1]}" holds SQL, which would not be translated. Write it into the code.'
                raise Untranslatable(message, found.start())
            return self._binder.marked(found[0])

        return PLACEHOLDER.sub(mark, script)

    def _statement(self, statement: Statement) -> str:
        words = [token.word for token in statement.tokens]
        if opening := _MACRO.match(" ".join(words)):
            return self._macro(statement, len(opening[0].split()))
        if words[0] not in _OPENINGS:
            raise Untranslatable.of(words[0])
        match tree := parse(statement.text):
            case exp.Create() if tree.kind in ("TABLE", "VIEW"):
                return self._create(tree, statement)
            case exp.Insert() if not (tree.args.get("conflict") or tree.args.get("alternative") or tree.ctes):
                return self._insert(tree)
            case exp.Update() | exp.Delete() | exp.Alter():
                return self._remade(tree)
            case exp.Drop() if tree.kind in ("TABLE", "VIEW"):
                return ";\n".join(self._drop(table) for table in tree.args["tables"])
            case exp.Set() if (found := tree.find(exp.EQ)) and found.this.name.upper() == ABORT_VARIABLE:
                return f"SET VARIABLE {ABORT_VARIABLE} = {self._written(found.expression, tree)}"
            case exp.Query():
                return self._written(tree, tree)
        raise Untranslatable.of(" ".join(words[:2]))

    def _written(self, node: exp.Expr, statement: exp.Expr, names: Iterable[str] = ()) -> str:
        inline_macros(node, self._macros)
        self.notes |= plain_query(node, self._binder)
        if names:
            name_columns(node, list(names), self._binder)
        return SparkWriter(self._binder, statement).sql(node)

    def _macro(self, statement: Statement, name_at: int) -> str:
        body = _after_as(statement)
        heading = parse(statement.text[statement.tokens[name_at].start - statement.start : -len(body)].rstrip()[:-2])
        parameters = {each.name.lower(): each.args.get("expression") for each in heading.expressions}
        if body.split()[0].upper() == "TABLE":
            raise Untranslatable.of("A macro that gives a table")
        self._binder.run(statement.text)
        self._macros[heading.name.lower()] = Macro(parameters, parse(body))
        return f"-- The macro {one_line(heading.name)} is written out where it is used."

    def _create(self, tree: exp.Create, statement: Statement) -> str:
        table, listed = _table_of(tree.this), tree.this.expressions
        key, name = self._binder.key(table.name), SparkWriter(self._binder, tree).sql(table)
        if key in self._binder.tables and tree.args.get("exists"):
            return f"-- {one_line(name)} exists already."
        if tree.expression:
            columns = list(self._binder.described(_after_as(statement)))
            columns[: len(listed)] = (Column(new.name, c.type) for new, c in zip(listed, columns, strict=False))
            if len({column.name.lower() for column in columns}) < len(columns):
                raise Untranslatable.of("A table with two columns of one name", table, "Rename one of them.")
            rest = f"AS {self._written(tree.expression.unnest(), tree, [column.name for column in columns])}"
        else:
            if any(not isinstance(each, exp.ColumnDef) or each.constraints for each in listed):
                raise Untranslatable.of("A table with a key, a default or a constraint", table)
            types = self._binder.described(f"SELECT {', '.join(f'NULL::{as_duckdb(each.kind)}' for each in listed)}")
            columns = [Column(each.name, column.type) for each, column in zip(listed, types, strict=True)]
            rest = f"({', '.join(f'{quoted(column.name)} {spark_type(column.type)}' for column in columns)})"
        sql = f"CREATE {tree.kind} {name} {rest}"
        if key in self._binder.tables:  # Spark cannot replace a table, and the new one may read the old
            new = quoted(unused_name(f"{key}_new", self._binder.tables, "_"))
            sql = f"CREATE {tree.kind} {new} {rest};\n{self._drop(table)};\nALTER {tree.kind} {new} RENAME TO {name}"
        self._binder.put(table.name, columns)
        self._views = self._views | {key} if tree.kind == "VIEW" else self._views - {key}
        return sql

    def _insert(self, tree: exp.Insert) -> str:
        """Spark would cut a fraction off on its way into a column of whole numbers."""
        table, is_by_name = _table_of(tree.this), bool(tree.args.get("by_name"))
        own = {column.name.lower(): column for column in self._binder.tables.get(self._binder.key(table.name), ())}
        inline_macros(tree, self._macros)
        given = self._binder.columns_of(tree.expression)
        names = [each.name.lower() for each in (given if is_by_name else tree.this.expressions)] or list(own)
        if len(names) != len(given) or not own.keys() >= set(names):
            raise Untranslatable(f"The columns of this INSERT do not fit {table.name}.")
        columns = [own[name] for name in names]
        listed = ", ".join(f"c{at}" for at in range(len(columns)))
        casts = (
            f"c{at}" if new.type == column.type else f"CAST(c{at} AS {column.type})"
            for at, (new, column) in enumerate(zip(given, columns, strict=True))
        )
        if [column.type for column in given] != [column.type for column in columns]:
            converted = parse(f"SELECT {', '.join(casts)} FROM (SELECT 1) AS given({listed})")
            converted.args["from_"].this.set("this", tree.expression.unnest())
            tree.set("expression", converted)
        target = f"{SparkWriter(self._binder, tree).sql(table)} ({', '.join(quoted(each.name) for each in columns)})"
        return f"INSERT INTO {target} {self._written(tree.expression, tree)}"

    def _remade(self, change: exp.Expr) -> str:
        """Spark's tables cannot be changed in place, so a new one takes the place of the old."""
        table = as_duckdb(_table_of(change.this).this)
        if isinstance(rename := change.find(exp.AlterRename), exp.AlterRename):
            script = f"CREATE TABLE {as_duckdb(rename.this)} AS FROM {table}; DROP TABLE {table}"
        else:
            script = f"CREATE OR REPLACE TABLE {table} AS {as_query(change, self._binder)}"
        try:
            return ";\n".join(map(self._statement, split_statements(script)))
        except Untranslatable as refusal:
            refusal.offset = 0  # it counts into a text that the user did not write
            raise

    def _drop(self, table: exp.Table) -> str:
        key, name = self._binder.key(table.name), SparkWriter(self._binder, table).sql(table)
        self._binder.drop(table.name)
        return f"DROP {'VIEW' if key in self._views else 'TABLE'} IF EXISTS {name}"


def _table_of(target: exp.Expr) -> exp.Table:
    return next(target.find_all(exp.Table))


def _after_as(statement: Statement) -> str:
    depth = 0
    for token in statement.tokens:
        depth += (token.word == "(") - (token.word == ")")
        if token.word == "AS" and not depth:
            return statement.text[token.end - statement.start :]
    raise Untranslatable.of("This statement")
