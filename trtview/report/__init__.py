"""Runs and comparisons as text, JSON, CSV and Markdown."""
