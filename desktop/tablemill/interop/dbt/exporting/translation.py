"""Carries queries to another dialect with sqlglot, which does not promise that they mean the same there."""

from collections import Counter
from collections.abc import Sequence

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from tablemill.dialects import dialect_of
from tablemill.interop.dbt.exporting.models import Refused
from tablemill.model.languages import Language

_Type = exp.DataType.Type
# A warehouse's whole numbers have 64 bits or more, and BigQuery's NUMERIC has nine decimals. sqlglot keeps their names.
_IN_DUCKDB = {
    **dict.fromkeys([_Type.TINYINT, _Type.SMALLINT, _Type.INT], "BIGINT"),
    **dict.fromkeys([_Type.DECIMAL, _Type.BIGDECIMAL], "DECIMAL(38, 9)"),
    _Type.FLOAT: "DOUBLE",
}


def translated(sql: str, source: Language, target: Language, known_names: Sequence[str] = ()) -> str:
    """For a dialect that would change the case of names, each is quoted as it is first known."""
    if source is target:
        return sql
    try:
        tree = sqlglot.parse_one(sql, read=source.value)
        for call in tree.find_all(exp.Anonymous):
            raise Refused(f"{call.name.upper()} has no known equal in {target.label}.")
        for type in list(tree.find_all(exp.DataType)) if dialect_of(target).is_native else ():
            if type.this in _IN_DUCKDB and not type.expressions:
                type.replace(exp.DataType.build(_IN_DUCKDB[type.this], dialect="duckdb"))
        if not dialect_of(target).has_lateral_aliases:
            _spell_out_aliases(tree, {name.lower() for name in known_names})
        if quotes := dialect_of(target).folds_names_to_upper:
            names = [*known_names, *(alias.alias for alias in tree.find_all(exp.Alias))]
            spellings = {name.lower(): name for name in reversed(names)}
            for identifier in tree.find_all(exp.Identifier):
                identifier.set("this", spellings.setdefault(identifier.name.lower(), identifier.name))
        return tree.sql(target.value, pretty=True, identify=quotes, unsupported_level=ErrorLevel.RAISE)
    except (SqlglotError, RecursionError) as error:
        raise Refused(f"It cannot be written for {target.label}: {str(error).splitlines()[0]}") from error


def _spell_out_aliases(tree: exp.Expr, columns: set[str]) -> None:
    """Puts the value of an alias where its own select list or WHERE uses it, unless it may also be a column."""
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
