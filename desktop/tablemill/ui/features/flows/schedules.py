"""A flow's schedules: the card with their switch, and the dialog for one."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from zoneinfo import ZoneInfo, available_timezones

from msgspec.structs import replace
from PySide6.QtCore import QTimeZone
from PySide6.QtWidgets import QWidget

from tablemill.model.errors import InvalidInput
from tablemill.model.flows import Flow, Schedule
from tablemill.model.names import one_line
from tablemill.model.schedules import check_schedule, in_words, next_time
from tablemill.model.wording import moment
from tablemill.ui.components.documents.open_document import OpenDocument
from tablemill.ui.features.flows.flow_runs import FlowRuns
from tablemill.ui.kit.cards import ListCard, list_entry
from tablemill.ui.kit.dialogs import Dialog, form
from tablemill.ui.kit.fields import Choice, LineEdit, check_box, open_choice
from tablemill.ui.kit.widgets import STRETCH, ElidedLabel, column, icon_button, label, panel, plain_tip

_USUAL = {
    "30 6 * * *": "Every day",
    "30 6 * * 1-5": "On working days",
    "30 6 * * 1": "Every week",
    "30 6 1 * *": "Every month",
    "0 * * * *": "Every hour",
    "": "Custom",
}


class ScheduleCard(ListCard):
    def __init__(self, runs: FlowRuns, document: OpenDocument[Flow]) -> None:
        super().__init__("Schedule", "It runs only when you start it.", ("Add a schedule", partial(self._ask, None)))
        self._runs, self._document = runs, document
        self._shown: object = None
        runs.changed.connect(self._show)
        document.changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        flow = self._document.value
        time = self._runs.next_times.get(flow.id)
        if (flow.schedules, time) == self._shown:
            return
        self._shown, entries = (flow.schedules, time), list[QWidget]()
        for at, schedule in enumerate(flow.schedules):
            words, remove = in_words(schedule), icon_button("x", "Remove the schedule", partial(self._put, at, None))
            entries.append(list_entry(words, partial(self._ask, at), ElidedLabel(words), STRETCH, remove))
            entries[-1].setToolTip(plain_tip(f"{words}\n{schedule.cron}"))
        if entries:
            switch = check_box("Switched on")
            switch.setChecked(time is not None)
            switch.clicked.connect(lambda is_on: self._runs.switch(self._document, is_on))
            text = f"Next run {moment(time)}." if time else "Off for you in this folder."
            entries.append(panel(column(switch, label(text, "muted", True), spacing=4, margins=(7, 6, 7, 0))))
        self.show_entries(entries)

    def _ask(self, at: int | None) -> None:
        schedules = self._document.value.schedules
        here = Schedule(next(iter(_USUAL)), bytes(QTimeZone.systemTimeZoneId().data()).decode() or "UTC")
        ScheduleDialog(self, here if at is None else schedules[at], partial(self._put, at)).open()

    def _put(self, at: int | None, schedule: Schedule | None) -> None:
        flow = self._document.value
        at = len(flow.schedules) if at is None else at
        schedules = (*flow.schedules[:at], *filter(None, [schedule]), *flow.schedules[at + 1 :])
        self._document.edit("Change the schedule", replace(flow, schedules=schedules))
        if not (flow.schedules and schedules):  # the first schedule switches the flow on, and the last one off
            self._runs.switch(self._document, bool(schedules))


class ScheduleDialog(Dialog):
    def __init__(self, parent: QWidget, schedule: Schedule, then: Callable[[Schedule], object]) -> None:
        super().__init__(parent, "Schedule", "Save", lambda: then(self._checked()))
        self._usual = Choice(_USUAL, "")
        self._cron, self._zone = LineEdit(schedule.cron), open_choice(sorted(available_timezones()), schedule.timezone)
        self._meaning = label(wrap=True)
        legend = label("Minute, hour, day of the month, month, day of the week; * is any.", "muted")
        self.add(
            form({"Start from": self._usual, "Cron": self._cron, "": legend, "Time zone": self._zone}), self._meaning
        )
        self._usual.currentIndexChanged.connect(lambda: self._cron.setText(self._usual.value or self._cron.text()))
        self._cron.textChanged.connect(self._explain)
        self._zone.currentTextChanged.connect(self._explain)
        self.setMinimumWidth(540)
        self._explain()
        self._usual.setFocus()

    def _checked(self) -> Schedule:
        check_schedule(schedule := Schedule(one_line(self._cron.text()), self._zone.currentText().strip()))
        return schedule

    def _explain(self) -> None:
        self._usual.show_options(_USUAL, self._cron.text() if self._cron.text() in _USUAL else "")
        try:
            schedule = self._checked()
        except InvalidInput as error:
            self.show_error(str(error))
        else:
            self.show_error("")
            time = next_time(schedule, datetime.now(UTC)).astimezone(ZoneInfo(schedule.timezone))
            self._meaning.setText(f"{in_words(schedule)}.\nFirst on {time:%A %Y-%m-%d at %H:%M}.")
        self._meaning.setVisible(self.error.isHidden())
