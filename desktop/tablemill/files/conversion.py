"""Turns a file's cells into named, typed columns."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count, islice
from typing import Any

from duckdb import DuckDBPyConnection

from tablemill.files.cells import MAX_COLUMNS, Cells, Convention, Unreadable
from tablemill.files.columns import NARROW_DIGITS, NO_VALUE_WORDS, WIDE_DIGITS, ColumnTrial
from tablemill.files.precedent import Precedent, covering_type
from tablemill.model.column_formats import suits
from tablemill.model.formats import DisplayFormat
from tablemill.model.imports import ColumnReading, Note, ReadAs
from tablemill.model.names import CHANGE_TIME, match_name, one_line
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.tables import Column, ColumnKind

_SAMPLE_ROWS = 100
_HASTY_ROWS = 20_000
_WIDE = 200  # columns; the time that DuckDB takes to plan a query grows with the square of its aggregates
_CELL_NAME = re.compile(r"\b([ctv])\d+\b")
_GUARDED = r'^="([^"]*)"$'
_DEFUSED = r"^'([\t\r]|\s*[=+\-@])"


def column_names(written: Sequence[str], numbers: Sequence[int] = ()) -> list[str]:
    """Names as typed, made distinct. A blank one is numbered."""
    names = [unicodedata.normalize("NFC", one_line(name.replace("\0", ""))) for name in written]
    taken, seen = {name.lower() for name in names}, {"", CHANGE_TIME}
    endings = defaultdict[str, Iterator[str]](lambda: chain([""], (f"_{n}" for n in count(2))))  # not yet tried
    for at, name in enumerate(names):
        if name.lower() in seen:
            stem = name.lstrip("_") or name or f"column_{numbers[at] if numbers else at + 1}"
            names[at] = next(stem + end for end in endings[stem.lower()] if (stem + end).lower() not in taken)
            taken.add(names[at].lower())
        seen.add(names[at].lower())
    return names


def renaming_notes(written: Sequence[str], names: Sequence[str]) -> list[Note]:
    pairs = [(one_line(old), new) for old, new in zip(written, names, strict=True)]
    renamed = [(old, new) for old, new in pairs if unicodedata.normalize("NFC", old) != new]
    return [
        Note(f'The name "{old}" is taken, so that column is called "{new}".', new)
        if old
        else Note(f'A column with no name is called "{new}".', new)
        for old, new in (renamed if any(written) else [])
    ]


class Conversion:
    """Reads the cells as often as it takes to prove the types, which is usually once.

    In its SQL, `c0` is a cell as the file has it, and `t0` the same trimmed, or NULL if empty. A column with words
    such as n/a, or with wide digits, also has `v0`, where those are NULL and plain digits.
    """

    def __init__(
        self, connection: DuckDBPyConnection, cells: Cells, precedent: Precedent, is_hasty: bool = False
    ) -> None:
        """Proves the types.

        A hasty one takes its types from the first rows, and proves each later row as its query reads it. That saves
        a reading, but the query fails at a row that does not bear them out.
        """
        if len(cells.names) > MAX_COLUMNS:
            raise Unreadable(f"has {len(cells.names):,} columns. The limit is {MAX_COLUMNS:,}.")
        self._connection, self._cells, self._options = connection, cells, cells.found
        self._precedent = precedent
        self._own_names = column_names([self._unguarded_name(name) for name in cells.names], cells.numbers)
        self._names = self._options.matched(self._own_names)
        self._all = range(len(self._names))
        self._untidy = set(self._all)  # the columns that have something to trim or to compose
        self._is_filled: dict[int, bool] = {}  # for the columns that were surveyed as text
        self._choices = self._chosen_types()
        self._kept_columns = {at: kept for at in self._all if (kept := precedent.kept_column(self._names[at]))}
        self._guarded: set[int] = set()  # the text columns that have guards or apostrophes to take off
        self._trials: dict[int, ColumnTrial] = {}
        self._trials = self._open_trials()
        self._untidy = set()  # trimming every cell is slow, so it waits for a cell that needs it
        rows = self._lists() if len(self._all) > _WIDE else cells.source
        rows = f"(FROM {rows} LIMIT {_HASTY_ROWS})" if is_hasty else rows
        if len(self._all) > _WIDE:
            connection.execute("PRAGMA disable_optimizer")  # several of its passes are quadratic too
            rows = self._one_below_another(rows)
        while self._run_pass(rows):
            pass
        marks = {mark for trial in self._trials.values() if (mark := trial.proved_mark)}
        for trial in self._trials.values():
            trial.break_tie(marks)
        self._objections = list(map(self._objection, self._all)) if is_hasty else []
        self._kept = [at for at in self._all if cells.names[at].strip() or self._is_filled.get(at, True)] or [0]

    @property
    def is_provable(self) -> bool:
        """False for a hasty one whose first rows leave a column open."""
        return None not in self._objections

    def query(self) -> str:
        values = ", ".join(f"{self._value(at)} AS {quote_name(self._names[at])}" for at in self._kept)
        cells = ", ".join(map(self._trimmed, self._all))
        may_be_empty = self._cells.has_empty_rows and (self._untidy or not self._cells.lists)
        is_kept = f"coalesce({cells}) IS NOT NULL" if may_be_empty else "true"
        if objections := " OR ".join(filter(None, self._objections)):
            is_kept = f"CASE WHEN {objections} THEN error('A row differs from the first ones') ELSE {is_kept} END"
        return f"SELECT {values} FROM {self._source(self._cells.source, self._all)} WHERE {is_kept}"

    def notes(self) -> list[Note]:
        written = [self._unguarded_name(self._cells.names[at]) for at in self._kept]
        notes = renaming_notes(written, [self._own_names[at] for at in self._kept])
        matched = [(own, name) for own, name in zip(self._own_names, self._names, strict=True) if own != name]
        notes += [Note(f'The column "{own}" was read as "{name}".') for own, name in matched]
        texts = [at for at in self._kept if at in self._untidy and self._value(at) == self._text(at)]
        if tidied := ", ".join(f'"{self._names[at]}"' for at in texts if at not in self._guarded):
            notes.append(Note(f"Stray and no-break spaces, or loose accents, were tidied in {tidied}."))
        if guarded := ", ".join(f'"{self._names[at]}"' for at in texts if at in self._guarded):
            guards = 'The ="…" or the apostrophe that keeps a spreadsheet from changing text'
            notes.append(Note(f"{guards} was taken off in {guarded}."))
        return notes + [note for trial in self._trials.values() for note in trial.notes()]

    def readings(self) -> dict[str, ColumnReading]:
        """How each column was read."""
        readings = {}
        for at in self._kept:
            is_first_rules = self._precedent.earlier_reading(self._names[at]).is_first_rules
            text = ColumnReading(ReadAs.TEXT, is_chosen=at in self._choices, is_first_rules=is_first_rules)
            readings[self._names[at]] = self._trials[at].reading() if at in self._trials else text
        return readings

    def formats(self) -> dict[str, DisplayFormat]:
        """How the file showed its numbers and dates, for the columns where it had a way of its own."""
        formats, kept = {}, set(self._kept)
        for at, trial in self._trials.items():
            seen = (self._cells.formats.get(at), trial.format()) if trial.type and at in kept else ()
            column = Column(self._names[at], trial.type or "")
            if suitable := [format for format in seen if format and suits(format, column)]:
                formats[column.name] = suitable[0]
        return formats

    def _chosen_types(self) -> dict[int, ReadAs]:
        """A decimal comma that was chosen for a folder's text files does not hold for the real numbers of others."""
        chosen = self._precedent.choices(self._options, self._names)
        choices = {self._position(name): choice for name, choice in chosen.items()}
        for at, choice in choices.items():
            is_real = self._cells.conventions.get(at) in (Convention.POINT, Convention.NUMBER)
            if self._precedent.is_stacked and is_real and choice is ReadAs.NUMBER_COMMA:
                choices[at] = ReadAs.NUMBER
        return choices

    def _position(self, name: str) -> int:
        if found := match_name(name, self._names):
            return self._names.index(found)
        raise Unreadable(f'has no column "{name}" to give a type. Its columns are: {", ".join(self._names)}.')

    def _open_trials(self) -> dict[int, ColumnTrial]:
        cells = f"list_transform(cells, lambda c0: {self._unless_empty(0)})"
        query = f"SELECT {cells} FROM (FROM {self._lists()} LIMIT {_SAMPLE_ROWS})"
        rows = [row for (row,) in self._connection.execute(query).fetchall()]
        trials = {}
        for at, name in enumerate(self._names):
            kind = kept.kind if (kept := self._kept_columns.get(at)) else None
            choice = self._choices.get(at)
            if choice is not ReadAs.TEXT and (choice or not (self._options.as_text or kind is ColumnKind.TEXT)):
                sample = [row[at] for row in rows if row[at] is not None]
                convention, earlier = self._cells.conventions.get(at), self._precedent.earlier_reading(name)
                trials[at] = ColumnTrial(name, sample, choice, convention, earlier, bool(kind and kind.is_number))
        return trials

    def _run_pass(self, rows: str) -> bool:
        """Takes every open trial one step further, and surveys the columns that stay text. False when all is done."""
        asked = {at: questions for at, trial in self._trials.items() if (questions := trial.questions(self._cell(at)))}
        busy = {*asked, *self._is_filled, *(at for at, trial in self._trials.items() if trial.type)}
        surveyed = {at: self._survey(at) for at in self._all if at not in busy}
        if not (asked or surveyed):
            return False
        answers = (self._ask_by_kind if len(self._all) > _WIDE else self._ask_at_once)(asked | surveyed, rows)
        for at in asked:
            misfit, *facts = answers[at]
            if misfit and (misfit != misfit.strip() or misfit[0] in "='") and at not in self._untidy:
                self._untidy.add(at)  # and the same questions again
            else:
                self._trials[at].learn(misfit, *facts)
        for at in surveyed:
            is_untidy, is_guarded, self._is_filled[at] = answers[at]
            self._untidy |= {at} if is_untidy or is_guarded else set()
            self._guarded |= {at} if is_guarded else set()
        return True

    def _ask_at_once(self, questions: dict[int, list[str]], rows: str) -> dict[int, list[Any]]:
        query = f"SELECT {', '.join(chain(*questions.values()))} FROM {self._source(rows, self._all)}"
        answers = iter(self._connection.execute(query).fetchall()[0])
        return {at: list(islice(answers, len(own))) for at, own in questions.items()}

    def _ask_by_kind(self, questions: dict[int, list[str]], cells: str) -> dict[int, list[Any]]:
        """One query for all the columns that have the same questions. `cells` is from `_one_below_another`."""
        kinds, answers = defaultdict[str, list[int]](list), dict[int, list[Any]]()
        for at, own in questions.items():
            kinds[_CELL_NAME.sub(r"\1", f"{own} {self._source('', [at])}")].append(at)
        for first, *others in kinds.values():
            rows = f"(SELECT place, cell AS c{first} FROM {cells} WHERE place IN (FROM unnest({[first, *others]})))"
            query = f"SELECT place, {', '.join(questions[first])} FROM {self._source(rows, [first])} GROUP BY place"
            answers |= {at: own for at, *own in self._connection.execute(query).fetchall()}
        return answers

    def _one_below_another(self, lists: str) -> str:
        """A table with a row for each cell, and one more with NULL for each column, so that none is missing."""
        places = f"unnest(range({len(self._all)}))::SMALLINT AS place"
        self._connection.execute(f"""
            CREATE OR REPLACE TEMP TABLE placed AS
            SELECT {places}, unnest(cells) AS cell FROM {lists} UNION ALL SELECT {places}, NULL""")
        return "placed"

    def _lists(self) -> str:
        """The rows, each as one list."""
        names = ", ".join(f"c{at}" for at in self._all)
        return self._cells.lists or f"(SELECT [{names}] AS cells FROM {self._cells.source})"

    def _survey(self, at: int) -> list[str]:
        """Whether tidying changes the column, and whether it has a value. Only a column with no name needs one."""
        is_filled = "true" if self._cells.names[at].strip() else f"count(nullif(trim(c{at}), '')) > 0"
        return [f"bool_or({_is_untidy(f'c{at}')})", f"bool_or({self._is_guarded(f'c{at}')})", is_filled]

    def _objection(self, at: int) -> str | None:
        """SQL for a row that would change what the passes found about a column."""
        objection = self._trials[at].objection(self._cell(at)) if at in self._trials else "false"
        if objection is None or at not in self._is_filled:
            return objection
        if not self._is_filled[at]:
            return f"t{at} IS NOT NULL"
        return objection if at in self._untidy else f"{_is_untidy(f'c{at}')} OR {self._is_guarded(f'c{at}')}"

    def _source(self, rows: str, columns: Sequence[int]) -> str:
        source = f"(SELECT *, {', '.join(f'{self._unless_empty(at)} AS t{at}' for at in columns)} FROM {rows})"
        judged = ((at, self._judged(at)) for at in columns if at in self._trials)
        values = ", ".join(f"{value} AS v{at}" for at, value in judged if value != f"t{at}")
        return f"(SELECT *, {values} FROM {source})" if values else source

    def _unless_empty(self, at: int) -> str:
        cell, words = self._trimmed(at), ", ".join(map(quote_text, self._options.empty_words))
        return f"CASE WHEN {cell} NOT IN ({words}) THEN {cell} END" if words else cell

    def _judged(self, at: int) -> str:
        trial, cell = self._trials[at], f"t{at}"
        value = f"translate({cell}, '{WIDE_DIGITS}', '{NARROW_DIGITS}')" if trial.has_wide_digits else cell
        words = ", ".join(map(quote_text, NO_VALUE_WORDS)) if trial.no_value else ""
        return f"CASE WHEN lower({cell}) NOT IN ({words}) THEN {value} END" if words else value

    def _cell(self, at: int) -> str:
        """The cell that a column's trial judges."""
        return f"t{at}" if self._judged(at) == f"t{at}" else f"v{at}"

    def _trimmed(self, at: int) -> str:
        if at in self._untidy:
            return f"nullif(trim({self._unguarded(f'c{at}')}), '')"
        return f"c{at}" if self._cells.is_empty_null else f"nullif(c{at}, '')"

    def _guards(self) -> dict[str, str]:
        """The patterns of guarded text, by how such text starts. Their one group is what stays of the match."""
        guards = {'="': _GUARDED} if self._cells.has_empty_rows else {}  # JSON has no use for them
        return {} if self._options.as_text else guards | ({"'": _DEFUSED} if self._cells.has_apostrophes else {})

    def _is_guarded(self, cell: str) -> str:
        tests = [
            f"CASE WHEN starts_with({cell}, {quote_text(start)}) THEN regexp_matches({cell}, {quote_text(pattern)}) END"
            for start, pattern in self._guards().items()
        ]
        return " OR ".join(tests) or "false"

    def _unguarded(self, cell: str) -> str:
        for pattern in self._guards().values():
            cell = rf"regexp_replace({cell}, {quote_text(pattern)}, '\1')"
        return cell

    def _unguarded_name(self, name: str) -> str:
        for pattern in self._guards().values():
            name = re.sub(pattern, r"\1", name)
        return name

    def _typed(self, at: int) -> str | None:
        """SQL for a column's typed value. A table that is reloaded or added to holds the column to what it was."""
        trial, kept, cell = self._trials[at], self._kept_columns.get(at), self._cell(at)
        if kept is None or kept.kind in (ColumnKind.NESTED, ColumnKind.OTHER, ColumnKind.TEXT):
            return trial.conversion(cell)
        if trial.is_empty:
            return f"NULL::{kept.type}"
        if self._precedent.is_append:
            self._refuse_other_unit(at)
            if not trial.is_ambiguous:  # the rules of a load say which types may be added to which
                return trial.conversion(cell)
        elif (type := trial.type and covering_type(kept, trial.type)) or at in self._choices:
            return trial.conversion(cell, type)
        reason = trial.doubt() if not trial.type else None
        raise Unreadable(
            f'does not fit the table, where the column "{kept.name}" is {kept.type_label}: '
            f"{reason or 'its values are of another type'}. Mend the file, or import it with a type for that column."
        )

    def _refuse_other_unit(self, at: int) -> None:
        earlier, latest = self._precedent.earlier_reading(self._names[at]).unit, self._trials[at].reading().unit
        if not (earlier in latest or latest in earlier or at in self._choices):
            raise Unreadable(f'has amounts in {latest} in the column "{self._names[at]}", but the table has {earlier}.')

    def _value(self, at: int) -> str:
        if at in self._trials and (typed := self._typed(at)):
            return typed
        if self._options.as_text:
            return f"coalesce(c{at}, '')"
        if self._choices.get(at) is ReadAs.TEXT:
            cell = self._unguarded(f"c{at}") if at in self._guarded else f"c{at}"
            return f"nullif({cell}, '')" if self._cells.has_empty_rows else cell
        if self._cells.conventions.get(at) is Convention.NESTED and at in self._trials:
            return f"c{at}::JSON"
        is_string = self._cells.conventions.get(at) is Convention.STRING and not self._options.empty_words
        return f"c{at}" if is_string else self._text(at)

    def _text(self, at: int) -> str:
        if at not in self._untidy:
            return f"t{at}"
        is_first_rules = self._precedent.earlier_reading(self._names[at]).is_first_rules
        return _composed(f"t{at}" if is_first_rules else f"replace(t{at}, '\u00a0', ' ')")


def _is_untidy(cell: str) -> str:
    padded = (f"{end}_with({cell}, ' ')" for end in ("starts", "ends"))  # trim is slow
    loose = f"CASE WHEN strlen(nfc_normalize({cell})) < strlen({cell}) THEN NOT contains({cell}, chr(0)) END"
    return " OR ".join([*padded, f"contains({cell}, '\u00a0')", loose])


def _composed(cell: str) -> str:
    """Accents joined to their letters, which macOS stores apart. DuckDB would cut the text at a NUL."""
    return f"CASE WHEN contains({cell}, chr(0)) THEN {cell} ELSE nfc_normalize({cell}) END"
