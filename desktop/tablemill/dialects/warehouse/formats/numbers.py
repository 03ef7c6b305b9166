"""Prints numbers by a format such as $9,990.00."""

import re
from typing import NamedTuple

from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.values import Value, bind
from tablemill.model.quoting import quote_text

_FORMAT = re.compile(
    r"""(?P<prefix>"[^"]*")? (?P<compact>FM)? (?P<sign>S)? (?P<dollar>\$)? (?P<whole>[09][09,]*)?
        (?P<point>\.)? (?P<fraction>[09]*) (?P<last_sign>S|MI)? (?P<suffix>(?:"[^"]*"|[ %])*)""",
    re.VERBOSE | re.IGNORECASE,
)
_ADVICE = "Use 0, 9, a comma or G, a point or D, $, S, MI, FM, % at the end, and quoted text at either end."


class NumberFormat(NamedTuple):
    prefix: str
    compact: str
    sign: str
    dollar: str
    whole: str
    point: str
    fraction: str
    last_sign: str
    suffix: str
    is_percentage: bool

    @property
    def whole_digits(self) -> int:
        return len(self.whole.replace(",", ""))


def number_format(format: str) -> NumberFormat:
    plain = re.sub(r'"[^"]*"|[DGdg]', lambda m: {"D": ".", "G": ","}.get(m[0].upper(), m[0]), format)
    match = _FORMAT.fullmatch(plain)
    if not match or not (match["whole"] or match["fraction"]) or (match["sign"] and match["last_sign"]):
        raise unsupported(f"The number format '{format}'", _ADVICE)
    _, compact, sign, dollar, whole, point, fraction, last_sign, _ = (part.upper() for part in match.groups(""))
    suffix, is_percentage = match["suffix"].replace('"', ""), "%" in re.sub(r'"[^"]*"', "", match["suffix"])
    prefix = (match["prefix"] or "").strip('"')
    return NumberFormat(prefix, compact, sign, dollar, whole, point, fraction, last_sign, suffix, is_percentage)


def printed_number(value: Value, format: NumberFormat, trims_fraction: bool = False) -> str:
    """With `trims_fraction`, a 9 prints a trailing zero as a space, and a digit always stands before the point."""

    def build(rounded: str) -> str:
        digits = f"CAST(abs({rounded}) AS VARCHAR)"
        whole = f"ltrim(split_part({digits}, '.', 1), '0')"
        fraction = f"split_part({digits}, '.', 2)"
        if trims_fraction:
            kept = len(format.fraction.rstrip("9"))
            fraction = f"(left({fraction}, {kept}) || rtrim(substr({fraction}, {kept + 1}), '0'))"
        zeros = len(format.whole.replace(",", "").lstrip("9"))
        least = max(zeros, 1 if format.whole and (trims_fraction or not format.fraction) else 0)
        with_zeros = f"lpad({whole}, CAST(greatest(length({whole}), {least}) AS INTEGER), '0')"
        filled = f"lpad({with_zeros}, {format.whole_digits}, ' ')"
        groups, start = [], 1
        for group in format.whole.split(","):
            groups.append(f"substr({filled}, {start}, {len(group)})")
            start += len(group)
        grouped = "ltrim(" + " || ',' || ".join(groups) + ", ' ,')"
        if not format.compact:
            fraction = f"rpad({fraction}, {len(format.fraction)}, ' ')"
        positive = "+" if "S" in (format.sign, format.last_sign) else "" if format.compact else " "
        sign = f"CASE WHEN {rounded} < 0 THEN '-' ELSE '{positive}' END"
        before, after = ("''", sign) if format.last_sign else (sign, "''")
        text = f"{before} || '{format.dollar}' || {grouped} || '{format.point}' || {fraction} || {after}"
        mask = format.dollar + format.whole + format.point + format.fraction
        overflow = f"{before} || '{re.sub('[09]', '#', mask)}' || {after}"
        shown = f"CASE WHEN length({whole}) > {format.whole_digits} THEN {overflow} ELSE {text} END"
        aligned = shown if format.compact else f"lpad({shown}, {len(mask) + 1}, ' ')"
        return f"({quote_text(format.prefix)} || {aligned} || {quote_text(format.suffix)})"

    return bind([f"CAST({value.sql}{' * 100' * format.is_percentage} AS DECIMAL(38, {len(format.fraction)}))"], build)
