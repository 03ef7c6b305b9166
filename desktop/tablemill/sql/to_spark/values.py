"""An argument of a rule, and how Spark converts it to another type as DuckDB would."""

import re
from collections.abc import Callable
from functools import cached_property

import duckdb
from duckdb.sqltypes import DuckDBPyType
from sqlglot import exp

from tablemill.dialects import dialect_of
from tablemill.model.languages import Language
from tablemill.model.tables import Column, ColumnKind
from tablemill.sql.to_spark.reading import Binder, Untranslatable, as_duckdb
from tablemill.sql.to_spark.rewrites import is_compound

quoted, literal = dialect_of(Language.SPARK).quoted, dialect_of(Language.SPARK).text_literal
MOMENTS = (ColumnKind.DATE, ColumnKind.TIMESTAMP)
_PLAIN_DATE = re.compile(r"'\d{4}-\d\d-\d\d[ \d:.]*'")
_TYPES = {name: name for name in "BOOLEAN TINYINT SMALLINT INTEGER BIGINT FLOAT DOUBLE DATE".split()} | {
    "VARCHAR": "STRING",
    "BLOB": "BINARY",
    "TIMESTAMP": "TIMESTAMP_NTZ",
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMP",
    "UTINYINT": "SMALLINT",
    "USMALLINT": "INTEGER",
    "UINTEGER": "BIGINT",
    "UBIGINT": "DECIMAL(20,0)",
    "HUGEINT": "DECIMAL(38,0)",
}


def spark_type(type: DuckDBPyType | str) -> str:
    type = duckdb.sqltype(type) if isinstance(type, str) else type
    if type.id == "list":
        return f"ARRAY<{spark_type(type.child)}>"
    if type.id == "struct":
        fields = (f"{quoted(name)}: {spark_type(str(each))}" for name, each in type.children)
        return f"STRUCT<{', '.join(fields)}>"
    if type.id != "decimal" and str(type) not in _TYPES:
        raise Untranslatable.of(f"The type {type}")
    return _TYPES.get(str(type), str(type))


class Value:
    """As a text, it is its Spark SQL, which may stand beside any operator."""

    def __init__(self, node: exp.Expr, write: Callable[[exp.Expr], str], binder: Binder) -> None:
        self.node, self._write, self._binder = node, write, binder

    def __str__(self) -> str:
        return f"({self.bare})" if is_compound(self.node) and not self.node.is_number else self.bare

    @cached_property
    def bare(self) -> str:
        return self._write(self.node)

    @cached_property
    def column(self) -> Column:
        """Its type in DuckDB."""
        return self._binder.type_of(self.node)

    @property
    def kind(self) -> ColumnKind:
        return self.column.kind

    @property
    def integer(self) -> int | None:
        """Its value, if it is written as a whole number."""
        return int(self.node.to_py()) if self.node.is_int else None

    @property
    def constant(self) -> str:
        """Its value, which must be written as a text."""
        if not (self.node.is_string or isinstance(self.node, exp.RawString | exp.ByteString)):
            raise Untranslatable.of(
                f"{self._binder.unmarked(as_duckdb(self.node))} here", self.node, "Write it as a text."
            )
        return self.node.name

    @property
    def double(self) -> str:
        return str(self) if self.column.type == "DOUBLE" else f"CAST({self.bare} AS DOUBLE)"

    @property
    def as_int(self) -> str:
        return self.bare if self.integer is not None else f"CAST({self.bare} AS INT)"

    @property
    def moment(self) -> str:
        """A date as a timestamp."""
        return str(self) if self.kind is ColumnKind.TIMESTAMP else f"CAST({self.bare} AS TIMESTAMP_NTZ)"

    @property
    def text(self) -> str:
        if self.kind is ColumnKind.TEXT or isinstance(self.node, exp.Null):
            return str(self)
        if self.kind is ColumnKind.FLOAT:
            return _float_as_text(self.double if self.column.type == "DOUBLE" else f"DOUBLE(STRING({self.bare}))")
        if self.kind in (ColumnKind.NESTED, ColumnKind.TIME, ColumnKind.OTHER):
            raise Untranslatable.of(f"{self.column.type} as text", self.node)
        text = f"CAST({self.bare} AS STRING)"
        return f"concat({text}, '+00')" if self.column.type.endswith("ZONE") else text

    def cast(self, to: Column, verb: str = "CAST") -> str:
        """Spark cuts fractions off where DuckDB rounds, and takes more texts for dates."""
        sql, type = self.bare, spark_type(to.type)
        if to.kind is ColumnKind.TEXT and not isinstance(self.node, exp.Null):
            return self.text
        if to.kind is ColumnKind.NESTED and self.column.type != to.type and not isinstance(self.node, exp.Null):
            raise Untranslatable.of(f"A cast to {to.type}", self.node)
        if to.type.startswith("DECIMAL"):
            if self.kind is ColumnKind.FLOAT:
                sql = self.rounded(re.findall(r"\d+", to.type)[1])
        elif to.kind is ColumnKind.INTEGER:
            sql = {
                ColumnKind.FLOAT: f"bround({sql})",
                ColumnKind.DECIMAL: f"round({sql})",
                ColumnKind.TEXT: f"round({verb}({sql} AS DECIMAL(38,18)))",
            }.get(self.kind, sql)
        elif to.kind is ColumnKind.FLOAT and self.kind is ColumnKind.TEXT:
            sql = f"regexp_replace({sql}, '[0-9.][dDfF] *$', '$0 (no number)')"  # Java reads 12d as 12
        elif to.kind in MOMENTS and self.kind is ColumnKind.TEXT and not _PLAIN_DATE.fullmatch(sql):
            sql = f"regexp_replace(replace({sql}, '/', '-'), '^ *[0-9]+(-[0-9]+)? *$', '$0 (no day)')"
        return f"{verb}({sql} AS {type})"

    def rounded(self, places: object) -> str:
        """A float rounded by its binary value. Spark's own round goes by its decimal digits."""
        if str(places) == "0":
            return f"round({self.bare})"
        if str(places).isdigit():
            return f"(round({self} * 1e{places}) / 1e{places})"
        return f"(round({self} * pow(10, {places})) / pow(10, {places}))"


def _float_as_text(number: str) -> str:
    """Java turns to an exponent sooner, and spells it otherwise."""
    plain = f"regexp_replace(STRING(CAST({number} AS DECIMAL(38,21))), '([.][0-9]+?)0*$', '$1')"
    other = f"lower(STRING({number}))"
    for pattern, replacement in (("[.]0(?=e)|inity", ""), ("e(?!-)", "e+"), ("e-(?=.$)", "e-0")):
        other = f"regexp_replace({other}, '{pattern}', '{replacement}')"
    return f"CASE WHEN abs({number}) >= 1e-4 AND abs({number}) < 1e16 THEN {plain} ELSE {other} END"
