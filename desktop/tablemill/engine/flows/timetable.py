"""Which flows are switched on, and which are due."""

from collections.abc import Iterable
from datetime import datetime

from tablemill.model.flows import Flow
from tablemill.model.schedules import earliest
from tablemill.project.flow_settings import FlowSettings, Switch


class Timetable:
    def __init__(self, settings: FlowSettings) -> None:
        self._settings = settings

    def switch(self, flow: Flow, is_on: bool, now: datetime) -> None:
        """Turns a flow's schedule on or off. Times that passed while it was off are not made up for."""
        with self._settings.changing() as allowed:
            if not is_on:
                allowed.switches.pop(flow.id, None)
            elif flow.id not in allowed.switches:
                allowed.switches[flow.id] = Switch(flow.schedules, now)

    def next_times(self, flows: Iterable[Flow], now: datetime) -> dict[str, datetime]:
        """When each flow that is switched on runs next. A time in the past means that it is due."""
        times = {}
        with self._settings.changing() as allowed:
            for flow in flows:
                if switch := allowed.switches.get(flow.id):
                    if switch.schedules != flow.schedules:  # a new schedule has missed nothing
                        switch = allowed.switches[flow.id] = Switch(flow.schedules, max(now, switch.served_until))
                    if time := earliest(flow.schedules, switch.served_until):
                        times[flow.id] = time
        return times

    def claim(self, flow: Flow, now: datetime) -> bool:
        """Takes a due run. Only one caller gets True, and only once, however many times were missed."""
        with self._settings.changing() as allowed:
            switch = allowed.switches.get(flow.id)
            time = switch and switch.schedules == flow.schedules and earliest(flow.schedules, switch.served_until)
            if not time or time > now:
                return False
            allowed.switches[flow.id] = Switch(flow.schedules, now)
            return True
