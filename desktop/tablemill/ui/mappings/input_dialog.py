"""Every option of one input."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace
from PySide6.QtWidgets import QLayout, QSpinBox, QWidget

from tablemill.model.mappings import ADAPTIVE, InputMapping, is_pattern
from tablemill.model.transformation import Transformation
from tablemill.model.wording import counted
from tablemill.ui.kit.dialogs import form
from tablemill.ui.kit.line_edit import LineEdit
from tablemill.ui.kit.tab_order import OrderedDialog
from tablemill.ui.kit.widgets import button, configured, row
from tablemill.ui.mappings.card import code_of
from tablemill.ui.mappings.columns import ColumnList
from tablemill.ui.mappings.picker import whole_buckets
from tablemill.ui.session import Session
from tablemill.ui.storage.fields import FilterField, check_box, offer, open_choice
from tablemill.ui.storage.work import change_storage

_PERIODS = {
    "At any time": "",
    "Since the last successful run": ADAPTIVE,
    **{f"In the last {span}": f"-{span}" for span in ("60 minutes", "24 hours", "7 days", "30 days")},
}
_LAST = "in the last "


class InputDialog(OrderedDialog):
    def __init__(
        self,
        parent: QWidget,
        session: Session,
        document: Transformation,
        mapping: InputMapping,
        apply: Callable[[InputMapping], object],
    ) -> None:
        super().__init__(parent, "Input", "Apply", lambda: apply(self._edited()))
        self._session, self._mapping = session, mapping
        sources = [*session.tables, *whole_buckets(session)]
        self._source = open_choice(sources, mapping.source or next(iter(sources), ""))
        self._name = LineEdit(mapping.destination)
        self._columns = ColumnList()
        self._as_text = check_box("All columns as text, with '' for empty cells", mapping.as_text)
        self._filter = FilterField(mapping.filter)
        self._changed = open_choice(_PERIODS, _period_text(mapping.changed_since))
        self._changed.setAccessibleName("Changed")
        self._changed.setToolTip('Pick one, or type your own: "In the last 3 days", or a date')
        reset = partial(session.project.storage.reset_bookmarks, document.id)
        self._reset = button(
            "Read all next time",
            lambda: change_storage(session, reset, lambda _: "The next run reads all rows"),
            "link",
        )
        self._limit = configured(QSpinBox(), maximum=2**31 - 1, specialValueText="No limit", showGroupSeparator=True)
        self._limit.setValue(min(mapping.limit, self._limit.maximum()))
        fields: dict[str, QWidget | QLayout] = {
            "Storage table": self._source,
            f"Name in {code_of(document.language)}": self._name,
            "Only rows where": self._filter,
            "Rows changed": row(self._changed, self._reset, grow=self._changed),
            "Row limit": self._limit,
        }
        self.add(form(fields), self._columns, self._as_text, grow=self._columns)
        self.setMinimumWidth(660)
        self._source.currentTextChanged.connect(self._show_source)
        self._changed.currentTextChanged.connect(self._show_reset)
        self._show_source()
        self._show_reset()
        self._name.selectAll()
        (self._name if mapping.source else self._source).setFocus()

    def _show_source(self) -> None:
        source = self._source.currentText().strip()
        table = self._session.table(source)
        columns = table.columns if table else ()
        self._columns.show_columns(columns, self._mapping)
        offer(self._filter.column, (column.name for column in columns))
        if is_pattern(source) != is_pattern(self._name.text()):
            self._name.setText("*" if is_pattern(source) else source.rpartition(".")[2])
        self._columns.setEnabled(self._columns.topLevelItemCount() > 0)

    def _show_reset(self) -> None:
        self._reset.setVisible(_period(self._changed.currentText()) == ADAPTIVE)

    def _edited(self) -> InputMapping:
        filter = self._filter.filter
        return replace(
            self._columns.applied_to(self._mapping),
            source=self._source.currentText().strip(),
            destination=self._name.text().strip(),
            as_text=self._as_text.isChecked(),
            where_column=filter.column if filter else "",
            where_operator="ne" if filter and filter.negated else "eq",
            where_values=filter.values if filter else (),
            changed_since=_period(self._changed.currentText()),
            limit=self._limit.value(),
        )


def input_filters(mapping: InputMapping) -> list[str]:
    """In words, each way in which the input differs from its table."""
    listed = len(mapping.column_types or mapping.columns)
    facts = {
        f"Only rows where {mapping.filter}": mapping.filter,
        f"Rows changed: {_period_text(mapping.changed_since).lower()}": mapping.changed_since,
        f"At most {counted(mapping.limit, 'row')}": mapping.limit,
        counted(listed, "chosen column"): listed,
        "All columns as text": mapping.as_text,
    }
    return [text for text, holds in facts.items() if holds]


def _period_text(changed_since: str) -> str:
    named = next((text for text, value in _PERIODS.items() if value == changed_since), changed_since)
    return f"{_LAST.capitalize()}{named[1:]}" if named.startswith("-") else named


def _period(text: str) -> str:
    text = text.strip()
    return f"-{text[len(_LAST) :]}" if text.lower().startswith(_LAST) else _PERIODS.get(text, text)
