"""One run of a script in a folder of its own: lay the inputs out, run it, and gather what it left."""

import re
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

import msgspec

from tablemill.engine.executors.process import results
from tablemill.engine.executors.process.consent import consent_of
from tablemill.engine.executors.process.inputs import FOLDERS, forms_for, write_manifests, write_tables
from tablemill.engine.executors.process.program import Listener, Program
from tablemill.engine.executors.process.proven_types import typed
from tablemill.engine.mappings.inputs import Input, Rows
from tablemill.engine.mappings.outputs import Output, collect_outputs
from tablemill.engine.staging.database import Staging
from tablemill.model.errors import InvalidInput, NotFound, SqlError
from tablemill.model.file_names import NOT_IN_NAMES, composed
from tablemill.model.languages import Language
from tablemill.model.mappings import ADAPTIVE, OutputMapping
from tablemill.model.names import TableId
from tablemill.model.quoting import quote_name
from tablemill.model.stored_files import StoredFile
from tablemill.model.tables import ColumnKind
from tablemill.model.task import Task
from tablemill.model.transformation import storage_object
from tablemill.project.folder import ProjectFolder
from tablemill.storage.catalog import Catalog, columns_of
from tablemill.storage.database import Database
from tablemill.storage.failures import explained
from tablemill.storage.stored_files import StoredFiles

_READR, _OWN_NA = re.compile(r"\bwrite_(csv2?|tsv|delim)\b"), re.compile(r"\bna\s*=")


