"""Binds one script against empty tables of the right shape, reading no data."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache

import duckdb

from tablemill.dialects.syntax.statements import split_statements
from tablemill.engine.checking.empty_staging import EmptyDatabase
from tablemill.engine.mappings.inputs import Input, plan_inputs
from tablemill.engine.staging.diagnosis import OPEN_TRANSACTION
from tablemill.engine.staging.signatures import INPUT, Sameness
from tablemill.engine.staging.warm import Done, Reshaped, Script, WarmStaging
from tablemill.model.errors import InvalidInput, NotFound, SqlError, TimedOut
from tablemill.model.jobs import Problem
from tablemill.model.languages import Language
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.sql.editor.scope import Relation, Relations, by_name, tables_after
from tablemill.sql.effects import Unit
from tablemill.sql.tables import created_tables
from tablemill.storage.catalog import Catalog

_SLOWEST_BINDING = 2  # seconds; a statement that takes longer is at work on rows of its own making
_ABOUT_VALUES = (duckdb.DataError, duckdb.InvalidInputException, duckdb.IntegrityError, TimedOut)
_LISTED_PIVOT = re.compile(r"\bFOR\b[^()]*\bIN\s*\(\s*['\d]", re.IGNORECASE)
_NAMED_BY_VALUES = {"identifier(", "query_table(", "immediate"}


@dataclass
class Binding:
    """Tables are keyed by their name in lower case, and codes by their index."""

    problems: list[Problem] = field(default_factory=list)
    before: dict[int, Relations] = field(default_factory=dict)  # the tables that each enabled code finds
    tables: Relations = field(default_factory=dict)  # at the end
    unsure: set[str] = field(default_factory=set)  # tables whose columns, or very existence, only data can tell
    may_make_anything: bool = False
    signatures: dict[int, bytes] = field(default_factory=dict)  # each differs when its code would do something else
    duckdb_sql: dict[int, list[str]] = field(default_factory=dict)


def bind(
    document: Transformation,
    catalog: Catalog,
    unsure_ids: set[str],
    shadow: EmptyDatabase,
    warm: WarmStaging,
    task: Task,
) -> Binding:
    """`unsure_ids` are the tables in `catalog` whose columns are not known."""
    start, tables = Binding(), list(catalog)
    inputs = bind_inputs(document, catalog, unsure_ids, start)
    script = Script.of(document, inputs, tables, Sameness.SHAPE)
    for table in [*(each.table for each in inputs), *script.storage]:
        shadow.mirror(table)
    start.unsure |= {table.id.name.lower() for table in script.storage if str(table.id) in unsure_ids}
    for step in Script.of(document, inputs, tables, Sameness.DEFINITION).steps:
        start.signatures[step.code_index] = start.signatures.get(step.code_index, b"") + step.signature
    while True:
        with suppress(Reshaped):
            binding = replace(start, problems=[*start.problems], unsure={*start.unsure}, before={}, duckdb_sql={})
            return _walk(script, catalog, warm, binding, task)


def _walk(script: Script, catalog: Catalog, warm: WarmStaging, binding: Binding, task: Task) -> Binding:
    document = script.document
    waiting = [index for index, _, _ in document.enabled_codes()]
    for done in warm.run(script, len(script.steps), task, _SLOWEST_BINDING):
        index = done.step.code_index
        while waiting and waiting[0] <= index:
            binding.before[waiting.pop(0)] = binding.tables
        if done.error and _is_certain(done.error, done.step.unit, binding):
            binding.problems.append(warm.diagnose(done.error, done.step, document, catalog))
        _take(done, document, binding)
        binding.duckdb_sql.setdefault(index, []).extend(done.sql)
    binding.before.update(dict.fromkeys(waiting, binding.tables))
    if warm.staging.in_transaction and not binding.may_make_anything:
        binding.problems.append(Problem(OPEN_TRANSACTION))
    warm.end_transaction()
    return binding


def bind_inputs(document: Transformation, catalog: Catalog, unsure_ids: set[str], binding: Binding) -> list[Input]:
    """Those that can be read. `binding` learns of the others."""
    inputs: list[Input] = []
    for mapping in document.inputs:
        try:
            inputs += plan_inputs(replace(document, inputs=(mapping,)), catalog)
        except (InvalidInput, NotFound) as error:
            binding.unsure.add(mapping.destination.lower())
            binding.tables = {**binding.tables, **by_name([Relation(mapping.destination)])}
            if mapping.source.lower() not in map(str.lower, unsure_ids):
                binding.problems.append(Problem(str(error)))
    binding.unsure |= {each.name.lower() for each in inputs if str(each.table.id) in unsure_ids}
    return inputs


def _is_certain(error: SqlError, unit: Unit, binding: Binding) -> bool:
    """Whether the statement would fail on real rows too."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, _ABOUT_VALUES):
        cause = cause.__cause__
    if cause:
        return False
    if "syntax error" in str(error).lower():
        return True
    if binding.may_make_anything or not unit.mentions.isdisjoint(_NAMED_BY_VALUES):
        return False
    if error.missing_table:
        return error.missing_table.lower() not in binding.unsure
    return not _depends_on_data(unit, binding)


def _depends_on_data(unit: Unit, binding: Binding) -> bool:
    has_open_pivot = "pivot" in unit.mentions and not _LISTED_PIVOT.search(unit.text)
    return has_open_pivot or not unit.mentions.isdisjoint(binding.unsure)


def _take(done: Done, document: Transformation, binding: Binding) -> None:
    """Follows what a step did to the tables. One that failed still counts as having made its table."""
    unit, is_unsure = done.step.unit, _depends_on_data(done.step.unit, binding)
    made = _made(unit.text, document.language) if done.step.code_index != INPUT else frozenset()
    if done.error:
        for statement in split_statements(unit.text, document.language) if done.step.code_index != INPUT else ():
            binding.tables = tables_after(statement, binding.tables)
        binding.unsure |= made | (unit.writes if "alter" in unit.mentions else set())
    else:
        kept = {} if unit.is_opaque else {name: t for name, t in binding.tables.items() if name not in unit.writes}
        binding.tables = kept | by_name([Relation(name, columns) for name, columns in done.tables.items()])
        binding.unsure = binding.unsure | made if is_unsure or unit.is_script else binding.unsure - made
    names_a_target = unit.is_script or unit.changes_session or bool(unit.writes)
    binding.may_make_anything |= names_a_target and ("immediate" in unit.mentions or "identifier" in unit.writes)
    binding.may_make_anything |= unit.changes_session and done.error is not None and "create" in unit.mentions


@lru_cache(maxsize=1024)
def _made(sql: str, language: Language) -> frozenset[str]:
    return frozenset(name.lower() for name in created_tables([sql], language))
