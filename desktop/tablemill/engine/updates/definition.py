"""A transformation as a run would take it, with digests that tell its own code from its shared code."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import NamedTuple

from tablemill.engine.resolving import Resolved, resolve
from tablemill.model.receipts import Recipe, Seen
from tablemill.model.shared_code import linked, linked_id
from tablemill.model.transformation import Transformation
from tablemill.model.variables import Values
from tablemill.sql.renaming import with_renames
from tablemill.storage.catalog import Catalog


class Definition(NamedTuple):
    resolved: Resolved
    digest: str
    recipe: Recipe
    has_default_values: bool = True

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
        recipe, digest = Recipe(resolved._replace(document=document).digest(), shared), resolved.digest()
        is_default = values in (None, document.variables) or resolve(resolved.written).digest() == digest
        return cls(resolved, digest, recipe, is_default)

    def is_same(self, digest: str | None, tables: Iterable[Seen], catalog: Catalog) -> bool:
        """As an earlier one, which knew `tables`. It follows a table that is renamed, and that changes no result."""
        if digest == self.digest:
            return True
        now = ((catalog.identified(seen.identity), seen.table_id) for seen in tables)
        old_ids = {str(table.id): old_id for table, old_id in now if table and str(table.id) != old_id}
        renamed = self.resolved._replace(document=with_renames(self.resolved.document, old_ids))
        return bool(old_ids) and renamed.digest() == digest
