"""Where an engine's GPU memory goes."""
