"""Works out which input of a model takes the images, and their size and layout there."""

from __future__ import annotations

import argparse
from typing import NamedTuple

import onnx

from trtview.formats.onnx_graph import read_onnx
from trtview.model.errors import InputError, UsageError, naming_file
from trtview.model.layer import shape_text
from trtview.worker.tensorrt.shapes import DYNAMIC, match_names

_CHANNELS = (1, 3)
_BATCHED_RANK = 4
_NUMPY_TYPES = {"FLOAT": "float32", "DOUBLE": "float32", "FLOAT16": "float16", "UINT8": "uint8", "INT32": "int32"}


class Input(NamedTuple):
    """An input of the model, at the shape that the options give it."""

    name: str
    dtype: str  # as ONNX names it
    shape: list[int]


class Target(NamedTuple):
    """An input that takes images."""

    name: str
    dtype: str  # as NumPy names it
    shape: list[int]
    batch: int
    channels: int
    height: int
    width: int
    has_channels_first: bool


def inputs_of(model: str | None, chosen: argparse.Namespace) -> dict[str, Input]:
    """Returns the inputs by name. With no model they are those that have a shape, and are taken to be floats."""
    given = {
        "--minShapes": chosen.minShapes,
        "--maxShapes": chosen.maxShapes,
        "--optShapes": chosen.optShapes,
        "--shapes": next(iter(chosen.shapes), None),
    }
    inputs = _declared_inputs(model) if model else {}
    for flag, shapes in given.items():  # the later ones win
        if model:
            shapes = match_names(shapes or {}, list(inputs), flag)
        for name, shape in (shapes or {}).items():
            inputs[name] = inputs.get(name, Input(name, "FLOAT", []))._replace(shape=shape)
    if not inputs:
        raise UsageError(
            "--loadInputs: with no ONNX model, nothing says what size the images must be. "
            "Give the input's name and shape, as in --shapes=input:1x3x224x224."
        )
    return inputs


def only_image_input(inputs: list[Input]) -> Input:
    """Returns the input that images are for, where the user has not named it."""
    if len(inputs) == 1:
        return inputs[0]
    fitting = [one for one in inputs if _may_take_a_batch(one)]
    if len(fitting) != 1:
        names = ", ".join(one.name for one in inputs) or "none"
        raise UsageError(f"--loadInputs: say which input takes the images, as NAME:PATH. Those with no file: {names}.")
    return fitting[0]


def target_of(given: Input) -> Target:
    """Returns how an input holds images. A batch size that is left open is 1."""
    name = given.name
    shape = list(given.shape)
    if given.dtype not in _NUMPY_TYPES:
        raise UsageError(f"--loadInputs: the input {name} is {given.dtype}, and images go into floats, UINT8 or INT32.")
    if len(shape) not in (_BATCHED_RANK - 1, _BATCHED_RANK):
        raise _no_image(given)
    if len(shape) == _BATCHED_RANK and shape[0] == DYNAMIC:
        shape[0] = 1
    if min(shape) < 1:
        raise UsageError(
            f"--loadInputs: the input {name} is {shape_text(given.shape)}, which leaves the images' size open. "
            f"Set it with --shapes={name}:SHAPE."
        )
    batch = shape[0] if len(shape) == _BATCHED_RANK else 1
    first, second, third = shape[-3:]
    dtype = _NUMPY_TYPES[given.dtype]
    if first in _CHANNELS:
        return Target(name, dtype, shape, batch, channels=first, height=second, width=third, has_channels_first=True)
    if third in _CHANNELS:
        return Target(name, dtype, shape, batch, channels=third, height=first, width=second, has_channels_first=False)
    raise _no_image(given)


def _no_image(given: Input) -> UsageError:
    return UsageError(
        f"--loadInputs: the input {given.name} is {shape_text(given.shape) or 'a scalar'}, and images go into "
        "NCHW, NHWC, CHW or HWC with 1 or 3 channels. Give it .npy files."
    )


def _may_take_a_batch(given: Input) -> bool:
    if given.dtype not in _NUMPY_TYPES or len(given.shape) != _BATCHED_RANK:
        return False
    return given.shape[1] in (*_CHANNELS, DYNAMIC) or given.shape[-1] in _CHANNELS


def _declared_inputs(model: str) -> dict[str, Input]:
    with naming_file(model):
        skeleton = read_onnx(model).graph.skeleton
        try:
            graph = onnx.load_from_string(skeleton).graph
        except Exception as error:  # protobuf's own
            raise InputError("it starts like an ONNX model, but is damaged") from error
    weights = {tensor.name for tensor in graph.initializer}
    return {value.name: _declared(value) for value in graph.input if value.name not in weights}


def _declared(value: onnx.ValueInfoProto) -> Input:
    tensor = value.type.tensor_type
    shape = [size.dim_value if size.dim_value > 0 else DYNAMIC for size in tensor.shape.dim]
    return Input(value.name, onnx.TensorProto.DataType.Name(tensor.elem_type), shape)
