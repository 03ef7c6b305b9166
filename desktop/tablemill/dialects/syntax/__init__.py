"""What the text of every dialect is read into: tokens, statements, types and one syntax tree."""
