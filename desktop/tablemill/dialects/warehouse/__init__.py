"""What is shared by the dialects that are translated into DuckDB SQL that gives the warehouse's answer, or refused.

`parser` reads a statement into a tree. `queries` resolves its names and types and writes DuckDB SQL, with the help of
`functions`, `casts` and `formats`. `statements` carries statements and scripts out, and keeps the `Session`.

Nothing here knows which dialect it serves. A dialect's folder has modules of the same names, with a subclass each of
`WarehouseDialect`, `Parser`, `Context`, `Translator` and `Warehouse`, and with its `FunctionTable`.
"""
