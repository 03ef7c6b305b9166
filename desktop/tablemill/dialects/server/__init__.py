"""The SQL of servers, which Tablemill never runs itself. It knows only their quoting, and which words name tables."""
