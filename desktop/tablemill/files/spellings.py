"""The ways in which people write numbers, dates and truth values, each with its proof and its conversion.

Patterns mean the same to Python and to DuckDB. In SQL, `§` stands for the cell.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from tablemill.model.imports import ReadAs
from tablemill.model.quoting import quote_text

MAX_INTEGER_DIGITS = 15  # anything longer is an identifier


@dataclass(frozen=True)
class Spelling:
    choice: ReadAs
    pattern: str
    value: str  # SQL: the cell in a form that casts exactly
    type: str | Callable[..., str | None]  # a function takes the measures, and gives None when no type is safe
    measures: tuple[str, ...] = ()  # SQL: facts about a cell, of which the greatest in the column counts
    check: str = "true"  # SQL: what the pattern cannot prove
    rival: ReadAs | None = None  # the other way to read the same characters
    shortcut: str = ""  # SQL: a quicker test that the commonest cells pass, and none that the proof would fail
    doubt: str = ""  # to tell the user, when every cell fits and still no type is safe
    is_neutral: bool = False  # its cells show neither a decimal mark nor the order of day and month
    unit: "Unit | None" = None

    @cached_property
    def fits(self) -> Callable[[str], object]:
        return re.compile(self.pattern, re.ASCII).fullmatch

    def type_for(self, measures: Sequence[int]) -> str | None:
        return self.type if isinstance(self.type, str) else self.type(*measures)

    def proof(self, cell: str) -> str:
        proof = f"regexp_full_match({cell}, {quote_text(self.pattern)}) AND {self.check.replace('§', cell)}"
        return f"CASE WHEN {self.shortcut.replace('§', cell)} THEN true ELSE {proof} END" if self.shortcut else proof


def exact_type(whole: int, scale: int) -> str | None:
    if scale == 0 and whole <= 18:
        return "BIGINT"
    if scale <= 4 and whole + scale <= 18:  # with more decimals, a product of two would overflow 18 digits
        return f"DECIMAL(18, {scale})"
    return f"DECIMAL(38, {scale})" if whole + scale <= 38 else None


def _unless_code(whole: int, scale: int, is_no_address: int, *facts: int) -> str | None:
    """Long whole numbers are identifiers. So are IP addresses, and phones: of one length, or with a plus."""
    longest, minus_shortest, has_comma, has_plus, has_minus = facts
    is_phone = (whole >= 9 and longest == -minus_shortest and not has_comma) or (has_plus and not has_minus)
    is_code = scale == 0 and (whole > MAX_INTEGER_DIGITS or is_phone)
    return None if is_code or not is_no_address else exact_type(whole, scale)


def _digits(number: str) -> tuple[str, str]:
    point = f"instr({number} || '.', '.')"
    return f"{point} - 1 - starts_with({number}, '-')::INT", f"greatest(strlen({number}) - {point}, 0)"


_IS_NO_ADDRESS = r"NOT regexp_full_match(§, '\d{1,3}(\.([01]\d\d|2[0-4]\d|25[0-5])){3}')"
_PHONE_FACTS = ("strlen(§)", "-strlen(§)", "contains(§, ',')", "§[1] = '+'", "§[1] IN ('-', '−')")
_GAPS = " \u00a0\u202f'’"
_SPACES = "[ \u00a0\u202f]*"
_UNIT_BEFORE, _UNIT_AFTER = (
    r"(?:(?:[A-Z]{0,2}[$€£¥₹]|[A-Z]{3} ) ?)?",
    "(?:[ \u00a0]?[%$€£¥₹]|[ \u00a0][^\\d\\s.,()-]{1,4})?",
)
_MARKS = [(ReadAs.NUMBER, "", ""), (ReadAs.NUMBER, ".", ","), (ReadAs.NUMBER_COMMA, ",", ".")]
_CURRENCY_CODES = (
    "AED ARS AUD BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY KES KRW MXN MYR NGN NOK "
    "NZD PHP PKR PLN RMB RON RSD RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR Kč zł Ft lei TL"
)
_CURRENCY_WORD = "|".join([*_CURRENCY_CODES.split(), r"[kK]r\.?", r"Fr\.", r"Rs\.?", r"руб\.?"])
_CURRENCY = re.compile(
    rf"(?:US|CA|AU|NZ|HK|MX|NT|[ACRS])?\$|[€£¥￥₹₩₽₺₪฿₫₴₦₱円元]|(?<![^\W\d])(?:{_CURRENCY_WORD})(?![^\W\d])"
)
_DEBIT, _CREDIT = r"(?i:d[rb]\.?)", r"(?i:cr\.?)"
_SIDE = re.compile(rf"\d[^a-z]*(?:{_DEBIT}|{_CREDIT})$|^(?:{_DEBIT}|{_CREDIT}) ", re.IGNORECASE)


class Unit(NamedTuple):
    """What stands beside the numbers of a column."""

    sign: str = ""  # a currency or %
    has_sides: bool = False  # DR and CR
    negative_side: str = ""
    has_bare_side: bool = False  # amounts of the other side have no mark

    def __str__(self) -> str:
        return f"{self.sign} {self.negative_side}".strip()

    @classmethod
    def of(cls, cells: Iterable[str]) -> "Unit":
        """The first sign that the cells show. Whether it is the only one is for a spelling to prove."""
        short = [cell for cell in cells if len(cell) < 50]
        signs = (found[0] for cell in short if (found := _CURRENCY.search(cell) or re.search("%", cell)))
        return cls(next(signs, ""), any(map(_SIDE.search, short)))


def _unsigned_pattern(mark: str, separator: str, allows_zeros: bool = False) -> str:
    groups = [rf"[1-9]\d{{0,2}}(?:[{each}]\d{{3}})+" for each in filter(None, (separator, _GAPS))]
    if separator == ",":
        groups.append(r"[1-9]\d?(?:,\d\d)+,\d{3}")  # as in India
    whole = "(?:" + "|".join([r"\d+" if allows_zeros else r"0|[1-9]\d*", *groups]) + ")"
    return rf"(?:{whole}|{whole}?[{mark}]\d+)" if mark else whole


def _unsigned_value(cell: str, mark: str) -> str:
    return f"replace(regexp_replace({cell}, '[^0-9{mark}]', '', 'g'), ',', '.')"


def _signed(unsigned: str, minus: str = "[-−(]") -> str:
    return f"(CASE WHEN regexp_matches(§, '{minus}') THEN '-' ELSE '' END || {unsigned})"


def _with_signs(amount: str) -> str:
    return rf"[-−+]?{amount}|{amount}-|\({amount}\)"


def _number(choice: ReadAs, mark: str, separator: str) -> Spelling:
    """With thousands separators and accountants' minus signs."""
    unsigned = _unsigned_value("§", mark)
    measures = (*_digits(unsigned), _IS_NO_ADDRESS, *_PHONE_FACTS)
    pattern = _with_signs(_unsigned_pattern(mark, separator))
    return Spelling(choice, pattern, _signed(unsigned), _unless_code, measures, is_neutral=not mark)


