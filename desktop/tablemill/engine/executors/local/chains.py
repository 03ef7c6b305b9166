"""Runs a chain of steps as one query, by making a view of each result that only the next step reads.

A query skips the values that it does not need, and their errors with them. So before a step drops rows or columns, the
values that were computed on the way there are evaluated once, without being stored.
"""

from itertools import groupby
from typing import NamedTuple

from tablemill.dialects import dialect_of
from tablemill.dialects.syntax import commands, tree
from tablemill.model.mappings import covers
from tablemill.model.steps import step_in
from tablemill.model.transformation import Transformation
from tablemill.sql.plan.parsing import parse_code
from tablemill.sql.plan.script import Plan
from tablemill.sql.plan.statements import StatementPlan, Volatility

_LONGEST_CHAIN = 16  # a warehouse's SQL may nest only so deep
_AS_TABLE, _AS_VIEW = "CREATE TABLE", "CREATE  VIEW"  # of one length, so that errors keep their places


class StepView(NamedTuple):
    name: str
    script: str  # in place of its code's
    to_evaluate: frozenset[str] | None  # these columns, on every row; None if a later step needs all of them anyway


def runs_of_steps(document: Transformation) -> list[list[int]]:
    """The indexes of the enabled codes, with neighbouring steps together and every other code alone."""
    runs = groupby(document.enabled_codes(), lambda each: bool(step_in(each[2].script)) or each[2].key + 1)
    return [[index for index, _, _ in run] for _, run in runs]


def step_views(document: Transformation, plan: Plan) -> dict[int, StepView]:
    """The views that can take the place of steps' tables, by the index of their code."""
    codes = [code for _, code in document.codes()]
    run_of = {index: run for run in runs_of_steps(document) for index in run}
    views: dict[int, StepView] = {}
    unevaluated: dict[str, frozenset[str] | None] = {}  # the columns of each view; None stands for all
    depths: dict[str, int] = {}
    for at, (index, statement) in enumerate(plan.statements):
        if len(run_of[index]) == 1 or not _may_be_view(statement, document, plan):
            continue
        [name] = statement.written
        users = [(code, later) for code, later in plan.statements[at + 1 :] if name in later.tables]
        depth = 1 + max((depths.get(each, 0) for each in statement.reads), default=0)
        if len(users) != 1 or users[0][0] not in run_of[index] or depth >= _LONGEST_CHAIN:
            continue
        own, next_step = _row_by_row(statement, plan), _row_by_row(users[0][1], plan)
        before = unevaluated.get(min(statement.reads, default=""), frozenset())
        pending = None if own is None or before is None else before | _computed(own)
        is_passed_on = next_step is not None and _passes_on(next_step, pending)
        if is_passed_on or pending is not None:
            script = codes[index].script
            script = script[: statement.start] + _AS_VIEW + script[statement.start + len(_AS_TABLE) :]
            views[index] = StepView(statement.writes[0].table, script, None if is_passed_on else pending)
            unevaluated[name], depths[name] = pending if is_passed_on else frozenset(), depth
    return views


def _may_be_view(statement: StatementPlan, document: Transformation, plan: Plan) -> bool:
    if not (statement.only_fills_new_table and statement.text.startswith(_AS_TABLE)) or plan.is_opaque:
        return False
    [name] = statement.written
    filters = (each for mapping in document.outputs for rule in mapping.delete_rules for each in rule.where_filters)
    kept = [m.source for m in document.outputs] + [o.table for f in filters if (o := f.values_from_workspace)]
    is_repeatable = statement.volatility is Volatility.NEVER and not statement.is_ordered  # a view keeps no order
    return is_repeatable and not any(covers(each, name) for each in kept) and not plan.is_read_by_definition(name)


def _row_by_row(statement: StatementPlan, plan: Plan) -> tree.Select | None:
    """A step's query, if that only picks rows of one table and adds, drops or replaces named columns."""
    [(_, _, node, _)] = parse_code(statement.text, dialect_of(plan.language))
    match node:
        case commands.CreateTable(
            query=tree.Query(
                body=tree.Select(
                    source=tree.Source(of=tree.Name(), columns=(), sample=None),
                    group=(),
                    having=None,
                    qualify=None,
                    distinct=False,
                    distinct_on=(),
                    top=None,
                    sample=None,
                ) as select,
            ) as query
        ) if not (query.ctes or query.limit or query.offset):
            is_named = (alias or isinstance(value, tree.Name) or _is_plain_star(value) for value, alias in select.items)
            return select if all(is_named) else None
    return None


def _computed(select: tree.Select) -> frozenset[str]:
    stars = (item.value for item in select.items if isinstance(item.value, tree.Star))
    items = (*select.items, *(item for star in stars for item in star.replaced))
    return frozenset(alias for _, alias in items if alias)


def _passes_on(select: tree.Select, columns: frozenset[str] | None) -> bool:
    """Whether it keeps every row with these columns as they are. None stands for all columns."""
    dropped, kept, has_star = set[str | None](), set[str](), False
    for value, alias in select.items:
        if isinstance(value, tree.Star):
            dropped |= {*value.excluded, *(item.alias for item in value.replaced)}
            has_star = True
        elif isinstance(value, tree.Name) and not alias:
            kept.update(value.parts[-1:])
    if select.where or columns is None:
        return not select.where and has_star and not dropped
    lost = {str(name).lower() for name in dropped}
    return all(column in kept or (has_star and column.lower() not in lost) for column in columns)


def _is_plain_star(node: tree.Node) -> bool:
    return isinstance(node, tree.Star) and node.pattern is None and not node.renamed
