"""Reads DuckDB's statements into the shared syntax tree.

DuckDB gives the tree of a query only. So the words around the queries and expressions of any other statement are read
here, and the rest is handed to DuckDB. A statement that is not understood is `Unknown`, never guessed at.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress

from msgspec.structs import replace

from tablemill.dialects.duckdb.queries import OPEN_PIVOT, NoTree, parse_query
from tablemill.dialects.syntax import commands, tree
from tablemill.dialects.syntax.commands import Alteration, ColumnDefinition
from tablemill.dialects.syntax.statements import Statement, split_statements
from tablemill.dialects.syntax.tokens import Token
from tablemill.dialects.syntax.tree import Name, Node, Query
from tablemill.model.errors import SqlError

_OPENERS, _CLOSERS = ("(", "[", "{", "CASE"), (")", "]", "}", "END")
_TABLE_CONSTRAINTS = ("CONSTRAINT", "PRIMARY", "UNIQUE", "CHECK", "FOREIGN")
_AFTER_A_DEFAULT = (*_TABLE_CONSTRAINTS, "NOT", "NULL", "USING", "COLLATE", "VIRTUAL", "STORED")


def parse(script: str) -> Iterator[tuple[int, int, Node]]:
    """Each statement's start, end and tree. It raises `SqlError` at the first that has a syntax error."""
    for statement in split_statements(script):
        yield statement.start, statement.tokens[-1].end, _parsed(statement, script)


def _parsed(statement: Statement, script: str) -> Node:
    try:
        return _statement(_Words(script, statement.tokens))
    except (NoTree, RecursionError):
        pass
    try:
        parse_query(statement.text)
    except NoTree as error:
        if error.is_syntax_error:
            raise SqlError("Syntax error.", statement.start) from None
    except RecursionError:
        pass
    return commands.Unknown(statement.start)


class _Words:
    """A stretch of a statement's tokens, which is read from the front."""

    def __init__(self, script: str, tokens: tuple[Token, ...]) -> None:
        self.script, self.tokens = script, tokens

    def __bool__(self) -> bool:
        return bool(self.tokens)

    @property
    def at(self) -> int:
        return self.tokens[0].start if self else 0

    @property
    def text(self) -> str:
        return self.script[self.at : self.tokens[-1].end] if self else ""

    def word(self, index: int = 0) -> str:
        return self.tokens[index].word if -len(self.tokens) <= index < len(self.tokens) else ""

    def copy(self, skip: int = 0) -> "_Words":
        """For looking ahead."""
        return _Words(self.script, self.tokens[skip:])

    def accept(self, *phrases: str) -> str:
        """Steps over the first of the phrases that comes next, and returns it."""
        for phrase in phrases:
            if all(self.word(at) == word for at, word in enumerate(phrase.split())):
                self.take(len(phrase.split()))
                return phrase
        return ""

    def take(self, count: int) -> "_Words":
        taken, self.tokens = self.tokens[:count], self.tokens[count:]
        return _Words(self.script, taken)

    def until(self, words: Collection[str], skip: int = 0) -> "_Words":
        """Takes all up to the first of the words that stands outside brackets, after `skip` tokens."""
        depth = 0
        for at, token in enumerate(self.tokens):
            word = "" if at and self.word(at - 1) == "." else token.word
            if depth == 0 and at >= skip and word in words:
                return self.take(at)
            depth += (word in _OPENERS) - (word in _CLOSERS)
        return self.take(len(self.tokens))

    def bracketed(self) -> "_Words":
        """What the next brackets hold. It is empty if none come next."""
        inside = self.until([")"]) if self.accept("(") else self.take(0)
        self.accept(")")
        return inside

    def listed(self) -> Iterator["_Words"]:
        while self:
            yield self.until([","])
            self.accept(",")

    def name(self) -> Name:
        at, parts = self.at, list[str]()
        while not parts or self.accept("."):
            if not self or (part := self.tokens[0].name) is None:
                raise NoTree
            parts.append(part)
            self.take(1)
        return Name(at, tuple(parts))


def _statement(words: _Words) -> Node:
    at = words.at
    match words.accept("CREATE", "DROP", "ALTER", "TRUNCATE", "SET", "RESET", "CALL"):
        case "CREATE":
            return _create(at, words)
        case "DROP":
            return _drop(at, words)
        case "ALTER":
            return _alter(at, words)
        case "TRUNCATE":
            words.accept("TABLE")
            return commands.Truncate(at, words.name(), False)
        case "SET" | "RESET":
            name = words.until(["=", "TO"]).text
            return commands.Assign(at, (name,), _expression(words) if words.accept("=", "TO") else None)
        case "CALL":
            return commands.Housekeeping(at, None, (parse_query(f"FROM {words.text}"),))
    verb = {"START": "BEGIN", "END": "COMMIT", "ABORT": "ROLLBACK"}.get(words.word(), words.word())
    if verb in ("BEGIN", "COMMIT", "ROLLBACK"):
        return commands.Transaction(at, verb)
    if verb in ("COMMENT", "ANALYZE", "VACUUM"):
        return commands.Housekeeping(at)
    rest = words.copy()
    ctes = rest.until(["INSERT", "UPDATE", "DELETE", "MERGE"]) if verb == "WITH" else rest.take(0)
    if rest.accept("MERGE INTO"):
        return replace(parse_query(f"{_sql(ctes)}\nSELECT 1"), body=_merge(at, rest))
    if rest.word() in ("INSERT", "UPDATE", "DELETE"):
        with suppress(NoTree):  # after WITH, the word may be the name of a column
            return _change(_sql(words))
    return _query(words)


