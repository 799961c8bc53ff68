"""Builds and loads an engine, and gives it shapes and buffers."""
