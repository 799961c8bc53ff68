"""The colour of each kind and precision, by a name that the screen and the web page both know."""

from __future__ import annotations

_HUE_OF = {
    "convolution": "blue",
    "matmul": "green",
    "attention": "purple",
    "normalization": "orange",
    "elementwise": "teal",
    "data movement": "yellow",
    "reduction": "pink",
    "quantize": "red",
    "pooling": "sky",
    "plugin": "brown",
    "FP32": "red",
    "TF32": "orange",
    "FP16": "blue",
    "BF16": "purple",
    "INT8": "green",
    "FP8": "teal",
    "FP4": "pink",
}


def hue_of(name: str) -> str:
    """The style of a kind or a precision."""
    return _HUE_OF.get(name.partition(">")[0], "grey")
