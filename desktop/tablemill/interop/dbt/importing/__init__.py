"""A dbt project as a transformation, read from the manifest that dbt has compiled."""