def _query(words: _Words) -> Query:
    return parse_query(_sql(words))


def _change(sql: str) -> Query:
    """DuckDB gives the tree of an INSERT, UPDATE or DELETE if it stands in a CTE."""
    return parse_query(f"WITH change AS ({sql}\n) SELECT 1").ctes[0].query


def _expression(words: _Words) -> Node:
    return tree.Subquery(words.at, parse_query(f"SELECT {_sql(words)}"))


def _sql(words: _Words) -> str:
    """Its text, with each `PIVOT t ON a USING f(b)` reworded as `FROM t SELECT marker(), a, f(b)`.

    DuckDB gives no tree for a PIVOT whose columns come from the data, because it runs that as several statements.
    """
    new: dict[Token, str] = {}
    for at, token in enumerate(words.tokens):
        if token.word in ("PIVOT", "PIVOT_WIDER") and not _is_pivot_clause(words.copy(at + 1)):
            pivot, keys = words.copy(at + 1).until([")"]), words.take(0)
            while pivot.until(["ON"], skip=1) and pivot:  # the last ON, since a join may come before it
                keys = pivot.copy()
            on = keys.take(1)
            if any(map(_takes_values_from_data, keys.until(["USING", "GROUP", "ORDER", "LIMIT"]).listed())):
                new |= {token: "FROM", on.tokens[0]: f"SELECT {OPEN_PIVOT}(),"}
                new |= {keys.tokens[0]: ","} if keys.word() == "USING" else {}
    pieces, done = [], words.at
    for token in sorted(new, key=lambda token: token.start):
        pieces += [words.script[done : token.start], new[token]]
        done = token.end
    return "".join(pieces) + words.text[done - words.at :]


def _is_pivot_clause(after: _Words) -> bool:
    """Tells `t PIVOT (f(b) FOR a IN ...)` from the query `PIVOT t ON a`."""
    inside = after.bracketed()
    inside.until(["FOR"])
    return bool(inside)


def _takes_values_from_data(key: _Words) -> bool:
    key.until(["IN"])
    return not key.accept("IN (") or key.word() in ("SELECT", "FROM", "WITH")


def _create(at: int, words: _Words) -> Node:
    replaces, _ = words.accept("OR REPLACE"), words.accept("LOCAL")
    is_temporary = bool(words.accept("TEMP", "TEMPORARY"))
    words.accept("UNIQUE", "RECURSIVE")
    kind = words.accept("TABLE", "VIEW", "MACRO", "FUNCTION", "SEQUENCE", "INDEX", "TYPE", "SCHEMA")
    if_exists = "KEEP" if words.accept("IF NOT EXISTS") else "REPLACE" if replaces else "FAIL"
    name = words.name()
    match kind:
        case "TABLE" | "VIEW":
            refers = any(token.word == "REFERENCES" for token in words.tokens)
            listed = words.bracketed().listed()
            columns = tuple(_column(each) for each in listed if each.word() not in _TABLE_CONSTRAINTS)
            if not words:
                return commands.CreateTable(at, name, if_exists, columns, None, None, False, is_temporary, refers)
            if not words.accept("AS"):
                raise NoTree
            tail = next((tail for tail in ("WITH NO DATA", "WITH DATA") if _ends_with(words, tail)), "")
            query = _query(words.take(len(words.tokens) - len(tail.split())))
            if kind == "VIEW":
                return commands.CreateView(at, name, if_exists, tuple(column.name for column in columns), query)
            return commands.CreateTable(at, name, if_exists, columns, query, None, tail != "WITH NO DATA", is_temporary)
        case "MACRO" | "FUNCTION":
            return commands.CreateFunction(at, name, if_exists, (), None, tree.Call(at, "", tuple(_bodies(words))))
        case "SEQUENCE":
            return commands.CreateSequence(at, name, if_exists, 1, 1)
        case "INDEX" if words.accept("ON"):
            return commands.Housekeeping(at, words.name())
        case "TYPE" if words.accept("AS ENUM"):
            return commands.Housekeeping(at, None, (_expression(words),))
        case "TYPE" | "SCHEMA":
            return commands.Housekeeping(at)
    raise NoTree


