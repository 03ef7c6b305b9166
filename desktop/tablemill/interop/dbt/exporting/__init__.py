"""Transformations as a dbt project."""
