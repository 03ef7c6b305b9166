"""The page that transformations, workspaces and shared code share, and its parts."""
