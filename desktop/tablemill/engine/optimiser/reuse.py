"""Takes a table over from a preview, where its signature proves that the job would compute the same rows."""

from contextlib import ExitStack

from tablemill.engine.executors.executor import JobContext
from tablemill.engine.mappings.inputs import Input
from tablemill.engine.optimiser.script import NewTable, Script, StandIn


class Reuse:
    def __init__(self, script: Script, job: JobContext, inputs: list[Input]) -> None:
        self._loans = ExitStack()
        self._warm: dict[int, tuple[str, int]] = {}  # a relation and its number of rows, by the statement's place
        if not job.previewers or any("KBC_" in each.text.upper() for each in script.statements):
            return  # Keboola's preset variables, such as the id of the run, are in no signature
        from tablemill.engine.staging.warm import SignedScript  # only a process with previews loads it

        signed = SignedScript.of(job.document, inputs, list(job.catalog))
        signatures = [each.signature for each in signed.statements[len(signed.inputs) :]]
        # DuckDB's temporary tables belong to the preview's own connection.
        wanted = [at for at, t in script.new_tables.items() if not (script.dialect.is_native and t.node.is_temporary)]
        for previewer in job.previewers:
            with ExitStack() as loan:
                tables = warm.tables_for(job.document) if (warm := loan.enter_context(previewer.lending())) else {}
                if found := {at: tables[signatures[at]] for at in wanted if signatures[at] in tables}:
                    self._warm |= found
                    self._loans.push(loan.pop_all())

    def __bool__(self) -> bool:
        return bool(self._warm)

    def stand_in(self, table: NewTable) -> StandIn | None:
        if table.at not in self._warm:
            return None
        return StandIn(*self._warm[table.at], (f"took {table.empty.name} over from the preview",))

    def give_back(self) -> None:
        self._loans.close()
