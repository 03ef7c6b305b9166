"""Runs a job's codes on the server that its transformation names."""
