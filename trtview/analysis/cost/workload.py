"""The work in each leaf of an engine, from its layer information where that is enough, and else from its model."""

from __future__ import annotations

from functools import cached_property, lru_cache
from math import prod
from typing import NamedTuple

from trtview.analysis.cost.convolutions import Convolution, Shape, convolution_of
from trtview.analysis.cost.layer_work import (
    MOST_ELEMENTS,
    attention_flops,
    fully_connected_flops,
    product_flops,
    stated_weight_bytes,
    summed_channels,
)
from trtview.analysis.cost.onnx_work import COUNTED, NodeWork, work_by_node
from trtview.analysis.structure.kinds import Kind
from trtview.analysis.structure.layer_contents import LayerContents
from trtview.model.layer import BITS, Layer, Tensor, precision_in
from trtview.model.run import Run

Sized = tuple[Shape, str]  # a tensor's dimensions and format
_PRODUCT_TYPES = ("gemm", "MatrixMultiply", "CaskGemmMatrixMultiply")
_MOST_PADDED_CHANNELS = 8


class Work(NamedTuple):
    """The arithmetic and the memory traffic of a leaf. Each is None where it is unknown."""

    flops: int | None = None
    bytes: int | None = None
    convolution: Convolution | None = None


class _Batch(NamedTuple):
    """The first dimension and the rank that all of an engine's inputs have."""

    size: int
    rank: int


_NO_WORK = Work(flops=0, bytes=0)


