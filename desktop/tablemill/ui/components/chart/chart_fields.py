"""The wells and options that shape a chart."""

from collections.abc import Sequence

from msgspec.structs import replace
from PySide6.QtCore import Signal

from tablemill.model.charts import ChartKind, ChartSpec
from tablemill.model.measures import Grouping, Measure
from tablemill.model.names import one_line
from tablemill.model.tables import Column
from tablemill.ui.components.wells.field_wells import Contents, FieldWells, WellRule
from tablemill.ui.kit.dialogs import Dialog, form
from tablemill.ui.kit.fields import Choice, LineEdit, check_box
from tablemill.ui.kit.widgets import STRETCH, button, row

_KINDS = {kind: kind.label for kind in ChartKind}
_RULES = (
    WellRule("Across", holds_one=True, first_period=None),
    WellRule("Up", holds_measures=True),
    WellRule("Colour by", holds_one=True),
)
_TITLES = {"title": "Title", "x_title": "Across", "y_title": "Up"}


class ChartFields(FieldWells):
    edited = Signal(object)  # a ChartSpec

    def __init__(self, is_wide: bool = False) -> None:
        kind, labels, legend = Choice(_KINDS, ChartKind.BAR), check_box("Labels"), check_box("Legend")
        top = row(kind, button("Titles…", lambda: self._ask_for_titles(), "link"), grow=kind)
        super().__init__(_RULES, [top], [row(labels, legend, STRETCH, spacing=12)], is_wide)
        self.spec = ChartSpec(ChartKind.BAR, Grouping(""))
        self._kind, self._labels, self._legend = kind, labels, legend
        kind.setAccessibleName("Kind")
        kind.currentIndexChanged.connect(lambda: self._edit(replace(self.spec, kind=kind.value)))
        labels.clicked.connect(lambda is_on: self._edit(replace(self.spec, labels=is_on)))
        legend.clicked.connect(lambda is_on: self._edit(replace(self.spec, legend=is_on)))
        self.rearranged.connect(self._take)

    def show_spec(self, spec: ChartSpec, columns: Sequence[Column]) -> None:
        self.spec = spec
        across, by = (spec.x,) if spec.x.column else (), (spec.series,) if spec.series else ()
        self.show_contents({"Across": across, "Up": spec.y, "Colour by": by}, columns)
        self._kind.show_options(_KINDS, spec.kind)
        self._labels.setChecked(spec.labels)
        self._legend.setChecked(spec.legend)
        for well in ("Up", "Colour by"):
            self.wells[well].setVisible(spec.kind is not ChartKind.HISTOGRAM)

    def _take(self, contents: Contents) -> None:
        x, by = (next((f for f in contents[w] if isinstance(f, Grouping)), None) for w in ("Across", "Colour by"))
        y = tuple(field for field in contents["Up"] if isinstance(field, Measure))
        self._edit(replace(self.spec, x=x or Grouping(""), y=y, series=by))

    def _edit(self, spec: ChartSpec) -> None:
        self.show_spec(spec, tuple(self.columns.values()))
        self.edited.emit(spec)

    def _ask_for_titles(self) -> None:
        fields = {name: LineEdit(getattr(self.spec, name)) for name in _TITLES}

        def accept() -> None:
            self._edit(replace(self.spec, **{name: one_line(field.text()) for name, field in fields.items()}))

        dialog = Dialog(self, "Titles of the chart and its axes", "Apply", accept)
        dialog.add(form({_TITLES[name]: field for name, field in fields.items()}))
        dialog.open()
        fields["title"].setFocus()
