"""Snowflake's SQL: all that it does not share with the other warehouses."""
