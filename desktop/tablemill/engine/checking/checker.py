"""Finds what is wrong with a transformation before it runs, and which tables and columns exist at each point."""

import threading
from collections.abc import Sequence
from copy import copy
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from tablemill.dialects.functions import functions_of
from tablemill.engine.checking.binding import Binding, bind
from tablemill.engine.checking.empty_staging import EmptyDatabase, EmptyStaging
from tablemill.engine.checking.findings import Finding, about_outputs, with_fixes
from tablemill.engine.resolving import resolve
from tablemill.engine.staging.warm import WarmStaging
from tablemill.model.errors import InvalidInput
from tablemill.model.jobs import Problem
from tablemill.model.mappings import OutputMapping, check_destinations, check_mappings, covers, expanded, is_pattern
from tablemill.model.names import TableId
from tablemill.model.tables import Column, Origin, Table
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.sql.editor.completion import Known, stored_relations
from tablemill.sql.editor.scope import Relations
from tablemill.sql.plan.script import Plan
from tablemill.storage.catalog import Catalog, key_of
from tablemill.storage.database import Database
from tablemill.storage.failures import explained

_KEPT_WARM = 16  # transformations
_LONGEST_CHAIN = 40  # of transformations that have never run; further up, columns count as unknown
_NEVER = datetime.fromtimestamp(0, UTC)


class Report(NamedTuple):
    document: Transformation
    findings: list[Finding]
    binding: Binding
    storage: Relations  # with the outputs that upstream transformations have yet to write

    def known_before(self, index: int) -> Known:
        """The tables that exist when a code starts. For a disabled code, those of the next enabled one."""
        before = self.binding.before
        tables = next((before[at] for at in sorted(before) if at >= index), self.binding.tables)
        return Known(
            {**tables, **self.storage},
            functions_of(self.document.language),
            self.document.language,
            self.document.variables,
        )

    def explained(self, problem: Problem) -> Finding:
        return with_fixes(problem, self.document, self.known_before(problem.place.index if problem.place else 0))


class Checker:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._empty: EmptyDatabase | None = None
        self._warm: dict[str, WarmStaging] = {}  # the least recently used first
        self._storage: tuple[object, Catalog] | None = None
        self._turn = threading.Lock()

    def check(self, document: Transformation, others: Sequence[Transformation], task: Task) -> Report:
        """`others` are the project's transformations. All have their shared code linked in."""
        catalog, unsure, resolved = self._catalog(task), set[str](), resolve(document)
        others = [resolve(other).document for other in others]
        with self._turn, explained():
            binding = self._bind(resolved.document, others, catalog, unsure, (document.id,), task)
        unready = {problem.place.index if problem.place else -1 for problem in resolved.problems}
        own = (each for each in binding.problems if (each.place.index if each.place else -1) not in unready)
        binding.problems = [*resolved.problems, *map(resolved.traced, own)]
        report = Report(
            document, [], binding, {} if document.connection else stored_relations(catalog, document.language)
        )
        try:
            check_mappings(resolved.document.inputs, resolved.document.outputs)
            check_destinations(resolved.document.outputs, [table.id for table in catalog])
        except InvalidInput as error:
            return report._replace(findings=[Finding(Problem(str(error)))])
        about_mappings = about_outputs(resolved.document, others, binding)
        return report._replace(findings=[*map(report.explained, binding.problems), *about_mappings])

    def close(self) -> None:
        with self._turn:
            if self._empty:
                self._empty.close()

    def _catalog(self, task: Task) -> Catalog:
        """A copy of Storage's catalog, to which the checker adds the tables that runs will write."""
        fingerprint = self._database.fingerprint()
        if self._storage is None or self._storage[0] != fingerprint:
            with self._database.reading(task) as cursor:
                stored = Catalog(cursor)
            for table in list(stored):
                stored.put(key_of(table), replace(table, parts=()))  # so its inputs read no rows
            self._storage = (fingerprint, stored)
        catalog = copy(self._storage[1])
        catalog.entries = dict(catalog.entries)
        return catalog

    def _bind(
        self,
        document: Transformation,
        others: Sequence[Transformation],
        catalog: Catalog,
        unsure: set[str],
        trail: tuple[str, ...],
        task: Task,
    ) -> Binding:
        """First adds to `catalog` what the document needs and an upstream transformation has yet to write."""
        plan = Plan.of(document)
        for other in others:
            awaited = [m for m in other.outputs if other.id != document.id and _awaits(document, plan, m, catalog)]
            upstream = Binding()
            if awaited and other.id not in trail and len(trail) < _LONGEST_CHAIN:
                upstream = self._bind(other, others, catalog, unsure, (*trail, other.id), task)
            for mapping in awaited:
                _foresee(mapping, other, upstream, catalog, unsure)
        if document.connection or document.language.needs_server:
            from tablemill.engine.checking.server_binding import bind_on_server

            return bind_on_server(document, catalog, unsure)
        if not document.language.is_sql:
            from tablemill.engine.checking.script_binding import bind_script  # loaded only for scripts

            return bind_script(document, catalog, unsure)
        self._empty = empty = self._empty or EmptyDatabase(self._database.scratch)
        warm = self._warm.pop(document.id) if document.id in self._warm else WarmStaging(partial(EmptyStaging, empty))
        self._warm[document.id] = warm
        if len(self._warm) > _KEPT_WARM:
            self._warm.pop(next(iter(self._warm))).close()
        return bind(document, catalog, unsure, empty, warm, task)


def _awaits(document: Transformation, plan: Plan, output: OutputMapping, catalog: Catalog) -> bool:
    is_mapped = any(
        covers(m.source, output.destination) or covers(output.destination, m.source) for m in document.inputs
    )
    is_named = any(covers(plan.full_name(output.destination), name) for name in plan.full_names())
    try:
        return (is_mapped or is_named) and (
            is_pattern(output.destination) or catalog.find(TableId.parse(output.destination)) is None
        )
    except InvalidInput:  # the other transformation's own check reports it
        return False


def _foresee(
    output: OutputMapping, maker: Transformation, binding: Binding, catalog: Catalog, unsure: set[str]
) -> None:
    for mapping in expanded(output, [table.name for table in binding.tables.values()]):
        table_id, made = TableId.parse(mapping.destination), binding.tables.get(mapping.source.lower())
        if catalog.find(table_id) is None:
            if made and made.columns and mapping.source.lower() not in binding.unsure and not mapping.reshapes:
                columns = made.columns
            else:
                columns = (Column("unknown", "VARCHAR"),)
                unsure.add(str(table_id))
            version = 2**62 + len(catalog.entries)  # no stored table has it
            table = Table(table_id, columns, 0, _NEVER, Origin(maker.name, maker.id), version)
            catalog.put(key_of(table), table)
