"""Makes a job quicker without changing its tables, its errors or the row counts in its log.

`optimiser` runs the statements, and `script` knows what becomes of each table. The passes are `reuse`, `drafts`,
`streaming`, `pruning`, `packing` and `freeing`. Every job imports this module, which says when they are worth loading.
"""

import os
from collections.abc import Iterable
from enum import StrEnum

from tablemill.model.tables import Table

SHORTCUTS_VARIABLE = "TABLEMILL_SHORTCUTS"
_LARGE = 3_000_000  # cells that a job reads; with fewer, the passes cost more than they save


class Mode(StrEnum):
    """Tests set it, to compare a job with every shortcut and with none."""

    ALWAYS = "always"
    NEVER = "never"
    WHERE_IT_PAYS = ""

    @classmethod
    def chosen(cls) -> "Mode":
        return next((mode for mode in cls if mode == os.environ.get(SHORTCUTS_VARIABLE)), cls.WHERE_IT_PAYS)


def is_large(read: Iterable[Table]) -> bool:
    return sum(table.row_count * len(table.columns) for table in read) >= _LARGE


class RunAsWritten(Exception):
    """A statement failed in an optimised run. Only a run as written can tell whether and where the script fails."""
