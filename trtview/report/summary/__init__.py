"""The summary of each kind of report, which fits on one screen."""
