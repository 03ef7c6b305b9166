"""What other features offer to do with the grid, pivot or chart that a data view shows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from tablemill.model.browsing import View
from tablemill.model.charts import ChartSpec
from tablemill.model.pivots import PivotSpec


class Shown(NamedTuple):
    table_id: str | None  # None for a result that is not in Storage, such as a preview
    name: str
    view: View  # its filters, search and sort
    spec: PivotSpec | ChartSpec | None  # None for the grid


@dataclass
class DataHooks:
    """A feature sets its hook when it is made. Data views have a button for each hook that is set."""

    add_to_report: Callable[[Shown], object] | None = None
    turn_into_step: Callable[[Shown], object] | None = None
