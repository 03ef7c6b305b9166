"""The rules that delete rows before an incremental load: in words, and the form for one."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Literal, NamedTuple, TypeVar

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from tablemill.model.errors import InvalidInput
from tablemill.model.mappings import DeleteFilter, DeleteRule, Operator, OtherTable, OutputMapping
from tablemill.model.moments import parse_moment
from tablemill.model.names import TableId
from tablemill.model.tables import RowFilter
from tablemill.model.variables import PLACEHOLDER
from tablemill.ui.components.column_fields import WordsField
from tablemill.ui.kit.dialogs import form
from tablemill.ui.kit.fields import Choice, LineEdit, offer, open_choice
from tablemill.ui.kit.tab_order import OrderedDialog
from tablemill.ui.kit.widgets import STRETCH, button, column, configured, icon_button, label, row

AnyOutput = TypeVar("AnyOutput", bound=OutputMapping)
Place = Literal["set", "workspace", "storage"]  # where a filter's values come from
_TESTS: dict[tuple[Operator, Place], str] = {
    ("eq", "set"): "is",
    ("ne", "set"): "is not",
    ("eq", "workspace"): "is in a table of the run",
    ("ne", "workspace"): "is not in a table of the run",
    ("eq", "storage"): "is in a Storage table",
    ("ne", "storage"): "is not in a Storage table",
}


class RuleChoices(NamedTuple):
    """The names that the dialog for a rule offers."""

    columns: Sequence[str]
    run_tables: Sequence[str]
    storage_tables: Sequence[str]


def with_rules(mapping: AnyOutput, rules: tuple[DeleteRule, ...]) -> AnyOutput:
    """The mapping with these rules. A single rule with one list of values uses the `delete_where_*` fields."""
    if rules == mapping.delete_rules:
        return mapping
    bare = replace(mapping, delete_where=(), delete_where_column="", delete_where_operator="eq", delete_where_values=())
    match rules:
        case [DeleteRule("", "", [DeleteFilter(name, operator, values)])] if values:
            return replace(bare, delete_where_column=name, delete_where_operator=operator, delete_where_values=values)
    return replace(bare, delete_where=rules)


def rule_in_words(rule: DeleteRule) -> str:
    times = {"written since": rule.changed_since, "written until": rule.changed_until}
    spans = (f"{words} {moment}" for words, moment in times.items() if moment)
    return " and ".join([*map(_filter_in_words, rule.where_filters), *spans])


def _filter_in_words(each: DeleteFilter) -> str:
    is_negated = each.operator == "ne"
    if other := each.values_from_workspace or each.values_from_storage:
        where = f"{other.column} of {other.full_name}" if other.column else other.full_name
        return f"{each.column} is {'not in' if is_negated else 'in'} {where}"
    return str(RowFilter(each.column, each.values_from_set, is_negated))


class DeleteRuleDialog(OrderedDialog):
    def __init__(
        self, parent: QWidget, names: RuleChoices, rule: DeleteRule | None, apply: Callable[[DeleteRule], object]
    ) -> None:
        super().__init__(parent, "Rows to delete", "Apply" if rule else "Add", lambda: apply(self._edited()))
        self._names, rule = names, rule or DeleteRule(where_filters=(DeleteFilter(""),))
        self._conditions: list[_ConditionRow] = []
        self._lines = column(spacing=6)
        self._since = configured(LineEdit(rule.changed_since), placeholderText="Any time; or -3 days, or a date")
        self._until = configured(LineEdit(rule.changed_until), placeholderText="Any time; or yesterday, or a date")
        add = button("+ Condition", lambda: self._add(DeleteFilter("")).column.setFocus(), "link")
        self.add(
            label("Before each load, the rows that meet all of this are deleted from the Storage table.", "muted"),
            self._lines,
            row(add, STRETCH),
            form({"Written since": self._since, "Written until": self._until}),
            STRETCH,
        )
        self.setMinimumWidth(780)
        for each in rule.where_filters:
            self._add(each)
        (self._conditions[0].column if self._conditions else self._since).setFocus()

    def _add(self, each: DeleteFilter) -> "_ConditionRow":
        condition = _ConditionRow(each, self._names, self._remove)
        self._conditions.append(condition)
        self._lines.addWidget(condition)
        self._number()
        return condition

    def _remove(self, condition: "_ConditionRow") -> None:
        self._conditions.remove(condition)
        condition.hide()
        condition.deleteLater()
        self._number()

    def _number(self) -> None:
        for number, condition in enumerate(self._conditions, 1):
            for name, field in condition.fields.items():
                field.setAccessibleName(f"{name} {number}")

    def _edited(self) -> DeleteRule:
        filters = tuple(filter(None, (condition.filter() for condition in self._conditions)))
        rule = DeleteRule(self._since.text().strip(), self._until.text().strip(), filters)
        if rule == DeleteRule():
            raise InvalidInput("Give a condition or a time.")
        for moment in (rule.changed_since, rule.changed_until):
            if moment and not PLACEHOLDER.search(moment):
                parse_moment(moment, datetime.now(UTC))
        return rule


class _ConditionRow(QWidget):
    def __init__(self, each: DeleteFilter, names: RuleChoices, remove: Callable[["_ConditionRow"], object]) -> None:
        super().__init__()
        self._names, other = names, each.values_from_workspace or each.values_from_storage or OtherTable("")
        place: Place = "workspace" if each.values_from_workspace else "storage" if each.values_from_storage else "set"
        self.column = open_choice(names.columns, each.column, "Column")
        self._test = Choice(_TESTS, (each.operator, place))
        self._test.setMinimumWidth(210)
        self._values = WordsField(each.values_from_set, 'Values, with commas; "" is empty')
        self._table = open_choice((), other.full_name, "Table")
        self._its_column = configured(LineEdit(other.column), placeholderText="Same column", maximumWidth=120)
        self.fields: dict[str, QWidget] = {
            "Column": self.column,
            "Comparison": self._test,
            "Values": self._values,
            "Table": self._table,
            "Its column": self._its_column,
            "Remove condition": icon_button("x", "Remove the condition", partial(remove, self)),
        }
        layout = row(*self.fields.values(), spacing=6, grow=self._values)
        layout.setStretchFactor(self._table, 1)
        self.setLayout(layout)
        self._test.currentIndexChanged.connect(self._show_fields)
        self._show_fields()

    def filter(self) -> DeleteFilter | None:
        """The filter that this row describes, or None if it was left blank."""
        name, (operator, place) = self.column.currentText().strip(), self._test.value
        given = self._values.words if place == "set" else self._table.currentText().strip()
        if not (name or given):
            return None
        if not (name and given):
            raise InvalidInput(f"A condition needs both a column and {'values' if place == 'set' else 'a table'}.")
        if isinstance(given, tuple):
            return DeleteFilter(name, operator, given)
        other = OtherTable(given, self._its_column.text().strip())
        if place == "workspace":
            return DeleteFilter(name, operator, values_from_workspace=other)
        if not PLACEHOLDER.search(given):
            TableId.parse(given)
        bucket, _, table = given.rpartition(".")
        return DeleteFilter(name, operator, values_from_storage=replace(other, bucket_id=bucket, table=table))

    def _show_fields(self) -> None:
        _, place = self._test.value
        self._values.setVisible(place == "set")
        for field in (self._table, self._its_column):
            field.setVisible(place != "set")
        offer(self._table, self._names.run_tables if place == "workspace" else self._names.storage_tables)
