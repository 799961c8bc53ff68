"""Finds how much load an engine can serve."""
