"""One run against others: aligned layers, the verdict and the gate."""
