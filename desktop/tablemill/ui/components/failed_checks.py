"""The checks that failed, each with the first of its offending rows."""

from collections.abc import Sequence

from PySide6.QtWidgets import QComboBox, QHeaderView, QTreeWidgetItem, QWidget

from tablemill.model.checks import FailedCheck
from tablemill.model.names import one_line
from tablemill.ui.kit.theme import colour, font, scaled
from tablemill.ui.kit.widgets import Glyph, column, configured, headed_list, label, row


class FailedChecks(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._failures: Sequence[FailedCheck] = ()
        self._headline = label(role="bad", wrap=True)
        self._choice = configured(QComboBox(), accessibleName="Failed check")
        self._choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._choice.currentIndexChanged.connect(self._show_rows)
        self.rows = headed_list("Offending rows")
        self.rows.header().setMaximumSectionSize(scaled(360))
        self.rows.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        mark = Glyph("warning-circle-fill", "bad")
        top = row(mark, self._headline, self._choice, margins=(12, 6, 12, 4), grow=self._headline)
        self.setLayout(column(top, self.rows, spacing=0, grow=self.rows))

    def show_failures(self, failures: Sequence[FailedCheck]) -> None:
        self._failures = failures
        self._choice.clear()
        self._choice.addItems([f"Check {at + 1} of {len(failures)}" for at in range(len(failures))])
        self._choice.setVisible(len(failures) > 1)

    def _show_rows(self, at: int) -> None:
        self.rows.clear()
        if not 0 <= at < len(self._failures):
            return
        failure = self._failures[at]
        is_cut = 0 < len(failure.rows) < failure.count
        self._headline.setText(failure.headline + f" (the first {len(failure.rows)} are shown)" * is_cut)
        self.rows.setColumnCount(len(failure.columns))
        self.rows.setHeaderLabels(list(failure.columns))
        for cells in failure.rows:
            item = QTreeWidgetItem(self.rows, ["null" if cell is None else one_line(cell) for cell in cells])
            for index in (index for index, cell in enumerate(cells) if cell is None):
                item.setForeground(index, colour("faint"))
                item.setFont(index, font(italic=True))
