"""The dialects of SQL, each in a folder of its own.

`syntax` has the tokens and the tree that all of them are read into. `warehouse` has what is shared by those that are
translated to DuckDB's.
"""

from functools import cache
from importlib import import_module

from tablemill.dialects.dialect import Dialect
from tablemill.model.languages import Language


@cache
def dialect_of(language: Language) -> Dialect:
    """Loads only the folder of that language. Python and R get DuckDB's dialect, since their tables are DuckDB's."""
    if language.needs_server:
        of_servers: dict[Language, Dialect] = import_module(f"{__name__}.server.dialects").DIALECTS
        return of_servers[language]
    folder = language if language.is_sql else Language.DUCKDB
    dialect: Dialect = import_module(f"{__name__}.{folder}.dialect").DIALECT
    return dialect