def _loose_number(choice: ReadAs, mark: str, separator: str, scales_percent: bool = True) -> Spelling:
    """Also with zeros in front and any unit, except letters for debit and credit, which are signs."""
    unsigned = _unsigned_value("§", mark)
    amount = f"{_UNIT_BEFORE}[-−+]?{_unsigned_pattern(mark, separator, allows_zeros=True)}{_UNIT_AFTER}"
    is_percent = "contains(§, '%')" if scales_percent else "false"
    whole, scale = _digits(unsigned)
    return Spelling(
        choice,
        _with_signs(amount),
        f"({_signed(unsigned)} || CASE WHEN {is_percent} THEN 'e-2' ELSE '' END)",
        lambda whole, scale, has_debit, has_credit: None if has_debit and has_credit else exact_type(whole, scale),
        (whole, f"{scale} + 2 * ({is_percent})::INT", *(rf"regexp_matches(§, '\b[{s}]$')" for s in ("DS", "CH"))),
        rf"NOT regexp_matches(§, '\b(?:{_DEBIT}|{_CREDIT})$')",
    )


def _amount(choice: ReadAs, mark: str, separator: str, unit: Unit) -> Spelling:
    """A number with its column's unit. An amount of money may lack it, while 5 among percentages proves nothing."""
    number, sign, cell = _unsigned_pattern(mark, separator), re.escape(unit.sign), "§"
    if unit.sign == "%":
        unsigned = _unsigned_value(cell, mark)
        pattern = rf"{_with_signs(f'{number}{_SPACES}%')}|\({number}\)%|0"
        whole, scale = _digits(unsigned)
        value, measures = f"({_signed(unsigned)} || 'e-2')", (whole, f"{scale} + 2")
        return Spelling(choice, pattern, value, exact_type, measures, is_neutral=not mark, unit=unit)
    before = after = dash = ""
    if sign:
        gap = "[ \u00a0]+" if re.fullmatch("[A-Za-z]+", unit.sign) else _SPACES  # CAD1001 is a code
        before, after = f"(?:{sign}{gap})?", f"(?:{_SPACES}{sign})?"
        dash = f"|{sign}{_SPACES}-|-{_SPACES}{sign}"  # which is how an accountant's format shows 0
        cell = f"replace(§, {quote_text(unit.sign)}, '')"
    amount, minus = f"{before}{number}{after}", "[-−(]"
    pattern = rf"{_with_signs(amount)}|{before}(?:{_with_signs(number)}){after}{dash}"
    if unit.has_sides:
        cell, minus = f"regexp_replace({cell}, '{_DEBIT}|{_CREDIT}', '')", _CREDIT
        side, bare = _CREDIT, amount
        if unit.negative_side == "DR":
            minus = side = _DEBIT
            if not unit.has_bare_side:
                side, bare = f"(?:{_DEBIT}|{_CREDIT})", f"{before}0(?:[.,]0+)?{after}"
        pattern = f"{amount}{_SPACES}{side}|{side} {amount}|{bare}"
    unsigned = f"regexp_replace({_unsigned_value(cell, mark)}, '^$', '0')"
    value = _signed(unsigned, minus)
    return Spelling(choice, pattern, value, exact_type, _digits(unsigned), is_neutral=not mark, unit=unit)


