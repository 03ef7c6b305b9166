"""Translates a local transformation for Spark, and compares what the two make of today's rows."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

from tablemill.engine.changes.comparing import compare
from tablemill.engine.executors.executor import Products
from tablemill.engine.job import JobRun
from tablemill.engine.mappings.inputs import Rows, plan_inputs
from tablemill.engine.resolving import place_in, resolve
from tablemill.engine.updates.batches import RunMode
from tablemill.model import edits
from tablemill.model.browsing import View
from tablemill.model.errors import InvalidInput, SqlError
from tablemill.model.jobs import Job, Problem
from tablemill.model.languages import Language
from tablemill.model.names import TableId
from tablemill.model.quoting import quote_name
from tablemill.model.spark_moves import ComparedTable, TranslatedCode, Translation
from tablemill.model.steps import sql_in, step_in
from tablemill.model.tables import ColumnKind, Origin, Part, Table
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.sql.code_titles import code_title
from tablemill.sql.to_spark.translator import Translator
from tablemill.storage.catalog import Catalog, columns_of
from tablemill.storage.database import Cursor, Database
from tablemill.storage.dry_run import next_dry_number
from tablemill.storage.failures import explained
from tablemill.storage.layout import numbered
from tablemill.storage.parts import PartWriter, rows_of

_SHOWN_ROWS = 100
_FLOAT_NOISE = 1e-12  # of a value; floats that are summed in another order differ by less


def translate(document: Transformation, database: Database, task: Task) -> Translation:
    """`document` has its shared code linked in, and the SQL of its steps generated. It contacts nobody."""
    if document.connection:
        raise InvalidInput(f"{document.name} does not run on this computer, so there is nothing to compare with.")
    if document.language is not Language.DUCKDB or document.bizzflow:
        own = "Bizzflow's SQL" if document.bizzflow else document.language.full_label
        raise InvalidInput(f"Only DuckDB SQL is translated for Spark, and {document.name} is in {own}.")
    with database.reading(task) as cursor, explained():
        inputs = plan_inputs(resolve(document).ready(), Catalog(cursor))
        tables = {each.name: columns_of(cursor, f"({each.query})") for each in inputs}
    moved, codes, problem = replace(document, language=Language.SPARK), [], None
    with closing(Translator(tables, *map(document.values, ["", *document.value_sets]))) as translator:
        for index, _, code in document.enabled_codes():
            task.check()
            step, translated, earlier_notes = step_in(code.script), "", set(translator.notes)
            sql = sql_in(code.script) if step else code.script
            try:
                translated = "" if problem else translator.translate(sql)
            except SqlError as error:
                offset = len(code.script) - len(sql) + (error.offset or 0)
                problem = Problem(str(error), place_in(document, index, offset))
            translator.notes = earlier_notes if step else translator.notes  # a step follows its columns by itself
            moved = edits.change(moved, code.key, script=step.script(translated) if step else translated)
            codes.append(TranslatedCode(code_title(code, document.language), sql, translated, is_step=step is not None))
    disabled = (code for block, code in document.codes() if block.disabled or code.disabled)
    left = (code_title(code, document.language) for code in disabled if not step_in(code.script))
    notes = [f'The disabled code "{title}" stays in DuckDB SQL.' for title in left]
    return Translation(moved, tuple(codes), (*sorted(translator.notes), *notes), problem)


def compare_results(here: Transformation, there: Transformation, database: Database, task: Task) -> list[ComparedTable]:
    """Runs both on all the rows of their inputs. Nothing is published, and no job is recorded."""
    with closing(_Results(database, task)) as results:
        ours, theirs = results.of(here, "on this computer"), results.of(there, "on Spark")
        if not ours or ours.keys() != theirs.keys():
            names = ", ".join(ours.keys() ^ theirs.keys())
            raise InvalidInput(f"Only one of the two runs made {names}." if ours else "No output is mapped to compare.")
        return [results.compared(ours[key], theirs[key]) for key in ours]


class _Results:
    """Tables in memory, which outlast the runs that made them."""

    def __init__(self, database: Database, task: Task) -> None:
        self._database, self._task, self._numbers = database, task, list[int]()

    def close(self) -> None:
        with self._database.cursor() as cursor:
            PartWriter(cursor, next_dry_number).drop(self._numbers)

    def of(self, document: Transformation, place: str) -> Mapping[str, Table]:
        tables = {}

        def keep(cursor: Cursor, products: Products) -> None:
            with self._task.watching(cursor), explained():
                for mapping, relation, *_ in products.outputs:
                    table_id, key = TableId.parse(mapping.destination), mapping.primary_key
                    tables[mapping.destination.lower()] = self._kept(cursor, f"FROM {relation}", table_id, key)

        job = Job(0, document.id, document.name, 0, datetime.now(UTC))
        run = JobRun(job, resolve(document), self._task, lambda _: None, mode=RunMode(Rows.ALL))
        problem = run.run(self._database, keep, is_allowed=True).problem  # a translation reads only its inputs
        self._task.check()
        if problem:
            raise InvalidInput(f"{document.name} was not moved, because it fails {place}. {problem}")
        return tables

    def compared(self, ours: Table, theirs: Table) -> ComparedTable:
        self._task.step(f"Comparing {ours.id}")
        with self._database.holding(self._task), self._database.cursor() as cursor:
            with self._task.watching(cursor), explained():
                ours, theirs = self._without_noise(cursor, ours, theirs)
                self._numbers.append(next_dry_number())
                found, sheet = compare(self._database, cursor, ours, theirs, numbered(self._numbers[-1]))
            rows = sheet.changes(View(), range(_SHOWN_ROWS), self._task)
        shapes = ([(c.name, c.kind.is_number or c.kind) for c in table.columns] for table in (ours, theirs))
        return ComparedTable(
            found, sheet.columns[1:], tuple(rows), not sheet.row_count and next(shapes) == next(shapes)
        )

    def _without_noise(self, cursor: Cursor, *tables: Table) -> list[Table]:
        """Floats that differ only in their last digits become one value, on both sides."""
        floats = [column for column in tables[0].columns if column.kind is ColumnKind.FLOAT]
        names = [quote_name(column.name) for column in floats if all(column in table.columns for table in tables)]
        if not names:
            return list(tables)
        joins, values = "", []
        for at, name in enumerate(names):
            both = " UNION ".join(f"SELECT {name} AS v FROM {rows_of(t)} WHERE isfinite({name})" for t in tables)
            is_apart = f"coalesce(v - lag(v) OVER (ORDER BY v) > {_FLOAT_NOISE} * abs(v), true)"
            marked = f"SELECT v, {is_apart} AS is_apart FROM ({both})"
            first = f"SELECT v, max(v) FILTER (is_apart) OVER (ORDER BY v) AS first FROM ({marked})"
            joins += f" LEFT JOIN ({first}) f{at} ON t.{name} = f{at}.v"
            values.append(f"coalesce(f{at}.first, t.{name}) + 0 AS {name}")
        query = f"SELECT t.* REPLACE ({', '.join(values)}) FROM "
        return [self._kept(cursor, f"{query}{rows_of(t)} t{joins}", t.id, t.primary_key) for t in tables]

    def _kept(self, cursor: Cursor, query: str, table_id: TableId, key: tuple[str, ...]) -> Table:
        self._numbers.append(number := next_dry_number())
        [(count,)] = cursor.execute(f"CREATE TABLE {numbered(number)} AS {query}").fetchall()
        now, columns = datetime.now(UTC), columns_of(cursor, numbered(number))
        parts = (Part(number, count, 0, 0, now),)
        return Table(table_id, columns, count, now, Origin("Comparison"), 0, primary_key=key, parts=parts)
