"""Readers of files. They know nothing of paths, and are chosen by a file's content."""
