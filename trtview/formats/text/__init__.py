"""From bytes to text, log lines and JSON."""
