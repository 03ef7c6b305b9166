"""A transformation as a run would take it, with digests that tell its own code from its shared code."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

from tablemill.engine.resolving import Resolved, resolve
from tablemill.model.jobs import TableRows
from tablemill.model.mappings import OutputMapping, covers
from tablemill.model.shared_code import linked, linked_id
from tablemill.model.transformation import Transformation
from tablemill.model.variables import Values
from tablemill.project.jobs import Recipe


class Repair(NamedTuple):
    """A run that only has to bring back outputs, and so must not add its rows to the others again."""

    outputs: tuple[OutputMapping, ...]
    kept: tuple[TableRows, ...]
    reads_all_rows: bool  # the rows that adaptive inputs gave before are lost


class Definition(NamedTuple):
    resolved: Resolved
    digest: str
    recipe: Recipe

    @classmethod
    def of(
        cls, document: Transformation, snippets: Sequence[Transformation], values: Values | None = None
    ) -> "Definition":
        resolved = resolve(linked(document, snippets), values)
        shared = {
            id: blake2b(filled.script.encode(), digest_size=16).hexdigest()
            for (*_, link), (*_, filled) in zip(document.enabled_codes(), resolved.written.enabled_codes(), strict=True)
            if (id := linked_id(link))
        }
        return cls(resolved, resolved.digest(), Recipe(resolved._replace(document=document).digest(), shared))

    def maps(self, table_id: str) -> bool:
        return any(covers(mapping.source, table_id) for mapping in self.resolved.document.inputs)
