"""The grid with its tools: search, filters, profiles, formats, pivots, charts and export."""
