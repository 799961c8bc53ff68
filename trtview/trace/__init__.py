"""CUPTI's records, and the placing of kernels in layers. Runs on Python 3.8."""
