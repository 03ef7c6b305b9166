"""Frees a table after the last statement that uses it, so that its memory serves the next."""

from collections.abc import Iterable

from tablemill.engine.optimiser.script import Script, StandIn
from tablemill.engine.staging.runner import Runner
from tablemill.sql.plan.statements import Verb


class Freeing:
    def __init__(self, script: Script, runner: Runner) -> None:
        self._script, self._runner = script, runner
        self._writes = {write.table.lower(): write for each in script.statements for write in each.writes}
        self._last_use = {
            name: at
            for at, statement in enumerate(script.statements)
            for name in statement.tables
            if name in self._writes and not (name in script.pinned or script.is_output(name))
        }

    def keep_until(self, at: int, names: Iterable[str]) -> None:
        self._last_use |= {name: max(at, self._last_use[name]) for name in names if name in self._last_use}

    def free_after(self, at: int, stand_ins: dict[str, StandIn]) -> list[str]:
        """Returns the notes for the job's log."""
        notes = []
        for name in sorted(name for name, last in self._last_use.items() if last == at):
            stand_in, write = stand_ins.get(name), self._writes[name]
            if not (stand_in.free if stand_in else self._script.has_many_rows(name)):  # it holds little or nothing
                continue
            self._runner.forget({name})
            if stand_in and stand_in.free:
                stand_in.free()
            if write.verb not in (Verb.DROP, Verb.RENAME):
                notes.append(f"freed {write.table}, as no later code reads it")
        return notes
