"""Tries changes to a model and its build, and keeps those that are faster and still right."""
