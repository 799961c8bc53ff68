"""The timed loop, its schedule, and the layer and kernel passes."""