class Workload:
    """Works out the leaves' work on demand, and keeps it."""

    def __init__(self, run: Run, contents: LayerContents) -> None:
        self._contents = contents
        self._traits = contents.traits
        self._graph = run.origins.graph
        self.input_shapes = run.environment.shapes or {}
        self._known: dict[int, Work] = {}

    def of(self, leaf: int) -> Work:
        if leaf not in self._known:
            if leaf < self._traits.layer_count:
                self._known[leaf] = self._of_layer(leaf)
            else:
                self._known[leaf] = self._of_launch(leaf)
        return self._known[leaf]

    def bytes_of(self, tensor: Tensor) -> int | None:
        return self._bytes([(tensor.dimensions, tensor.format)])

    @cached_property
    def nodes(self) -> dict[str, NodeWork]:
        """The work in the ONNX model's nodes, by name."""
        if not self._graph:
            return {}
        return work_by_node(self._graph.skeleton, self.input_shapes)

    @cached_property
    def total_flops(self) -> int | None:
        """The FLOPs of the layers, or else of the model. It is None unless every product is counted."""
        if not self._contents.layers:
            return None
        total = 0
        for row in filter(self._may_have_products, range(self._traits.layer_count)):
            flops = self.of(row).flops
            if flops is None:
                return self._model_flops()
            total += flops
        return total

    @cached_property
    def total_bytes(self) -> int | None:
        if not self._contents.layers:
            return None
        return _sum_known([self.of(row).bytes for row in range(self._traits.layer_count)])

    def convolution(self, leaf: int) -> Convolution | None:
        """Returns a leaf's geometry. A 1x1 convolution that runs as a product has one too."""
        work = self.of(leaf)
        if work.convolution or not work.flops or leaf >= self._traits.layer_count:
            return work.convolution
        result = next((tensor.dimensions for tensor in self._contents.layers[leaf].outputs), ())
        if len(result) != 3 or min(result) < 1:
            return None
        batch, _, positions = result
        channels = work.flops // 2 // prod(result)
        return Convolution((batch, channels, positions), result, kernel=(1,), groups=1)

    def dilation(self, row: int) -> int | None:
        """Returns a convolution's largest dilation, from its layer or else from its node."""
        convolution = self.of(row).convolution
        if convolution is None:
            return None
        if convolution.dilation:
            return convolution.dilation
        for node in self._nodes_in(row):
            if node.convolution:
                return node.convolution.dilation
        return None

    def region_precision(self, row: int) -> str | None:
        """Returns the narrowest type that a region's kernels use. Those at its edge say nothing of those within."""
        launches = self._contents.launches_of.get(row, ())
        used = {self._traits.precision(self._traits.layer_count + launch) for launch in launches}
        # TF32 is as wide as FP32, and comes before it.
        return min(filter(None, used), key=lambda precision: (BITS[precision], precision == "FP32"), default=None)

    def _may_have_products(self, row: int) -> bool:
        layer = self._contents.layers[row]
        is_unknown = self._traits.kinds[row] is Kind.OTHER and not layer.info
        is_unexplained = is_unknown and not self._contents.is_bookkeeping(row)
        return self._traits.has_products(row) or is_unexplained or layer.is_opaque_region

    # From the model

    def _model_flops(self) -> int | None:
        if not self.nodes:
            return None
        return _sum_known([node.flops for node in self.nodes.values()])

    def _nodes_in(self, row: int) -> list[NodeWork]:
        """Returns the work of a layer's nodes that have products."""
        if not self._graph:
            return []
        names = [op.name for op in self._contents.model_ops(row) if op.type in COUNTED]
        return [self.nodes.get(name, NodeWork(None)) for name in names]

    def _of_nodes(self, row: int, nodes: list[NodeWork], moved: int | None) -> Work:
        """Counts a layer by its nodes, where its own information is not enough."""
        flops = _sum_known([node.flops for node in nodes])
        if moved is None and flops:
            moved = _bytes_of(sum(node.elements for node in nodes), self._traits.precision(row))
        if len(nodes) == 1:
            return Work(flops, moved, nodes[0].convolution)
        return Work(flops, moved)

    def _of_region(self, row: int, edge_bytes: int | None) -> Work:
        if not self._graph or not self._contents.model_ops(row):
            return Work()
        nodes = self._nodes_in(row)
        flops = _sum_known([node.flops for node in nodes])
        weight_bytes = _bytes_of(sum(node.weight_elements for node in nodes), self.region_precision(row))
        if flops is None or edge_bytes is None or weight_bytes is None:
            return Work(flops)
        return Work(flops, edge_bytes + weight_bytes)

    def _of_launch(self, leaf: int) -> Work:
        name = self._traits.product_of_launch.get(leaf - self._traits.layer_count)
        if not name:
            return Work()
        node = self.nodes.get(name)
        if node is None or not node.flops:
            return Work()
        return Work(node.flops, _bytes_of(node.elements, self._traits.precision(leaf)))

    # From layer information

    def _of_layer(self, row: int) -> Work:
        layer = self._contents.layers[row]
        if layer.type in ("NoOp", "Constant") or self._contents.is_bookkeeping(row):
            return _NO_WORK
        moved = self._moved_bytes(row)
        if layer.is_opaque_region:
            return self._of_region(row, moved)
        if not self._traits.has_products(row):
            if self._traits.kinds[row] in (Kind.OTHER, Kind.PLUGIN):
                return Work(flops=None, bytes=moved)
            return Work(flops=0, bytes=moved)

        products = self._of_products(row)
        if products.flops is None:
            nodes = self._nodes_in(row)
            if nodes:
                return self._of_nodes(row, nodes, moved)
        if moved is not None:
            moved += products.bytes or 0
        return Work(products.flops, moved, products.convolution)

    def _moved_bytes(self, row: int) -> int | None:
        """Sizes all that a layer says that it reads and writes."""
        layer = self._contents.layers[row]
        read = self._bytes(layer.sized("Inputs") + layer.sized("Constants"))
        written = self._bytes(layer.sized("Outputs"))
        if read is None or not written:
            return None
        # A gather or a slice reads only a part of its source.
        is_partial = "Gath" in layer.name or "Slic" in layer.name or layer.type in ("Gather", "Slice")
        if is_partial and not self._traits.has_products(row):
            read = min(read, written)
        return read + written + stated_weight_bytes(layer)

    def _bytes(self, tensors: list[Sized]) -> int | None:
        bits = 0
        for dimensions, tensor_format in tensors:
            tensor_bits = _size_bits(dimensions, tensor_format, self._batch)
            if tensor_bits is None:
                return None
            bits += tensor_bits
        return bits // 8

    def _of_products(self, row: int) -> Work:
        """Counts a layer's products. The bytes are only those of weights that the layer does not list."""
        layer = self._contents.layers[row]
        sources = self._shapes(layer.sized("Inputs"))
        results = self._shapes(layer.sized("Outputs")[:1])
        if not sources or not results or not results[0]:
            return Work()
        result = results[0]
        kind = self._traits.kinds[row]
        if kind is Kind.ATTENTION:
            return Work(attention_flops(sources, result))

        states_a_kernel = "Kernel" in layer.info
        is_stated_as_an_image = states_a_kernel and len(result) == 4
        if kind is Kind.MATMUL and not is_stated_as_an_image:
            summed = summed_channels(layer, sources, result)
            if summed:
                return Work(2 * prod(result) * summed, _unlisted_weight_bytes(layer, count=summed * result[-3]))
        runs_as_a_product = layer.type in _PRODUCT_TYPES or layer.name.startswith("__myl_Fc")
        if runs_as_a_product or (kind is Kind.MATMUL and not states_a_kernel):
            if flops := fully_connected_flops(layer, result):
                return Work(flops)
            weights = tuple(dimensions for dimensions, _ in layer.sized("Constants"))
            return Work(product_flops(tuple(sources), weights, result, is_convolution=kind is Kind.CONVOLUTION))
        return self._of_convolution(row, sources, result)

    def _of_convolution(self, row: int, sources: list[Shape], result: Shape) -> Work:
        for source in sources[:2]:  # a residual can come first among the inputs
            convolution = convolution_of(self._contents.layers[row], source, result)
            if convolution is None:
                continue
            if channels := self._channels_before_padding(row):
                convolution = convolution._replace(source=(source[0], channels, *source[2:]))
            return Work(convolution.flops, convolution=convolution)
        return Work()

    def _channels_before_padding(self, row: int) -> int | None:
        """Returns a convolution's real input channels, if the layer before it padded them.

        Myelin pads a few channels to four in a kernel of its own, and the convolution then reports those.
        """
        if row == 0:
            return None
        padding = self._contents.layers[row - 1]
        if "Conc" not in padding.name or len(padding.inputs) != 1:
            return None
        padded = self._contents.layers[row].inputs[0]
        unpadded = padding.inputs[0]
        if padding.tensor_names("Outputs") != [padded.name]:
            return None
        if len(padded.dimensions) < 3 or len(unpadded.dimensions) < 3:
            return None
        channels = unpadded.dimensions[1]
        if 0 < channels < padded.dimensions[1] <= _MOST_PADDED_CHANNELS:
            return channels
        return None

    def _shapes(self, tensors: list[Sized]) -> list[Shape] | None:
        """Returns the tensors' shapes, if all are known."""
        shapes = []
        for dimensions, _ in tensors:
            shape = _known_shape(dimensions, self._batch)
            if shape is None:
                return None
            shapes.append(shape)
        return shapes

    @cached_property
    def _batch(self) -> _Batch | None:
        """What an image's open first dimension is, unless a reshape folds something else into it."""
        batches = {_Batch(size=shape[0], rank=len(shape)) for shape in self.input_shapes.values() if shape}
        if len(batches) != 1 or any(map(_folds_into_batch, self._contents.layers)):
            return None
        return batches.pop()


