"""Format strings. Each element is known by name; any other is refused."""