def _ends_with(words: _Words, phrase: str) -> bool:
    return [token.word for token in words.tokens[-len(phrase.split()) :]] == phrase.split()


def _bodies(words: _Words) -> Iterator[Node]:
    """What a macro and its overloads compute, with the defaults of their parameters."""
    while words:
        for parameter in words.bracketed().listed():
            parameter.until([":"])
            if parameter.accept(": ="):
                yield _expression(parameter)
        words.accept("AS")
        is_table, rest = words.accept("TABLE"), words.copy()
        while rest.until([","], skip=1) and rest and not _opens_overload(rest):
            pass
        body = words.take(len(words.tokens) - len(rest.tokens))
        yield _query(body) if is_table else _expression(body)
        words.accept(",")


def _opens_overload(words: _Words) -> bool:
    """Whether the comma that comes next is followed by `(parameters) AS`, in a macro's definition."""
    rest = words.copy(1)
    rest.bracketed()
    return words.word(1) == "(" and rest.word() == "AS"


def _column(words: _Words) -> ColumnDefinition:
    at, name = words.at, words.name().parts[-1]
    words.until(["DEFAULT", "AS"])
    kind = words.accept("DEFAULT", "AS")
    default = _expression(words.until(_AFTER_A_DEFAULT, skip=1)) if kind else None
    return ColumnDefinition(at, name, None, default=default, is_generated=kind == "AS")


def _drop(at: int, words: _Words) -> Node:
    if not (kind := words.accept("TABLE", "VIEW")):
        return commands.Housekeeping(at)
    if_exists = bool(words.accept("IF EXISTS"))
    return commands.Drop(at, kind, words.name(), if_exists)


def _alter(at: int, words: _Words) -> Node:
    if not words.accept("TABLE", "VIEW"):
        return commands.Housekeeping(at)
    if_exists, table = bool(words.accept("IF EXISTS")), words.name()
    verb = words.accept("RENAME TO", "RENAME", "ADD", "DROP", "ALTER")
    if verb == "RENAME TO":
        return commands.AlterTable(at, table, if_exists, (Alteration(at, verb, words.name()),))
    words.accept("COLUMN")
    optional = bool(words.accept("IF NOT EXISTS", "IF EXISTS"))
    if not verb or (verb == "ADD" and words.word() in _TABLE_CONSTRAINTS):
        return commands.Housekeeping(at, table)
    if verb == "ADD":
        return commands.AlterTable(at, table, if_exists, (Alteration(at, verb, _column(words), optional=optional),))
    parts = words.name().parts
    new_name = words.name().parts[-1] if verb == "RENAME" and words.accept("TO") else ""
    words.until(["DEFAULT", "USING"])
    clause = words.accept("DEFAULT", "USING")
    value = _expression(words) if words and verb == "ALTER" else None
    column = ColumnDefinition(at, ".".join(parts), None, default=value, is_generated=clause == "USING")
    change = Alteration(at, "TYPE" if verb == "ALTER" else verb, column, new_name, optional)
    return commands.AlterTable(at, table, if_exists, (change,))


def _merge(at: int, words: _Words) -> Node:
    target = words.until(["USING"])
    words.accept("USING")
    select = parse_query(f"FROM {target.text}\nJOIN {_sql(words.until(['WHEN']))}").body
    join = select.source if isinstance(select, tree.Select) else None
    if not (isinstance(join, tree.Join) and isinstance(join.left, tree.Source)):
        raise NoTree
    clauses = []
    while words.accept("WHEN"):
        clauses.append(_merge_clause(words.until(["WHEN", "RETURNING"])))
    on = tree.Call(at, "AND", (*filter(None, [join.on]), *(Name(at, (column,)) for column in join.using)))
    merge = commands.Merge(at, join.left, join.right, on, tuple(clauses))
    return commands.Returning(at, merge, (_expression(words),)) if words.accept("RETURNING") else merge


def _merge_clause(words: _Words) -> commands.MergeClause:
    at, when = words.at, words.until(["AND", "THEN"]).text.upper()
    condition = _expression(words.until(["THEN"])) if words.accept("AND") else None
    words.accept("THEN")
    verb = words.take(1).word()
    if verb == "UPDATE" and words.word() == "SET" and words.word(1) != "*":
        update = _change(f"UPDATE t {_sql(words)}").body
        assert isinstance(update, commands.Update)
        columns, values = zip(*update.assignments, strict=True)
        return commands.MergeClause(at, when, condition, verb, columns, values)
    columns = tuple(each.name() for each in words.bracketed().listed()) if verb == "INSERT" else ()
    if verb == "INSERT" and words.accept("VALUES"):
        values = tuple(map(_expression, words.bracketed().listed()))
        return commands.MergeClause(at, when, condition, verb, columns, values)
    return commands.MergeClause(
        at, when, condition, verb, (), (_expression(words),) if verb == "ERROR" and words else None
    )
