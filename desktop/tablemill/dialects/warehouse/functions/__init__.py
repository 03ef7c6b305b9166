"""The rules for the functions and operators that the warehouses share, and the parts that their own rules use."""
