"""ALTER SESSION and SET @@time_zone. A setting is followed, known to change no result, or refused."""

import re

from tablemill.dialects.syntax import commands, tree
from tablemill.dialects.syntax.types import DATETIME, INSTANT
from tablemill.dialects.warehouse import zones
from tablemill.dialects.warehouse.formats.dates import named_format
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.session import SETTINGS
from tablemill.dialects.warehouse.statements.workbench import Workbench
from tablemill.dialects.warehouse.values import Value, text_value
from tablemill.model.errors import SqlError

WITHOUT_EFFECT = """QUERY_TAG STATEMENT_TIMEOUT_IN_SECONDS STATEMENT_QUEUED_TIMEOUT_IN_SECONDS LOCK_TIMEOUT
USE_CACHED_RESULT ABORT_DETACHED_QUERY CLIENT_SESSION_KEEP_ALIVE QUERY_LABEL JSON_INDENT
MULTI_STATEMENT_COUNT""".split()
_VALID = {
    "WEEK_START": "[0-7]",
    "WEEK_OF_YEAR_POLICY": "[01]",
    "TWO_DIGIT_CENTURY_START": "19[0-9][0-9]|20[0-9][0-9]|2100",
    "TIMESTAMP_TYPE_MAPPING": "TIMESTAMP_(NTZ|LTZ|TZ)",
    "QUOTED_IDENTIFIERS_IGNORE_CASE": "TRUE|FALSE",
    "DEFAULT_NULL_ORDERING": "FIRST|LAST",
    "ERROR_ON_NONDETERMINISTIC_MERGE": "TRUE|FALSE",
    "ERROR_ON_NONDETERMINISTIC_UPDATE": "TRUE|FALSE",
}


def configure(bench: Workbench, node: commands.Configure) -> None:
    for name, value in node.settings:
        text = value and _text(bench, value)
        if name in ("TIMEZONE", "TIME_ZONE"):
            bench.put("settings", "TIMEZONE", text and _known_zone(bench, text))
        elif name in SETTINGS:
            bench.put("settings", name, text and _valid(name, text))
        elif name not in WITHOUT_EFFECT:
            raise unsupported(f"The setting {name}", "Leave it out, and write the SQL for the default.")


def _text(bench: Workbench, node: tree.Node) -> str | None:
    if isinstance(node, tree.Name) and bench.dialect.is_snowflake:  # a word without quotes
        return ".".join(node.parts)
    return bench.settle(bench.expressions.value(node)).constant


def _known_zone(bench: Workbench, name: str) -> str:
    bench.settle(Value(zones.clock(Value("now()", INSTANT), bench.context, text_value(name)), DATETIME))
    return name


def _valid(name: str, text: str) -> str:
    if name not in _VALID:
        named_format("" if text.upper() == "AUTO" else text, snowflake=True)
        return text
    if not re.fullmatch(_VALID[name], text.upper()):
        raise SqlError(f"{name} cannot be {text}.")
    return text.upper()