def amounts(unit: Unit, earlier_unit: str = "") -> list[Spelling]:
    """The spellings of numbers with a unit.

    Where all amounts are marked, DR is negative, as on a bank statement. Where only one side is marked, that side is.
    """
    units = [unit] if unit.sign else []
    if unit.has_sides:
        sides = [("DR", False), ("DR", True), ("CR", True)]
        sides.sort(key=lambda side: not earlier_unit.endswith(side[0]))
        units = [unit._replace(negative_side=side, has_bare_side=is_bare) for side, is_bare in sides]
    spellings = [_amount(*marks, each) for each in units for marks in _MARKS]
    return [s if s.is_neutral or s.choice is ReadAs.NUMBER_COMMA else _with_rival(s) for s in spellings]


def _with_rival(spelling: Spelling) -> Spelling:
    return replace(spelling, rival=ReadAs.NUMBER_COMMA)


def _float(choice: ReadAs, mark: str, lenient: bool = False) -> Spelling:
    """A measurement with an exponent or many decimals, if a float holds all its digits. 12E3 is a code."""
    value = "replace(§, ',', '.')"
    exponent = r"(?:[12]\d\d|0?\d\d?)"
    plain = rf"(?:0|[1-9]\d{{0,14}})(?:[{mark}]\d+)?"
    signed = "[-+]?" if lenient else "[-+]"
    pattern = rf"-?(?:{plain}|\d+[{mark}]\d+[eE][-+]?{exponent}|\d[eE]{signed}{exponent})"
    significant = "trim(regexp_replace({}, '[eE].*|[^0-9]', '', 'g'), '0')"
    check = f"{significant.format('§')} = {significant.format(f'TRY_CAST({value} AS DOUBLE)::VARCHAR')}"
    return Spelling(choice, pattern, value, "DOUBLE", check="true" if lenient else check)


_CLOCK = r"\d\d?:[0-5]\d(?::[0-5]\d(?:\.\d{1,6})?)?"
_CLOCKS = ["%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p", "%I:%M:%S%p", "%I:%M%p"]
_HALF_DAY = "(?: ?[AaPp][Mm])?"
_DAY, _MONTH, _YEAR = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:0?[1-9]|1[0-2])", r"(?:[12]\d{3}|9999)"
_MONTH_NAME = (
    "(?i:jan(?:uary?)?|feb(?:ruary?)?|mar(?:ch)?|apr(?:il)?|may|jun[ei]?|jul[iy]?|aug(?:ust)?|sept?|oct(?:ober)?|nov|dec"
    "|(?:sept|nov|dec)ember)"
)
_BETWEEN, _AROUND_NAME = r"(?:[-/]|\. ?)", r"(?:[-/ ]|[.,] ?)"
_ISO_DAY = r"\d{4}-\d\d-\d\d"
_YEAR_FIRST = rf"{_YEAR}(?:[-/]{_MONTH}[-/]{_DAY}|\. ?\d\d\. ?\d\d\.?)"


def _parsed(text: str, formats: list[str]) -> str:
    return f"try_strptime({text}, [{', '.join(map(quote_text, formats))}])"


