"""The plan: what SQL reads and writes, and whether it depends on chance or the clock, known without running it.

`statements` plans one statement from its syntax tree. `script` puts a transformation's statements together, and
`columns` follows their columns. Whatever cannot be known counts as reading and writing anything.
"""
