"""The review of similar spellings: its line in the step's form, and its dialog."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidgetItem, QWidget

from tablemill.model.errors import InvalidInput, explain
from tablemill.model.spellings import Spelling, SpellingGroup, decisions_in, with_reviewed
from tablemill.model.steps import step_at
from tablemill.model.wording import counted
from tablemill.ui.features.steps.step_editing import StepEditor
from tablemill.ui.kit.dialogs import Dialog
from tablemill.ui.kit.theme import colour, font
from tablemill.ui.kit.widgets import STRETCH, button, children_of, headed_list, label, row

_TICKED, _UNTICKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_SPELLING, _ROWS, _STATE = range(3)  # the list's columns


class SpellingsField(QWidget):
    """Says how many spellings are merged and how many groups are new. It looks again whenever the data changes."""

    def __init__(self, steps: StepEditor, key: int) -> None:
        super().__init__()
        self._steps, self._key = steps, key
        self._looked_at: object = None
        self._groups: list[SpellingGroup] = []
        self._review = button("Review…", self._open)
        self._state = label(role="muted", wrap=True)
        self.setLayout(row(self._review, self._state, grow=self._state))

    def refresh(self) -> None:
        steps, session = self._steps, self._steps.page.session
        state = steps.signature_of(self._key), step_at(steps.document.value, self._key)
        if state != self._looked_at:
            self._looked_at = state
            self._review.setEnabled(False)
            session.background.drop(self, "groups")
            self._state.setText("Looking for similar spellings…" if state[0] else "")
            if state[0] and steps.report:
                work = partial(session.project.catalog.spelling_groups, steps.report, self._key)
                session.background.run(
                    work,
                    self._take,
                    failed=lambda error: self._state.setText(explain(error)),
                    owner=self,
                    name="groups",
                )

    def _take(self, groups: list[SpellingGroup]) -> None:
        step, new = step_at(self._steps.document.value, self._key), sum(group.is_new for group in groups)
        merged = sum(text != name for text, name in decisions_in(step).items()) if step else 0
        facts = f"{counted(merged, 'spelling')} merged, {counted(new, 'group') if new else 'nothing new'} to review"
        self._groups = groups
        self._state.setText(facts if groups else "No spellings are alike. A lower score finds more.")
        self._review.setEnabled(bool(groups))

    def _open(self) -> None:
        ReviewDialog(self, self._groups, partial(_store, self._steps, self._key)).open()


def _store(steps: StepEditor, key: int, groups: Sequence[SpellingGroup]) -> None:
    if step := step_at(steps.document.value, key):
        steps.change(key, with_reviewed(step, groups), typing=False)


class ReviewDialog(Dialog):
    def __init__(
        self, parent: QWidget, groups: Sequence[SpellingGroup], then: Callable[[list[SpellingGroup]], object]
    ) -> None:
        super().__init__(parent, "Review similar spellings", "Apply", lambda: then(self._reviewed()))
        self._list = headed_list("Groups", "Group and its spellings", "Rows", "")
        self._list.setRootIsDecorated(True)
        self._list.header().setStretchLastSection(False)
        self._list.header().setSectionResizeMode(_SPELLING, QHeaderView.ResizeMode.Stretch)
        self._list.headerItem().setTextAlignment(_ROWS, _RIGHT)
        self._list.setEditTriggers(self._list.EditTrigger.EditKeyPressed)
        self._items = [(group, _group_item(group)) for group in groups]
        self._list.addTopLevelItems([item for _, item in self._items])
        self._list.expandAll()
        self._list.itemDoubleClicked.connect(self._rename)
        self._list.setExpandsOnDoubleClick(False)
        advice = (
            "Ticked spellings become the name of their group. Double-click a spelling to make it the name, "
            "or the name to type another. What you leave unticked stays apart, and is not new next time."
        )
        tools = row(button("Tick all new", self._tick_new, "link"), button("Untick all", self._untick, "link"), STRETCH)
        self.add(label(advice, "muted", wrap=True), self._list, tools, grow=self._list)
        self.resize(640, 580)
        self._list.setFocus()

    def _rename(self, item: QTreeWidgetItem) -> None:
        for group, parent in self._items:
            if parent is item:
                self._list.editItem(item, _SPELLING)
            elif parent is item.parent():
                parent.setText(_SPELLING, group.spellings[parent.indexOfChild(item)].text)

    def _tick_new(self) -> None:
        for group, item in self._items:
            for spelling, child in zip(group.spellings, children_of(item), strict=True):
                if spelling.is_new:
                    child.setCheckState(_SPELLING, _TICKED)

    def _untick(self) -> None:
        for _, item in self._items:
            item.setCheckState(_SPELLING, _UNTICKED)

    def _reviewed(self) -> list[SpellingGroup]:
        reviewed = []
        for group, item in self._items:
            if not item.text(_SPELLING).strip():
                raise InvalidInput(f'The group of "{group.name}" needs a name.')
            ticks = (child.checkState(_SPELLING) == _TICKED for child in children_of(item))
            spellings = (
                Spelling(each.text, each.rows, tick) for each, tick in zip(group.spellings, ticks, strict=True)
            )
            reviewed.append(SpellingGroup(item.text(_SPELLING), tuple(spellings)))
        return reviewed


def _group_item(group: SpellingGroup) -> QTreeWidgetItem:
    item = QTreeWidgetItem([group.name, f"{sum(each.rows for each in group.spellings):,}"])
    item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable | Qt.ItemFlag.ItemIsAutoTristate)
    item.setFont(_SPELLING, font(13, 600))
    item.setTextAlignment(_ROWS, _RIGHT)
    item.setCheckState(_SPELLING, _UNTICKED)
    for spelling in group.spellings:
        # Quotes show spaces at the ends, which may be all that tells two spellings apart.
        text = spelling.text if spelling.text == spelling.text.strip() else f"“{spelling.text}”"
        child = QTreeWidgetItem(item, [text, f"{spelling.rows:,}", "new" * spelling.is_new])
        child.setCheckState(_SPELLING, _TICKED if spelling.is_merged else _UNTICKED)
        child.setTextAlignment(_ROWS, _RIGHT)
        child.setForeground(_STATE, colour("accent"))
    return item