def _date(choice: ReadAs, pattern: str, *orders: str, rival: ReadAs | None = None) -> Spelling:
    """`orders` are formats with spaces between the three parts. A time of day may follow."""
    parts = r"regexp_replace(§, '^(\w+)\W+([A-Za-z]{3}|\d+)[A-Za-z]*\W+(\d+)[T,. ]*', '\1 \2 \3 ')"
    formats = [f"{order} {clock}".strip() for order in orders for clock in ["", *_CLOCKS]]
    value = _parsed(f"rtrim({parts})", formats)
    return Spelling(
        choice,
        f"(?:{pattern})(?:(?:T|,? +){_CLOCK}{_HALF_DAY})?",
        value,
        lambda has_time: "TIMESTAMP" if has_time else "DATE",
        ("contains(§, ':')",),
        f"{value} IS NOT NULL",
        rival,
    )


def _cast(choice: ReadAs, pattern: str, type: str, value: str = "§") -> Spelling:
    return Spelling(choice, pattern, value, type, check=f"TRY_CAST({value} AS {type}) IS NOT NULL")


def _iso(pattern: str, type: str, length: int) -> Spelling:
    """Most cells are just what DuckDB prints for their value. The length rules out other eras, and infinity."""
    shortcut = f"strlen(§) = {length} AND TRY_CAST(§ AS {type})::VARCHAR = §"
    return replace(_cast(ReadAs.DATE, pattern, type), shortcut=shortcut)


def _orders(year: str) -> tuple[str, str, str, str]:
    """The patterns for the day first and the month first: in numbers, and then with the month's name."""
    return (
        _BETWEEN.join([_DAY, _MONTH, year]),
        _BETWEEN.join([_MONTH, _DAY, year]),
        _AROUND_NAME.join([_DAY, _MONTH_NAME, year]),
        _AROUND_NAME.join([_MONTH_NAME, _DAY, year]),
    )


def _dates(year: str, code: str) -> list[Spelling]:
    day_first, month_first = ReadAs.DATE_DAY_FIRST, ReadAs.DATE_MONTH_FIRST
    day_month, month_day, day_name, name_day = _orders(year)
    return [
        _date(day_first, day_month, f"%d %m {code}", rival=month_first),
        _date(month_first, month_day, f"%m %d {code}", rival=day_first),
        replace(_date(day_first, day_name, f"%d %b {code}"), is_neutral=True),
        replace(_date(month_first, name_day, f"%b %d {code}", f"%B %d {code}"), is_neutral=True),
    ]


def _mixed(choice: ReadAs, rival: ReadAs | None = None) -> Spelling:
    """Several spellings in one column. The choice says which order its dates in plain numbers have, if it has any."""
    day_month, month_day, day_name, name_day = _orders(_YEAR)
    patterns = {"%Y %m %d": _YEAR_FIRST, "%d %b %Y": day_name, "%b %d %Y": name_day}
    if choice is ReadAs.DATE_DAY_FIRST:
        patterns["%d %m %Y"] = day_month
    elif choice is ReadAs.DATE_MONTH_FIRST:
        patterns["%m %d %Y"] = month_day
    return _date(choice, "|".join(patterns.values()), *patterns, "%B %d %Y", rival=rival)


def _unless_swapped(mixed: Spelling) -> Spelling:
    """A spreadsheet of the other order makes wrong dates of days 1 to 12, and leaves the later days as text."""
    is_late = f"day({mixed.value}) > 12"
    refutes = rf"CASE WHEN regexp_matches(§, '^\d{{4}}') THEN {is_late} ELSE NOT {is_late} END"
    return replace(
        mixed,
        type=lambda has_time, is_refuted: mixed.type_for([has_time]) if is_refuted else None,
        measures=(*mixed.measures, refutes),
        doubt="its dates are spelled in two ways, as when a spreadsheet has swapped the day and the month in some",
    )


_MIXED_DATES = [_mixed(ReadAs.DATE_DAY_FIRST, ReadAs.DATE_MONTH_FIRST), _mixed(ReadAs.DATE_MONTH_FIRST)]
_INTEGER = Spelling(
    ReadAs.NUMBER, rf"(?:0|-?[1-9]\d{{0,{MAX_INTEGER_DIGITS - 1}}})(?:\.0)?", "§", "BIGINT", is_neutral=True
)
_DECIMAL = Spelling(
    ReadAs.NUMBER, r"-?(?:0|[1-9]\d{0,13})(?:\.\d{1,10})?", "§", lambda scale: exact_type(14, scale), _digits("§")[1:]
)

