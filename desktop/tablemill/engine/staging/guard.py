"""The statements that no script may run, each with what to do instead.

The locked instance and the staging's transaction stop writes to files and to Storage. But the instance must be able to
open the Storage file and its spill folder, and any cursor can read all that is attached. So what would reach those is
refused here. The views that Tablemill makes for inputs are not inspected, and may read anything.
"""

import re
from collections.abc import Sequence

from duckdb import DuckDBPyConnection, StatementType

from tablemill.dialects.syntax.statements import Statement
from tablemill.dialects.syntax.tokens import Token, TokenKind, code_tokens
from tablemill.model.errors import SqlError
from tablemill.model.languages import Language
from tablemill.sql.plan.statements import ANY, StatementPlan, plan_code
from tablemill.storage.layout import STORAGE

_USE_FULL_NAMES = 'Map a table as an input, or read it by its full name, such as "in.c-cafe"."sales".'
_USE_FILES = "SQL cannot read or write files. Import a file into Storage, or export an output table."
_USE_PLAIN_SQL = "Write the statement itself."
_SETTINGS = "Only SET VARIABLE and SET TimeZone are available."
_ADVICE = {
    **dict.fromkeys(["ATTACH", "DETACH", "USE", "CONNECT", "DISCONNECT"], _USE_FULL_NAMES),
    **dict.fromkeys(["COPY", "EXPORT", "IMPORT"], _USE_FILES),
    **dict.fromkeys(["INSTALL", "LOAD"], "The JSON, Parquet and time zone functions are built in."),
    **dict.fromkeys(["PREPARE", "EXECUTE", "EXPLAIN"], _USE_PLAIN_SQL),
    **dict.fromkeys(["CHECKPOINT", "FORCE"], "Tablemill looks after the Storage file."),
    "PRAGMA": _SETTINGS,
}
_ALLOWED_TYPES = {
    *(StatementType.SELECT, StatementType.CALL, StatementType.SET, StatementType.ANALYZE, StatementType.VACUUM),
    *(StatementType.INSERT, StatementType.UPDATE, StatementType.DELETE, StatementType.MERGE_INTO),
    *(StatementType.CREATE, StatementType.ALTER, StatementType.DROP),
    StatementType.MULTI,  # a PIVOT
}
# A test compares these with all the table functions that DuckDB has.
_REFUSED_FUNCTIONS = {
    # These run SQL that is hidden in a string, or change the instance that all stagings share.
    r"query|json_execute_serialized_sql|(force_)?checkpoint|\w+_grammar_extension|\w+_external_resource\w*"
    r"|(en|dis)able_(logging|profiling)|truncate_duckdb_logs": _USE_PLAIN_SQL,
    r"read_(blob|text|duckdb|parquet|csv\w*|(nd)?json\w*|single_\w+_file)|sniff_csv"
    r"|parquet_(scan|schema|\w*metadata|bloom_probe|page_index)": _USE_FILES,
    # These show the values in a table that the plan does not list, or other work of the instance.
    r"duckdb_(table_sample|logs\w*|live_query_metrics)|pragma_storage_info|(python_)?arrow_scan\w*|pandas_scan"
    r"|python_map_function": _USE_FULL_NAMES,
}
_NAMES_A_TABLE = ("query_table", "histogram", "histogram_values", "pragma_table_info", "pragma_show")  # first of all
_PRIVATE = re.compile(r"_tablemill\w*|_files|_workspaces")  # schemas of Storage, and the stagings
_FILE = re.compile(
    r"[/\\].*\.(csv|tsv|parquet|\w*json\w*|db)\b|storage\.duckdb$"
)  # but an input may be called sales.csv
_IS_PRIVATE = f"SQL cannot change Storage, or read what Tablemill keeps for itself. {_USE_FULL_NAMES}"


class Refused(SqlError):
    """The statement may not run, whatever the tables hold."""


def refuse_unsafe(statement: Statement, plan: StatementPlan | None = None) -> None:
    """`plan` is that of the statement, if it is at hand."""
    verb = statement.word(0)
    if "\0" in statement.text:  # DuckDB would take it for the end of the statement
        raise Refused(
            "The SQL holds a NUL character. Remove it, or write chr(0).", statement.start + statement.text.index("\0")
        )
    if verb in _ADVICE:
        raise Refused(f"{verb} is not available in a transformation. {_ADVICE[verb]}", statement.start)
    if verb in ("SET", "RESET") and not _is_session_setting(statement):
        raise Refused(f"This setting cannot be changed in a transformation. {_SETTINGS}", statement.start)
    if verb == "ALTER" and statement.word(1) == "DATABASE":
        raise Refused("SQL cannot change Storage, or rename a database.", statement.start)
    for at, token in enumerate(statement.tokens):
        if token.word == "COPY" and _opens_copy(statement, at):
            raise Refused(f"COPY is not available in a transformation. {_USE_FILES}", token.start)
        for functions, advice in _REFUSED_FUNCTIONS.items() if _is_call(statement, at) else ():
            if re.fullmatch(functions, _lower_name(token)):
                raise Refused(f"{token.text}() is not available in a transformation. {advice}", token.start)
    _refuse_hidden_reads(statement, plan or plan_code(statement.text, Language.DUCKDB)[0])


