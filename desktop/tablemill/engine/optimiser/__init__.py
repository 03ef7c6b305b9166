"""Makes a job quicker without changing its tables, its errors or the row counts in its log.

`optimiser` runs the statements, and `script` knows what becomes of each table. The passes are `reuse`, `drafts`,
`streaming`, `pruning`, `packing` and `freeing`. Every job imports this module, which says when they are worth loading.
"""

import os
from collections.abc import Iterable
from enum import StrEnum

from tablemill.model.tables import Table

SHORTCUTS_VARIABLE = "TABLEMILL_SHORTCUTS"
# With less than this, the passes cost more than they save:
MANY_ROWS = 100_000  # in a table
_MANY_CELLS = 3_000_000  # in all such tables that a job reads


class Mode(StrEnum):
    """Tests set it, to compare a job with every shortcut and with none."""

    ALWAYS = "always"
    NEVER = "never"
    WHERE_IT_PAYS = ""

    @classmethod
    def chosen(cls) -> "Mode":
        return next((mode for mode in cls if mode == os.environ.get(SHORTCUTS_VARIABLE)), cls.WHERE_IT_PAYS)


def is_large(read: Iterable[Table]) -> bool:
    return sum(table.row_count * len(table.columns) for table in read if table.row_count >= MANY_ROWS) >= _MANY_CELLS


class RunAsWritten(Exception):
    """A statement failed in an optimised run. Only a run as written can tell whether and where the script fails."""
