"""Help with SQL that is still being typed, and so may not parse: completion, descriptions and formatting."""
