"""What fills the terminal: a run, a diff, a spread, the help and the pickers."""