def _folds_into_batch(layer: Layer) -> bool:
    """Says whether a layer is a reshape that changes what an open first dimension counts."""
    if layer.type not in ("Shuffle", "NoOp") and "Resh" not in layer.name:
        return False
    shapes = [tensor.dimensions for tensor in (*layer.inputs[:1], *layer.outputs[:1])]
    item_sizes = {prod(shape[1:]) for shape in shapes if shape[:1] == (-1,)}
    return len(item_sizes) > 1


def _unlisted_weight_bytes(layer: Layer, count: int) -> int:
    """Sizes the weights that a build log leaves out, which have the type of the layer's input."""
    if layer.constants or stated_weight_bytes(layer):
        return 0
    return _bytes_of(count, layer.precision) or 0


def _bytes_of(elements: int, precision: str | None) -> int | None:
    bits = BITS.get(precision or "")
    if bits is None:
        return None
    return elements * bits // 8


# An engine has many tensors but few shapes, so these two are cached.
@lru_cache(maxsize=4096)
def _known_shape(shape: Shape, batch: _Batch | None) -> Shape | None:
    """Returns a shape if all its sizes are known. An image's only open dimension is the batch."""
    if batch and len(shape) == batch.rank > 3 and shape[0] < 0:
        shape = (batch.size, *shape[1:])
    if min(shape, default=0) < 0 or prod(shape) >= MOST_ELEMENTS:
        return None
    return shape


@lru_cache(maxsize=4096)
def _size_bits(dimensions: Shape, tensor_format: str, batch: _Batch | None) -> int | None:
    shape = _known_shape(dimensions, batch)
    element_bits = BITS.get(precision_in(tensor_format) or "")
    if shape is None or element_bits is None:
        return None
    return prod(shape) * element_bits


def _sum_known(values: list[int | None]) -> int | None:
    """Returns the sum, or None if any value is unknown."""
    if None in values:
        return None
    return sum(filter(None, values))
