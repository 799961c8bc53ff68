"""The GPU: the driver, telemetry and NVTX."""
