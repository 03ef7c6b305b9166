"""Runs codes to show their result, and publishes nothing: previews, workspaces and notebooks."""
