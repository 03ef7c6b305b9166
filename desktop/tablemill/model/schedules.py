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


def _times(schedule: Schedule, after: datetime) -> "CronSim":
    from cronsim import CronSim, CronSimError

    try:
        zone = ZoneInfo(schedule.timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise InvalidInput(str(NotFound.among("time zone", schedule.timezone, available_timezones()))) from error
    try:
        if len(schedule.cron.split()) != 5:  # cronsim would take a sixth for seconds
            raise CronSimError("It needs five fields")
        return CronSim(schedule.cron, after.astimezone(zone))
    except CronSimError as error:
        raise InvalidInput(f'"{schedule.cron}" is not a schedule. {error}. {_CRON_HELP}') from error
