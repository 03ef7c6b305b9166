"""Settles the type of one column: a type holds only when every row proves it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tablemill.files.cells import Convention, Unreadable
from tablemill.files.spellings import (
    CHOOSABLE,
    DOUBTFUL,
    PERCENT_AS_POINTS,
    PLAIN_NUMBERS,
    PROVABLE,
    PROVABLE_BESIDE_NUMBERS,
    Spelling,
    Unit,
    amounts,
    exact_type,
)
from tablemill.model.formats import MOST_DECIMALS, DisplayFormat
from tablemill.model.imports import ColumnReading, Note, ReadAs

# Among numbers or dates these mean an empty cell. A word that says more, such as "pending", is a value.
NO_VALUE_WORDS = (*r"n/a #n/a n.a. n.a na n/d n.d. k.a. nan nat null \n none nil - -- --- – — . .. ... …".split(),)
WIDE_DIGITS, NARROW_DIGITS = (
    "０１２３４５６７８９．，－／：％",
    "0123456789.,-/:%",
)  # East Asian keyboards type the first
_NARROWED = str.maketrans(WIDE_DIGITS, NARROW_DIGITS)
_NUMBERS = (ReadAs.NUMBER, ReadAs.NUMBER_COMMA)
_DATES = (ReadAs.DATE, ReadAs.DATE_DAY_FIRST, ReadAs.DATE_MONTH_FIRST)
_REAL_NUMBERS = (Convention.POINT, Convention.NUMBER)
_DATE_NAME = re.compile(r"date|datum|\bday\b|_(on|at)$", re.IGNORECASE)
_RECENT_SERIAL = re.compile(r"(3[6-9]|4\d)\d{3}(\.\d+)?")
_BARE_NUMBER = re.compile(r"[-+\d.,\s()]+")

# Sections and versions are numbered like 2.9 and 2.10, and never like 2.05.
_OUTLINE_CODE = r"\d{1,4}(?:\.(?:0|[1-9]\d{0,2}))?"
_CODE_NAME = re.compile(
    r"(?i)(?<![a-z])(section|version|release|code|id|no|nr|ref|wbs|clause|chapter|paragraph|question|step)\W*$"
)
_MEASURE_NAME = re.compile(
    r"(?i)price|amount|cost|total|rate|weight|qty|quantity|sales|revenue|balance|fee|tax|hours|preis|betrag|prix|[$€£%]"
    r"|(?<![a-z])(net|gross|sum|kg|eur|usd|gbp)(?![a-z])"
)


class _Proved(NamedTuple):
    spelling: Spelling
    type: str
    measures: Sequence[int]  # that gave the type


class ColumnTrial:
    """The first rows rule out most spellings. Those that are left are tried on all rows, one in each pass."""

    def __init__(
        self,
        name: str,
        sample: Sequence[str],
        choice: ReadAs | None,
        convention: Convention | None,
        earlier: ColumnReading,
        is_known_number: bool = False,
    ) -> None:
        """`earlier` is how the table's other files were read. A known number is not taken for a code or a phone."""
        self._name, self._choice, self._convention, self._earlier = name, choice, convention, earlier
        self._is_known_number = is_known_number or choice in _NUMBERS
        self._is_plain_only = earlier.is_first_rules and earlier.read_as is ReadAs.TEXT and not choice
        self._is_by_choice = bool(choice) or self._follows_earlier_choice()
        self.no_value = next(filter(self._is_no_value, sample), None)  # the first such word that was seen
        self.has_wide_digits = any(map(self._has_wide_digits, sample))
        self._sample = [
            v.translate(_NARROWED) if self.has_wide_digits else v for v in sample if not self._is_no_value(v)
        ]
        self._unit = Unit.of(self._sample)
        self._spellings = [*self._amounts(), *self._plain_spellings()]
        self._untried = self._spellings
        self._held: _Proved | None = None
        self._rival: Spelling | None = None  # the other way to read the same cells, if every row allows it too
        self._rival_measures: Sequence[int] = ()
        self._is_tie_broken = False
        self._misfit: str | None = None  # the value that ruled out the latest spelling
        self._declined = ""  # why a spelling that every row fits gave no type
        self._is_final = True  # whether other spellings are out, whatever further rows may hold
        self.is_empty = self._has_only_no_values = False
        self._may_be_outline = self._looks_like_outline()
        self._asks_outline = False
        for value in self._sample:
            self._rule_out(value)

    @property
    def is_ambiguous(self) -> bool:
        return self._rival is not None and not self._is_tie_broken

    @property
    def type(self) -> str | None:
        """None for a column that stays text."""
        return self._held.type if self._held and not self.is_ambiguous else None

    @property
    def proved_mark(self) -> ReadAs | None:
        """The decimal mark that the cells themselves show."""
        if not self._held or self._rival or self._is_by_choice or self._convention in _REAL_NUMBERS:
            return None
        spelling = self._held.spelling
        return spelling.choice if spelling.choice in _NUMBERS and not spelling.is_neutral else None

    def questions(self, cell: str) -> list[str]:
        """The aggregates for the next pass; none once the column is settled."""
        if self._asks_outline:
            fraction = f"CASE WHEN regexp_matches({cell}, '\\.[1-9]') THEN {cell} END"
            return [
                "NULL",
                f"min(CASE WHEN regexp_matches({cell}, '\\.\\d+0$') THEN {cell} END)",
                f"bool_and(regexp_full_match({cell}, '{_OUTLINE_CODE}'))",
                f"count(DISTINCT {fraction}) > count(DISTINCT TRY_CAST({fraction} AS DOUBLE))",
                f"count(DISTINCT strlen(split_part({fraction}, '.', 2))) > 1",
            ]
        if not self._untried:
            return []
        spelling = self._untried[0]
        misfit = f"min(CASE WHEN NOT ({spelling.proof(cell)}) THEN {cell} END)"
        return [misfit, f"any_value({cell})", *(f"max({m.replace('§', cell)})" for m in spelling.measures)]

    def learn(self, misfit: str | None, example: str | None, *measures: int) -> None:
        """Takes the answers to `questions`."""
        if self._asks_outline:
            self._learn_outline(example, *measures)
        elif misfit is not None and self.no_value is None and self._is_no_value(misfit):
            self.no_value = misfit  # and the same questions again, with such cells empty
        elif misfit is not None and not self.has_wide_digits and self._has_wide_digits(misfit):
            self.has_wide_digits = True
        else:
            self._learn_spelling(misfit, example, measures)

    def break_tie(self, marks_beside: set[ReadAs]) -> None:
        """Picks one of two readings that every row allows: as the table's earlier files did, or else as this file does.

        `marks_beside` are the decimal marks that its other columns prove.
        """
        if not (self._held and self._rival):
            return
        hints = set(marks_beside)
        if self._convention is Convention.LIKELY_POINT or (not hints and self._shows_thousands_commas()):
            hints.add(ReadAs.NUMBER)
        if self._earlier.is_decisive and self._earlier.read_as:
            hints = {self._earlier.read_as}
        if hints == {self._rival.choice} and (type := self._type_for(self._rival, self._rival_measures)):
            self._held, self._rival = _Proved(self._rival, type, self._rival_measures), self._held.spelling
        self._is_tie_broken = hints == {self._held.spelling.choice}

    def objection(self, cell: str) -> str | None:
        """SQL for a further cell that would change the verdict. None where that cannot be told from one cell."""
        if not self._is_final:
            return None
        if not self._held:
            return "false"
        spelling = self._held.spelling
        measures = zip(spelling.measures, self._held.measures, strict=True)
        objections = [f"NOT ({spelling.proof(cell)})", *(f"({m.replace('§', cell)}) > {top}" for m, top in measures)]
        if self._may_be_outline and spelling.value == "§" and not spelling.is_neutral:
            objections.append(f"regexp_matches({cell}, '\\.\\d+0$')")
        return " OR ".join(objections)

    def conversion(self, cell: str, type: str | None = None) -> str | None:
        """SQL for the value in its own type or a wider `type`. None for a column that stays text."""
        if self._held and self.type:
            return f"CAST({self._held.spelling.value.replace('§', cell)} AS {type or self.type})"
        if self._choice and self._misfit is not None:
            raise Unreadable(
                f'has {_shown(self._misfit)} in the column "{self._name}", which does not fit the chosen type '
                f"({self._choice.label}). Choose another type, or read that word as empty."
            )
        return None

    def reading(self) -> ColumnReading:
        if self.is_empty and not self._choice:
            return ColumnReading()
        keeps_first_rules = self._earlier.is_first_rules and (self._is_by_choice or not self.type)
        if not (self._held and self.type):
            both = (self._held.spelling.choice, self._rival.choice) if self._held and self._rival else ()
            also = (*_NUMBERS, *_DATES) if self._has_only_no_values else both
            return ColumnReading(ReadAs.TEXT, also, is_first_rules=keeps_first_rules)
        spelling = self._held.spelling
        read_as, unit = spelling.choice, str(spelling.unit or "")
        if self._is_by_choice and read_as is (self._choice or self._earlier.read_as):
            return ColumnReading(read_as, (), True, True, unit, keeps_first_rules)
        if read_as in _NUMBERS and (spelling.is_neutral or self._convention in _REAL_NUMBERS):
            return ColumnReading(ReadAs.NUMBER, (ReadAs.NUMBER_COMMA,), unit=unit)
        if spelling.is_neutral or read_as is ReadAs.DATE:
            return ColumnReading(ReadAs.DATE, _DATES[1:])
        return ColumnReading(read_as, (self._rival.choice,) if self._rival else (), True, unit=unit)

    def format(self) -> DisplayFormat | None:
        """The look of numbers that were written with a currency, a percent sign or thousands separators."""
        if not (self._held and self.type and self._held.spelling.choice in _NUMBERS) or self.type == "DOUBLE":
            return None
        spelling = self._held.spelling
        sign = spelling.unit.sign if spelling.unit else ""
        separator = "." if spelling.choice is ReadAs.NUMBER_COMMA else ","
        has_thousands = any(re.search(rf"\d[{separator}\s'’]\d\d\d", value) for value in self._sample)
        decimals = min(decimal_scale(self.type) - 2 * (sign == "%"), MOST_DECIMALS)
        if sign == "%":
            return DisplayFormat(has_thousands, decimals, percent=True)
        return DisplayFormat(True, decimals, currency=sign) if sign or has_thousands else None

    def notes(self) -> list[Note]:
        """What was read in a way that the user may not expect, or why a column of numbers or dates stays text."""
        column = f'column "{self._name}"'
        if not (self._held and self.type):
            return [Note(f"The {column} stays text: {reason}.", self._name)] if (reason := self.doubt()) else []
        notes = [Note(f"In the {column}, {_shown(self.no_value)} was read as empty.")] if self.no_value else []
        if (unit := self._held.spelling.unit) and unit.negative_side:
            notes.append(Note(f"In the {column}, amounts marked {unit.negative_side} are negative."))
        may_be_dates = self._sample and _DATE_NAME.search(self._name) and not self._is_by_choice
        if may_be_dates and all(map(_RECENT_SERIAL.fullmatch, self._sample)):
            text = f"The {column} holds numbers, but {self._sample[0]} may be a spreadsheet's date serial."
            notes.append(Note(text, self._name))
        return notes

    def doubt(self) -> str | None:
        """Why a column that looks like numbers or dates is not."""
        if self._declined or not self._sample:
            return self._declined
        if self._held and self._held.spelling.choice is ReadAs.NUMBER:
            example = next((value for value in self._sample if re.search("[.,]", value)), self._sample[0])
            return f"in {_shown(example)} the mark may set off decimals or thousands, and no row settles which"
        if self._held:
            example = next((value for value in self._sample if re.match(r"\d\d?\W+\d", value)), self._sample[0])
            return f"in {_shown(example)} the day or the month may come first, and no row settles which"
        if self._convention is Convention.STRING and any(all(map(s.fits, self._sample)) for s in PLAIN_NUMBERS):
            return "the file has its numbers in quotes"
        if self._unit.has_sides and any(map(_BARE_NUMBER.fullmatch, self._sample)):
            return "some of its amounts are marked DR or CR, and the others could be either"
        for spelling, reason in DOUBTFUL:
            telling = [v for v in self._sample if spelling.choice.startswith("date") or not _BARE_NUMBER.fullmatch(v)]
            if telling and all(map(spelling.fits, self._sample)):
                return f"{_shown(telling[0])} {reason}"
        likeliest = max(self._spellings, key=lambda spelling: sum(1 for v in self._sample if spelling.fits(v)))
        misfits = [value for value in self._sample if not likeliest.fits(value)]
        misfit = next(iter(misfits), self._misfit)
        if misfit is None or len(misfits) * 2 > len(self._sample):
            return None
        if re.fullmatch(r"0\d+|\d{16,}", misfit):
            return f"{_shown(misfit)} is a code, which would not keep all its digits as a number"
        return f"{_shown(misfit)} is not a {likeliest.choice.partition('-')[0]} like the other values"

    def _shows_thousands_commas(self) -> bool:
        """Dollars and pounds have them. Where 980 has no decimals, those zeros of 12,400 are none either."""
        if self._held and self._held.spelling.unit and self._unit.sign.endswith(("$", "£")):
            return True
        signs = (any(re.search(pattern, value) for value in self._sample) for pattern in (r",\d\d0$", r"^-?\d{3}$"))
        return self._convention is None and all(signs)

    def _follows_earlier_choice(self) -> bool:
        """A workbook's real numbers have a decimal point, whatever was chosen for a text file."""
        is_overruled = self._convention in _REAL_NUMBERS and self._earlier.read_as is ReadAs.NUMBER_COMMA
        return self._earlier.is_chosen and self._earlier.read_as is not ReadAs.TEXT and not is_overruled

    def _plain_spellings(self) -> list[Spelling]:
        choice = self._choice or (self._earlier.read_as if self._is_by_choice else None)
        if self._convention is Convention.CODED and self._is_known_number:
            choice = ReadAs.NUMBER
        choosable = [*PROVABLE, *PERCENT_AS_POINTS, *CHOOSABLE] if self._earlier.is_first_rules else CHOOSABLE
        chosen = [spelling for spelling in choosable if spelling.choice is choice]
        if self._choice:
            return chosen
        if self._convention in (Convention.STRING, Convention.NESTED):  # JSON has no dates, so strings may be those
            return chosen + [spelling for spelling in PROVABLE if spelling.choice in _DATES]
        return chosen + (PROVABLE_BESIDE_NUMBERS if self._convention in _REAL_NUMBERS else PROVABLE)

    def _amounts(self) -> list[Spelling]:
        if self._is_plain_only or (self._earlier.is_first_rules and self._is_by_choice and self._unit.sign == "%"):
            return []
        spellings = amounts(self._unit, self._earlier.unit)
        if self._choice:
            return [spelling for spelling in spellings if spelling.choice is self._choice]
        if self._convention in _REAL_NUMBERS:
            return [spelling for spelling in spellings if spelling.choice is ReadAs.NUMBER]
        return [] if self._convention in (Convention.STRING, Convention.NESTED) else spellings

    def _is_no_value(self, value: str) -> bool:
        return not self._is_plain_only and value.lower() in NO_VALUE_WORDS

    def _has_wide_digits(self, value: str) -> bool:
        return not self._is_plain_only and bool(re.search("[０-９]", value))

    def _learn_spelling(self, misfit: str | None, example: str | None, measures: Sequence[int]) -> None:
        spelling, *self._untried = self._untried
        if example is None:  # an empty column proves nothing
            self._untried, self._is_final, self._has_only_no_values = [], False, True
            self.is_empty = self.no_value is None or self._is_known_number or self._earlier.read_as in _DATES
            if self._choice:
                zeros = [0] * len(measures)
                self._held = _Proved(spelling, spelling.type_for(zeros) or "VARCHAR", zeros)
        elif misfit is not None:
            self._misfit = misfit
            self._rule_out(misfit)
            self._try_late_unit(misfit)
        elif self._held:
            self._rival, self._rival_measures, self._is_final, self._untried = spelling, measures, False, []
        elif type := self._type_for(spelling, measures):
            self._held, self._sample = _Proved(spelling, type, measures), self._sample or [example]
            self._untried = [s for s in self._untried if s.choice is spelling.rival and s.unit == spelling.unit]
            self._asks_outline = self._may_be_outline and spelling.value == "§" and not spelling.is_neutral
        else:
            self._is_final, self._declined = False, spelling.doubt
            if self._choice:
                self._misfit = example
            else:
                self._untried = []

    def _type_for(self, spelling: Spelling, measures: Sequence[int]) -> str | None:
        is_number = self._is_known_number and spelling in PROVABLE and spelling.choice in _NUMBERS
        return spelling.type_for(measures) or (exact_type(*measures[:2]) if is_number else None)

    def _try_late_unit(self, misfit: str) -> None:
        """The first credit, or the first value of all, may come after the first rows."""
        seen = [*self._sample, misfit]
        if not self._held and (unit := Unit.of(seen)) != self._unit:
            self._unit = unit
            self._untried = [s for s in self._amounts() if all(map(s.fits, seen))] + self._untried
            self._sample = seen

    def _looks_like_outline(self) -> bool:
        if self._is_known_number or self._convention is Convention.NUMBER or _MEASURE_NAME.search(self._name):
            return False
        return all(re.fullmatch(_OUTLINE_CODE, value) for value in self._sample)

    def _learn_outline(self, padded: str | None, all_fit: int, would_merge: int, has_mixed_lengths: int) -> None:
        self._asks_outline = False
        self._is_final &= padded is None
        if padded and all_fit and (would_merge or (has_mixed_lengths and _CODE_NAME.search(self._name))):
            self._held, self._untried = None, []
            self._declined = f"as a number, {_shown(padded)} would be the same as {_shown(padded.rstrip('0'))}"

    def _rule_out(self, value: str) -> None:
        fitting = [spelling for spelling in self._untried if spelling.fits(value)]
        if self._untried and not fitting:
            self._misfit = value
        self._untried = fitting


def decimal_scale(type: str) -> int:
    return int(found[1]) if (found := re.fullmatch(r"DECIMAL\(\d+, ?(\d+)\)", type)) else 0


def _shown(value: str) -> str:
    return f'"{value}"' if len(value) <= 40 else f'"{value[:39]}…"'
