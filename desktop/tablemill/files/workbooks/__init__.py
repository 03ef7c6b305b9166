"""Workbooks in all their formats. Calamine reads the values, and a module for each format reads how they look."""
