"""Runs codes to show their result, and publishes nothing: previews and workspaces."""
