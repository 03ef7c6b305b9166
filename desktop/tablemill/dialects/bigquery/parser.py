"""BigQuery's own grammar."""

import re

from msgspec.structs import replace

from tablemill.dialects.bigquery.pipes import Pipeline, whole_rows
from tablemill.dialects.syntax import commands, tree, types
from tablemill.dialects.syntax.tokens import TokenKind
from tablemill.dialects.syntax.tree import (
    Call,
    Cast,
    Item,
    Literal,
    Name,
    Node,
    Ordering,
    Source,
)
from tablemill.dialects.syntax.types import Kind, Type
from tablemill.dialects.warehouse.parser import CONTROLS, ESCAPE, OPERATORS, UNITS, Parser, coded_character
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.model.errors import SqlError

_STRING = re.compile(r"""([rRbB]*)('{3}|"{3}|'|")((?:\\.|[^\\])*?)\2""", re.DOTALL)
_ESCAPE = re.compile(ESCAPE % "|X[0-9a-fA-F]{2}|U[0-9a-fA-F]{8}", re.DOTALL)
_ESCAPED = CONTROLS | {"a": "\a", "v": "\v"} | {same: same for same in "\\?\"'`"}
_PLAIN_ESCAPES = re.compile(r"(?:[^\\]|\\\W|\\$)*+")
_NAME_MODES = ("FULL OUTER", "LEFT OUTER", "FULL", "LEFT", "OUTER", "INNER")  # which columns BY NAME keeps


