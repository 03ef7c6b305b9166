"""Which transformations depend on which, which are out of date, and running exactly those."""
