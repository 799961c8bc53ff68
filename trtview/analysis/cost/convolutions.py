"""A convolution's geometry, from whichever form of layer information TensorRT gave."""

from __future__ import annotations

from math import prod
from typing import Any, NamedTuple

from trtview.model.layer import Layer

Shape = tuple[int, ...]


class Convolution(NamedTuple):
    source: Shape  # batch, channels and positions
    result: Shape
    kernel: Shape
    groups: int
    is_transposed: bool = False
    dilation: int | None = None  # the largest

    @property
    def flops(self) -> int:
        wide, narrow = (self.source, self.result) if self.is_transposed else (self.result, self.source)
        return 2 * prod(wide) * (narrow[1] // self.groups) * prod(self.kernel)

    @property
    def strides(self) -> Shape:
        """In height and width, as the sizes imply them."""
        return tuple(round(before / after) for before, after in zip(self.source[2:], self.result[2:]))[-2:]

    @property
    def cuts_patches(self) -> bool:
        return all(before == after * size for before, after, size in zip(self.source[2:], self.result[2:], self.kernel))

    @property
    def is_depthwise(self) -> bool:
        return self.groups == self.source[1] > 1


def checked(found: Convolution) -> Convolution | None:
    is_whole = (
        len(found.source) == len(found.result) > 2
        and min(*found.source, *found.result, *found.kernel, found.groups) > 0
    )
    return found if is_whole and found.kernel else None


def _sizes(value: Any) -> Shape:
    return tuple(value) if isinstance(value, list) and all(type(size) is int for size in value) else ()


def convolution_of(layer: Layer, source: Shape, result: Shape) -> Convolution | None:
    info, is_transposed = layer.info, "deconv" in f"{layer.type}{layer.text('ParameterType')}".lower()
    if len(source) < 3 or len(result) < 3:
        return None
    if kernel := _sizes(info.get("ConvKernel")):  # its result is that of the pooling after it
        strides, before, after = (_sizes(info.get(f"Conv{key}")) for key in ("Stride", "PrePadding", "PostPadding"))
        sides = zip(source[2:], kernel, strides, before, after)
        result = (*result[:2], *((size + low + high - k) // max(stride, 1) + 1 for size, k, stride, low, high in sides))
    if kernel := kernel or _sizes(info.get("Kernel")):
        groups = info.get("Groups", info.get("ConvGroups", 1))
        weights = info.get("Weights")
        count = weights.get("Count") if isinstance(weights, dict) else None
        if (
            count
            and type(groups) is int
            and count * groups != source[1] * result[1] * prod(kernel)
            and len(layer.inputs) > 1
        ):
            return None  # this input is the residual
        dilation = max(_sizes(info.get("Dilation")), default=None)
        return checked(
            Convolution(source, result, kernel, groups if type(groups) is int else 0, is_transposed, dilation)
        )
    # Myelin states only its constants. A bias can have the filter's rank, but not its first dimension.
    first, second = (source[1], result[1]) if is_transposed else (result[1], source[1])
    filters = [
        each.dimensions
        for each in layer.constants
        if len(each.dimensions) == len(source) and each.dimensions[0] == first
    ]
    weights = max(filters, key=prod, default=None)
    if weights is None or weights[1] < 1 or second % weights[1] or "pool" in (layer.type or ""):
        return None
    return checked(Convolution(source, result, weights[2:], second // weights[1], is_transposed))
