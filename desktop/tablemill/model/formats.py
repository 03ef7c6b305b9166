"""How numbers and dates are shown in grids, pivots, charts and workbooks. A format never changes a stored value."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from decimal import ROUND_HALF_UP, Context, Decimal

from tablemill.model.errors import InvalidInput
from tablemill.model.strict import Strict

Value = int | float | Decimal | date | str | None

MOST_DECIMALS = 15
MONTHS = "January February March April May June July August September October November December".split()
DATE_PATTERNS = ("yyyy-mm-dd", "d mmm yyyy", "dd.mm.yyyy", "dd/mm/yyyy", "mm/dd/yyyy", "mmm yyyy", "yyyy-mm-dd hh:mm")
_DATE_PART = re.compile(r"hh:mm:ss|hh:mm|yyyy|yy|m{1,4}|dd?")
_DATE_PATTERN = re.compile(rf"(({_DATE_PART.pattern})([-./, ]+|$))+")
_WIDE = Context(prec=400, rounding=ROUND_HALF_UP)  # It holds any float, and rounds as a spreadsheet does.


class DisplayFormat(Strict, frozen=True):
    """With nothing set, a value is shown as it is stored."""

    thousands: bool = False
    decimals: int | None = None
    percent: bool = False  # 0.25 is shown as 25%
    currency: str = ""  # a sign or code that stands before the number
    date: str = ""  # a pattern in a spreadsheet's letters, such as "d mmm yyyy"

    def __post_init__(self) -> None:
        if self.decimals is not None and not 0 <= self.decimals <= MOST_DECIMALS:
            raise InvalidInput(f"A format has 0 to {MOST_DECIMALS} decimals, not {self.decimals}.")
        if len(self.currency) > 5 or not self.currency.isprintable() or re.search(r'["\\\d]', self.currency):
            raise InvalidInput(f'"{self.currency}" is not a currency. Write a sign or a code, such as € or CHF.')
        if self.date and (len(self.date) > 40 or not _DATE_PATTERN.fullmatch(self.date)):
            raise InvalidInput(f'"{self.date}" is not a date format. Write it like {" or ".join(DATE_PATTERNS[:3])}.')
        if self.percent and self.currency:
            raise InvalidInput("A format is a percentage or a currency, not both.")
        if self.date and self.is_for_numbers:
            raise InvalidInput("A format is for dates or for numbers, not both.")

    @property
    def is_for_numbers(self) -> bool:
        return self.thousands or self.decimals is not None or self.percent or bool(self.currency)

    def show(self, value: Value) -> str:
        if value is None:
            return ""
        if isinstance(value, date):
            return _show_date(value, self.date) if self.date else str(value)
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, str) or not (number := Decimal(str(value))).is_finite():
            return str(value)
        return self._show_number(self._scaled(number), self.decimals)

    def show_short(self, value: float, digits: int = 3) -> str:
        """Rounds for a chart's axis or label, where 108,600 is 109k. Years and identifiers stay whole."""
        number = self._scaled(Decimal(str(value)))
        if not (self.thousands or self.currency or self.percent):
            return self._show_number(Context(prec=12).normalize(number), None)
        number = Context(prec=digits, rounding=ROUND_HALF_UP).normalize(number)
        power = 0 if self.percent else min(max(number.adjusted(), 0) // 3, 4)
        return self._show_number(number.scaleb(-3 * power), None) + ("", "k", "M", "bn", "tn")[power]

    @property
    def excel(self) -> str:
        """The number format with which a spreadsheet shows the same."""
        if self.date:
            return re.sub(r"[-./, ]", r"\\\g<0>", self.date)  # A bare slash would follow the reader's region.
        if not self.is_for_numbers:
            return "General"
        fraction = ".0#########" if self.decimals is None else f".{'0' * self.decimals}".rstrip(".")
        currency = f'"{self._prefix}"' if self.currency else ""
        return f"{currency}{'#,##0' if self.thousands else '0'}{fraction}{'%' * self.percent}"

    @property
    def example(self) -> str:
        return self.show(datetime(2026, 1, 31, 8, 30) if self.date else 0.125 if self.percent else 1234)

    @property
    def _prefix(self) -> str:
        return self.currency + " " * (len(self.currency) > 1 and self.currency[-1].isalpha())

    def _scaled(self, number: Decimal) -> Decimal:
        return number.scaleb(2, _WIDE) if self.percent else number

    def _show_number(self, number: Decimal, decimals: int | None) -> str:
        if decimals is not None:
            number = number.quantize(Decimal(1).scaleb(-decimals), context=_WIDE)
        digits = format(number.copy_abs(), ",f" if self.thousands else "f")
        return f"{'-' * (number < 0)}{self._prefix}{digits}{'%' * self.percent}"


Formats = Mapping[str, DisplayFormat]  # by the column's name


def _show_date(day: date, pattern: str) -> str:
    time = day.time() if isinstance(day, datetime) else datetime.min.time()
    parts = {
        "yyyy": f"{day.year:04}",
        "yy": f"{day.year % 100:02}",
        "mmmm": MONTHS[day.month - 1],
        "mmm": MONTHS[day.month - 1][:3],
        "mm": f"{day.month:02}",
        "m": str(day.month),
        "dd": f"{day.day:02}",
        "d": str(day.day),
        "hh:mm": time.isoformat("minutes"),
        "hh:mm:ss": time.isoformat("seconds"),
    }
    return _DATE_PART.sub(lambda part: parts[part[0]], pattern)
