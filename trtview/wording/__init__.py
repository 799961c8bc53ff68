"""Quantities and names as text that is safe to print. Runs on Python 3.8."""
