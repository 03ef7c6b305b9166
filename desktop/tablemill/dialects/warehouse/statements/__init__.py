"""Carries statements out on a staging."""
