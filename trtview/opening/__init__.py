"""From the paths that a user names to runs, engines and models."""
