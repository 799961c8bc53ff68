"""Functions from numbers to lines of text."""
