"""How each server's SQL writes comments, strings and names."""

from collections.abc import Collection, Iterator

from tablemill.dialects.dialect import LETTER, Dialect
from tablemill.dialects.duckdb.dialect import DuckDb
from tablemill.dialects.server.statements import Use, server_statements, table_names
from tablemill.dialects.syntax import commands, tree
from tablemill.model.languages import Language

_COMMENT = r"--[^\n\r]* | /\*.*?(?:\*/|\Z)"
_NESTED_COMMENT = r"--[^\n\r]* | /\*"
_STRING = r"'(?:[^']++|'')*+'?"
_STRING_WITH_ESCAPES = r"'(?:[^'\\]++|\\.?|'')*+'?"
_NAME = r'"(?:[^"]++|"")*+"?'
_BACKTICKS = r"`(?:[^`]++|``)*+`?"
_BRACKETS = r"\[(?:[^\]]++|\]\])*+\]?"
_DOLLAR_STRING = rf"(?P<tag>\$(?:{LETTER}(?:{LETTER}|[0-9])*+)?\$) .*? (?:(?P=tag)|\Z)"
_EITHER_QUOTE = _STRING_WITH_ESCAPES + "|" + _STRING_WITH_ESCAPES.replace("'", '"')


def _tokens(comment: str = _COMMENT, string: str = _STRING, name: str = _NAME) -> str:
    return rf"""
          (?P<COMMENT>     {comment} )
        | (?P<STRING>      {string} )
        | (?P<QUOTED_NAME> {name} )
        | (?P<NUMBER>      (?:[0-9]+\.?[0-9]*|\.[0-9]+) (?:[eE][-+]?[0-9]+)? )
        | (?P<WORD>        {LETTER}(?:{LETTER}|[0-9$])*+ )
    """


class ServerDialect(Dialect):
    """Standard SQL. Each statement is unknown to the plan, and so may do anything."""

    token_pattern = _tokens()
    reserved = DuckDb.reserved
    dynamic_words = frozenset("IMMEDIATE FUNCTION PROCEDURE PREPARE EXECUTE EXEC SP_EXECUTESQL".split())
    chance_functions = clock_functions = date_functions = frozenset[str]()

    def __init__(self, language: Language) -> None:
        self.language = language

    def parse(self, script: str) -> Iterator[tuple[int, int, tree.Node]]:
        for statement in server_statements(script, self.language):
            names: dict[Use, tuple[tree.Name, ...]] = dict.fromkeys(Use, ())
            for use, token in table_names(statement):
                names[use] += (tree.Name(token.start, (self.stored_name(token.name or "", not token.word),)),)
            made = names[Use.CREATE] + names[Use.CREATE_TEMPORARY] + names[Use.RENAME_TO]
            node = commands.Unknown(statement.start, names[Use.READ], made, names[Use.CHANGE], names[Use.DROP])
            yield statement.start, statement.tokens[-1].end, node

    def is_aggregate(self, function: str) -> bool:
        return False

    def type_names(self) -> Collection[str]:
        return "BIGINT BOOLEAN CHAR DATE DECIMAL FLOAT INTEGER NUMERIC TEXT TIME TIMESTAMP VARCHAR".split()

    def functions(self) -> dict[str, str]:
        return dict.fromkeys("avg max min sum abs count lower round upper nullif coalesce".split(), "(value)")


class PostgreSql(ServerDialect):
    token_pattern = _tokens(_NESTED_COMMENT, f"[eE]{_STRING_WITH_ESCAPES} | {_STRING} | {_DOLLAR_STRING}")
    plain_name = r"[a-z_][a-z0-9_]*"

    def stored_name(self, name: str, is_quoted: bool) -> str:
        return name if is_quoted else name.encode().lower().decode()  # only the letters of ASCII are folded

    def escapes(self, quote: str, prefix: str = "") -> dict[str, str] | None:
        return {quote: quote * 2} | ({"\\": "\\\\"} if prefix else {})  # the only prefix is E


class Redshift(PostgreSql):
    token_pattern = _tokens(_NESTED_COMMENT, f"[eE]?{_STRING_WITH_ESCAPES} | {_DOLLAR_STRING}")

    def escapes(self, quote: str, prefix: str = "") -> dict[str, str] | None:
        return super().escapes(quote, "E" * (quote == "'"))


class MySql(ServerDialect):
    # Two dashes start a comment only before a space, and what stands in /*! */ runs.
    token_pattern = _tokens(r"(?:--(?!\S)|\#)[^\n]* | /\*(?!M?!).*?(?:\*/|\Z)", _EITHER_QUOTE, _BACKTICKS)
    name_quote = "`"

    def escapes(self, quote: str, prefix: str = "") -> dict[str, str] | None:
        return {quote: quote * 2} | ({} if quote == "`" else {"\\": "\\\\"})


class Spark(ServerDialect):
    token_pattern = _tokens(_NESTED_COMMENT, rf"""[rR]'[^']*'? | [rR]"[^"]*"? | {_EITHER_QUOTE}""", _BACKTICKS)
    name_quote = "`"

    def escapes(self, quote: str, prefix: str = "") -> dict[str, str] | None:
        return None if prefix else {"`": "``"} if quote == "`" else {quote: f"\\{quote}", "\\": "\\\\"}


class Sqlite(ServerDialect):
    token_pattern = _tokens(name=rf"{_NAME} | {_BACKTICKS} | \[[^\]]*\]?")

    def escapes(self, quote: str, prefix: str = "") -> dict[str, str] | None:
        return None if quote == "]" else {quote: quote * 2}


class SqlServer(ServerDialect):
    token_pattern = _tokens(_NESTED_COMMENT, name=f"{_NAME} | {_BRACKETS}")


class UpperCased(ServerDialect):
    plain_name = r"[A-Z][A-Z0-9_]*"
    folds_names_to_upper = True


class Oracle(UpperCased):
    token_pattern = _tokens(
        string=rf"""[nN]?[qQ]' (?: \[.*?(?:\]'|\Z) | \(.*?(?:\)'|\Z) | \{{.*?(?:\}}'|\Z) | <.*?(?:>'|\Z)
                                 | (?P<mark>.).*?(?:(?P=mark)'|\Z) ) | {_STRING}"""
    )

    def escapes(self, quote: str, prefix: str = "") -> dict[str, str] | None:
        return None if prefix else {quote: quote * 2}


DIALECTS = {
    language: kind(language)
    for language, kind in {
        Language.POSTGRESQL: PostgreSql,
        Language.MYSQL: MySql,
        Language.SQLITE: Sqlite,
        Language.SPARK: Spark,
        Language.REDSHIFT: Redshift,
        Language.MSSQL: SqlServer,
        Language.ORACLE: Oracle,
        Language.EXASOL: UpperCased,
        Language.TERADATA: ServerDialect,
    }.items()
}
