"""A chart on screen, and the wells that shape it."""
