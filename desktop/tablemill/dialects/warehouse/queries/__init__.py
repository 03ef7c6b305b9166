"""Resolves the names and types in queries and expressions, and writes them as DuckDB SQL."""
