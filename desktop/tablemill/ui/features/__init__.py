"""Each module or package here holds one `Feature`, and imports no other. `app.workbench` assembles them."""
