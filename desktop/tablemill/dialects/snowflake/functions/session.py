"""Snowflake's functions about the session, and about the statements that the running code has run in it."""

from tablemill.dialects.syntax.tokens import tokenize
from tablemill.dialects.syntax.types import TEXT
from tablemill.dialects.warehouse.functions.rules import Call, TableFunction, Topic
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.scope import TranslatedQuery, constant_rows, query_of
from tablemill.dialects.warehouse.session import OWN_DATABASE, OWN_SCHEMA, PastStatement
from tablemill.dialects.warehouse.values import Value, text_value
from tablemill.model.languages import Language

topic = Topic("Session")

topic.add("CURRENT_DATABASE", "", lambda _: text_value(OWN_DATABASE))
topic.add("CURRENT_SCHEMA", "", lambda _: text_value(OWN_SCHEMA))


@topic.rule("LAST_QUERY_ID", "[number]")
def _last_id(call: Call) -> Value:
    return text_value(_numbered(call, call.integer(0, -1)).id)


def _result_scan(call: Call) -> TranslatedQuery:
    id = _numbered(call, call.integer(0)).id if call[0].type.is_exact else call.constant(0)
    if (result := next((each.result for each in call.context.session.history if each.id == id), None)) is None:
        what = "RESULT_SCAN of this statement, or of one before the last ten of the code,"
        raise unsupported(what, "Keep the rows in a table.")
    return query_of(result)


def _query_history(call: Call) -> TranslatedQuery:
    rows = [(each.id, _text_of(each)) for each in reversed(call.context.session.history)]
    return constant_rows({"QUERY_ID": TEXT, "QUERY_TEXT": TEXT}, rows)


def _numbered(call: Call, number: int) -> PastStatement:
    if not 0 < -number <= len(call.context.session.history):
        raise unsupported(f"{call.name} of anything but a recent statement of the same code", "Put both in one code.")
    return call.context.session.history[number]


def _text_of(statement: PastStatement) -> str:
    """Up to its first semicolon."""
    rest = statement.script[statement.at :]
    end = next((token.start for token in tokenize(rest, Language.SNOWFLAKE) if token.word == ";"), None)
    return rest[:end].rstrip()


TABLE_FUNCTIONS = {
    "RESULT_SCAN": TableFunction(_result_scan, ["QUERY_ID"]),
    "INFORMATION_SCHEMA.QUERY_HISTORY_BY_SESSION": TableFunction(_query_history, []),
}
