"""A pivot table, and the wells that shape it."""
