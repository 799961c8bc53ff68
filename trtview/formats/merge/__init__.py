"""Decides which fragments belong to one run, and puts them together."""
