"""How rows pass between two DuckDB instances."""

from functools import cached_property

from duckdb import DuckDBPyConnection


class RowStream:
    """A query's rows as an Arrow stream, which another instance can register and scan once."""

    def __init__(self, connection: DuckDBPyConnection, query: str) -> None:
        self._connection, self._query = connection, query

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._stream

    @cached_property
    def _stream(self) -> object:
        """DuckDB asks twice for the columns before it asks for the rows, which must not start the query each time."""
        return self._connection.sql(self._query).__arrow_c_stream__()
