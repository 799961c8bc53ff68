"""A document is built once from its sections, and each format renders it."""
