"""Which transformations use a Storage table, and keeping mappings and flows in step with a rename."""

from collections.abc import Iterable

from tablemill.api.transformations import Transformations
from tablemill.engine.resolving import resolve
from tablemill.model.renaming import with_renames
from tablemill.model.shared_code import linked
from tablemill.model.tables import Table
from tablemill.model.transformation import Transformation
from tablemill.project.folder import ProjectFolder


class References:
    def __init__(self, folder: ProjectFolder, transformations: Transformations, shared_code: Transformations) -> None:
        self._folder, self._transformations, self._shared_code = folder, transformations, shared_code

    def users_of(self, tables: Iterable[Table]) -> list[Transformation]:
        """Those that read or write one of the tables."""
        from tablemill.engine.updates.access import table_access

        asked, snippets = {str(table.id): table for table in tables}, self._shared_code.listing().documents
        documents = self._transformations.listing().documents
        access = table_access([resolve(linked(each, snippets)).document for each in documents], asked.values())
        used = {id: {*each.reads, *each.writes, *each.checked_against} for id, each in access.items()}
        return [document for document in documents if asked.keys() & used[document.id]]

    def follow_renames(self, renamed: dict[str, str]) -> None:
        """`renamed` has the new id of a table or a bucket by its old one."""
        if not renamed:
            return
        from tablemill.model.flow_edits import with_renamed_tables
        from tablemill.project.flows import FlowStore

        description = "; ".join(f"{old} was renamed to {new}" for old, new in renamed.items())
        for document in self._transformations.listing().documents:
            if (edited := with_renames(document, renamed)) != document:
                self._transformations.save(document, edited, description)
        flows = FlowStore(self._folder)
        for flow in flows.listing().flows:
            flows.save(flow, with_renamed_tables(flow, renamed))
