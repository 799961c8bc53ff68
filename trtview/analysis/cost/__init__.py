"""The work in each layer, and the least time in which the device could do it."""
