"""Snowflake's own grammar."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from tablemill.dialects.syntax import commands, tree, types
from tablemill.dialects.syntax.tokens import Token, TokenKind
from tablemill.dialects.syntax.tree import (
    Call,
    Cast,
    Item,
    Literal,
    Member,
    Name,
    Node,
    Query,
    Source,
    Subquery,
)
from tablemill.dialects.syntax.types import TEXT, Kind, Type
from tablemill.dialects.warehouse.parser import COMPARISON, CONTROLS, ESCAPE, OPERATORS, UNITS, Parser, coded_character
from tablemill.dialects.warehouse.refusals import placed, unsupported
from tablemill.model.errors import SqlError

_STRING = re.compile(r"'((?:[^'\\]++|\\.|'')*+)'|\$\$(.*)\$\$", re.DOTALL)
_ESCAPE = re.compile("''|" + ESCAPE % "", re.DOTALL)
_MODES = {"IN": "IN", "INPUT": "IN", "OUT": "INOUT", "OUTPUT": "INOUT"}  # Snowflake's OUT starts with the value given
_SKIPS_NULLS = ("STRICT", "RETURNS NULL ON NULL INPUT")
_PROCEDURE_TRAITS = (
    *("NOT NULL", "NULL", "LANGUAGE SQL", "CALLED ON NULL INPUT", "VOLATILE", "IMMUTABLE", "COPY GRANTS", "COMMENT ="),
    *("EXECUTE AS CALLER", "EXECUTE AS OWNER", "EXECUTE AS RESTRICTED CALLER", *_SKIPS_NULLS),
)
_GIVE_RESULTS = ("EXECUTE", "CALL", "SHOW", "INSERT", "UPDATE", "DELETE", "MERGE", "CREATE")  # besides queries
_LOGS = re.compile(r"SYSTEM\$LOG(_(TRACE|DEBUG|INFO|WARN|ERROR|FATAL))?")
_DEFAULT_ERROR_CODE = -20000
_TIGHTEST = max(OPERATORS.values())


class SnowflakeParser(Parser):
    operators = OPERATORS | {"||": 9, "%": 10} | dict.fromkeys(["ILIKE", "RLIKE", "REGEXP"], COMPARISON)
    never_bare_aliases = Parser.never_bare_aliases.union(
        """ASOF CROSS FULL INNER JOIN LATERAL LEFT NATURAL RIGHT USING EXCEPT LIMIT OFFSET FETCH WINDOW WHEN
        MATCH_CONDITION MATCH_RECOGNIZE CASE""".split()
    )
    safe_cast = "TRY_CAST"
    has_natural_joins = mixes_set_operations = True
    enclosed_options = ("OPTIONS", "CLUSTER BY LINEAR", "CLUSTER BY")

    _into: tuple[str, ...] = ()  # the variables that the last SELECT ... INTO named
    _is_connecting = False  # inside CONNECT BY, where alone PRIOR is a keyword

    def table_name(self) -> Name:
        at = self.at
        if self.word(1) == "(" and self.accept("IDENTIFIER"):
            return Name(at, (), self.enclosed(self.expression))
        return super().table_name()

    def unquote(self, string: str) -> tuple[Kind, str] | None:
        def unescaped(escape: re.Match[str]) -> str:
            other = escape["other"] or "'"
            return coded_character(escape) or (CONTROLS | {"0": "\0"}).get(other, other)

        if not (match := _STRING.fullmatch(string)):
            return None
        return Kind.TEXT, match[2] if match[1] is None else _ESCAPE.sub(unescaped, match[1])

    def decimal_type(self, precision: int, scale: int) -> Type:
        return types.number(precision, scale)

    # Expressions

    def suffix(self, at: int, node: Node) -> Node | None:
        if isinstance(node, Name) and self.accept("( + )"):
            return Call(node.at, "(+)", (node,))
        if self.accept("::"):
            return Cast(at, node, self.type())
        if self.peek(1).name is not None and self.accept(":"):
            return Member(self.at, node, str(self.take().name))
        return super().suffix(at, node)

    def compared(self, at: int, left: Node, comparator: str) -> Node:
        if quantifier := self.quantifier():
            return Subquery(at, self.enclosed(self.query), f"{comparator} {quantifier}", left)
        return super().compared(at, left, comparator)

    def predicate(self, at: int, left: Node) -> Node:
        if self.accept("RLIKE", "REGEXP"):
            return Call(at, "RLIKE", (left, self.term()))
        if self.accept("ILIKE"):
            return self.like(at, left, "ILIKE", self.quantifier())
        return super().predicate(at, left)

    def like_escape(self) -> Node | None:
        return self.term() if self.accept("ESCAPE") else None

    def own_operand(self, at: int) -> Node | None:
        if self._is_connecting and self.accept("PRIOR"):
            return Call(at, "PRIOR", (self.expression(_TIGHTEST),))
        if self.accept("CONNECT_BY_ROOT"):
            return Call(at, "CONNECT_BY_ROOT", (self.expression(_TIGHTEST),))
        if self.word() == "{":
            pairs = self.enclosed_list(self._pair, "{}")
            return Call(at, "OBJECT_CONSTRUCT", tuple(node for pair in pairs for node in pair))
        if self.accept("$"):
            is_position = self.peek().kind is TokenKind.NUMBER
            return Name(at, (f"${self.integer()}",)) if is_position else tree.Variable(at, f"${self.name(True)}")
        if self.accept(":"):
            return tree.Variable(at, f"?{self.integer()}" if self.peek().kind is TokenKind.NUMBER else self.name())
        if self.accept("IDENTIFIER"):
            return Name(at, (), self.enclosed(self.expression))
        word = self.accept("INTERVAL", "X") if self.peek(1).kind is TokenKind.STRING else ""
        if word == "X":
            return Call(at, "TO_BINARY", (self.string(),))
        return self._interval(at) if word else None

    def _pair(self) -> tuple[Node, ...]:
        if self.peek().kind is not TokenKind.STRING:
            return (self.item().value,)
        key = self.string()
        self.expect(":")
        return key, self.expression()

    def _interval(self, at: int) -> Node:
        amount, unit = self.string(), self.accept(*UNITS, *(f"{unit}S" for unit in UNITS))
        if self.accept("TO"):
            raise unsupported("An INTERVAL with several parts", "Add the parts one by one.", at)
        return tree.Interval(at, amount, unit or None)

    def end_call(self, call: Call) -> Call:
        self.expect(")")
        if self.accept("WITHIN GROUP"):
            call = replace(call, order=self.enclosed(self.order_by))
        if call.name == "NTH_VALUE" and self.accept("FROM FIRST", "FROM LAST") == "FROM LAST":
            call = replace(call, name="NTH_VALUE FROM LAST")
        return self.null_treatment(call)

    def lambda_function(self, at: int) -> tree.Lambda | None:
        has_arrow = any(self.word(ahead) == "->" for ahead in range(1, 9))
        parameters = self.attempt(self._lambda_head) if has_arrow else None
        return tree.Lambda(at, parameters, self.expression()) if parameters else None

    def _lambda_head(self) -> tree.Parameters:
        parameters = self.one_or_list(lambda: (self.name(), self.type() if self.peek().name else None))
        self.expect("->")
        return parameters

    def star(self, at: int, of: Node | None) -> tree.Star:
        pattern = self.string().text if self.accept("ILIKE") else None
        excluded = self.one_or_list(self.name) if self.accept("EXCLUDE") else ()
        replaced = self.enclosed_list(self.item) if self.accept("REPLACE") else ()
        renamed = self.one_or_list(lambda: (self.name(), self.alias() or self.name())) if self.accept("RENAME") else ()
        return tree.Star(at, of, pattern, excluded, replaced, renamed)

    def order_key(self) -> Node:
        at = self.at
        return tree.Grouping(at, "ALL") if self.accept("ALL") else self.expression()

    # Queries

    def limit_and_offset(self) -> tuple[Node | None, Node | None]:
        limit, offset = super().limit_and_offset()
        self.accept("ROWS", "ROW")
        if self.accept("FETCH FIRST", "FETCH NEXT", "FETCH"):
            limit = self.expression()
            self.accept("ROWS ONLY", "ROW ONLY", "ROWS", "ROW", "ONLY")
        return limit, offset

    def set_operator(self) -> tuple[int, str, str]:
        at, verb = self.at, self.take().word.replace("MINUS", "EXCEPT")
        keeps_all = self.accept("DISTINCT", *["ALL"] * (verb == "UNION")) == "ALL"
        return at, "UNION ALL" if keeps_all else verb, self.accept("BY NAME") and "FULL"

    def after_select_list(self) -> None:
        if self.accept("INTO"):
            self._into = self.listed(self._receiver)

    def filtered(self, source: Node | None) -> tuple[Node | None, Node | None]:
        """START WITH and CONNECT BY may stand on either side of WHERE and of each other."""
        at, clauses = self.at, dict[str, Node]()
        while clause := self.accept(*(each for each in ("WHERE", "START WITH", "CONNECT BY") if each not in clauses)):
            clauses[clause] = self._connection() if clause == "CONNECT BY" else self.expression()
        if source and "CONNECT BY" in clauses:
            source = Source(at, tree.Hierarchy(at, source, clauses.get("START WITH"), clauses["CONNECT BY"]))
        elif clauses.keys() - {"WHERE"}:
            raise SqlError("A hierarchy needs both FROM and CONNECT BY.", at)
        return source, clauses.get("WHERE")

    def _connection(self) -> Node:
        at, self._is_connecting = self.at, True
        if self.word() == "NOCYCLE":
            raise SqlError("Snowflake has no NOCYCLE. Write a recursive CTE that keeps the path.", at)
        conditions, self._is_connecting = self.listed(self.expression), False
        return conditions[0] if len(conditions) == 1 else Call(at, "AND", conditions)

    def grouping(self, in_sets: bool = False) -> Node:
        return super().grouping(in_sets=True)  # there are no structs, so values in parentheses are always keys

    def own_source(self, at: int) -> Node | None:
        if self.sees("( VALUES") or self.sees("VALUES"):
            return self.enclosed(self.values) if self.word() == "(" else self.values()
        if self.accept("TABLE"):
            inside = self.enclosed(self.expression)
            return inside if isinstance(inside, Call) else Name(at, (), inside)
        return None

    def after_alias(self, source: Source) -> Source:
        if source.alias and self.word() == "(":
            source = replace(source, columns=self.enclosed_list(self.name))
        if self.accept("TABLESAMPLE", "SAMPLE"):
            source = replace(source, sample=tree.Sample(self.sample_size(), is_count=bool(self.accept("ROWS"))))
            self.expect(")")
        return source

    def pivot_values(self, pivot: tree.Pivot) -> tree.Pivot:
        if not self.accept("( ANY"):
            return super().pivot_values(pivot)
        order, _ = self.order_by(), self.expect(")")
        return replace(pivot, order=order)

    # Definitions and changes

    def alter(self, at: int) -> Node:
        if not (verb := self.accept("SESSION SET", "SESSION UNSET")):
            return super().alter(at)
        settings: list[tuple[str, Node | None]] = []
        while not settings or self.accept(",") or self.peek().kind is TokenKind.WORD:
            name = self.name()
            settings.append((name, self.term() if verb == "SESSION SET" and self.expect("=") else None))
        return commands.Configure(at, tuple(settings))

    def identity(self) -> tuple[int, int] | None:
        return self.numbering() if self.accept("AUTOINCREMENT", "IDENTITY") else None

    def function_body(self, is_table: bool) -> Node:
        with placed(self.at, always=True):
            inner = SnowflakeParser(f"({self.string().text.strip().removesuffix(';')}\n)", self.dialect)
            body = inner.expression()
            if not inner.done:
                raise inner.unexpected("the end of the function")
        return body

    def parameter(self) -> commands.ColumnDefinition:
        at, name, mode = self.at, self.name(), _MODES.get(self.accept(*_MODES), "IN")
        type, default = self.type(), self.expression() if self.accept("DEFAULT") else None
        return commands.ColumnDefinition(at, name, type, default=default, mode=mode)

    def procedure(self, head: commands.Create, parameters: tuple[commands.ColumnDefinition, ...]) -> Node:
        self.accept("COPY GRANTS")
        is_table = self.expect("RETURNS TABLE", "RETURNS") != "RETURNS"
        returns, traits = self.enclosed_list(self.column) if is_table else self.type(), set[str]()
        while trait := self.accept(*_PROCEDURE_TRAITS):
            traits.add(trait)
            if trait == "COMMENT =":
                self.string()
        self.refuse_language("procedure")
        self.expect("AS")
        body = self._quoted_block() if self.peek().kind is TokenKind.STRING else self._procedure_block()
        needs_result, skips_nulls = "NOT NULL" in traits, not traits.isdisjoint(_SKIPS_NULLS)
        return commands.CreateProcedure(
            head.at, head.name, head.if_exists, parameters, returns, body, needs_result, skips_nulls
        )

    def _procedure_block(self) -> Node:
        at = self.at
        return self.declare(at) if self.expect("DECLARE", "BEGIN") == "DECLARE" else self.block(at, ())

    def _quoted_block(self) -> Node:
        """The nodes get their places in the code around the string."""
        string, inner = self.peek(), SnowflakeParser(self.string().text, self.dialect)
        places = _places_in(string)
        inner._tokens = [token._replace(start=places[token.start]) for token in inner._tokens]
        inner._end = inner._end._replace(start=places[inner._end.start])
        block = inner._procedure_block()
        inner.accept(";")
        if not inner.done:
            raise inner.unexpected("the end of the procedure")
        return block

    def insert(self, at: int, overwrite: bool = False) -> Node:
        overwrite = bool(self.accept("OVERWRITE"))
        if mode := self.accept("ALL", "FIRST"):
            return commands.InsertSeveral(at, self._insert_targets(at, mode == "FIRST"), self.query(), overwrite)
        return super().insert(at, overwrite)

    def _insert_targets(self, at: int, only_first: bool) -> tuple[commands.InsertTarget, ...]:
        """Each gets the whole condition under which a row goes to it."""
        targets: list[commands.InsertTarget] = []
        always = Literal(at, Kind.BOOLEAN, "TRUE")
        condition: Node = always
        missed: list[Node] = []
        while not targets or self.word() in ("WHEN", "ELSE", "INTO"):
            if self.accept("WHEN"):
                test, _ = self.expression(), self.expect("THEN")
                condition = Call(at, "AND", (always, test, *missed * only_first))
                missed.append(Call(at, "NOT", (Call(at, "IS TRUE", (test,)),)))
            elif self.accept("ELSE"):
                condition = Call(at, "AND", (always, always, *missed))
            self.expect("INTO")
            table, columns = self.table_name(), self.column_names()
            values = self.enclosed_list(self.value_or_default) if self.accept("VALUES") else None
            targets.append(commands.InsertTarget(table, columns, values, condition))
        return tuple(targets)

    def merge_action(self, at: int, when: str, condition: Node | None) -> commands.MergeClause:
        verb = "UPDATE" if when == "MATCHED" else "INSERT"
        if self.accept(f"{verb} ALL BY NAME"):
            return commands.MergeClause(at, when, condition, verb, by_name=True)
        return super().merge_action(at, when, condition)

    # Scripts

    def statement(self, at: int, label: str | None = None) -> Node:
        if self.word(1) == ":=":
            name, _ = self.name(), self.take()
            if self._sees_statement():
                return commands.Capture(at, name, self._enclosed_statement())
            return commands.Assign(at, (name,), self.expression())
        if self.word() == "WITH" and (self.word(2), self.word(3)) == ("AS", "PROCEDURE"):
            raise unsupported("WITH ... AS PROCEDURE", "Write CREATE PROCEDURE, and then CALL.", at)
        if _LOGS.fullmatch(self.word()):  # to an event table, which there is none of
            self.expression()
            return commands.NoEffect(at)
        match verb := self.accept("UNSET", "LET", "NULL", "RETURN", "OPEN", "FETCH", "CLOSE", "SHOW VARIABLES"):
            case "UNSET":
                return commands.Assign(at, self.one_or_list(self.variable), None)
            case "LET":
                return self.declaration(at, self.listed(self.name))
            case "NULL":
                return commands.NoEffect(at)
            case "RETURN":
                return self._return(at)
            case "OPEN" | "FETCH" | "CLOSE":
                name = self.name()
                using = self.enclosed_list(self.expression) if verb == "OPEN" and self.accept("USING") else ()
                into = self.listed(self._receiver) if verb == "FETCH" and self.expect("INTO") else ()
                return commands.UseCursor(at, verb, name, using, into)
            case "SHOW VARIABLES":
                return commands.ShowVariables(at, self.string().text if self.accept("LIKE") else "%")
        self._into = ()
        statement = super().statement(at)
        if isinstance(statement, Query) and self._into:
            return commands.Assign(at, self._into, Subquery(at, statement))
        return statement

    def _sees_statement(self) -> bool:
        """One in parentheses that is no query, and no function or variable with such a name."""
        return self.word() == "(" and self.word(1) in _GIVE_RESULTS and self.peek(2).name is not None

    def _enclosed_statement(self) -> Node:
        return self.enclosed(lambda: self.statement(self.at))

    def _receiver(self) -> str:
        """A variable after INTO."""
        self.accept(":")
        return self.name()

    def _return(self, at: int) -> Node:
        if not self.accept("TABLE ("):
            return commands.Jump(at, "RETURN", value=None if self.word() == ";" else self.expression())
        name = self.enclosed(self._receiver) if self.accept("RESULTSET_FROM_CURSOR") else self._receiver()
        self.expect(")")
        return commands.Jump(at, "RETURN", rows_of=name)

    def call_procedure(self, at: int) -> Node:
        call = super().call_procedure(at)
        return commands.Capture(at, self._receiver(), call) if self.accept("INTO") else call

    def handlers(self) -> tuple[commands.Handler, ...]:
        handlers: list[commands.Handler] = []
        while self.accept("WHEN") if handlers else self.expect("WHEN"):
            names = [] if self.accept("OTHER") else [self.name()]
            while names and self.accept("OR"):
                names.append(self.name())
            handlers.append(self.handler(tuple(names)))
        return tuple(handlers)

    def loop_items(self, first: Node) -> Node | tuple[Node, Node]:
        return (first, self.expression()) if self.accept("TO") else first

    def variable(self) -> str:
        return f"${self.name().upper()}"

    def declare(self, at: int) -> Node:
        """DECLARE opens a block."""
        declarations = []
        while not self.accept("BEGIN"):
            declarations.append(super().declare(self.at))
            self.expect(";")
        return self.block(at, tuple(declarations))

    def declaration(self, at: int, names: tuple[str, ...]) -> Node:
        if self.accept("CURSOR FOR"):
            rows = Name(self.at, (self.name(),)) if self.word(1) == ";" else self.query()
            return commands.DeclareCursor(at, names[0], rows)
        if self.accept("RESULTSET"):
            statement = self._enclosed_statement() if self.accept("DEFAULT", ":=") else None
            return commands.Capture(at, names[0], statement, declares=True)
        if self.accept("EXCEPTION"):
            code, message = _DEFAULT_ERROR_CODE, Literal(at, Kind.TEXT, names[0])
            if self.accept("("):
                code, _, message, _ = self.integer(), self.expect(","), self.string(), self.expect(")")
            return commands.Declare(at, names, TEXT, message, code)
        variable = commands.Declare(at, names, None if self.word() in ("DEFAULT", ":=") else self.type(), None)
        if not self.accept("DEFAULT", ":="):
            return variable
        if self._sees_statement():
            return commands.Capture(at, names[0], self._enclosed_statement(), variable=variable)
        return replace(variable, value=self.expression())

    def raised(self) -> Node | None:
        return Name(self.at, (self.name(),)) if self.sees_name() else None

    def bound_values(self) -> tuple[Item, ...]:
        return self.enclosed_list(self.item)


def _places_in(string: Token) -> Sequence[int]:
    """Where each character of a string's text stands in the code, and then where the text ends."""
    if string.text.startswith("$$"):
        return range(string.start + 2, string.end)
    tails = {at for escape in _ESCAPE.finditer(string.text, 1) for at in range(escape.start() + 1, escape.end())}
    return [string.start + at for at in range(1, len(string.text)) if at not in tails]
