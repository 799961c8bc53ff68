"""Readers of JSON documents. Each module with a `read_document` is one."""
