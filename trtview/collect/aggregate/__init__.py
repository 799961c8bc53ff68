"""Turns messages into runs, whether they come from a worker or from a recording."""
