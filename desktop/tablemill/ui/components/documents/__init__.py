"""Open documents: undo and saving, their tab and its header, their versions, and their feature."""
