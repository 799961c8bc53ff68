"""What each layer is made of, and the tree of regions, layers, kernels and operations."""
