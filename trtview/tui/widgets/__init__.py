"""The parts of views. They draw lines themselves, as Textual's tables are too slow for a large engine."""
