"""The grid with its tools: search, filters, profiles, charts and export."""
