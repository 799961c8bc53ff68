"""INT8 and FP8 for a model that has no Q/DQ nodes: its calibration, and the layers that are better left out."""
