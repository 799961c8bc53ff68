"""FP16 and BF16 for the runtimes that take precisions from the model, by ONNX Runtime's converter."""

from __future__ import annotations

import warnings

import onnx
import onnx_ir as ir

from trtview.tuning.edits.convolution import constant_of

_FLOAT, _HALF = ir.DataType.FLOAT, ir.DataType.FLOAT16
_NORMS_AND_SUMS = {
    *(f"{kind}Normalization" for kind in ("Layer", "Instance", "Group", "RMS", "Lp", "MeanVariance")),
    *(f"Reduce{kind}" for kind in ("Mean", "Sum", "SumSquare", "Prod", "L1", "L2", "LogSum", "LogSumExp")),
    *("Softmax", "LogSoftmax"),
}
_BEFORE_A_SUM = {"Pow", "Exp", "Abs"}
_AFTER_A_SUM = {"Add", "Sub", "Sqrt", "Reciprocal", "Div", "Mul", "Log", "Clip", "Expand"}
_MOST_STEPS_AFTER = 4
_OF_A_SHAPE = ("Shape", "Size")
_FILLERS = ("ConstantOfShape", "Expand", "Tile", "Range")  # they turn sizes into data
_MOST_SIZES = 16


def fragile_nodes(model: ir.Model) -> list[str]:
    """Norms, softmaxes and reductions, with the squares and roots of a norm that was exported as a chain."""
    found: dict[ir.Node, None] = {}
    for node in (node for node in model.graph.all_nodes() if node.op_type in _NORMS_AND_SUMS):
        found[node] = None
        if node.op_type.startswith("Reduce"):
            before = [each for each in node.predecessors() if each.op_type in _BEFORE_A_SUM or _is_a_square(each)]
            found.update(dict.fromkeys(before + _uses_of_a_sum(node, _MOST_STEPS_AFTER)))
    return [node.name for node in found if node.name and node.outputs[0].dtype in (_FLOAT, _HALF, None)]


def _is_a_square(node: ir.Node) -> bool:
    return node.op_type == "Mul" and node.inputs[0] is node.inputs[1]


def _uses_of_a_sum(node: ir.Node, steps: int) -> list[ir.Node]:
    """Up to the one that applies it to the whole tensor."""
    found = []
    for each in (each for each in node.successors() if steps and each.op_type in _AFTER_A_SUM):
        is_last = (
            each.op_type != "Expand" and sum(bool(value) and constant_of(value) is None for value in each.inputs) > 1
        )
        found += [each, *([] if is_last else _uses_of_a_sum(each, steps - 1))]
    return found


def _size_arithmetic(model: ir.Model) -> list[str]:
    """What works out sizes, and a resize's scales. Rounded to FP16, they would give other shapes."""
    found: dict[ir.Node, None] = {}
    fixed: set[ir.Node] = set()

    def is_small_and_fixed(value: ir.Value) -> bool:
        values = constant_of(value)
        return value.producer() in fixed if values is None else values.size <= _MOST_SIZES

    def keep(node: ir.Node | None) -> None:
        if node in fixed and node is not None and node not in found:
            found[node] = None
            for each in () if node.op_type in _OF_A_SHAPE else node.predecessors():
                keep(each)

    for node in model.graph.all_nodes():
        inputs = [each for each in node.inputs if each is not None]
        if node.op_type in _OF_A_SHAPE or (node.op_type not in _FILLERS and all(map(is_small_and_fixed, inputs))):
            fixed.add(node)
        if node.op_type in _OF_A_SHAPE or any(each in found for each in node.predecessors()):
            keep(node)
        for value in inputs[1:] if node.op_type == "Resize" else ():
            keep(value.producer())
    return [node.name for node in found if node.name and node.op_type not in _OF_A_SHAPE]


def in_half_precision(model: ir.Model, is_bf16: bool, kept_nodes: list[str], keeps_io: bool) -> ir.Model:
    from onnxruntime.transformers.float16 import convert_float_to_float16

    ir.external_data.load_to_model(model)
    own_names = {node.name for node in model.graph.all_nodes()}
    proto = ir.to_proto(model)
    # The converter would narrow the stated type of a weight that it leaves in FP32.
    stated = [each for each in proto.graph.value_info if each.name not in model.graph.initializers]
    del proto.graph.value_info[:]
    proto.graph.value_info.extend(stated)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of weights that it clamps, whose effect the check of the outputs shows
        proto = convert_float_to_float16(
            proto,
            keep_io_types=keeps_io,
            disable_shape_infer=True,
            node_block_list=kept_nodes + _size_arithmetic(model),
        )
    _drop_repeated_casts(proto.graph)
    converted = ir.from_proto(proto)
    assert isinstance(converted, ir.Model)
    converted.graph.sort()
    _skip_round_trips(converted, own_names)
    if is_bf16:
        _retype_as_bf16(converted, model)
    return converted


def _drop_repeated_casts(graph: onnx.GraphProto) -> None:
    """ONNX Runtime 1.30 adds the same cast once for each FP32 node that reads a tensor, which is not valid ONNX."""
    written = set()
    for place, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "Cast" and node.output[0] in written:
            del graph.node[place]
            continue
        written.update(node.output)
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _drop_repeated_casts(attribute.g)


def _skip_round_trips(model: ir.Model, own_names: set[str | None]) -> None:
    """The converter narrows what passes between two nodes that stay in FP32, which would overflow all the same."""

    def is_added_cast(node: ir.Node | None, to: ir.DataType) -> bool:
        return bool(
            node and node.op_type == "Cast" and node.name not in own_names and node.attributes.get_int("to") == to
        )

    for widening in [node for node in model.graph.all_nodes() if is_added_cast(node, _FLOAT)]:
        narrowing = widening.inputs[0] and widening.inputs[0].producer()
        if narrowing and is_added_cast(narrowing, _HALF):
            widening.replace_input_with(0, narrowing.inputs[0])


def _retype_as_bf16(model: ir.Model, original: ir.Model) -> None:
    """Weights come from the original, as FP16 has clamped their range."""
    exact = ir.convenience.create_value_mapping(original.graph)

    def retyped(tensor: ir.TensorProtocol, name: str | None) -> ir.TensorProtocol:
        values = constant_of(exact.get(name or ""))
        values = tensor.numpy() if values is None else values
        return ir.tensor(values.astype(ir.DataType.BFLOAT16.numpy()), name=tensor.name)

    for graph in model.graphs():
        for value in (*graph.inputs, *graph.initializers.values(), *(each for node in graph for each in node.outputs)):
            if value.const_value is not None and value.const_value.dtype == _HALF:
                value.const_value = retyped(value.const_value, value.name)
            if value.dtype == _HALF:
                value.dtype = ir.DataType.BFLOAT16
        for node in graph:
            for name, attribute in list(node.attributes.items()):
                if attribute.type == ir.AttributeType.TENSOR and attribute.value.dtype == _HALF:
                    source = node.outputs[0].name if node.op_type == "Constant" else None
                    node.attributes[name] = ir.AttrTensor(name, retyped(attribute.value, source))
                elif name in ("to", "dtype") and attribute.value == _HALF:
                    node.attributes[name] = ir.AttrInt64(name, ir.DataType.BFLOAT16.value)
