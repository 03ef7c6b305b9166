"""Runs a transformation as written and as translated, and compares the types and the rows of their tables."""

import re
from contextlib import closing
from typing import NamedTuple

from tablemill.dialects import dialect_of
from tablemill.engine.mappings.inputs import plan_inputs
from tablemill.engine.resolving import resolve
from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.runners import runner_for
from tablemill.interop.dbt.exporting.models import Meaning, Model, Plan, Refused, Variable
from tablemill.interop.dbt.exporting.translation import translated
from tablemill.model.errors import SqlError, TimedOut
from tablemill.model.languages import Language
from tablemill.model.mappings import covers
from tablemill.model.names import TableId
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column, ColumnKind
from tablemill.model.task import Task
from tablemill.sql.plan import script
from tablemill.sql.plan.statements import Volatility
from tablemill.sql.substitution import substitute
from tablemill.storage.catalog import Catalog, columns_of
from tablemill.storage.database import Database
from tablemill.storage.failures import explained
from tablemill.storage.layout import view_of

_DIGITS = re.compile(r"(?<=^DECIMAL\()\d+")


class _Expected(NamedTuple):
    """What the transformation makes as it is written. Names are in lower case."""

    types: dict[str, dict[str, Column]]  # of each table's columns
    digests: dict[str, dict[str, object]]  # of each output, unless it depends on chance


def verify_translation(plan: Plan, target: Language, database: Database, task: Task) -> None:
    """Gives each model the types that it has here, and raises `Refused` for one that fails or gives other rows.

    Storage must hold all that the plan reads.
    """
    task.step(f"Comparing {plan.document.name} in {target.label}")
    timeout = plan.document.query_timeout
    with database.holding(task), explained():
        with closing(Staging(database, task, timeout)) as staging:
            expected = _as_written(plan, staging)
        with closing(Staging(database, task, timeout)) as staging:
            _Translation(plan, target, staging).compare(expected)


def _as_written(plan: Plan, staging: Staging) -> _Expected:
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
    made = {model.name.lower() for model in plan.models if model.is_created}
    relations = {name.lower(): runner.output(name) or "" for name in runner.tables(made)}
    types = {name: _columns(relation, staging) for name, relation in relations.items()}
    if planned.volatility is Volatility.AT_ONCE:
        plan.notes.append("It depends on chance or the clock, so its translation was run but its rows not compared.")
        return _Expected(types, {})
    outputs = (name for name in relations if any(covers(mapping.source, name) for mapping in document.outputs))
    return _Expected(types, {name: _digests(relations[name], types[name], staging) for name in outputs})


