"""Looks at one table of any size: pages, profiles, pivots and chart data, all computed in DuckDB."""
