"""Checks the values of a step's form, and turns them into the arguments of its macro."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from tablemill.catalog.masking import masked_name, masked_sql, masked_text
from tablemill.catalog.specification import AGGREGATE_SEPARATOR, Parameter, type_of
from tablemill.dialects.syntax.tokens import TokenKind, tokenize
from tablemill.model.errors import InvalidInput, NotFilledIn, NotFound
from tablemill.model.languages import Language
from tablemill.model.steps import Value
from tablemill.model.tables import Column, find_column
from tablemill.model.variables import PLACEHOLDER
from tablemill.sql.editor.scope import Relation

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}

Rows = tuple[tuple[str | None, ...], ...]


class Setting(NamedTuple):
    """All that a step's SQL depends on besides its form and its macro."""

    language: Language
    inputs: tuple[Relation, ...]  # without columns where only a run can tell them
    variables: frozenset[str] = frozenset()
    answers: tuple[tuple[str, Rows], ...] = ()  # each query that the macro has asked for, with its rows


def arguments(parameters: Sequence[Parameter], values: Mapping[str, Value], setting: Setting) -> dict[str, object]:
    for id in values.keys() - {parameter.id for parameter in parameters}:
        known = ", ".join(f'"{parameter.name}"' for parameter in parameters) or "none"
        raise NotFound(f'The step has no parameter "{id}". It has: {known}.')
    return {each.id: _argument(each, values.get(each.id) or each.default, setting) for each in parameters}


def as_number(text: str) -> int | Decimal:
    if not _NUMBER.fullmatch(text.strip()) or len(text) > 80:
        raise InvalidInput(f'"{text}" is not a number. Write it like -12.5.')
    number = Decimal(text.strip())
    return int(number) if text.strip().lstrip("+-").isdigit() else number


def as_date(text: str) -> str:
    return _moment(text, date.fromisoformat, "a date. Write it like 2026-03-31")


def as_timestamp(text: str) -> str:
    return _moment(text, datetime.fromisoformat, "a timestamp. Write it like 2026-03-31 14:30:00")


def as_boolean(text: str) -> bool:
    if text.strip().lower() not in _TRUTHS:
        raise InvalidInput(f'"{text}" is neither true nor false.')
    return _TRUTHS[text.strip().lower()]


CONVERSIONS: dict[str, Callable[[str], object]] = {
    "numeric": as_number,
    "date": as_date,
    "timestamp": as_timestamp,
    "boolean": as_boolean,
}


def _moment(text: str, parse: Callable[[str], date], what: str) -> str:
    try:
        return str(parse(text.strip()))
    except ValueError:
        raise InvalidInput(f'"{text}" is not {what}.') from None


def _argument(parameter: Parameter, value: Value | None, setting: Setting) -> object:
    if value is None and parameter.type != "boolean":
        raise NotFilledIn(f'Fill in "{parameter.name}".')
    if parameter.type == "rows":
        rows = [arguments(parameter.fields, row, setting) for row in parameter.rows(value or [])]
        return [AGGREGATE_SEPARATOR.join(map(str, row.values())) for row in rows] if parameter.is_guessed else rows
    if parameter.is_list and not any(isinstance(item, dict) for item in value or ()):
        return [_item(parameter, text, setting) for text in parameter.texts(value or [])]
    if isinstance(value, list):
        raise InvalidInput(f'"{parameter.name}" takes {"a list of texts" if parameter.is_list else "one value"}.')
    return _item(parameter, value or "", setting)


def _item(parameter: Parameter, text: str, setting: Setting) -> object:
    type, variable = parameter.item_type, PLACEHOLDER.fullmatch(text.strip())
    if not text and type != "boolean":
        return ""
    if parameter.options:
        ids = {each.name.lower(): each.id for each in parameter.options} | {
            each.id: each.id for each in parameter.options
        }
        if (id := ids.get(text, ids.get(text.lower()))) is None:
            names = ", ".join(each.name for each in parameter.options)
            raise InvalidInput(f'"{parameter.name}" cannot be "{text}". Choose from: {names}.')
        return as_number(id) if type == "numeric" else id
    if type in ("column", "new_column", "name"):
        return masked_name(_column_name(parameter, text, setting))
    if type in CONVERSIONS and not (variable and variable[1] in setting.variables and type != "boolean"):
        try:
            return CONVERSIONS[type](text)
        except InvalidInput as error:
            raise InvalidInput(f"{parameter.name}: {error}") from None
    return _expression(text, setting) if type == "sql" else masked_text(text, setting.variables)


def _expression(sql: str, setting: Setting) -> str:
    """Without its comments, and with each [column name] as the language spells it."""
    names = {column.name.lower(): column.name for table in reversed(setting.inputs) for column in table.columns}
    parts, done = list[str](), 0
    while token := next(tokenize(sql[done:], setting.language), None):
        start, end = done + token.start, done + token.end
        bracket = sql.find("]", start) if token.word == "[" else -1
        if name := bracket > 0 and names.get(sql[start + 1 : bracket].lower()):
            parts, end = [*parts, sql[done:start], masked_name(name)], bracket + 1
        elif token.kind is TokenKind.STRING and token.text.startswith('"'):
            parts += [sql[done:start], " ", masked_sql(token.text)]  # In the user's BigQuery SQL, it stays a string.
        else:
            parts.append(" " if token.kind is TokenKind.COMMENT else sql[done:end])
        done = end
    return "".join(parts)


def _column_name(parameter: Parameter, name: str, setting: Setting) -> str:
    table = setting.inputs[min(parameter.input, len(setting.inputs) - 1)]
    is_there = name.lower() in (column.name.lower() for column in table.columns)
    if parameter.item_type == "new_column" and is_there:
        raise InvalidInput(f'{table.name} has a column "{name}" already. Choose another name.')
    if parameter.item_type != "column" or not table.columns or (parameter.is_guessed and not is_there):
        return name
    column = find_column(table.columns, name, table.name)
    if not (parameter.fits(column) or parameter.is_guessed or "text" in parameter.column_types):
        raise InvalidInput(
            f'"{parameter.name}" must be a {" or ".join(parameter.column_types)} column, but "{column.name}" is '
            f"{type_of(column)}. Put a {_mending_step(column, parameter)} step before this one."
        )
    return column.name


def _mending_step(column: Column, parameter: Parameter) -> str:
    """The name of the step that gives the column a type that the parameter takes."""
    readers = {"numeric": "Text to number", "date": "Text to date"} if type_of(column) == "text" else {}
    return next((readers[type] for type in parameter.column_types if type in readers), "Change type")
