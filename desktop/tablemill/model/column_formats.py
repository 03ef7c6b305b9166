"""Which format a column is shown in: its own, or a default that suits its name, its type and its values."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from itertools import islice

from msgspec.structs import replace

from tablemill.model.formats import MOST_DECIMALS, DisplayFormat, Formats, Value
from tablemill.model.tables import Column, ColumnKind

_SAMPLE_SIZE = 200
_IDENTIFIER = re.compile(r"(?i:(\b|_)(id|no|nr|number|key|code|zip|postcode|sku|ean|phone)\.?)$|[a-z]I[dD]$")
_ACCOUNT = re.compile(
    r"(?i)((gl|g/l|ledger|nominal)[ _]?)?(account|acct)|(sach)?konto|compte|cuenta|conto|kostenstelle"
    r"|(cost|profit)[ _]?cent(re|er)"
)
_YEAR = re.compile(r"(?i:(\b|_)(year|yr|fy|period)(\b|_))|[a-z]Year$")
_PLANNED = re.compile(r"(?i)(\b|_)(budget|plan|planned|target|goal|forecast)(\b|_)")
_COORDINATE = re.compile(r"(?i)(\b|_)(lat|latitude|lon|lng|longitude)$")


def is_identifier(column: Column) -> bool:
    """Whether the name says that its numbers are labels, such as ids or years, which nobody adds up."""
    is_whole_label = column.kind is ColumnKind.INTEGER and (
        _YEAR.search(column.name) or _ACCOUNT.fullmatch(column.name)
    )
    return bool(_IDENTIFIER.search(column.name) or is_whole_label)


def is_planned(name: str) -> bool:
    """Whether a column is named like a budget."""
    return bool(_PLANNED.search(name))


def likeliest_amounts(columns: Iterable[Column]) -> list[Column]:
    """The numbers that are no labels. Whole ones come last, since they may be codes under a name in any language."""
    numbers = (column for column in columns if column.kind.is_number and not is_identifier(column))
    return sorted(numbers, key=lambda column: column.kind is ColumnKind.INTEGER)


def format_of(column: Column, formats: Formats, values: Iterable[Value] = ()) -> DisplayFormat:
    """The column's own format if it has one, and else the default."""
    own = own_format(column, formats)
    return default_format(column, values) if own is None else own


def own_format(column: Column, formats: Formats) -> DisplayFormat | None:
    """None also if the format no longer suits the column, whose type a load has changed."""
    own = formats.get(column.name)
    return own if own is not None and suits(own, column) else None


def suits(format: DisplayFormat, column: Column) -> bool:
    if format.date:
        return column.kind in (ColumnKind.DATE, ColumnKind.TIMESTAMP)
    return column.kind.is_number or not format.is_for_numbers


def default_format(column: Column, values: Iterable[Value] = ()) -> DisplayFormat:
    """A readable format for a column that has none. Some of its `values` help to choose the decimals."""
    if not column.kind.is_number or _COORDINATE.search(column.name):
        return DisplayFormat()
    if is_identifier(column):
        return DisplayFormat(decimals=0 if column.kind is ColumnKind.INTEGER else None)
    numbers = _finite(values)
    if column.kind is ColumnKind.INTEGER:
        are_years = bool(numbers) and all(1900 <= number <= 2100 for number in numbers)
        return DisplayFormat(thousands=not are_years, decimals=0)
    scale = re.fullmatch(r"DECIMAL\(\d+, ?([1-4])\)", column.type)
    return DisplayFormat(thousands=True, decimals=int(scale[1]) if scale else readable_decimals(numbers))


def readable_decimals(values: Iterable[Value]) -> int:
    """Two decimals, or fewer if no value has two, or more if a typical value needs them for three digits."""
    numbers = sorted(number.copy_abs() for number in _finite(values) if number)
    if not numbers:
        return 2
    present = max(-int(number.normalize().as_tuple().exponent) for number in numbers)
    return max(0, min(present, max(2, 2 - numbers[len(numbers) // 2].adjusted()), MOST_DECIMALS))


def show_text(format: DisplayFormat, text: str, kind: ColumnKind) -> str:
    """Shows a cell that DuckDB has already printed, as the grid's are."""
    return format.show(parse_value(text, kind)) if format.date or format.is_for_numbers else text


def show_text_by_default(default: DisplayFormat, text: str, kind: ColumnKind) -> str:
    """As `show_text`, but a value that the default's sample did not foresee gets the decimals that it needs."""
    if not default.is_for_numbers:
        return text
    value = parse_value(text, kind)
    if isinstance(value, float | Decimal) and value and math.isfinite(value) and default.decimals is not None:
        is_lost = abs(value) < 10**-default.decimals
        if is_lost or default.decimals < 2:
            default = replace(default, decimals=max(default.decimals, readable_decimals([value])))
        if not 1e-12 < abs(float(value)) < 1e38:
            return text
    return default.show(value)


def parse_value(text: str | None, kind: ColumnKind) -> Value:
    """The number or date that DuckDB printed. What Python cannot hold, such as a date BC, stays text."""
    with suppress(ValueError, ArithmeticError):
        if text and kind.is_number:
            return (
                int(text)
                if kind is ColumnKind.INTEGER
                else Decimal(text)
                if kind is ColumnKind.DECIMAL
                else float(text)
            )
        if text and kind is ColumnKind.DATE:
            return date.fromisoformat(text)
        if text and kind is ColumnKind.TIMESTAMP:
            return datetime.fromisoformat(text).replace(tzinfo=None)
    return text


def _finite(values: Iterable[Value]) -> list[Decimal]:
    """A sample of the finite numbers, which has fractions if any of them is one."""
    every = [value for value in values if isinstance(value, int | float | Decimal) and not isinstance(value, bool)]
    sample = every[:: len(every) // _SAMPLE_SIZE + 1]
    if len(sample) < len(every):
        sample += islice((value for value in every if not float(value).is_integer()), 10)
    return [number for value in sample if (number := Decimal(str(value))).is_finite()]
