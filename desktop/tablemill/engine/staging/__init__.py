"""The private in-memory database in which SQL runs, and what runs each dialect there."""
