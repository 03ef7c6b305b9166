"""Makes a table of the SELECT that a transformation ends in, so that an output can keep it."""

from tablemill.dialects import dialect_of
from tablemill.dialects.syntax import tree
from tablemill.model import edits
from tablemill.model.transformation import Transformation
from tablemill.sql.plan.parsing import top_level_statements


def with_closing_query_as(document: Transformation, table: str) -> Transformation | None:
    """None if its last statement is no query, or is not its own to change."""
    code = next((code for _, _, code in reversed(document.enabled_codes()) if code.script.strip()), None)
    if code is None or code.is_shared or not document.language.is_sql:
        return None
    dialect = dialect_of(document.language)
    statements = list(top_level_statements(code.script, dialect))
    if not (statements and isinstance(statements[-1].node, tree.Query)):
        return None
    at = statements[-1].start
    script = f"{code.script[:at]}CREATE TABLE {dialect.quoted(table)} AS\n{code.script[at:]}"
    return edits.change(document, code.key, script=script)
