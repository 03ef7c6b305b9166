"""Widgets and tools that know nothing of a project: theme, fields, dialogs, actions and background work."""
