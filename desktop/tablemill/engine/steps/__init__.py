"""Generates the SQL of steps, and runs a chain of them as one query."""
