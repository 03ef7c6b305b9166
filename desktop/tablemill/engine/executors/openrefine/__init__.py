"""Recipes, which a real OpenRefine replays."""
