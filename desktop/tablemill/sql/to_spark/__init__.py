"""Translates DuckDB SQL to Spark SQL.

sqlglot reads and writes the SQL, but its own translation differs silently in many places. So here nothing passes
unless a rule says what it means on Spark, and DuckDB itself gives the rules the types of their arguments.
"""
