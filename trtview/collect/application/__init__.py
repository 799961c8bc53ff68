"""Turns what the library sees inside a program into a run for each engine."""
