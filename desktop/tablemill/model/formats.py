"""How numbers and dates are shown in grids, pivots, charts and workbooks. A format never changes a stored value."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import ROUND_HALF_UP, Context, Decimal

from tablemill.model.errors import InvalidInput
from tablemill.model.strict import Strict
from tablemill.model.tables import Column, Kind

Value = int | float | Decimal | date | str | None

MOST_DECIMALS = 15
MONTHS = "January February March April May June July August September October November December".split()
DATE_PATTERNS = ("yyyy-mm-dd", "d mmm yyyy", "dd.mm.yyyy", "dd/mm/yyyy", "mm/dd/yyyy", "mmm yyyy", "yyyy-mm-dd hh:mm")
_DATE_PART = re.compile(r"hh:mm:ss|hh:mm|yyyy|yy|m{1,4}|dd?")
_DATE_PATTERN = re.compile(rf"(({_DATE_PART.pattern})([-./, ]+|$))+")
_IDENTIFIER = re.compile(r"(?i:(\b|_)(id|no|nr|number|key|code|zip|postcode|sku|ean|phone)\.?)$|[a-z]I[dD]$")
_YEAR = re.compile(r"(?i:(\b|_)(year|yr|fy|period)(\b|_))|[a-z]Year$")
_COORDINATE = re.compile(r"(?i)(\b|_)(lat|latitude|lon|lng|longitude)$")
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

    def suits(self, column: Column) -> bool:
        if self.date:
            return column.kind in (Kind.DATE, Kind.TIMESTAMP)
        return column.kind.is_number or not self.is_for_numbers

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

    def show_text(self, text: str, kind: Kind) -> str:
        """Shows a cell that DuckDB has already printed, as the grid's are."""
        return self.show(parse_value(text, kind)) if self.date or self.is_for_numbers else text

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


def is_identifier(column: Column) -> bool:
    """Whether the name says that its numbers are labels, such as ids or years, which nobody adds up."""
    return bool(_IDENTIFIER.search(column.name) or (column.kind is Kind.INTEGER and _YEAR.search(column.name)))


def format_of(column: Column, formats: Formats, values: Iterable[Value] = ()) -> DisplayFormat:
    """The column's own format if it has one that suits its type, and else the default."""
    own = formats.get(column.name)
    return own if own is not None and own.suits(column) else default_format(column, values)


def default_format(column: Column, values: Iterable[Value] = ()) -> DisplayFormat:
    """A readable format for a column that has none. Some of its `values` help to choose the decimals."""
    if not column.kind.is_number or _COORDINATE.search(column.name):
        return DisplayFormat()
    if is_identifier(column):
        return DisplayFormat(decimals=0 if column.kind is Kind.INTEGER else None)
    numbers = _finite(values)
    if column.kind is Kind.INTEGER:
        are_years = bool(numbers) and all(1900 <= number <= 2100 for number in numbers)
        return DisplayFormat(thousands=not are_years, decimals=0)
    scale = re.fullmatch(r"DECIMAL\(\d+, ?([1-4])\)", column.type)
    return DisplayFormat(thousands=True, decimals=int(scale[1]) if scale else readable_decimals(numbers))


def readable_decimals(values: Iterable[Value]) -> int:
    """Two decimals, or fewer if no value has two, or more if a typical value needs them for three digits."""
    numbers = sorted(number.copy_abs() for number in _finite(values) if number)
    if not numbers:
        return 2
    present = max(-int(number.normalize(_WIDE).as_tuple().exponent) for number in numbers)
    return max(0, min(present, max(2, 2 - numbers[len(numbers) // 2].adjusted()), MOST_DECIMALS))


def parse_value(text: str | None, kind: Kind) -> Value:
    """The number or date that DuckDB printed. What Python cannot hold, such as a date BC, stays text."""
    with suppress(ValueError, ArithmeticError):
        if text and kind.is_number:
            return int(text) if kind is Kind.INTEGER else Decimal(text) if kind is Kind.DECIMAL else float(text)
        if text and kind is Kind.DATE:
            return date.fromisoformat(text)
        if text and kind is Kind.TIMESTAMP:
            return datetime.fromisoformat(text).replace(tzinfo=None)
    return text


def _finite(values: Iterable[Value]) -> list[Decimal]:
    numbers = (Decimal(str(value)) for value in values if type(value) in (int, float, Decimal))
    return [number for number in numbers if number.is_finite()]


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
