"""Generates the SQL of steps for the columns that they find, and tests their examples."""