PLAIN_NUMBERS = (_INTEGER, _DECIMAL)

# What a column can prove by itself. The first that every row fits is taken, so the quickest come first.
PROVABLE = [
    _INTEGER,
    _number(ReadAs.NUMBER, "", ""),
    *map(_with_rival, [_DECIMAL, _float(ReadAs.NUMBER, "."), _number(ReadAs.NUMBER, ".", ",")]),
    _number(ReadAs.NUMBER_COMMA, ",", "."),
    _float(ReadAs.NUMBER_COMMA, ","),
    _iso(_ISO_DAY, "DATE", 10),
    _iso(rf"{_ISO_DAY}(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{{1,6}}0*)?)?)?", "TIMESTAMP", 19),
    _cast(ReadAs.DATE, rf"{_ISO_DAY}[ T]\d\d:\d\d:\d\d(?:\.\d{{1,9}})?", "TIMESTAMP_NS"),
    _cast(ReadAs.DATE, rf"{_ISO_DAY}[ T]{_CLOCK}(?:Z| UTC|\+00(?::?00)?)", "TIMESTAMPTZ"),
    _date(ReadAs.DATE, _YEAR_FIRST, "%Y %m %d"),
    *_dates(_YEAR, "%Y"),
    _mixed(ReadAs.DATE),
    *map(_unless_swapped, _MIXED_DATES),
    _cast(ReadAs.TIME, r"(?:[01]?\d|2[0-3]):\d\d:\d\d(?:\.\d{1,6})?", "TIME"),
    _cast(ReadAs.TIME, rf"{_CLOCK} ?[AaPp][Mm]", "TIME", _parsed("§", _CLOCKS)),
    Spelling(ReadAs.BOOLEAN, "(?i:true|false)", "§", "BOOLEAN"),
]

# Beside a format's real numbers, which settle nothing about what was typed as text: 1,250 may still be 1.25.
PROVABLE_BESIDE_NUMBERS = [
    replace(s, check=rf"{s.check} AND NOT regexp_full_match(§, '\D?\d+,\d+\D?')") if s.choice is ReadAs.NUMBER else s
    for s in PROVABLE
    if s.choice is not ReadAs.NUMBER_COMMA
]

# What needs the user's word, each with the reason to give when a column looks like it.
DOUBTFUL: list[tuple[Spelling, str]] = [
    *((_loose_number(*marks), "has a unit or a currency, which a number would lose") for marks in _MARKS[1:]),
    *((spelling, "may be a date, but its year has two digits") for spelling in _dates(r"\d\d", "%y")),
    (
        _cast(ReadAs.DATE, rf"{_ISO_DAY}[ T]{_CLOCK}(?:Z|[-+]\d\d(?::?\d\d)?)", "TIMESTAMPTZ"),
        "has a time zone offset, which a timestamp would lose",
    ),
]

# Tables that were imported with a chosen number by Tablemill 0.1 hold 12 for 12%, and must go on doing so.
PERCENT_AS_POINTS = [_loose_number(*marks, scales_percent=False) for marks in _MARKS[1:]]

CHOOSABLE = [
    *PROVABLE,
    *(spelling for spelling, _ in DOUBTFUL),
    *_MIXED_DATES,
    _float(ReadAs.NUMBER, ".", lenient=True),
    _date(ReadAs.DATE, _BETWEEN.join([r"\d\d", _MONTH, _DAY]), "%y %m %d"),
    _cast(ReadAs.DATE, r"\d{8}", "DATE", _parsed("§", ["%Y%m%d"])),
    _cast(ReadAs.DATE_SERIAL, r"\d{3,6}", "DATE", "(DATE '1899-12-30' + TRY_CAST(§ AS INT))"),
    _cast(
        ReadAs.DATE_SERIAL,
        r"\d{3,6}(?:[.,]\d+)?",
        "TIMESTAMP",
        "(DATE '1899-12-30' + to_seconds(round(TRY_CAST(replace(§, ',', '.') AS DOUBLE) * 86400)))",
    ),
    _cast(ReadAs.TIME, _CLOCK + _HALF_DAY, "TIME", _parsed("§", _CLOCKS)),
    Spelling(ReadAs.BOOLEAN, "(?i:true|false|yes|no|[tfyn10])", "lower(§[1]) IN ('t', 'y', '1')", "BOOLEAN"),
]
