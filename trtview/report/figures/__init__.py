"""The data behind each figure of the web page."""
