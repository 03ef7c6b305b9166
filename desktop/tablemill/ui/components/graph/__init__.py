"""A graph of boxes and arrows, laid out automatically."""
