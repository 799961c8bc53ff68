"""Pure functions of runs."""
