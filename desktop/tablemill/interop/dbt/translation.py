"""Carries queries to another dialect with sqlglot.

That does not promise that a translation means the same. So both are run here, and their tables are compared.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from tablemill.dialects import dialect_of
from tablemill.engine.mappings.inputs import plan_inputs
from tablemill.engine.resolving import resolve
from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.runner import Runner
from tablemill.engine.staging.runners import runner_for
from tablemill.interop.dbt.models import Meaning, Model, Plan, Refused, Variable
from tablemill.model.errors import SqlError, TimedOut
from tablemill.model.languages import Language
from tablemill.model.names import TableId
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column
from tablemill.model.task import Task
from tablemill.sql.plan import script
from tablemill.sql.plan.statements import Volatility
from tablemill.sql.substitution import substitute
from tablemill.storage.catalog import Catalog, columns_of
from tablemill.storage.database import Database
from tablemill.storage.failures import explained
from tablemill.storage.layout import view_of


def translated(sql: str, source: Language, target: Language, known_names: Sequence[str] = ()) -> str:
    """For a dialect that would change the case of names, each is quoted as it is first known."""
    if source is target:
        return sql
    try:
        tree = sqlglot.parse_one(sql, read=source.value)
        for call in tree.find_all(exp.Anonymous):
            raise Refused(f"{call.name.upper()} has no known equal in {target.label}.")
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


Summary = dict[str, object]  # of each column's values, and of the rows under an empty name


def verify_translation(plan: Plan, target: Language, database: Database, task: Task) -> None:
    """Raises `Refused` for a model that fails or gives other rows. Storage must hold all that the plan reads."""
    task.step(f"Comparing {plan.document.name} in {target.label}")
    timeout = plan.document.query_timeout
    with database.holding(task), explained():
        with closing(Staging(database, task, timeout)) as staging:
            expected = _as_written(plan, staging)
        with closing(Staging(database, task, timeout)) as staging:
            _as_translated(plan, target, staging, expected)


def _as_written(plan: Plan, staging: Staging) -> dict[str, Summary]:
    document, catalog = resolve(plan.document).document, Catalog(staging.cursor)
    runner = runner_for(document.language, staging)
    for each in plan_inputs(document, catalog):
        runner.stage(each.name, each.query)
    planned = script.Plan.of(document)
    runner.expose(planned.storage_tables(catalog))
    for _, _, code in document.enabled_codes():
        try:
            runner.run(code.script)
        except SqlError as error:
            raise Refused(f"It fails here, so its translation cannot be checked: {error}") from error
    if planned.volatility is Volatility.AT_ONCE:
        plan.notes.append("It depends on chance or the clock, so its translation was run but not compared.")
        return {}
    names = {name for mapping in document.outputs for name in runner.tables() if name.lower() == mapping.source.lower()}
    names |= {model.name for model in plan.models if model.output and model.is_created}
    return {name.lower(): _summary(name, runner, staging) for name in names}


def _as_translated(plan: Plan, target: Language, staging: Staging, expected: dict[str, Summary]) -> None:
    runner, last = runner_for(target, staging), {model.name.lower(): model for model in plan.models if model.is_created}

    def spell(meaning: Meaning, _: str = "") -> str:
        if isinstance(meaning, Variable):
            return f"{{{{ {meaning.name} }}}}"
        return dialect_of(target).quoted(plan.marker(meaning), always=True)

    for table_id in plan.tables_read(with_tests=False):
        runner.stage(plan.marker(table_id), f"FROM {view_of(Catalog(staging.cursor).get(TableId.parse(table_id)).id)}")
    for model in plan.models:
        try:
            sql = substitute(plan.filled(model.sql, spell), plan.document.variables, target).text
            runner.run(f"CREATE TABLE {spell(model)} AS {sql}")
        except (SqlError, TimedOut) as error:
            raise Refused(f"{model.place}: in {target.label} it fails: {str(error).splitlines()[0]}") from error
        if last.get(model.name.lower()) is model and (wanted := expected.get(model.name.lower())):
            _compare(model, _summary(plan.marker(model), runner, staging), wanted, target)


def _compare(model: Model, found: Summary, wanted: Summary, target: Language) -> None:
    if found != wanted:
        differing = ", ".join(name for name in wanted | found if name and found.get(name) != wanted.get(name))
        raise Refused(
            f"{model.place}: in {target.label}, {model.name} would have other values in {differing or 'its rows'}."
        )


def _summary(name: str, runner: Runner, staging: Staging) -> Summary:
    relation = runner.output(name) or ""
    cells = {column.name.lower(): _comparable(column) for column in columns_of(staging.cursor, relation)}
    sums = (f"sum(hash({cell}))" for cell in [", ".join(cells.values()), *cells.values()])
    [row] = staging.execute_own(f"SELECT {', '.join(sums)} FROM {relation}")
    return dict(zip(["", *cells], row, strict=True))


def _comparable(column: Column) -> str:
    """Dialects choose other types for one number, and sum floats in another order."""
    name = quote_name(column.name)
    return f"printf('%.9e', {name}::DOUBLE + 0)" if column.kind.is_number else f"{name}::VARCHAR"
