"""dbt's tests as checks of outputs. One that no check can express becomes a code that stops the job."""

import re
from collections.abc import Collection

from tablemill.dialects import dialect_of
from tablemill.dialects.abort import ABORT_VARIABLE
from tablemill.interop.dbt.importing.manifest import Node
from tablemill.interop.dbt.importing.names import Names
from tablemill.model.checks import Check
from tablemill.model.languages import Language
from tablemill.model.quoting import quote_name
from tablemill.model.variables import PLACEHOLDER, placeholders_in

_COLUMN = re.compile(r"""(\w+)|"([^"]+)"|`([^`]+)`""")


def as_check(test: Node, names: Names, outputs: Collection[str], language: Language) -> tuple[str, Check] | None:
    """The check, after the id of the model that it belongs to. `outputs` has the ids of the models, in their order."""
    config, tested = test.config, [id for id in outputs if id in test.depends_on.nodes]
    if not tested or config.severity.upper() != "ERROR" or (config.fail_calc, config.error_if) != ("count(*)", "!= 0"):
        return None
    if test.attached_node in tested and (check := _built_in(test, names)) and not placeholders_in(check):
        return test.attached_node, check
    if dialect_of(language).is_native and test.sql and not PLACEHOLDER.search(test.sql):
        owner = test.attached_node if test.attached_node in tested else tested[-1]
        return owner, Check("sql", name=test.name, sql=_tidy(names.in_check(test.sql, outputs)))
    return None


def as_script(test: Node, query: str, language: Language) -> str:
    message = dialect_of(language).text_literal(f"The test {test.name} failed")
    verdict = f"case when {test.config.fail_calc} {test.config.error_if} then {message} else '' end"
    return f"set {ABORT_VARIABLE} = (\nselect {verdict}\nfrom (\n{_tidy(query)}\n) as offending_rows\n);"


def _built_in(test: Node, names: Names) -> Check | None:
    generic = test.test_metadata
    if (
        not generic
        or generic.namespace
        or test.config.where
        or not (column := _column(generic.kwargs.get("column_name")))
    ):
        return None
    if f"macro.dbt.test_{generic.name}" not in test.depends_on.macros:  # the project has its own of that name
        return None
    others = [names.same_as.get(id, id) for id in test.depends_on.nodes if id != test.attached_node]
    parent = names.table_ids.get(next(iter(others), test.attached_node or ""))
    match generic.name, generic.kwargs:
        case "unique", _:
            return Check("unique", (column,))
        case "not_null", _:  # not_empty would refuse '' too
            return Check(
                "sql", name=f"{column} is not null", sql=f"SELECT * FROM this WHERE {quote_name(column)} IS NULL"
            )
        case "accepted_values", {"values": [_, *_] as values} as options if _are_plain(
            values, options.get("quote", True)
        ):
            return Check("accepted_values", (column,), tuple(values))
        case "relationships", {"field": field} if parent and (theirs := _column(field)):
            return Check("exists_in", (column,), table=str(parent), table_columns=(theirs,))
    return None


def _column(text: object) -> str | None:
    """None for an expression."""
    found = _COLUMN.fullmatch(text) if isinstance(text, str) else None
    return found[found.lastindex or 0] if found else None


def _are_plain(values: list[object], is_quoted: object) -> bool:
    """dbt writes them into SQL as they are, so a quote or a backslash in one means something there."""
    return all(
        type(each) is int or (is_quoted and isinstance(each, str) and not {"'", "\\"} & set(each)) for each in values
    )


def _tidy(sql: str) -> str:
    """Without the blank lines that dbt's macros leave at its ends."""
    return sql.strip().removesuffix(";")
