"""Carries out mappings: Storage's tables into a staging, and checked results back into Storage."""
