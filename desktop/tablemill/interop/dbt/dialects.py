"""Carries a query to another dialect with sqlglot."""

from collections import Counter
from collections.abc import Sequence

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from tablemill.interop.dbt.parts import Refused
from tablemill.model.languages import Language


def translated(sql: str, source: Language, target: Language, known_names: Sequence[str] = ()) -> str:
    """Snowflake minds letter case, so there each name is quoted as it is first known."""
    if source is target:
        return sql
    try:
        tree = sqlglot.parse_one(sql, read=source.value)
        for call in tree.find_all(exp.Anonymous):
            raise Refused(f"{call.name.upper()} has no known equal in {target.label}.")
        if target is Language.BIGQUERY:
            _spell_out_aliases(tree, {name.lower() for name in known_names})
        if target is Language.SNOWFLAKE:
            names = [*known_names, *(alias.alias for alias in tree.find_all(exp.Alias))]
            spellings = {name.lower(): name for name in reversed(names)}
            for identifier in tree.find_all(exp.Identifier):
                identifier.set("this", spellings.setdefault(identifier.name.lower(), identifier.name))
        quotes = target is Language.SNOWFLAKE
        return tree.sql(target.value, pretty=True, identify=quotes, unsupported_level=ErrorLevel.RAISE)
    except (SqlglotError, RecursionError) as error:
        raise Refused(f"It cannot be written for {target.label}: {str(error).splitlines()[0]}") from error


def _spell_out_aliases(tree: exp.Expr, columns: set[str]) -> None:
    """BigQuery cannot use an alias in its own select list or WHERE. One that may also be a column is left alone."""
    aliases = Counter(alias.alias.lower() for alias in tree.find_all(exp.Alias))
    for select in list(tree.find_all(exp.Select)):
        earlier: dict[str, exp.Expr] = {}
        for part in filter(None, [*select.expressions, select.args.get("where")]):
            for column in list(part.find_all(exp.Column)):
                if not column.table and column.parent_select is select and column.name.lower() in earlier:
                    value = exp.paren(earlier[column.name.lower()])
                    column.replace(value.as_(column.name) if column is part else value)
            if isinstance(part, exp.Alias) and aliases[name := part.alias.lower()] == 1 and name not in columns:
                earlier[name] = part.this
