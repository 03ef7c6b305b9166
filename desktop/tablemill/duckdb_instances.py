"""Blank DuckDB instances that stay off the network. One takes 20 ms to start, which another core can do ahead."""

from concurrent.futures import Future, ThreadPoolExecutor

import duckdb

_spares: list[Future[duckdb.DuckDBPyConnection]] = []


def start_ahead(count: int) -> None:
    pool = ThreadPoolExecutor(1)
    _spares.extend(pool.submit(_connect) for _ in range(count))
    pool.shutdown(wait=False)


def blank_instance() -> duckdb.DuckDBPyConnection:
    try:
        spare = _spares.pop(0)
    except IndexError:
        return _connect()
    return spare.result()


def _connect() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,  # or a table name could find a Python variable
        }
    )
