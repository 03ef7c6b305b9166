"""The order in which transformations must run."""

from collections import defaultdict
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from tablemill.engine.updates.access import Access
from tablemill.model.tracking import ModelAccess


class Graph:
    """Everything is named by id. Reading one's own output is no dependency."""

    def __init__(self, access: dict[str, Access]) -> None:
        self.access = access
        self.writers = defaultdict[str, list[str]](list)  # by table
        self.feeders = defaultdict[str, list[str]](list)  # of a linked table: those that write its source on a server
        for id, each in access.items():
            for table_id in each.writes:
                self.writers[table_id].append(id)
            for table_id in each.feeds:
                self.feeders[table_id].append(id)
        self.needs = {id: self._needs(id) for id in access}
        servers = {id: each.server for id, each in access.items() if each.server}
        # For each that runs on a server: those that write a table there which it may read.
        self.server_writers = {id: [w for w in servers if own.may_need(servers[w])] for id, own in servers.items()}
        tracked = {id: each.models for id, each in access.items() if each.models != ModelAccess()}
        # For each that uses MLflow: those that register a model which it may load.
        self.model_writers = {id: [w for w in tracked if own.may_need(tracked[w])] for id, own in tracked.items()}
        may_need = {id: self._may_need(id) for id in access}
        self.cycles: dict[str, tuple[str, ...]] = {}  # for each that is in one: its members, each feeding the next
        self.order = self._sorted(may_need)
        for id, others in may_need.items():  # if one of these fails, it must not go on with old rows
            self.needs[id] += [w for w in others if self.order.index(w) < self.order.index(id)]

    def replaces(self, id: str, table_id: str) -> bool:
        """Whether it makes the table anew, where others add to it or rework it."""
        access = self.access[id]
        return not (access.writes[table_id].incremental or table_id in access.sources)

    def direct_needs(self, id: str) -> list[str]:
        """Those that it needs for a model or a table on a server, with no table of Storage between."""
        writers = dict.fromkeys([*self.server_writers.get(id, ()), *self.model_writers.get(id, ())])
        return [writer for writer in writers if writer in self.needs[id]]

    def with_upstream(self, ids: Iterable[str]) -> set[str]:
        found = set(waiting := list(ids))
        while waiting:
            fresh = set(self.needs[waiting.pop()]) - found
            found |= fresh
            waiting += fresh
        return found

    def _needs(self, id: str) -> list[str]:
        """Of several writers of one table, those that replace it come first."""
        access = self.access[id]
        needs = [w for table_id in access.sources if table_id not in access.writes for w in self.writers[table_id]]
        built_on = [table_id for table_id in access.writes if not self.replaces(id, table_id)]
        needs += [w for table_id in built_on for w in self.writers[table_id] if self.replaces(w, table_id)]
        if access.tags_read:
            needs += [w for w, other in self.access.items() if access.tags_read & other.tags_written]
        if access.models.uris:
            needs += [w for w, other in self.access.items() if access.models.needs(other.models)]
        if server := access.server:
            needs += [w for w, other in self.access.items() if other.server and server.needs(other.server)]
        return [other for other in dict.fromkeys(needs) if other != id]

    def _may_need(self, id: str) -> list[str]:
        """Only the names of tables on a server, or of models, suggest these."""
        feeders = (w for table_id in self.access[id].sources for w in self.feeders.get(table_id, ()))
        writers = dict.fromkeys([*self.server_writers.get(id, ()), *self.model_writers.get(id, ()), *feeders])
        return [w for w in writers if w not in (id, *self.needs[id])]

    def _sorted(self, may_need: dict[str, list[str]]) -> list[str]:
        """What a check looks at, or SQL on a server may read, is made first, unless that would close a cycle."""
        wishes = {id: [w for t in a.checked_against for w in self.writers[t]] for id, a in self.access.items()}
        for id, others in may_need.items():
            wishes[id] += others
        while True:
            needs = {id: [] if id in self.cycles else needs + wishes[id] for id, needs in self.needs.items()}
            try:
                return list(TopologicalSorter(needs).static_order())
            except CycleError as error:
                members = tuple(error.args[1][:-1])
                if wishful := [id for earlier, id in pairwise(error.args[1]) if earlier not in self.needs[id]]:
                    wishes[wishful[0]] = []
                else:
                    self.cycles |= dict.fromkeys(members, members)
