"""One run of a transformation, from its inputs to its published outputs, and the record of it."""
