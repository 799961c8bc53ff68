"""What to change. Every module below here is searched for rules."""
