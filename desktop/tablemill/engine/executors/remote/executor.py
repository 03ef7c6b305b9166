"""A job's codes in a server's own SQL, which run in a scratch schema there."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from tablemill.databases.server import Server
from tablemill.dialects.abort import ABORT_VARIABLE, aborted
from tablemill.dialects.server.statements import Use, server_statements, table_names
from tablemill.dialects.syntax.statements import Statement
from tablemill.engine.connections import open_server
from tablemill.engine.executors.executor import Executor, JobContext, Products
from tablemill.engine.executors.process.consent import consent_of
from tablemill.engine.executors.remote.selection import input_query
from tablemill.engine.executors.remote.site import Destination, Site
from tablemill.engine.mappings.inputs import Input
from tablemill.engine.mappings.outputs import Output, collect_outputs
from tablemill.engine.resolving import Resolved
from tablemill.engine.staging.diagnosis import OPEN_TRANSACTION, diagnose
from tablemill.engine.staging.runner import Outcome
from tablemill.model.connections import ServerError, System
from tablemill.model.errors import InvalidInput, NotFound, SqlError, TimedOut
from tablemill.model.jobs import CodeRun, Problem, ProblemError, TableRows
from tablemill.model.mappings import OutputMapping, ServerOutput, expanded
from tablemill.model.names import match_name
from tablemill.model.server_runs import check_language, check_server_mappings
from tablemill.model.task import Task
from tablemill.model.wording import counted
from tablemill.project.folder import ProjectFolder
from tablemill.project.made_tables import MadeTables
from tablemill.sql.code_titles import code_title
from tablemill.storage.database import Database

_WRITING = (Use.CREATE, Use.CREATE_TEMPORARY, Use.RENAME_TO, Use.CHANGE)
_NO_TABLE = re.compile(
    r"(?!.*column)(no such table|.*(relation|table|object).*(exist|not be found)|invalid object)", re.I
)


def site_for(server: Server, job: JobContext) -> Site:
    """It is not open yet."""
    if server.system is System.SPARK:
        try:
            from tablemill.engine.executors.spark.site import SparkSite
        except ImportError:
            raise server.missing_driver() from None
        return SparkSite(server, job)
    from tablemill.engine.executors.remote.systems import SITES

    return SITES[server.system](server, job)


class RemoteExecutor(Executor):
    def __init__(self, job: JobContext) -> None:
        super().__init__(job)
        self._document, self._recorder, document = job.document, job.recorder, job.document
        server = open_server(job.database, document.connection, job.task)
        self._site = site_for(server, job)
        self._made = MadeTables(ProjectFolder(job.database.folder), server.connection.url, document.id)
        codes = document.enabled_codes() if document.language.is_sql else []
        self._statements = {index: server_statements(code.script, document.language) for index, _, code in codes}
        self._named = [each for code in self._statements.values() for one in code for each in table_names(one)]
        self._staged: set[str] = set()

    @staticmethod
    def ask_permission(resolved: Resolved, database: Database, task: Task, is_preview: bool = False) -> None:
        document = resolved.document
        check_server_mappings(document)
        check_language(document.language, open_server(database, document.connection, task).connection)
        consent_of(database).obtain(resolved, task, is_preview)

    def stage(self, inputs: list[Input]) -> None:
        site, document, step = self._site, self._document, self._job.task.step
        step(f"{document.name}: connecting to {site.server.name}")
        site.open()
        self._recorder.log(f"Running on {site.server.name}, in the scratch schema {site.scratch}")
        for output in document.server_outputs:  # a long script should not run to be refused at its end
            self._destination(output, output.source)
        changed = {each.key for each in self._named if each.use in (Use.CHANGE, Use.DROP)}
        for mapping in document.server_inputs:
            name = self._stage_as(mapping.destination)
            try:
                site.link(name, input_query(site, mapping), as_copy=name.lower() in changed)
            except (NotFound, ServerError) as error:
                raise type(error)(f'The input "{mapping.destination}" cannot be read. {error}') from error
            self._recorder.log(f"Read {mapping.table} on {site.server.name}, where it is")
        for each in inputs:
            step(f"{document.name}: sending {each.table.id} to {site.server.name}")
            site.put(self._stage_as(each.name), each.query)

    def execute(self) -> Products:
        document, count = self._document, len(self._document.enabled_codes())
        self._run_codes()
        if self._site.in_transaction:
            raise ProblemError(Problem(OPEN_TRANSACTION))
        self._job.task.step(f"{document.name}: publishing", count, count + 1)
        elsewhere = self._publisher(document.server_outputs)
        return Products(self._fetched(document.outputs), elsewhere=elsewhere)

    def salvage(self) -> list[Output]:
        if not (always := [mapping for mapping in self._document.outputs if mapping.write_always]):
            return []
        self._site.end_transaction()
        made, present = self._made_tables(), self._site.tables()
        return self._fetched([each for m in always for each in expanded(m, made) if match_name(each.source, present)])

    def salvage_elsewhere(self) -> Callable[[], None] | None:
        if not (always := [mapping for mapping in self._document.server_outputs if mapping.write_always]):
            return None
        self._site.end_transaction()
        return self._publisher([mapping for mapping in always if match_name(mapping.source, self._site.tables())])

    def first_rows(self, count: int, query: str, table: str | None) -> str | None:
        """For a preview: the DuckDB relation with the start of a query's rows, or else of a table's."""
        if table:
            return self._site.fetch_table(table, count)
        return self._site.fetch(query, count) if query else None

    def close(self) -> None:
        try:
            self._site.close()
        except ServerError as error:
            self._recorder.log(f"The scratch schema {self._site.scratch} stays until the next run removes it. {error}")
            self._recorder.update()

    def _run_codes(self) -> None:
        codes = self._document.enabled_codes()
        for number, (index, block, code) in enumerate(codes):
            self._job.task.step(f"{self._document.name}: code {number + 1} of {len(codes)}", number, len(codes) + 1)
            self._recorder.start_code(CodeRun(index, block.name, code_title(code, self._document.language)))
            try:
                outcome = self._run_code(index)
            except SqlError as error:
                self._site.end_transaction()
                raise ProblemError(diagnose(error, self._document, index, self._job.catalog, self._site)) from error
            self._recorder.finish_code(*outcome)

    def _run_code(self, index: int) -> Outcome:
        site, table, rows = self._site, None, None
        for statement in self._statements[index]:
            written = [each for each in table_names(statement) if each.use in _WRITING]
            answer = self._run(statement)
            if written:
                table = site.dialect.stored_name(written[-1].token.name or "", not written[-1].token.word)
                rows = answer if written[-1].use is Use.CREATE else None
            elif not table:
                rows = answer
        if not table:
            return Outcome(None, rows)
        if not (found := match_name(table, tables := site.tables())) or tables[found]:  # a view would have to run
            return Outcome(found)
        return Outcome(found, rows or site.count(f"SELECT * FROM {site.relation(found)}"))

    def _run(self, statement: Statement) -> int | None:
        site, named = self._site, table_names(statement)
        for each in (each for each in named if each.use is Use.CHANGE):
            if each.key not in map(
                str.lower, site.tables().keys() - site.borrowed
            ):  # the server would look for it among its own
                advice = (
                    f"To change a table of the server, name it with its schema, such as {site.home}.{each.token.text}."
                )
                raise SqlError(f'No input or earlier code makes "{each.token.name}". {advice}', each.token.start)
        if statement.word(0) in ("SET", "DECLARE") and ABORT_VARIABLE in map(statement.word, (1, 2)):
            self._abort(statement)
            return None
        try:
            return site.run(statement)
        except TimedOut as error:
            raise SqlError(str(error), statement.start) from error
        except SqlError as error:
            words = re.findall(r"\w+", str(error).lower()) if _NO_TABLE.match(str(error)) else []
            if absent := next((each.token for each in named if each.use is Use.READ and each.key in words), None):
                error.offset, error.missing_table = absent.start, absent.name
            raise

    def _abort(self, statement: Statement) -> None:
        """Tablemill keeps this variable itself, so a server has only to work out its value."""
        if statement.word(0) == "SET" and "=" in statement.text:
            try:
                [(value,)] = self._site.rows(f"SELECT {statement.text.partition('=')[2]}")
            except ServerError as error:
                raise SqlError(str(error), statement.start) from error
            if value != "":
                raise aborted(None if value is None else str(value), statement.start)

    def _stage_as(self, name: str) -> str:
        """An input's name ignores letter case, as it does locally, so it is stored as the codes spell it."""
        self._staged.add(name.lower())
        token = next((each.token for each in self._named if each.key == name.lower()), None)
        if token is None:
            return self._site.dialect.stored_name(name, is_quoted=not name.isidentifier())
        return self._site.dialect.stored_name(token.name or name, is_quoted=not token.word)

    def _made_tables(self) -> list[str]:
        return [
            name for name in self._site.tables() if name.lower() not in self._staged and name not in self._site.borrowed
        ]

    def _fetched(self, mappings: Sequence[OutputMapping]) -> list[Output]:
        site, tables = self._site, self._site.tables()

        def fetch(name: str) -> str | None:
            found = match_name(name, tables)
            return site.fetch_table(found) if found else None

        return collect_outputs(mappings, self._made_tables(), fetch)

    def _publisher(self, mappings: Sequence[ServerOutput]) -> Callable[[], None] | None:
        sources = {mapping: match_name(mapping.source, self._site.tables()) for mapping in mappings}
        if missing := [f'"{mapping.source}"' for mapping, found in sources.items() if not found]:
            raise NotFound(f"The output mapping names {', '.join(missing)}, but no code created that.")
        destinations = [self._destination(mapping, found) for mapping, found in sources.items() if found]
        if len(set(map(str, destinations))) < len(destinations):
            raise InvalidInput("Two outputs are written to one table on the server. Give each its own table.")
        return partial(self._publish, destinations) if destinations else None

    def _destination(self, mapping: ServerOutput, source: str) -> Destination:
        site = self._site
        schema = site.schema_named(mapping.schema)
        table = match_name(mapping.destination, tables := site.tables(schema))
        if mapping.incremental and not (mapping.primary_key or mapping.delete_rules):
            mapping = self._with_own_key(mapping, schema, table)
        if not table:
            name = site.dialect.stored_name(mapping.destination, is_quoted=not mapping.destination.islower())
            return Destination(mapping, source, schema, name, exists=False, is_own=True)
        place = f"{schema}.{table} on {site.server.name}"
        if tables[table]:
            raise InvalidInput(f"{place} is a view. Write to a table.")
        is_own = self._made.has(f"{schema}.{table}", self._column_names(site.relation(table, schema)))
        if not (is_own or mapping.replace or mapping.incremental):
            raise InvalidInput(
                f"{place} exists already, and is not as this transformation left it. Choose another name, or let the "
                "output replace its rows (replace) or add to them (incremental)."
            )
        return Destination(mapping, source, schema, table, exists=True, is_own=is_own)

    def _with_own_key(self, mapping: ServerOutput, schema: str, table: str | None) -> ServerOutput:
        if key := table and self._site.key_of(table, schema):
            return replace(mapping, primary_key=key)
        raise InvalidInput(
            f"To add to {mapping.table} on {self._site.server.name}, give the output a key or say which rows to delete "
            "first. Otherwise every update would add the same rows again. To keep the rows of each run, put the time "
            "of the run in a column, and that in the key."
        )

    def _publish(self, destinations: list[Destination]) -> None:
        site = self._site
        anew = (each for each in destinations if each.is_own and not (each.exists and each.mapping.incremental))
        self._recorder.log(f"Publishing on {site.server.name}")
        self._recorder.update()
        with self._made.making({str(each): self._column_names(site.relation(each.source)) for each in anew}):
            counts = site.publish(destinations)
        written = tuple(map(TableRows, map(str, destinations), counts))
        for table in written:
            self._recorder.log(f"Wrote {table.table_id} on {site.server.name}: {counted(table.rows, 'row')}")
        self._recorder.update(written_on_server=written)

    def _column_names(self, relation: str) -> list[str]:
        return [column.name for column in self._site.columns(relation)]
