"""The web page: its template, styles and scripts."""
