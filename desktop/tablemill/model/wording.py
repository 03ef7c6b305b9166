"""Counts, durations and sizes as the window and the command line print them."""

from datetime import date, datetime


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def signed(text: str, by_assistant: bool) -> str:
    """An entry of a history, with a mark if it is the assistant's."""
    return f"{text} (assistant)" if by_assistant else text


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{max(1, round(seconds * 1000))} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    return "{} min {} s".format(*divmod(round(seconds), 60))


def file_size(size: int) -> str:
    if size < 1e6:
        return f"{size / 1e3:.0f} kB"
    return f"{size / 1e6:.1f} MB" if size < 1e9 else f"{size / 1e9:.1f} GB"


def moment(at: datetime) -> str:
    """A time as text in the computer's time zone, without the date when that is today."""
    local = at.astimezone()
    return f"today {local:%H:%M}" if local.date() == date.today() else f"{local:%Y-%m-%d %H:%M}"


def share(part: int, whole: int) -> str:
    """A percentage as text. A few of many is "<1%", not "0%", and nearly all is ">99%"."""
    percent = round(100 * part / whole) if whole else 0
    return "<1%" if percent == 0 < part else ">99%" if percent == 100 and part < whole else f"{percent}%"
