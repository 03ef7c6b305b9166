"""Looks at one table of any size: pages, profiles and chart data, all computed in DuckDB."""