class BigQueryParser(Parser):
    operators = OPERATORS | {"|": 5, "^": 6, "&": 7, "<<": 8, ">>": 8, "||": 10}
    refused_types = dict.fromkeys(["BIGNUMERIC", "BIGDECIMAL"], "DuckDB holds at most 38 digits. Use NUMERIC.")
    safe_cast = "SAFE_CAST"
    merge_cases = ("MATCHED", "NOT MATCHED BY SOURCE", "NOT MATCHED BY TARGET", "NOT MATCHED")
    table_type_brackets = "<>"

    def name(self, any_word: bool = False) -> str:
        if self.peek().kind is TokenKind.QUOTED_NAME and not _PLAIN_ESCAPES.fullmatch(self.peek().text):
            raise unsupported("An escape sequence in a name", "Write the character itself.", self.at)
        return super().name(any_word)

    def path(self) -> tuple[str, ...]:
        """One pair of quotes may hold several parts."""
        return tuple(part for name in super().path() for part in name.split("."))

    def table_name(self) -> Name:
        at = self.at
        if self.sees("REGION -"):  # before INFORMATION_SCHEMA, where the place makes no difference
            while self.take().word != ".":
                pass
            return Name(at, ("region-any", *self.path()))
        while self.word(1) == "-":  # a project's name, which Storage does not have
            self.take()
            self.take()
            if self.peek().kind is TokenKind.NUMBER and self.peek().text.endswith("."):
                self.take()
        return Name(at, self.path())

    def unquote(self, string: str) -> tuple[Kind, str] | None:
        match = _STRING.fullmatch(string)
        if not match or (len(match[2]) == 1 and "\n" in match[3]):
            return None
        prefix = match[1].lower()
        text = match[3].encode().decode("latin-1") if "b" in prefix else match[3]
        if "r" not in prefix:
            text = _ESCAPE.sub(lambda escape: coded_character(escape) or _ESCAPED[escape["other"]], text)
        return (Kind.BINARY, text.encode("latin-1").hex()) if "b" in prefix else (Kind.TEXT, text)

    def type(self) -> Type:
        if self.accept("ARRAY <"):
            element = self.type()
            self.expect(">")
            return types.list_of(element)
        if self.accept("STRUCT"):
            return Type(Kind.STRUCT, members=self.enclosed_list(self._field, "<>"))
        return super().type()

    def _field(self) -> tuple[str, Type]:
        is_named = self.peek(1).kind is TokenKind.WORD
        field = (self.name() if is_named else "", self.type())
        self.accept("NOT NULL")
        if self.accept("OPTIONS"):
            self.skip_settings()
        return field

    def decimal_type(self, precision: int, scale: int) -> Type | None:
        return Type(Kind.DECIMAL, precision, scale) if scale <= types.NUMERIC.scale else None

    # Expressions

    def subscript(self, at: int, node: Node, way: str = "") -> Node:
        if self.word(1) == "(":
            way = self.accept("OFFSET", "ORDINAL", "SAFE_OFFSET", "SAFE_ORDINAL")
        return super().subscript(at, node, way)

    def predicate(self, at: int, left: Node) -> Node:
        if self.accept("IN UNNEST"):
            return Call(at, "IN UNNEST", (left, self.enclosed(self.expression)))
        return super().predicate(at, left)

    def like(self, at: int, left: Node, word: str, quantifier: str) -> Node:
        if quantifier and self.accept("UNNEST"):
            return Call(at, f"{word} UNNEST {quantifier}", (left, self.enclosed(self.expression)))
        return super().like(at, left, word, quantifier)

    def own_operand(self, at: int) -> Node | None:
        if self.accept("INTERVAL"):
            amount, unit = self.expression(), self.accept(*UNITS)
            unit += f" TO {self.expect(*UNITS)}" if self.accept("TO") else ""
            return tree.Interval(at, amount, unit or None)
        if self.peek(1).kind is TokenKind.STRING and self.accept("JSON"):
            return Call(at, "PARSE_JSON", (self.string(),))
        if self._sees_variables() and self.accept("WITH"):
            return self.enclosed(self._with_variables)
        return self._constructor(at) if self.word() in ("ARRAY", "STRUCT") else None

    def _sees_variables(self, ahead: int = 0) -> bool:
        return self.word(ahead) == "WITH" and self.word(ahead + 1) == "("

    def _with_variables(self) -> Node:
        """In WITH(name AS value, result), all that follows a name is a function of it."""
        if self.word(1) != "AS":
            return self.expression()
        at, name, _, value, _ = self.at, self.name(), self.take(), self.expression(), self.expect(",")
        return Call(at, "WITH (...)", (value, tree.Lambda(at, ((name, None),), self._with_variables())))

    def _constructor(self, at: int) -> Node:
        type = self.type() if self.word(1) == "<" else None
        kind = type.kind if type else Kind.STRUCT if self.take().word == "STRUCT" else Kind.LIST
        if kind is Kind.STRUCT:
            node: Node = tree.Struct(at, self.enclosed_list(self.item))
        elif self.word() == "(":
            node = tree.Subquery(at, self.enclosed(self.query), "ARRAY")
        else:
            node = Call(at, "[...]", self.enclosed_list(self.expression, "[]"))
        return Cast(at, node, type) if type else node

    def end_cast(self, cast: Cast) -> Cast:
        if self.peek(-1).text == ")":
            raise SqlError("BigQuery's CAST takes a type without a size. Use ROUND or LEFT.", cast.at)
        format = self.expression() if self.accept("FORMAT") else None
        zone = self.expression() if format and self.accept("AT TIME ZONE") else None
        return super().end_cast(replace(cast, format=format, zone=zone))

    def end_call(self, call: Call) -> Call:
        extreme = self.accept("HAVING MAX", "HAVING MIN")
        having = Ordering(self.expression(), extreme == "HAVING MAX", False) if extreme else None
        order, limit = self.order_by(), self.expression() if self.accept("LIMIT") else None
        self.expect(")")
        name = call.name.removeprefix("SAFE.")
        return replace(call, name=name, safe=name != call.name, having=having, order=order, limit=limit)

    def star(self, at: int, of: Node | None) -> tree.Star:
        excluded = self.enclosed_list(self.name) if self.word(1) == "(" and self.accept("EXCEPT") else ()
        return tree.Star(at, of, None, excluded, self.enclosed_list(self.item) if self.accept("REPLACE") else ())

    # Queries

    def sees_query(self, ahead: int = 0) -> bool:
        return self.word(ahead) == "FROM" or (super().sees_query(ahead) and not self._sees_variables(ahead))

    def query(self) -> tree.Query:
        query = super().query()
        return Pipeline(self, query).read() if self.word() == "|>" else query

    def query_term(self) -> Node:
        at = self.at
        if self.accept("FROM"):
            return whole_rows(at, self.sources())
        term = super().query_term()
        is_named = isinstance(term, tree.Query) and self.word(2) == "|>" and self.accept("AS")
        return whole_rows(at, Source(at, term, self.name())) if is_named else term

    def set_operation(self) -> tree.SetOperation:
        operation = super().set_operation()
        is_listed = operation.by_name and self.accept("ON" if self.word(-1) == "NAME" else "BY")
        return replace(operation, columns=self.enclosed_list(self.name)) if is_listed else operation

    def set_verb(self) -> str:
        mode = next(filter(self.sees, _NAME_MODES), "")
        return self.word(len(mode.split()))

    def set_operator(self) -> tuple[int, str, str]:
        mode = self.accept(*_NAME_MODES).replace("OUTER", "FULL").partition(" ")[0]
        at, verb = self.at, self.take().word.replace("MINUS", "EXCEPT")
        keeps_all = self.expect("DISTINCT", *["ALL"] * (verb == "UNION")) == "ALL"
        matching = (self.expect if mode else self.accept)("BY NAME", "STRICT CORRESPONDING", "CORRESPONDING")
        by_name = matching and (mode or ("INNER" if matching == "CORRESPONDING" else "STRICT"))
        return at, "UNION ALL" if keeps_all else verb, by_name

    def packing(self) -> str | None:
        return self.expect("STRUCT", "VALUE") if self.accept("AS") else None

    def after_alias(self, source: Source) -> Source:
        if self.accept("WITH OFFSET"):
            source = replace(source, offset_alias=self.alias() or "offset")
        if self.accept("TABLESAMPLE"):
            size, _, _ = self.sample_size(), self.expect("PERCENT"), self.expect(")")
            source = replace(source, sample=tree.Sample(size, is_count=False))
        return source

    # Statements

    def function_body(self, is_table: bool) -> Node:
        return self.query() if is_table else self.enclosed(self.expression)

    def parameter(self) -> commands.ColumnDefinition:
        mode = self.accept("IN", "OUT", "INOUT") if self.word(2) not in (",", ")", "<", "(") else ""
        return replace(self.column(), mode=mode or "IN")

    def procedure(self, head: commands.Create, parameters: tuple[commands.ColumnDefinition, ...]) -> Node:
        while self.accept("WITH CONNECTION", "OPTIONS"):
            self.skip_group()
        self.refuse_language("procedure")
        at, _ = self.at, self.expect("BEGIN")
        return commands.CreateProcedure(head.at, head.name, head.if_exists, parameters, None, self.block(at, ()))

    def where(self) -> Node | None:
        if self.word() != "WHERE":
            raise SqlError("BigQuery needs a WHERE clause here. Write WHERE TRUE for all rows.", self.at)
        return super().where()

    def merged_row(self) -> tuple[Node, ...] | None:
        return None if self.accept("ROW") else super().merged_row()

    def statement(self, at: int, label: str | None = None) -> Node:
        if self.word(1) == ":":
            label, _ = self.name().upper(), self.take()
        return self._assert(at) if self.accept("ASSERT") else super().statement(at, label)

    def _assert(self, at: int) -> Node:
        condition = self.expression()
        message = self.string() if self.accept("AS") else Literal(at, Kind.TEXT, "Assertion failed.")
        return commands.Raise(at, message, condition)

    def handlers(self) -> tuple[commands.Handler, ...]:
        self.expect("WHEN")
        self.expect("ERROR")
        return (self.handler(()),)

    def raised(self) -> Node | None:
        return self.expression() if self.accept("USING MESSAGE =") else None

    def bound_values(self) -> tuple[Item, ...]:
        return self.listed(self.item)
