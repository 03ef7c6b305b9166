"""Fills in a new step's form where the names and types of its inputs' columns make a value likely."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from tablemill.catalog.library import StepLibrary
from tablemill.catalog.specification import type_of
from tablemill.model.column_formats import is_identifier, is_planned
from tablemill.model.formats import MONTHS
from tablemill.model.names import unused_name
from tablemill.model.steps import Step, Value
from tablemill.model.tables import Column, ColumnKind
from tablemill.sql.editor.scope import Relation, Relations

_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|key|code|no|nr|number|sku|year|quarter|month|week))$|[a-z]I[dD]$")
_MONTH = re.compile(rf"(?i)(\d+\W+)?({'|'.join(f'{m}|{m[:3]}' for m in MONTHS)}|sept)[\W\d_]*|\d{{4}}-\d\d(-01\b.*)?")
_TOTAL = re.compile(r"totals?|subtotal|sum|summe|gesamt|totaal|totale|ytd")
_SPAN = re.compile(r"(full year|annual|[qh][1-4])( (fy)?\d+)?|fy ?\d+")  # several months together
_AROUND_TOTAL = re.compile(r"grand|row|full|year|annual|budget|plan|forecast|eur|usd|gbp|chf|fy\d*|[qh][1-4]|\d+")
_ABOUT_DATES = re.compile(r"(?i)date|month|period|quarter|day")


def with_suggestions(library: StepLibrary, step: Step, tables: Relations, before: Step | None = None) -> Step:
    """Fills in a new step, or one that read other tables `before`, unless its user has made choices of her own."""

    def in_effect(values: Mapping[str, Value]) -> list[Value]:
        return [values.get(each.id) or each.default or "" for each in library.get(step.id).macro_parameters]

    untouched = _suggestions(library, before, tables) if before else {}
    if in_effect(step.parameters) != in_effect(untouched) or (before and before.inputs == step.inputs):
        return step
    return replace(step, parameters=_suggestions(library, step, tables))


def _suggestions(library: StepLibrary, step: Step, tables: Relations) -> dict[str, Value]:
    specification = library.get(step.id)
    inputs = [tables.get(name.lower(), Relation(name)) for name in step.inputs]
    if len(inputs) < specification.min_number_of_input_blocks or not all(table.columns for table in inputs):
        return {}
    suggested: dict[str, Value] = {}
    for parameter in specification.macro_parameters:
        if parameter.type == "column" and parameter.default is None and not parameter.is_guessed:
            columns = inputs[min(parameter.input, len(inputs) - 1)].columns
            fitting = [column.name for column in columns if parameter.fits(column)]
            if len(fitting) == 1 and fitting[0] not in suggested.values():
                suggested[parameter.id] = fitting[0]
    if step.id not in library.own and (suggest := _BY_STEP.get(step.id)):
        found = suggest(*inputs[: specification.max_number_of_input_blocks])
        suggested |= {id: value for id, value in found.items() if value}
    return suggested


def _is_measure(column: Column) -> bool:
    """Whether it holds amounts, and not something that names a thing."""
    return column.kind.is_number and not (_IDENTIFIER.search(column.name) or is_identifier(column))


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _likely_keys(left: Relation, right: Relation) -> list[dict[str, str]]:
    """Pairs of columns, the likeliest first. Their names are alike, or are `shop_id` and the `id` of `shops`."""

    def refers(column: Column, table: Relation, key: Column) -> bool:
        thing = _bare(table.name).removesuffix("s")
        return bool(thing) and _bare(column.name) == thing + _bare(key.name)

    pairs = [(a, b) for a in left.columns for b in right.columns]
    if referring := [(a, b) for a, b in pairs if refers(a, right, b) or refers(b, left, a)]:
        pairs = referring[:1]
    else:
        alike = [(a, b) for a, b in pairs if _bare(a.name) == _bare(b.name)]
        pairs = [(a, b) for a, b in alike if not (_is_measure(a) and _is_measure(b))]
        pairs = pairs or [(a, b) for a, b in alike if a.kind is ColumnKind.INTEGER][:1]
    pairs.sort(key=lambda pair: not _IDENTIFIER.search(pair[0].name))
    return [{"left": a.name, "right": b.name} for a, b in pairs]


def _as_columns(keys: list[dict[str, str]]) -> dict[str, Value]:
    """The first pair, as the parameters of a join on one key."""
    return {f"column_{side}": name for key in keys[:1] for side, name in key.items()}


def _join_on_one_key(left: Relation, right: Relation) -> dict[str, Value]:
    return {**_as_columns(_likely_keys(left, right)), "join_type": "left"}


def _join_on_keys(left: Relation, right: Relation) -> dict[str, Value]:
    return {"keys": [*_likely_keys(left, right)], "join_type": "left"}


def _compare_with_budget(actual: Relation, budget: Relation) -> dict[str, Value]:
    planned = budget._replace(columns=tuple(column for column in budget.columns if is_planned(column.name)))
    amounts = {"actual": _only_measure(actual), "budget": _only_measure(budget) or _only_measure(planned)}
    return {"keys": [*_likely_keys(actual, budget)], **amounts}


def _fuzzy_join(*tables: Relation) -> dict[str, Value]:
    left, right = (t._replace(columns=tuple(c for c in t.columns if c.kind is ColumnKind.TEXT)) for t in tables)
    keys = [key for key in _likely_keys(left, right) if not _IDENTIFIER.search(key["left"])]
    return _as_columns(keys)


def _is_total(name: str, among_months: bool) -> bool:
    """Whether a column is named like the sum of others in its row. "Total staff" is a figure of its own."""
    words = re.findall(r"[^\W_]+", name.lower())
    telling = " ".join(word for word in words if not _AROUND_TOTAL.fullmatch(word))
    return bool(_TOTAL.fullmatch(telling) or (among_months and _SPAN.fullmatch(" ".join(words))))


def _unpivot(table: Relation) -> dict[str, Value]:
    """A row's total is left out. Kept or as a row, it would be counted again in every sum."""
    rest = [column for column in table.columns if not _MONTH.fullmatch(column.name)]
    has_months = len(table.columns) - len(rest) > 1
    totals = [column.name for column in rest if _is_total(column.name, has_months)]
    if has_months:
        others = [column.name for column in rest if column.name not in totals]
        has_capitals = bool(others) and all(name[:1].isupper() for name in others)  # The new names follow suit.
        names, values = (name[:1].upper() + name[1:] if has_capitals else name for name in ("month", table.name))
        month = unused_name(names, others, "_")
        values = unused_name(values, [*others, month], "_")
        return {"keep": [*others], "leave_out": [*totals], "names_to": month, "values_to": values}
    amounts = [column.name for column in table.columns if _is_measure(column)]
    kept = [column.name for column in table.columns if column.name not in amounts]
    totals = [name for name in totals if name in amounts]
    return {"keep": [*kept], "leave_out": [*totals] if len(amounts) - len(totals) > 1 else []} if amounts else {}


def _text_to_date(table: Relation) -> dict[str, Value]:
    names = (column.name for column in table.columns if type_of(column) == "text")
    return {"column": next(filter(_ABOUT_DATES.search, names), "")}


def _only_measure(table: Relation) -> str:
    measures = [column.name for column in table.columns if _is_measure(column)]
    return measures[0] if len(measures) == 1 else ""


def _sum_of(name: str) -> Value:
    return [{"column": name, "function": "sum"}] if name else []


_BY_STEP: dict[str, Callable[..., dict[str, Value]]] = {
    "join_by_id": _join_on_one_key,
    "join_on_keys": _join_on_keys,
    "anti_join": _join_on_keys,
    "compare_with_budget": _compare_with_budget,
    "fuzzy_join": _fuzzy_join,
    "unpivot": _unpivot,
    "text_to_date": _text_to_date,
    "pivot": lambda table: {"values_from": _only_measure(table)},
    "group_by": lambda table: {"aggregated_columns": _sum_of(_only_measure(table))},
}
