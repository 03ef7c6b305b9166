"""The dialogs that load a table from a database and write one to it."""
