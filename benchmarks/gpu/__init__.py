"""The benchmarks that need a GPU and TensorRT."""
