"""Places a failed statement in its transformation, and works out what a missing table needs."""

from collections.abc import Iterable
from typing import Protocol

from tablemill.dialects import dialect_of
from tablemill.dialects.syntax.tokens import tokenize
from tablemill.engine.resolving import place_in
from tablemill.model.errors import NotFound, SqlError
from tablemill.model.jobs import Problem
from tablemill.model.languages import Language
from tablemill.model.transformation import Transformation
from tablemill.sql.code_titles import code_title
from tablemill.sql.plan.statements import OWN_SCHEMAS, created_tables
from tablemill.storage.catalog import Catalog
from tablemill.storage.layout import STORAGE

OPEN_TRANSACTION = "The script ends inside a transaction. Add COMMIT or ROLLBACK."
DISABLED = "This code is disabled. Enable it to see its result."


class HasTables(Protocol):
    def tables(self) -> Iterable[str]: ...


def diagnose(error: SqlError, document: Transformation, index: int, catalog: Catalog, runner: HasTables) -> Problem:
    """`index` is the code that failed."""
    codes = list(document.codes())
    code, place = codes[index][1], place_in(document, index, error.offset or 0)
    name = error.missing_table
    if name is None:
        return Problem(str(error), place)
    if full_name := _full_name_opening(code.script[error.offset or 0 :], document.language):
        known = (".".join(dialect_of(document.language).full_name(table.id)) for table in catalog)
        return Problem(str(NotFound.among("Storage table", full_name, known)), place)
    if name.lower() in map(str.lower, runner.tables()):  # the error says how to spell it
        return Problem(str(error), place)
    absent = f'There is no table "{name}" here.'
    for other_index, (other_block, other) in enumerate(codes):
        if other_index != index and name.lower() in map(str.lower, created_tables([other.script], document.language)):
            title = code_title(other, document.language)
            if other.disabled or other_block.disabled:
                return Problem(f'{absent} The code "{title}" creates it, but is disabled.', place)
            if other_index > index:
                return Problem(f'{absent} The code "{title}" creates it later: move that code up.', place)
    sources = tuple(str(table.id) for table in catalog if table.id.name.lower() == name.lower())
    advice = (
        f"The input mapping {' or '.join(sources)} → {name} is missing."
        if sources
        else "No input mapping has that name, and no earlier code creates it."
    )
    return Problem(f"{absent} {advice}", place, name, sources)


def _full_name_opening(sql: str, language: Language) -> str | None:
    """The table id, if `sql` opens with a bucket and a table, perhaps after the name of a database."""
    tokens, path = tokenize(sql, language), list[str]()
    while (token := next(tokens, None)) and token.name is not None:
        path += token.name.split(".") if token.text[0] == "`" else [token.name]
        if (dot := next(tokens, None)) is None or dot.word != ".":
            break
    is_full = len(path) == 2 or (len(path) == 3 and (path[0].lower() == STORAGE or not dialect_of(language).is_native))
    return ".".join(path[-2:]) if is_full and path[0].lower() not in OWN_SCHEMAS else None
