"""The dialects of SQL, each in a folder of its own."""