def type_of_statement(sql: str, cursor: DuckDBPyConnection) -> StatementType:
    """As DuckDB's own parser sees it. INVALID unless the text is one statement, of a kind that Python knows."""
    statements = cursor.extract_statements(sql)
    try:
        return statements[0].type if len(statements) == 1 else StatementType.INVALID
    except ValueError:  # such as UPDATE EXTENSIONS
        return StatementType.INVALID


def refuse_other_types(sql: str, cursor: DuckDBPyConnection) -> None:
    if type_of_statement(sql, cursor) not in _ALLOWED_TYPES:
        raise Refused("This kind of statement is not available in a transformation.", 0)


def _refuse_hidden_reads(statement: Statement, plan: StatementPlan) -> None:
    """Refuses a statement that could read anything but the staging and the Storage tables in its plan."""
    tokens = statement.tokens
    listed = plan.reads | plan.spelled_tables if plan.is_opaque else plan.reads
    _refuse_private(tokens, listed | {".".join(write.path[-2:]).lower() for write in plan.writes})
    maybe_tables = map(_lower_name, tokens) if ANY in plan.written else ()  # in a statement that is not understood
    if any(map(_FILE.search, [*plan.reads, *maybe_tables])):
        raise Refused(_USE_FILES, statement.start)
    for at, token in enumerate(tokens):
        is_glob = _lower_name(token) == "glob" and statement.word(at + 1) == "("
        if is_glob and statement.word(at - 1) in ("FROM", "JOIN", ",", "(", "CALL", "."):  # else it is the operator
            raise Refused(_USE_FILES, token.start)
        if plan.is_opaque and _is_call(statement, at) and _lower_name(token) in _NAMES_A_TABLE:
            _refuse_computed_name(token, tokens[at + 2 :], listed, is_macro=plan.affects_later)


def _refuse_private(tokens: Sequence[Token], listed: frozenset[str], at_offset: int | None = None) -> None:
    for at, token in enumerate(tokens[:-2]):
        if tokens[at + 1].word != ".":
            continue
        first, second = _lower_name(token), _lower_name(tokens[at + 2])
        third = _lower_name(tokens[at + 4]) if at + 4 < len(tokens) and tokens[at + 3].word == "." else ""
        is_dry_run = first == "memory" and (third or second).startswith("dry_run_")
        is_unlisted = first == STORAGE and third and second != "main" and f"{second}.{third}" not in listed
        if _PRIVATE.fullmatch(first) or is_dry_run or is_unlisted:
            raise Refused(_IS_PRIVATE, token.start if at_offset is None else at_offset)


def _refuse_computed_name(function: Token, rest: Sequence[Token], listed: frozenset[str], is_macro: bool) -> None:
    """`rest` follows the function's opening bracket. In a macro, a plain name may be a parameter."""
    argument, depth = list[Token](), 0
    for token in rest:
        depth += (token.word in ("(", "[")) - (token.word in (")", "]"))
        if depth < 0 and _lower_name(function) == "histogram":  # with one argument it is the aggregate
            return
        if depth < 0 or (depth == 0 and token.word == ","):
            break
        argument.append(token)
    shape = "".join("'" if token.text[0] == "'" else "n" if token.name else token.text for token in argument)
    if not (re.fullmatch(r"'|\['(,')*]", shape) or (shape == "n" and not is_macro)):
        advice = "Write the name of the table itself, or use a variable of the transformation."
        raise Refused(f"{function.text}() cannot take a name that is computed. {advice}", function.start)
    for token in argument:
        if _FILE.search(name := _lower_name(token)):
            raise Refused(_USE_FILES, token.start)
        _refuse_private(code_tokens(name), listed, token.start)


def _lower_name(token: Token) -> str:
    """The name in lower case. A string counts too, since DuckDB takes one for a name in many places."""
    return (token.name or token.text.strip("'")).lower()


def _is_session_setting(statement: Statement) -> bool:
    at = 2 if statement.word(1) == "SESSION" else 1
    return statement.word(at) in ("VARIABLE", "TIMEZONE", "TIME")


def _opens_copy(statement: Statement, at: int) -> bool:
    """Tells `(COPY ... TO ...)` from a column that is called copy."""
    rest = statement.tokens[at + 1 :]
    names_source = bool(rest) and (rest[0].kind is not TokenKind.SYMBOL or rest[0].word == "(")
    return statement.word(at - 1) in ("(", ")") and names_source and any(token.word == "TO" for token in rest)


def _is_call(statement: Statement, at: int) -> bool:
    return statement.word(at + 1) == "(" and statement.word(at - 1) not in ("INTO", "TABLE", "VIEW", "WITH", "AS")
