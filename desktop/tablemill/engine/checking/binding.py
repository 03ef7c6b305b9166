"""Binds one script against empty tables of the right shape, reading no data."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import duckdb

from tablemill.dialects.syntax import commands
from tablemill.dialects.syntax.statements import split_statements
from tablemill.engine.checking.empty_staging import EmptyDatabase
from tablemill.engine.mappings.inputs import Input, plan_inputs
from tablemill.engine.staging.diagnosis import OPEN_TRANSACTION
from tablemill.engine.staging.guard import Refused
from tablemill.engine.staging.signatures import INPUT, Sameness
from tablemill.engine.staging.warm import Done, Reshaped, SignedScript, WarmStaging
from tablemill.model.errors import InvalidInput, NotFound, SqlError, TimedOut
from tablemill.model.jobs import Problem
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.sql.editor.scope import Relation, Relations, by_name, tables_after
from tablemill.sql.plan.statements import ANY, StatementPlan, Verb
from tablemill.storage.catalog import Catalog

_SLOWEST_BINDING = 2  # seconds; a statement that takes longer is at work on rows of its own making
_ABOUT_VALUES = (duckdb.DataError, duckdb.InvalidInputException, duckdb.IntegrityError, TimedOut)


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
    named: dict[int, list[str]] = field(default_factory=dict)  # the ids of the tables that each reads by full name


def bind(
    document: Transformation,
    catalog: Catalog,
    unsure_ids: set[str],
    empty: EmptyDatabase,
    warm: WarmStaging,
    task: Task,
) -> Binding:
    """`unsure_ids` are the tables in `catalog` whose columns are not known."""
    start, tables = Binding(), list(catalog)
    inputs = bind_inputs(document, catalog, unsure_ids, start)
    script = SignedScript.of(document, inputs, tables, Sameness.SHAPE)
    for table_id in script.names_missing(empty.mirrored.keys()):
        empty.drop(table_id)
    for table in [*(each.table for each in inputs), *script.storage]:
        empty.mirror(table)
    start.unsure |= {table.id.name.lower() for table in script.storage if str(table.id) in unsure_ids}
    for signed in SignedScript.of(document, inputs, tables, Sameness.DEFINITION).statements:
        start.signatures[signed.code_index] = start.signatures.get(signed.code_index, b"") + signed.signature
    while True:
        with suppress(Reshaped):
            binding = replace(
                start, problems=[*start.problems], unsure={*start.unsure}, before={}, duckdb_sql={}, named={}
            )
            return _walk(script, catalog, warm, binding, task)


def _walk(script: SignedScript, catalog: Catalog, warm: WarmStaging, binding: Binding, task: Task) -> Binding:
    document = script.document
    waiting = [index for index, _, _ in document.enabled_codes()]
    for done in warm.run(script, len(script.statements), task, _SLOWEST_BINDING):
        index = done.signed.code_index
        while waiting and waiting[0] <= index:
            binding.before[waiting.pop(0)] = binding.tables
        error = done.error if done.error and _is_certain(done.error, done.signed.statement, binding) else None
        if error:
            binding.problems.append(warm.diagnose(error, done.signed, document, catalog))
        if named := _named_tables(done, script, error.missing_table if error else None):
            binding.named[index] = list(dict.fromkeys([*binding.named.get(index, ()), *named]))
        _take(done, document, binding)
        binding.duckdb_sql.setdefault(index, []).extend(done.sql)
    binding.before.update(dict.fromkeys(waiting, binding.tables))
    if warm.staging.in_transaction and not binding.may_make_anything:
        binding.problems.append(Problem(OPEN_TRANSACTION))
    warm.end_transaction()
    return binding


def bind_inputs(document: Transformation, catalog: Catalog, unsure_ids: set[str], binding: Binding) -> list[Input]:
    """Stages and returns the inputs that can be read, and notes the others in `binding`."""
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


def _named_tables(done: Done, script: SignedScript, missing: str | None) -> list[str]:
    """`missing` is the last part of a name that the statement fails on. That table is spelled as in the plan."""
    statement = done.signed.statement
    names = sorted(statement.reads | statement.spelled_tables if statement.is_opaque else statement.reads)
    stored = {script.plan.full_name(str(table.id)): str(table.id) for table in script.storage}
    last = (missing or "").lower().rpartition(".")[2]
    return [stored.get(name, name) for name in names if name in stored or (last and name.endswith(f".{last}"))]


def _is_certain(error: SqlError, statement: StatementPlan, binding: Binding) -> bool:
    """Whether the statement would fail on real rows too."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, _ABOUT_VALUES):
        cause = cause.__cause__
    if cause or error.is_about_values:
        return False
    if isinstance(error, Refused) or "syntax error" in str(error).lower():
        return True
    if binding.may_make_anything or statement.computes_names:
        return False
    if error.missing_table:
        return error.missing_table.lower() not in binding.unsure
    return not _depends_on_data(statement, binding)


def _depends_on_data(statement: StatementPlan, binding: Binding) -> bool:
    return statement.has_open_columns or not statement.tables.isdisjoint(binding.unsure)


def _take(done: Done, document: Transformation, binding: Binding) -> None:
    """Follows what a statement did to the tables. One that failed still counts as having made its table."""
    statement, is_unsure = done.signed.statement, _depends_on_data(done.signed.statement, binding)
    made = {w.table.lower() for w in statement.writes if w.verb is Verb.CREATE and done.signed.code_index != INPUT}
    if done.error:
        for words in split_statements(statement.text, document.language) if done.signed.code_index != INPUT else ():
            binding.tables = tables_after(words, binding.tables)
        binding.unsure |= made | (statement.written if statement.kind is commands.AlterTable else set())
    else:
        kept = (
            {}
            if statement.is_opaque
            else {name: t for name, t in binding.tables.items() if name not in statement.written}
        )
        binding.tables = kept | by_name([Relation(name, columns) for name, columns in done.tables.items()])
        binding.unsure = binding.unsure | made if is_unsure or statement.is_script else binding.unsure - made
    is_a_definition = statement.kind in (commands.CreateFunction, commands.CreateSequence, commands.Housekeeping)
    binding.may_make_anything |= ANY in statement.written or (is_a_definition and done.error is not None)
