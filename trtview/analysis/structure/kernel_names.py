"""Readable names for kernels: demangled, shortened, and with Myelin's mnemonics spelled out."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from trtview.analysis.structure.demangling import demangled

ATTENTION = "fused attention"
# Myelin cuts each operation to three letters, or in later versions to four.
_OPERATIONS = (
    *("Add", "Sub", "Mul", "Div", "And", "Not", "Neg", "Abs", "Pow", "Exp", "Log", "Sin", "Cos", "Erf", "Sqrt", "Tanh"),
    *("Relu", "Sigmoid", "Floor", "Round", "Sum", "Max", "Min", "Mean", "Gemm", "Cast", "Move", "Gather", "Scatter"),
    *("Reshape", "Resize", "Select", "Slice", "Transpose", "Concat", "Replicate", "Iota", "Pad"),
)
_SPELLED = {
    **{name[:length]: name for name in reversed(_OPERATIONS) for length in (3, 4)},
    "Maxr": "ReduceMax",
    "Minr": "ReduceMin",
    "Fc": "MatMul",
    "Topk": "TopK",
    "Grid": "GridSample",
    "Eql": "Equal",
    "Ltn": "Less",
    "Gtn": "Greater",
    "Corr": "Conv",
}
_LAYOUT_ONLY = ("Cast", "Reshape", "Transpose", "Move")
_PATTERNS = (
    # With a dynamic shape, a mean is a sum and a multiplication.
    ("LayerNorm", r"(Mean|Sum Mul) Sub Mul (Mean|Sum Mul) Add Sqrt Div Mul( Mul( Add)?)?"),
    ("LayerNorm(statistics)", r"(Mean|Sum Mul) Sub Mul (Mean|Sum)"),
    ("RMSNorm", r"Mul Mean Add Sqrt Div Mul( Mul)?"),
    ("LayerNorm(scaling)", r"Add Sqrt Div Mul Mul Add"),
    ("softmax", r"(ReduceMax|Max) Sub Exp Sum( Div Mul)?"),
    ("GELU", r"((Div|Mul) )+Erf (Add|Mul)( Mul| Add)?( Mul)?"),
    ("GELU", r"(Mul )+Add Mul Tanh Add Mul( Mul)?"),
    ("Sigmoid", r"Neg Exp Add Div"),
)
_IN_FULL = {
    "Silu": "SiLU",
    "Gelu": "GELU",
    "Gnor": "GroupNorm",
    "Lnor": "LayerNorm",
    "Inor": "InstanceNorm",
    "Gtr": "Greater",
    "Lt": "Less",
}
_MNEMONICS = re.compile(r"__myl_(?:bb\d+_\d+_)?((?:[A-Z][a-z]{1,3})+)(?:_|$)")
_FAMILIES = (
    (ATTENTION, r"(?<![a-z])f?mha|flash_?(attn|fwd)|sdpa"),
    ("deconv", r"dgrad|deconv"),
    ("conv", r"fprop|convfwd|scudnn|cudnn_\d+x\d+|(?<![a-z])conv(?!ert)|convolve|winograd"),
    ("gemv", r"gemv"),
    ("gemm", r"gemm|matmul|nvjet"),
    ("pooling", r"pooling|resamplefwd"),
    ("reformat", r"genericreformat|permutationkernel|nchwton|nhwcton"),
    ("softmax", r"softmax"),
    ("pointwise", r"generatednativepointwise"),
)
_MATH_TYPES = (
    ("INT8", r"_i8|_s8|int8|_i\d{4,5}(gemm|cudnn)"),
    ("FP8", r"e4m3|e5m2"),
    ("BF16", r"bf16"),
    ("FP16", r"_f16|fp16|hmma|_h\d{3,5}(gemm|cudnn|fprop)|hgemm"),
    ("TF32", r"tf32|_s1688(gemm|fprop|cudnn)"),
    ("FP32", r"f32f32_f32|sgemm|scudnn"),
)
_TILE = re.compile(r"(?:tilesize|_)(\d+x\d+(?:x\d+)?)(?=_|$)")
_DATA_TYPE = re.compile(r"_(bf16|f16|tf32|f32|i8|e4m3)")


class Readable(NamedTuple):
    text: str
    is_inferred: bool  # a pattern was recognised


def mnemonic_operations(name: str) -> list[str]:
    match = _MNEMONICS.match(name)
    return list(_spelled(match[1])) if match else []


@lru_cache(maxsize=4096)
def _spelled(mnemonics: str) -> tuple[str, ...]:
    return tuple(_SPELLED.get(token, token) for token in re.findall(r"[A-Z][a-z]+", mnemonics))


def _plain(name: str) -> str:
    return re.sub(r"_0x[0-9a-f]{8,}", "", demangled(name))


def family_of(name: str) -> str | None:
    lowered = _plain(name).lower()
    return next((family for family, pattern in _FAMILIES if re.search(pattern, lowered)), None)


@lru_cache(maxsize=8192)
def precision_of_kernel(name: str) -> str | None:
    """The type that its products are made in, where its name says."""
    lowered = _plain(name).lower() if not name.startswith("__myl") else ""
    return next((precision for precision, pattern in _MATH_TYPES if re.search(pattern, lowered)), None)


@lru_cache(maxsize=8192)
def readable(name: str) -> Readable:
    operations = mnemonic_operations(name)
    if operations:
        return _spelled_out(operations)
    plain, family = _plain(name), family_of(name)
    lowered = plain.lower()
    if family is None:
        return Readable(plain.removesuffix("_execute_kernel_trt"), False)
    if family == ATTENTION:
        return Readable(family, False)
    if family == "reformat":
        return Readable(f"{family} ({plain.rpartition('::')[2]})", False)
    tile, data_type, fused = _TILE.search(lowered), _DATA_TYPE.search(lowered), lowered.count("_pointwise")
    words = [family, data_type and data_type[1], tile and tile[1]]
    words.append(f"+{fused} pointwise" if fused else "fused" if "_fused" in lowered else None)
    return Readable(" ".join(filter(None, words)), False)


def _spelled_out(operations: list[str]) -> Readable:
    working = [name for name in operations if name not in _LAYOUT_ONLY] or list(dict.fromkeys(operations))
    text = plain = " ".join(working)
    for pattern_name, pattern in _PATTERNS:
        text = re.sub(rf"\b{pattern}\b", pattern_name, text)
    return Readable("+".join(_IN_FULL.get(name, name) for name, _ in groupby(text.split())), text != plain)
