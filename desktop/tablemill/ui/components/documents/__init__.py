"""Open documents: undo and saving, the header of their page, their versions and the trash."""
