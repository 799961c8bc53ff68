"""The sections of a run's report. Each module declares a SECTION."""
