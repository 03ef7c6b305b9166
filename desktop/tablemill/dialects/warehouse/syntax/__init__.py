"""The grammar of both warehouses. What it does not know is a syntax error, never skipped."""
