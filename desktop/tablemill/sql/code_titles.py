"""What a code is called in the window, in logs and in messages. A title is worked out, and never stored."""

import re

from tablemill.model.languages import Language
from tablemill.model.names import one_line
from tablemill.model.steps import step_in
from tablemill.model.transformation import UNNAMED_STEP, Code
from tablemill.sql.plan.statements import created_tables

_GIVEN_NAME = re.compile(rf"(Code \d+( \d+)?|.+{re.escape(UNNAMED_STEP)})(?P<copies>( \(copy\))*)")


def code_title(code: Code, language: Language) -> str:
    """The name that the user chose, else the last table that the code makes, else the name that it was given."""
    given = _GIVEN_NAME.fullmatch(code.name)
    if not given:
        return code.name
    if step := step_in(code.script):  # until its table is named too, "Join" says more than "join_by_id_2"
        tables = [] if re.fullmatch(rf"{step.id}(_\d+)?", step.result) else [step.result]
    else:
        tables = [table for table in created_tables([code.script], language) if "{{" not in table]
    table = one_line(tables[-1]) if tables else ""
    return table + given["copies"] if table else code.plain_name
