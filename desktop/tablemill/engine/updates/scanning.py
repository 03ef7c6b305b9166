"""What the words of a transformation say about the tables that it names, and about its results being repeatable."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from tablemill.dialects.syntax.statements import split_statements
from tablemill.dialects.syntax.tokens import TokenKind
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.moments import parse_moment
from tablemill.model.transformation import Transformation
from tablemill.sql.effects import units_of
from tablemill.sql.tables import qualified_names

FullName = tuple[str, str]  # a bucket and a table as SQL spells them, in lower case
_RUNS_STRINGS = re.compile(r"\b(identifier|immediate|function|procedure)\b|\btable\s*\(\s*['$]", re.IGNORECASE)


class Scan(NamedTuple):
    names: frozenset[FullName] = frozenset()
    is_volatile: bool = False  # another run on the same data may give another result


def scan(document: Transformation) -> Scan:
    """`document` is resolved. Python and R are judged by their mappings alone."""
    scripts = [code.script for _, _, code in document.enabled_codes()] if document.language.is_sql else []
    runs_strings = document.language is not Language.DUCKDB and any(map(_RUNS_STRINGS.search, scripts))
    scans = [_scan_sql(script, document.language, 2 * runs_strings) for script in scripts]
    moments = [m.changed_since for m in document.inputs] + [m.changed_since for m in document.input_files]
    moments += [at for m in document.outputs for r in m.delete_where for at in (r.changed_since, r.changed_until)]
    return _joined([*scans, Scan(is_volatile=any(map(_is_relative, filter(None, moments))))])


def full_name(table_id: str, language: Language) -> FullName:
    bucket, _, name = table_id.lower().rpartition(".")
    return re.sub(r"[.-]", "_", bucket) if language is Language.BIGQUERY else bucket, name


@lru_cache(maxsize=16_384)
def _scan_sql(script: str, language: Language, depth: int) -> Scan:
    """Strings are read as SQL too, `depth` deep."""
    statements = split_statements(script, language)
    names = frozenset((a.lower(), b.lower()) for each in statements for a, b in qualified_names(each))
    own = Scan(names, any(unit.is_by_chance or unit.is_by_the_date for unit in units_of(script, language)))
    strings = [t.text for each in statements for t in each.tokens if t.kind is TokenKind.STRING] if depth else []
    return _joined([own, *(_scan_sql(text.strip(text[-1]), language, depth - 1) for text in strings)])


def _joined(scans: list[Scan]) -> Scan:
    return Scan(frozenset().union(*(each.names for each in scans)), any(each.is_volatile for each in scans))


def _is_relative(moment: str) -> bool:
    try:
        return len({parse_moment(moment, datetime(year, 1, 1, tzinfo=UTC)) for year in (2020, 2021)}) > 1
    except InvalidInput:  # "adaptive", or a mistake that the run reports
        return False
