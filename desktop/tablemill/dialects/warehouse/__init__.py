"""Snowflake and BigQuery SQL, translated into DuckDB SQL that gives the warehouse's answer, or refused.

`syntax` reads a statement into a tree. `queries` resolves its names and types and writes DuckDB SQL, with the help of
`functions`, `casts` and `formats`. `statements` carries statements and scripts out, and keeps the `Session`.
"""