class ScriptRun:
    def __init__(self, database: Database, staging: Staging, program: Program, task: Task) -> None:
        self._staging, self._cursor = staging, staging.cursor
        self._program, self._document, self._task = program, program.document, task
        self._packages = consent_of(database).packages(self._document).folder
        self._keeps_text = ProjectFolder(database.folder).text_uploads
        root = database.spill_folder
        root.mkdir(exist_ok=True)
        self._control = Path(mkdtemp(prefix="script-", dir=root))
        self.data = self._control / "data"
        for folder in FOLDERS:
            (self.data / folder).mkdir(parents=True)
        self._files_read: list[StoredFile] = []
        self._with_text_na: set[str] = set()
        self._reader = self._document.id  # whose bookmark an adaptive file input goes by

    def close(self) -> None:
        shutil.rmtree(self._control, ignore_errors=True)

    def lay_out(self, inputs: list[Input], rows: Rows = Rows.NEW) -> None:
        self._reader = "" if rows is Rows.ALL else self._document.id
        write_manifests(self._cursor, inputs, self.data)
        self.lay_out_queries({each.name: each.query for each in inputs})

    def lay_out_queries(self, queries: dict[str, str]) -> None:
        document, files = self._document, StoredFiles(self._cursor)
        self._task.step(f"{document.name}: reading the inputs")
        storage = storage_object(document)
        (self.data / "config.json").write_bytes(msgspec.json.encode({"storage": storage, "parameters": {}}))
        with self._task.watching(self._cursor), explained():
            write_tables(self._cursor, queries, forms_for(self._program), self._control, self.data)
            if document.language is Language.R:
                self._with_text_na = set().union(*map(self._columns_with_text_na, queries.values()))
            self._files_read = files.selected(document.input_files, self._reader)
            for file in self._files_read:
                path = self.data / "in/files" / NOT_IN_NAMES.sub("_", f"{file.id}_{composed(file.name)}")
                files.copy(file, path)
                manifest = msgspec.to_builtins(file) | {"max_age_days": None}
                path.with_name(path.name + results.MANIFEST).write_bytes(msgspec.json.encode(manifest))

    def execute(self, listener: Listener) -> None:
        self._program.run(self._control, self.data, self._packages, self._task, listener)

    def tables(self) -> dict[str, str]:
        """The relation of each table that it made, mapped or not, in the order of their making."""
        made = results.made_tables(self._control, self.data)
        mapped = {table.name: next(iter(results.naming(table.name, self._document.outputs)), None) for table in made}
        return {table.name: self._relation(table, mapped[table.name]) for table in made}

    def outputs(self) -> list[Output]:
        """The tables to publish, including those that only a manifest maps."""
        made = results.made_tables(self._control, self.data)
        mapped = {table: results.mappings_of(table, self._document) for table in made}
        self._refuse_missing([mapping for mappings in mapped.values() for mapping in mappings])
        return self._collected(mapped)

    def outputs_always_written(self) -> list[Output]:
        mapped = {}
        for table in results.made_tables(self._control, self.data):
            with suppress(InvalidInput, NotFound):  # the script may have failed before it wrote the manifest
                mapped[table] = [m for m in results.mappings_of(table, self._document) if m.write_always]
        return self._collected({table: mappings for table, mappings in mapped.items() if mappings})

    def files(self) -> dict[Path, list[str]]:
        """The files to keep in Storage, with their tags."""
        return results.made_files(self.data, self._document.output_files)

    @property
    def newest_file_read(self) -> int:
        """The id of the newest file that an adaptive file input has read."""
        adaptive = [mapping for mapping in self._document.input_files if mapping.changed_since == ADAPTIVE]
        return max((file.id for file in self._files_read if any(m.takes(file) for m in adaptive)), default=0)

    def _collected(self, mapped: dict[results.Made, list[OutputMapping]]) -> list[Output]:
        """The tables are published from where they lie, without a copy."""
        relations: dict[str, str] = {}
        for table, mappings in mapped.items():
            if table.name in relations:
                raise InvalidInput(f"The script made {table.name} twice: as a frame and as a file.")
            relations[table.name] = self._relation(table, mappings[0] if mappings else None)
        every = [mapping for mappings in mapped.values() for mapping in mappings]
        return collect_outputs(every, (), lambda name: relations.get(name) or relations.get(f"{name}.csv"))

    def _relation(self, table: results.Made, mapping: OutputMapping | None) -> str:
        """A CSV file is read here and now, so that a failure names it."""
        relation = results.relation_of(table, mapping, self._with_text_na if self._marks_missing(table) else None)
        if table.is_frame:
            return relation
        name = quote_name(f"out/tables/{table.name}")
        try:
            with self._task.watching(self._cursor), explained():
                self._cursor.execute(f"CREATE OR REPLACE TABLE {name} AS FROM {relation}")
                empty_word = "NA" if self._document.language is Language.R else ""
                return name if self._keeps_text else typed(self._cursor, name, self._text_columns(mapping), empty_word)
        except SqlError as error:
            cause = " ".join(re.split(r"Possible (?:fix|Solution)|\n\s*file = ", str(error))[0].split())
            raise InvalidInput(f"out/tables/{table.name} is not well-formed CSV. {cause}") from error

    def _marks_missing(self, table: results.Made) -> bool:
        """Whether R has put the text NA in quotes, so that a bare one is a missing value. write.csv and readr do."""
        if self._document.language is not Language.R or self._keeps_text:
            return False
        source = self._program.source
        return results.has_quoted_header(table) or bool(_READR.search(source) and not _OWN_NA.search(source))

    def _columns_with_text_na(self, query: str) -> set[str]:
        """R reads the text NA, such as Namibia's code, as missing too. It must not be lost on its way through."""
        names = [column.name for column in columns_of(self._cursor, f"({query})") if column.kind is ColumnKind.TEXT]
        tests = ", ".join(f"bool_or({quote_name(name)} = 'NA')" for name in names)
        found = self._cursor.execute(f"SELECT {tests} FROM ({query})").fetchall()[0] if names else ()
        return {name.lower() for name, has_na in zip(names, found, strict=True) if has_na}

    def _text_columns(self, mapping: OutputMapping | None) -> set[str]:
        """The columns to keep as text: those that the mapping converts, and those that are added to a text column."""
        if mapping is None:
            return set()
        old = Catalog(self._cursor).find(TableId.parse(mapping.destination)) if mapping.incremental else None
        names = [column.name for column in (old.columns if old else ()) if column.kind is ColumnKind.TEXT]
        return {name.lower() for name in [*names, *(each.source for each in mapping.column_types if each.type)]}

    def _refuse_missing(self, found: list[OutputMapping]) -> None:
        written = {mapping.destination for mapping in found}
        wanted = (m for m in self._document.outputs if not m.source.endswith("*"))
        if missing := [f'"{m.source}"' for m in wanted if m.destination not in written]:
            hint = " As in Keboola, code under a test for __main__ does not run." * ("__main__" in self._program.source)
            raise NotFound(f"The output mapping names {', '.join(missing)}, but the script did not write that.{hint}")
