"""Q/DQ pairs for a model that has none: where they go, their scales, and what each costs in accuracy."""
