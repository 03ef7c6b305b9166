"""The settings of ALTER SESSION. Each is followed, known to change no result, or refused."""

import re

from tablemill.dialects.warehouse.session import Context
from tablemill.model.errors import SqlError

SETTINGS = {  # with their defaults
    "WEEK_START": "0",
    "WEEK_OF_YEAR_POLICY": "0",
    "TWO_DIGIT_CENTURY_START": "1970",
    "DATE_INPUT_FORMAT": "AUTO",
    "TIME_INPUT_FORMAT": "AUTO",
    "TIMESTAMP_INPUT_FORMAT": "AUTO",
    "DATE_OUTPUT_FORMAT": "YYYY-MM-DD",
    "TIME_OUTPUT_FORMAT": "HH24:MI:SS",
    "TIMESTAMP_OUTPUT_FORMAT": "YYYY-MM-DD HH24:MI:SS.FF3 TZHTZM",
    "TIMESTAMP_NTZ_OUTPUT_FORMAT": "YYYY-MM-DD HH24:MI:SS.FF3",
    "TIMESTAMP_LTZ_OUTPUT_FORMAT": "",
    "TIMESTAMP_TZ_OUTPUT_FORMAT": "",
    "TIMESTAMP_TYPE_MAPPING": "TIMESTAMP_NTZ",
    "QUOTED_IDENTIFIERS_IGNORE_CASE": "FALSE",
    "DEFAULT_NULL_ORDERING": "LAST",
    "ERROR_ON_NONDETERMINISTIC_MERGE": "TRUE",
    "ERROR_ON_NONDETERMINISTIC_UPDATE": "FALSE",
}
WITHOUT_EFFECT = """QUERY_TAG STATEMENT_TIMEOUT_IN_SECONDS STATEMENT_QUEUED_TIMEOUT_IN_SECONDS LOCK_TIMEOUT
USE_CACHED_RESULT ABORT_DETACHED_QUERY CLIENT_SESSION_KEEP_ALIVE QUERY_LABEL JSON_INDENT
MULTI_STATEMENT_COUNT""".split()
_VALID = {  # the others are formats
    "WEEK_START": "[0-7]",
    "WEEK_OF_YEAR_POLICY": "[01]",
    "TWO_DIGIT_CENTURY_START": "19[0-9][0-9]|20[0-9][0-9]|2100",
    "TIMESTAMP_TYPE_MAPPING": "TIMESTAMP_(NTZ|LTZ|TZ)",
    "QUOTED_IDENTIFIERS_IGNORE_CASE": "TRUE|FALSE",
    "DEFAULT_NULL_ORDERING": "FIRST|LAST",
    "ERROR_ON_NONDETERMINISTIC_MERGE": "TRUE|FALSE",
    "ERROR_ON_NONDETERMINISTIC_UPDATE": "TRUE|FALSE",
}


def setting(name: str, context: Context) -> str:
    return context.session.settings.get(name, SETTINGS[name])


def checked_setting(name: str, text: str) -> str:
    if name not in _VALID:
        return text
    if not re.fullmatch(_VALID[name], text.upper()):
        raise SqlError(f"{name} cannot be {text}.")
    return text.upper()
