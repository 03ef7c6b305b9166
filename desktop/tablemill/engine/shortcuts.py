"""The ways in which a job saves time. None may change a table or an error, so tests force them all on and off."""

import math
import os
from typing import NamedTuple

SHORTCUTS_VARIABLE = "TABLEMILL_SHORTCUTS"


class Shortcuts(NamedTuple):
    inputs_as_views: bool = True  # an input is copied only when a statement changes it
    step_chains: bool = True
    draft_from_rows: float = 1_000_000  # read by the job; with fewer, a second commit costs more than the copy


def shortcuts() -> Shortcuts:
    forced = {"always": Shortcuts(draft_from_rows=0), "never": Shortcuts(False, False, math.inf)}
    return forced.get(os.environ.get(SHORTCUTS_VARIABLE, ""), Shortcuts())
