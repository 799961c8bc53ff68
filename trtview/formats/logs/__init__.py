"""Readers of logs and pasted text. Each module with a `read_text` is one."""
