"""dbt projects, in and out."""
