"""Finds the repeating cycle of a process, and breaks each turn of it into stages."""
