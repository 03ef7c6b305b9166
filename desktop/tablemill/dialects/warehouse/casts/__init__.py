"""Conversions between types: those that SQL asks for, and those that a warehouse makes by itself."""
