"""The wells and options that shape a pivot."""

from collections.abc import Sequence

from msgspec.structs import replace
from PySide6.QtCore import Signal

from tablemill.model.measures import Grouping, Measure
from tablemill.model.pivots import PivotSort, PivotSpec
from tablemill.model.tables import Column
from tablemill.ui.components.wells.field_wells import Contents, FieldWells, WellRule
from tablemill.ui.kit.fields import check_box
from tablemill.ui.kit.widgets import STRETCH, row

_RULES = (WellRule("Rows"), WellRule("Columns"), WellRule("Values", holds_measures=True))


class PivotFields(FieldWells):
    edited = Signal(object)  # a PivotSpec

    def __init__(self, is_wide: bool = False) -> None:
        subtotals, totals = check_box("Subtotals"), check_box("Totals")
        super().__init__(_RULES, (), [row(subtotals, totals, STRETCH, spacing=12)], is_wide)
        self.spec, self._subtotals, self._totals = PivotSpec(), subtotals, totals
        subtotals.clicked.connect(lambda is_on: self._edit(replace(self.spec, subtotals=is_on)))
        totals.clicked.connect(lambda is_on: self._edit(replace(self.spec, totals=is_on)))
        self.rearranged.connect(self._take)

    def show_spec(self, spec: PivotSpec, columns: Sequence[Column]) -> None:
        self.spec = spec
        self.show_contents({"Rows": spec.rows, "Columns": spec.columns, "Values": spec.values}, columns)
        self._subtotals.setChecked(spec.subtotals)
        self._totals.setChecked(spec.totals)

    def _take(self, contents: Contents) -> None:
        rows, columns = (tuple(f for f in contents[well] if isinstance(f, Grouping)) for well in ("Rows", "Columns"))
        values, sort = tuple(f for f in contents["Values"] if isinstance(f, Measure)), self.spec.sort
        if sort.value is not None:  # The order follows its measure to another place, and ends with it.
            sorted_by = self.spec.measures[sort.value : sort.value + 1]
            if sorted_by and sorted_by[0] in values:
                sort = replace(sort, value=values.index(sorted_by[0]))
            elif len(values) != len(self.spec.values):
                sort = PivotSort()
        self._edit(replace(self.spec, rows=rows, columns=columns, values=values, sort=sort))

    def _edit(self, spec: PivotSpec) -> None:
        self.show_spec(spec, tuple(self.columns.values()))
        self.edited.emit(spec)
