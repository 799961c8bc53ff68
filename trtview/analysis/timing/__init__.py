"""Where an inference's time goes, and what its outliers show."""
