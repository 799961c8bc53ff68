"""One reader or writer per file format. Readers are chosen by content."""
