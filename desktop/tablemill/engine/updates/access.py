"""Which Storage tables each transformation reads and writes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.mappings import OutputMapping, covers, expanded, is_pattern
from tablemill.model.moments import parse_moment
from tablemill.model.receipts import Receipt
from tablemill.model.tables import Table
from tablemill.model.tracking import ModelAccess
from tablemill.model.transfers import DatabaseLink
from tablemill.model.transformation import Transformation
from tablemill.sql.plan.script import Plan
from tablemill.sql.plan.statements import Volatility, created_tables, plan_code

if TYPE_CHECKING:
    from tablemill.engine.updates.server_access import ServerAccess


class Access(NamedTuple):
    """Table ids, each spelled one way throughout the project. A table need not exist yet."""

    reads: tuple[str, ...]  # mapped, covered by a pattern, named in full, or asked which rows to delete
    sources: tuple[str, ...]  # `reads`, and the tables behind those that are aliases
    writes: dict[str, OutputMapping]  # each with its mapping, patterns spelled out
    volatility: str  # why another run on the same tables may give another result; empty if it cannot
    checked_against: tuple[str, ...] = ()  # only the checks of its outputs look at these
    tags_read: frozenset[str] = frozenset()  # of files in Storage
    tags_written: frozenset[str] = frozenset()
    server: "ServerAccess | None" = None
    feeds: tuple[str, ...] = ()  # tables that are linked to what it writes on a server
    models: ModelAccess = ModelAccess()  # in MLflow


def table_access(
    documents: Sequence[Transformation],
    tables: Iterable[Table],
    receipts: Iterable[Receipt] = (),
    unparsed: Collection[str] = (),
) -> dict[str, Access]:
    """By transformation id. `documents` are resolved: their shared code and the values of their variables are in.

    The SQL of those in `unparsed` is known to read only its mappings, which saves parsing it.
    """
    known = _KnownTables(tables)
    for document in documents:
        known.add(m.destination for m in document.outputs if not is_pattern(m.destination))
    made = {id for id in known.ids.values() if id not in known.stored}
    for document in documents:
        known.add(m.source for m in document.inputs if not is_pattern(m.source))
    unclaimed = [id for id in known.ids.values() if id not in known.stored and id not in made]
    writes = {document.id: _writes(document, known, unclaimed) for document in documents}
    scripts = {document.id.lower(): document.id for document in documents if not document.is_local_sql}
    models = {document.id: _models(document) for document in documents}
    for receipt in receipts:  # a script may name a table or a model itself, which only its last run tells
        if id := scripts.get(receipt.transformation_id.lower()):
            registered = {version.name for version in receipt.models_registered if models[id].may_write_any}
            models[id] = replace(models[id], writes=models[id].writes | registered)
            mapped = {table.identity for table_id in writes[id] if (table := known.stored.get(table_id))}
            for seen in (seen for seen in receipt.written if seen.identity not in mapped):
                known.add([seen.table_id])
                mapping = OutputMapping(seen.table_id, seen.table_id, seen.is_incremental)
                writes[id].setdefault(known.ids[seen.table_id.lower()], mapping)
    plans = {each.id: Plan(each.language, ()) if each.id in unparsed else Plan.of(each) for each in documents}
    access = {d.id: _access(d, plans[d.id], known, writes[d.id])._replace(models=models[d.id]) for d in documents}
    return {id: each._replace(volatility=each.volatility or _doubt_of(each, access)) for id, each in access.items()}


def _models(document: Transformation) -> ModelAccess:
    if not document.uses_mlflow:
        return ModelAccess()
    from tablemill.engine.executors.process.dependencies import model_access

    return model_access(document)


def _doubt_of(reader: Access, access: dict[str, Access]) -> str:
    """A model can hold any code, unless the scripts that register it are known to be made of safe parts."""
    for name in sorted(reader.models.reads):
        writers = [each for each in access.values() if name in each.models.writes]
        if not writers or any(each.volatility or each.models.uris for each in writers):
            return f"The model {name} may depend on more than the rows that it is given"
    return ""


class _KnownTables:
    """Those in Storage, and those that only a mapping names so far."""

    def __init__(self, tables: Iterable[Table]) -> None:
        self.stored = {str(table.id): table for table in tables}
        self.ids: dict[str, str] = {}  # by their lower case
        self._by_bucket = defaultdict[str, list[str]](list)
        self._by_name = defaultdict[str, list[str]](list)
        self.add(self.stored)

    def add(self, table_ids: Iterable[str]) -> None:
        for id in table_ids:
            if (key := id.lower()) not in self.ids:
                bucket, _, name = key.rpartition(".")
                self.ids[key] = id
                self._by_bucket[bucket].append(id)
                self._by_name[name].append(id)

    def covered(self, side: str) -> list[str]:
        """What the Storage side of a mapping stands for."""
        if is_pattern(side):
            return [id for id in self._by_bucket[side.lower().rpartition(".")[0]] if covers(side, id)]
        return [self.ids.get(side.lower(), side)]

    def named_by(self, plan: Plan) -> list[str]:
        """Those that its SQL may read by their full name."""
        names = plan.full_names()
        tables = {name.rpartition(".")[2] for name in names}
        alike = self.ids.values() if "*" in tables else (id for name in tables for id in self._by_name.get(name, ()))
        return sorted(id for id in alike if plan.may_read(id, names))

    def links(self) -> dict[str, DatabaseLink]:
        return {id: table.database for id, table in self.stored.items() if table.database and table.database.linked}

    def behind(self, table_id: str) -> list[str]:
        """The table, then the source of each alias in turn."""
        table = self.stored.get(table_id)
        return [table_id, *(self.behind(str(table.alias.source)) if table and table.alias else ())]


def _writes(document: Transformation, known: _KnownTables, unclaimed: list[str]) -> dict[str, OutputMapping]:
    plain = [each for m in document.outputs for each in expanded(m, _made_under(m, document, known, unclaimed))]
    known.add(mapping.destination for mapping in plain)
    return {known.ids[mapping.destination.lower()]: mapping for mapping in plain}


def _made_under(
    pattern: OutputMapping, document: Transformation, known: _KnownTables, unclaimed: list[str]
) -> list[str]:
    """The staging tables that a pattern may cover.

    Where the code does not show them, they are those that it wrote before, and those that others want and none makes.
    """
    if not is_pattern(pattern.source):
        return []
    if document.language.is_sql and not Plan.of(document).may_create_any_table:
        made = created_tables((code.script for _, _, code in document.enabled_codes()), document.language)
        return [name for name in made if all(name.lower() != m.destination.lower() for m in document.inputs)]
    stored = (known.stored[id] for id in known.covered(pattern.destination) if id in known.stored)
    ids = [str(table.id) for table in stored if table.updated_by.transformation_id == document.id and not table.alias]
    ids += [id for id in unclaimed if covers(pattern.destination, id)]
    return [pattern.source[:-1] + id[len(pattern.destination) - 1 :] for id in ids]


def _access(document: Transformation, plan: Plan, known: _KnownTables, writes: dict[str, OutputMapping]) -> Access:
    sides = [*(mapping.source for mapping in document.inputs), *tables_of_delete_rules(document)]
    reads = [id for side in sides for id in known.covered(side)]
    reads += known.named_by(plan)
    sources = [id for read in reads for id in known.behind(read)]
    tags = [
        tag for m in document.input_files for tag in (*m.tags, *(r.name for r in m.source.tags if r.match == "include"))
    ]
    looked_at = [id for side in tables_of_checks(document) for id in known.covered(side)]
    checked = [
        id for table_id in (*looked_at, *known.named_by(plan_of_checks(document))) for id in known.behind(table_id)
    ]
    server = _server_access(document)
    return Access(
        tuple(dict.fromkeys(reads)),
        tuple(dict.fromkeys(sources)),
        writes,
        volatility_of(document, plan),
        tuple(checked),
        frozenset(tags),
        frozenset(tag for m in document.output_files for tag in m.tags),
        server,
        tuple(id for id, link in known.links().items() if server.may_feed(link.source)) if server else (),
    )


def _server_access(document: Transformation) -> "ServerAccess | None":
    if not document.connection:
        return None
    from tablemill.engine.updates.server_access import ServerAccess

    return ServerAccess.of(document)


def tables_of_delete_rules(document: Transformation) -> list[str]:
    filters = (each for m in document.outputs for rule in m.delete_where for each in rule.where_filters)
    return [other.full_name for each in filters if (other := each.values_from_storage)]


def tables_of_checks(document: Transformation) -> list[str]:
    """Those that its checks name, other than in SQL."""
    return [check.table for mapping in document.outputs for check in mapping.checks if check.table]


def plan_of_checks(document: Transformation) -> Plan:
    queries = (check.sql for mapping in document.outputs for check in mapping.checks if check.sql)
    return Plan(Language.DUCKDB, ()).followed_by(each for sql in queries for each in plan_code(sql, Language.DUCKDB))


def volatility_of(document: Transformation, plan: Plan) -> str:
    """Why another run on the same tables may give another result. It is empty if it cannot."""
    if document.connection:
        return "It runs on a server, whose tables may have changed"
    if plan.volatility is not Volatility.NEVER or _maps_by_the_clock(document):
        return "It may depend on the clock or on chance"
    if document.language is Language.OPENREFINE:
        from tablemill.engine.executors.openrefine.recipes import depends_on_input_alone

        return "" if depends_on_input_alone(document) else "Its recipe may read the clock, chance or the network"
    if not document.language.is_sql:
        from tablemill.engine.executors.process.dependencies import depends_on_mappings_alone

        return "" if depends_on_mappings_alone(document) else "Its script may read more than its mappings give it"
    return ""


def _maps_by_the_clock(document: Transformation) -> bool:
    """Whether a mapping has a moment such as "-3 days"."""
    moments = [m.changed_since for m in document.inputs] + [m.changed_since for m in document.input_files]
    moments += [at for m in document.outputs for r in m.delete_where for at in (r.changed_since, r.changed_until)]
    return any(map(_is_relative, filter(None, moments)))


def _is_relative(moment: str) -> bool:
    try:
        return len({parse_moment(moment, datetime(year, 1, 1, tzinfo=UTC)) for year in (2020, 2021)}) > 1
    except InvalidInput:  # "adaptive", or a mistake that the run reports
        return False
