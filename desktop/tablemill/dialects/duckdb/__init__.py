"""DuckDB's own SQL, which runs as it is written."""
