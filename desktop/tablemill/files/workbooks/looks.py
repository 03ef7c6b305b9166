"""How a sheet shows its values: the formats of its cells, and what is hidden."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from tablemill.model.errors import InvalidInput
from tablemill.model.formats import MOST_DECIMALS, DisplayFormat

SAMPLE_ROWS = 300  # whose formats say how a column looks

# The formats that a workbook names by number alone. Those that follow the reader's region are left out.
BUILT_IN_FORMATS = {
    1: "0",
    2: "0.00",
    **dict.fromkeys([3, 37, 38, 41], "#,##0"),
    **dict.fromkeys([4, 39, 40, 43], "#,##0.00"),
    **dict.fromkeys([5, 6, 42], "$#,##0"),
    **dict.fromkeys([7, 8, 44], "$#,##0.00"),
    9: "0%",
    10: "0.00%",
    15: "d-mmm-yy",
    17: "mmm-yy",
    **dict.fromkeys([18, 20], "h:mm"),
    **dict.fromkeys([19, 21], "h:mm:ss"),
}
_TOKEN = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|.', re.DOTALL)


@dataclass
class Looks:
    """Rows and columns are counted from 0, from the corner of the sheet."""

    codes: dict[tuple[int, int], str] = field(default_factory=dict)  # the formats that show a number as a code
    formats: defaultdict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))  # by column
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    uncalculated: set[tuple[int, int]] = field(default_factory=set)  # formulas that were saved without their results
    merges: list[tuple[tuple[int, int], tuple[int, int]]] = field(default_factory=list)  # those that calamine misses

    def add_number(self, row: int, column: int, format: str) -> None:
        """Notes the format of a cell that holds a number or a date."""
        if code_template(format):
            self.codes[row, column] = format
        if row < SAMPLE_ROWS:
            self.formats[column][format] += 1

    def add_scripted_formulas(self, is_blank: Mapping[tuple[int, int], bool]) -> None:
        """A script cannot calculate, so it writes 0 or nothing. Where it gave a column any result, 0 is one too."""
        calculated = {column for (_, column), blank in is_blank.items() if not blank}
        self.uncalculated |= {(row, column) for row, column in is_blank if column not in calculated}

    def usual_format(self, column: int) -> str:
        counts = self.formats.get(column)
        return counts.most_common(1)[0][0] if counts else ""


@lru_cache(maxsize=1024)
def code_template(format: str) -> str | None:
    """For a format like 00000 or "A-"000, its text with {} for each digit."""
    digits, template = 0, ""
    for token in _tokens(format):
        if token == "0" or (token == "#" and digits):
            digits, template = digits + 1, template + "{}"
        elif token[0] in '"\\' or token in "-() ":
            template += _literal(token).replace("{", "{{").replace("}", "}}")
        elif token[0] not in "[_*":
            return None
    return template.strip() if digits > 1 else None


def as_code(number: int, format: str) -> str:
    """Digits that the format has no place for go before its first one."""
    template = code_template(format) or "{}"
    places = template.replace("{{", "").count("{}")
    digits = str(number).zfill(places)
    first = len(digits) - places + 1
    return template.format(digits[:first], *digits[first:])


def shows_only_time(format: str) -> bool:
    letters = {token.lower() for token in _tokens(format)}
    return "h" in letters and letters.isdisjoint("dy")


def display_format(format: str) -> DisplayFormat | None:
    """The nearest that Tablemill has to a spreadsheet's format."""
    tokens = _tokens(format)
    symbols = "".join(token for token in tokens if len(token) == 1)
    with suppress(InvalidInput):  # not every date pattern and unit has its like
        if re.search("[dy]", symbols, re.IGNORECASE):
            return DisplayFormat(date="".join(_literal(token) for token in tokens if token[0] != "[").lower())
        if (number := re.search(r"[#0,]*0(?:\.(0*))?", symbols)) and not re.search(
            r"[Ee/?hs]|\.0*#|[0#],(?![#0])", symbols
        ):
            words = " ".join(re.sub(r"^\[\$([^-\]]*).*|^\[.*", r"\1", _literal(token)) for token in tokens)
            currency = re.search(r"[A-Z]{0,2}[$€£¥₹₩₽₺₪]|\b[A-Z]{3}\b|Kč|zł|\bFt\b|\bkr\b", words)
            decimals = min(len(number[1] or ""), MOST_DECIMALS)
            return DisplayFormat("," in number[0], decimals, "%" in symbols, currency[0] if currency else "")
    return None


def _tokens(format: str) -> list[str]:
    """Those of the first section, which is for positive numbers."""
    tokens = _TOKEN.findall(format)
    return tokens[: tokens.index(";")] if ";" in tokens else tokens


def _literal(token: str) -> str:
    return token[1:-1] if token[0] == '"' else "" if token[0] in "_*" else token[1:] if token[0] == "\\" else token
