"""Tells screen readers what a widget of our own is. To Qt, each of them is only a "client" area.

Qt deletes an accessible interface with its widget, and PySide does not notice that for those that Qt made. So nothing
here asks for one of Qt's, and ours, which PySide keeps until the end, refer to their widget only weakly.
"""

import weakref

from PySide6.QtCore import QObject
from PySide6.QtGui import QAccessible, QAccessibleActionInterface, QAccessibleStateChangeEvent
from PySide6.QtWidgets import QAccessibleWidget, QFrame, QLayout, QWidget
from shiboken6 import isValid

Role = QAccessible.Role


class Accessible:
    """Mix it into a widget's class, and set `accessible_role` there."""

    accessible_role: Role
    is_expanded: bool | None = None  # None for what does not fold
    speaker: "Accessible | None" = None  # a part that speaks for the whole
    accessible_interface: QAccessibleWidget  # kept here so that Python does not delete it before Qt does

    def press(self) -> None:
        """What a screen reader's click does to a button."""

    def show_expanded(self, is_expanded: bool) -> None:
        assert isinstance(self, QWidget)
        if is_expanded != self.is_expanded:
            self.is_expanded = is_expanded
            changed = _with_flags(QAccessible.State(), expanded=True, collapsed=True)
            QAccessible.updateAccessibility(QAccessibleStateChangeEvent(self, changed))


class WidgetList(Accessible, QFrame):
    """A list whose items hold editors and buttons. Qt's list view would hide those from screen readers."""

    accessible_role = Role.List

    def __init__(self, name: str, layout: QLayout) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setLayout(layout)


class WidgetListItem(Accessible, QFrame):
    """It has the name, description and state of its `handle`."""

    accessible_role = Role.ListItem

    def __init__(self, handle: Accessible, layout: QLayout) -> None:
        super().__init__()
        self.speaker = handle
        self.setLayout(layout)


def describe(widget: QWidget, name: str, *facts: str) -> None:
    """Sets what a screen reader says of a widget, which then hears only of real changes."""
    if name != widget.accessibleName():
        widget.setAccessibleName(name)
    if (description := ", ".join(filter(None, facts))) != widget.accessibleDescription():
        widget.setAccessibleDescription(description)


def position(noun: str, index: int, count: int) -> str:
    """As in "code 2 of 3". Qt has no property for an item's place in its list."""
    return f"{noun} {index + 1} of {count}"


class _Interface(QAccessibleWidget):
    def __init__(self, widget: Accessible) -> None:
        assert isinstance(widget, QWidget)
        super().__init__(widget, widget.accessible_role)
        self._widget = weakref.ref(widget)

    def text(self, kind: QAccessible.Text) -> str:
        if isinstance(speaker := self._speaker(), QWidget):
            if kind == QAccessible.Text.Name:
                return speaker.accessibleName() or speaker.windowTitle()
            if kind == QAccessible.Text.Description:
                return speaker.accessibleDescription()
        return super().text(kind)

    def state(self) -> QAccessible.State:
        state, speaker = super().state(), self._speaker()
        if speaker is None or speaker.is_expanded is None:
            return state
        return _with_flags(state, expandable=True, expanded=speaker.is_expanded, collapsed=not speaker.is_expanded)

    def actionNames(self) -> list[str]:
        return [QAccessibleActionInterface.pressAction()] * (self.role() == Role.Button) + super().actionNames()

    def doAction(self, name: str) -> None:
        if name == QAccessibleActionInterface.pressAction() and (speaker := self._speaker()):
            speaker.press()
        else:
            super().doAction(name)

    def _speaker(self) -> Accessible | None:
        """None once the widget is being deleted, when Qt still asks."""
        widget = self._widget()
        speaker = widget and (widget.speaker or widget)
        return speaker if speaker and isValid(speaker) else None


def _with_flags(state: QAccessible.State, **flags: bool) -> QAccessible.State:
    """PySide's type stubs lack the flags."""
    for name, value in flags.items():
        setattr(state, name, value)
    return state


def _interface_for(class_name: str, widget: QObject) -> QAccessibleWidget | None:
    if not isinstance(widget, Accessible):
        return None
    widget.accessible_interface = _Interface(widget)
    return widget.accessible_interface


QAccessible.installFactory(_interface_for)
