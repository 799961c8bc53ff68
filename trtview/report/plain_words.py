"""Plain words for TensorRT's layer types and tensor formats."""

from __future__ import annotations

import re

from trtview.model.layer import precision_in

_TYPES = {
    "correlation": "convolution",
    "deconv": "transposed conv",
    "gemm": "matmul",
    "kgen": "generated",
    "maxpool": "pooling",
    "runtime_fusion": "fusion",
    "shape_call": "shape call",
    "conv_act_pool": "conv and pool",
    "ConvActPool": "conv and pool",
    "FusedConvActConvolution": "two convolutions",
    "Myelin": "fused region",
    "NoOp": "nothing",
    "PointWise": "elementwise",
    "GemmConvolution": "convolution",
    "GemmMatrixMultiply": "matmul",
    "MatrixMultiply": "matmul",
    "DepthwiseConvolution": "depthwise conv",
}
_LIBRARY_OR_VERSION = re.compile(r"^(Cask|Cudnn|Cublas|Cuda|Tiled|Myelin)(?=[A-Z])|V\d$")
_VECTOR_WIDTHS = {"Two": 2, "Four": 4, "Eight": 8, "Sixteen": 16, "Thirty-two": 32}


def plain_type(layer_type: str) -> str:
    bare = _LIBRARY_OR_VERSION.sub("", layer_type)
    return _TYPES.get(bare) or bare.lower()


def plain_format(description: str) -> str:
    """In the names of `nvinfer1::TensorFormat`: "Thirty-two wide channel vectorized row major Int8" is INT8 CHW32."""
    precision = precision_in(description)
    if "wide channel vectorized" in description and (width := _VECTOR_WIDTHS.get(description.split()[0])):
        layout = f"CHW{width}"
    elif description.startswith("Channel major"):
        layout = "HWC" + "".join(re.findall(r"% (\d+) ==", description))
    elif named := re.search(r"\((N?[CDHW]{3,4}\d*)\)", description):  # as TensorRT-RTX puts it
        layout = named[1]
    elif description.startswith("Row major"):
        layout = "linear"
    else:
        return precision if precision and " " not in description else description
    return f"{precision} {layout}" if precision else description
