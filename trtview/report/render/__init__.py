"""The formats. Each module declares a FORMAT."""
