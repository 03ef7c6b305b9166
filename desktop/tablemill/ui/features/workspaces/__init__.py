"""Workspaces: scratch areas whose tables and text last between sessions, and their notebooks."""
