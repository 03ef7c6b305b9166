"""Runs SQL of any dialect in a staging of this process's DuckDB."""
