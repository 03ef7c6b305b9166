"""Finds a transformation's problems without reading any data."""
