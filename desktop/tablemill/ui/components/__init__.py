"""What several features share: the session, tabs, documents, the script page, editor, grid and graph."""
