"""A grid that opens a table of any size at once."""
