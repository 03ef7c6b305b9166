"""When a schedule fires."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.flows import Schedule

if TYPE_CHECKING:
    from cronsim import CronSim

_CRON_HELP = "Write minute, hour, day, month and weekday: 30 6 * * 1-5 is 06:30 on working days."
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def next_time(schedule: Schedule, after: datetime) -> datetime:
    """When it next fires, in UTC. A time that daylight saving skips fires at the jump; a repeated one, once."""
    for local in _times(schedule, after):
        if (time := local.astimezone(UTC)) > after:
            return time
    raise InvalidInput(f'The schedule "{schedule.cron}" never comes round.')


def earliest(schedules: Iterable[Schedule], after: datetime) -> datetime | None:
    return min((next_time(schedule, after) for schedule in schedules), default=None)


def in_words(schedule: Schedule) -> str:
    return f"{_times(schedule, datetime.now(UTC)).explain()}, {schedule.timezone}"


def check_schedule(schedule: Schedule) -> None:
    next_time(schedule, datetime.now(UTC))


def five_fields(schedule: Schedule) -> str:
    """Its cron expression, with a nickname such as @daily written out."""
    word = schedule.cron.strip().lower()
    if word.startswith("@") and word not in _NICKNAMES:
        why = "It means the start of the computer, and a flow runs only at set times. " * (word == "@reboot")
        raise InvalidInput(f'"{schedule.cron}" is not a schedule. {why}Use five fields, or {", ".join(_NICKNAMES)}.')
    return _NICKNAMES.get(word, schedule.cron)


def _times(schedule: Schedule, after: datetime) -> "CronSim":
    from cronsim import CronSim, CronSimError

    try:
        zone = ZoneInfo(schedule.timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise InvalidInput(str(NotFound.among("time zone", schedule.timezone, available_timezones()))) from error
    try:
        if len((cron := five_fields(schedule)).split()) != 5:  # cronsim would take a sixth for seconds
            raise CronSimError("It needs five fields")
        return CronSim(cron, after.astimezone(zone))
    except CronSimError as error:
        raise InvalidInput(f'"{schedule.cron}" is not a schedule. {error}. {_CRON_HELP}') from error