class _Translation:
    def __init__(self, plan: Plan, target: Language, staging: Staging) -> None:
        self._plan, self._target, self._staging = plan, target, staging
        self._runner, self._dialect = runner_for(target, staging), dialect_of(target)

    def compare(self, expected: _Expected) -> None:
        plan, catalog = self._plan, Catalog(self._staging.cursor)
        for table_id in plan.tables_read(with_tests=False):
            self._runner.stage(plan.marker(table_id), f"FROM {view_of(catalog.get(TableId.parse(table_id)).id)}")
        last = {model.name.lower(): model for model in plan.models if model.is_created}
        for model in plan.models:
            found, name = self._build(model), model.name.lower()
            if last.get(name) is not model or not (wanted := expected.types.get(name)):
                continue
            if typed := self._with_types(model.sql, found, wanted):
                model.sql = typed
                found = self._build(model)
            if any(covers(mapping.source, name) for mapping in plan.document.outputs):
                self._note_types(model, found, wanted)
            if name in expected.digests:
                self._compare_rows(model, wanted, expected.digests[name])

    def _build(self, model: Model) -> dict[str, Column]:
        plan, target = self._plan, self._target
        try:
            sql = substitute(plan.filled(model.sql, self._spelled), plan.document.variables, target).text
            self._runner.run(f"CREATE OR REPLACE TABLE {self._spelled(model)} AS {sql}")
        except (SqlError, TimedOut) as error:
            raise Refused(f"{model.place}: in {target.label} it fails: {str(error).splitlines()[0]}") from error
        return _columns(self._relation(model), self._staging)

    def _with_types(self, sql: str, found: dict[str, Column], wanted: dict[str, Column]) -> str | None:
        """The query with a cast for each column that has another type, if there is one that a cast can mend."""
        values, has_cast = [], False
        for key, column in found.items():
            name, own = self._dialect.quoted(column.name), wanted.get(key, column)
            is_as_near = own.kind is column.kind is ColumnKind.INTEGER and not self._dialect.is_native
            if own.type == column.type or is_as_near or own.kind in (ColumnKind.NESTED, ColumnKind.OTHER):
                values.append(name)
            else:
                cast = f"CAST({quote_name(column.name)} AS {own.type})"
                values.append(f"{translated(cast, Language.DUCKDB, self._target, [column.name])} AS {name}")
                has_cast = True
        listed = ",\n    ".join(values)
        return f"SELECT\n    {listed}\nFROM (\n{sql}\n) AS untyped" if has_cast else None

    def _note_types(self, model: Model, found: dict[str, Column], wanted: dict[str, Column]) -> None:
        """A warehouse's CAST to a decimal has more digits when it runs here, so only the scale of those counts."""
        pairs = [(own, found[key]) for key, own in wanted.items() if key in found and own.type != found[key].type]
        if not self._dialect.is_native:
            pairs = [(own, new) for own, new in pairs if _DIGITS.sub("", own.type) != _DIGITS.sub("", new.type)]
        if changes := [f"{own.name} ({own.type} here, {new.type} there)" for own, new in pairs]:
            self._plan.notes.append(f"In {self._target.label}, {model.name} has another type for {', '.join(changes)}.")

    def _compare_rows(self, model: Model, types: dict[str, Column], wanted: dict[str, object]) -> None:
        found = _digests(self._relation(model), types, self._staging)
        if found != wanted:
            differing = ", ".join(name for name in wanted | found if name and found.get(name) != wanted.get(name))
            what = f"{model.name} would have other values in {differing or 'its rows'}"
            raise Refused(f"{model.place}: in {self._target.label}, {what}.")

    def _relation(self, model: Model) -> str:
        return self._runner.output(self._plan.marker(model)) or ""

    def _spelled(self, meaning: Meaning, _: str = "") -> str:
        if isinstance(meaning, Variable):
            return f"{{{{ {meaning.name} }}}}"
        return self._dialect.quoted(self._plan.marker(meaning), always=True)


def _columns(relation: str, staging: Staging) -> dict[str, Column]:
    return {column.name.lower(): column for column in columns_of(staging.cursor, relation)}


def _digests(relation: str, types: dict[str, Column], staging: Staging) -> dict[str, object]:
    """One for each column's values, and one for the rows under an empty name. `types` are those as written."""
    cells = {key: _comparable(column, types.get(key, column)) for key, column in _columns(relation, staging).items()}
    sums = (f"sum(hash({cell}))" for cell in [", ".join(cells.values()), *cells.values()])
    [row] = staging.execute_own(f"SELECT {', '.join(sums)} FROM {relation}")
    return dict(zip(["", *cells], row, strict=True))


def _comparable(column: Column, as_written: Column) -> str:
    """Floats are summed in another order, and an exact number may have more zeros at its end."""
    name = quote_name(column.name)
    if as_written.kind is ColumnKind.FLOAT and column.kind.is_number:
        return f"printf('%.9e', {name}::DOUBLE + 0)"
    return (
        rf"regexp_replace({name}::VARCHAR, '\.0*$|(\..*?)0+$', '\1')" if column.kind.is_number else f"{name}::VARCHAR"
    )
