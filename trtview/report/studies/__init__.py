"""The reports on searches over settings."""
