"""Starts DuckDB instances that stay off the network and within the memory cap."""

import glob
import os
import re
from pathlib import Path

import duckdb

from tablemill.duckdb_instances import blank_instance
from tablemill.model.errors import InvalidInput
from tablemill.model.quoting import quote_text

MEMORY_VARIABLE = "TABLEMILL_MEMORY_LIMIT"
_DUCKDB_SHARE = 0.7  # of the cap; the rest is for reading files and for the program itself
# Their time grows with the square of the number of columns.
_SLOW_ON_WIDE_TABLES = "common_subexpressions,common_aggregate,common_subplan,expression_rewriter,in_clause"


def start_instance(spill_folder: Path, **config: bool) -> duckdb.DuckDBPyConnection:
    instance, settings = blank_instance(), {"temp_directory": quote_text(str(spill_folder)), **config}
    instance.execute(";".join(f"SET GLOBAL {name} = {value}" for name, value in settings.items()))
    _cap_memory(instance)
    instance.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")
    report_progress(instance)
    return instance


def start_file_instance(spill_folder: Path, **config: bool) -> duckdb.DuckDBPyConnection:
    """For the queries that read and write files, which treat each of what may be thousands of columns alike."""
    return start_instance(spill_folder, **config).execute(f"SET disabled_optimizers = '{_SLOW_ON_WIDE_TABLES}'")


def file_literal(path: Path) -> str:
    """`path` for a DuckDB reader, which would otherwise take brackets and stars in it as a pattern."""
    if "\\" not in (text := path.as_posix()):
        return quote_text(glob.escape(str(path)))
    # In a pattern, DuckDB reads a backslash as a slash. It takes the text as it is if no file matches.
    if glob.escape(text) != text and glob.glob(text.replace("\\", "/")):  # noqa: PTH207
        raise InvalidInput(f"{path} cannot be read while its path has a backslash in a name. Rename that.")
    return quote_text(text)


def report_progress(cursor: duckdb.DuckDBPyConnection) -> None:
    cursor.execute("SET enable_progress_bar_print = false; SET enable_progress_bar = true")


def _cap_memory(instance: duckdb.DuckDBPyConnection) -> None:
    """The cap is half of the computer's memory unless the user set one."""
    share = _DUCKDB_SHARE * 0.5 / 0.8  # of DuckDB's own default, which is 80% of the computer's memory
    if cap := os.environ.get(MEMORY_VARIABLE):
        if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)? ?[MG]i?B", cap, re.IGNORECASE):
            raise InvalidInput(f'{MEMORY_VARIABLE} is "{cap}". Write a size such as 2GB.')
        instance.execute(f"SET memory_limit = {quote_text(cap)}")
        share = _DUCKDB_SHARE
    amount, unit = instance.execute("SELECT current_setting('memory_limit')").fetchall()[0][0].split()
    instance.execute(f"SET memory_limit = '{float(amount) * share} {unit}'")
