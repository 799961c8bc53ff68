"""The bytes of an input: seeded random values that are valid for any model, or the user's file."""

from __future__ import annotations

import math
import zlib

import numpy as np

from trtview.model.errors import InputError
from trtview.model.layer import shape_text
from trtview.model.stats import Array

NUMPY_TYPES = {
    "FLOAT": "float32",
    "HALF": "float16",
    "INT8": "int8",
    "UINT8": "uint8",
    "INT32": "int32",
    "INT64": "int64",
    "BOOL": "bool",
}
# TensorRT's own `itemsize` is missing on 8.5 and None for E8M0.
_BITS = {"BF16": 16, "FP8": 8, "E8M0": 8, "INT4": 4, "FP4": 4}
_NPY_MAGIC = b"\x93NUMPY"
_SMALLEST_VOCABULARY = 100


def size_bytes(dtype: str, scalars: int) -> int:
    if dtype not in NUMPY_TYPES and dtype not in _BITS:
        raise InputError(f"Tensors of type {dtype} are not supported yet.")
    bits = _BITS.get(dtype) or np.dtype(NUMPY_TYPES[dtype]).itemsize * 8
    return (scalars * bits + 7) // 8


def scalar_count(shape: list[int], strides: list[int], vector_dimension: int, components: int) -> int:
    """Scalars to allocate, padding included. Strides count vectors, so the shape's product can fall short."""
    if 0 in shape:
        return 0
    sizes = list(shape)
    if vector_dimension >= 0:
        sizes[vector_dimension] = -(-sizes[vector_dimension] // components)
    vectors = max([math.prod(sizes), *(size * stride for size, stride in zip(sizes, strides))])
    return vectors * (components if vector_dimension >= 0 else 1)


def is_row_major(shape: list[int], strides: list[int]) -> bool:
    if min(shape, default=0) <= 0:
        return True
    return all(
        size == 1 or stride == math.prod(shape[axis + 1 :]) for axis, (size, stride) in enumerate(zip(shape, strides))
    )


def random_bytes(name: str, dtype: str, scalars: int, seed: int) -> Array:
    generator = np.random.default_rng([seed, zlib.crc32(name.encode())])
    lowered = name.lower()
    values: Array
    if dtype in ("FLOAT", "HALF", "BF16"):
        values = generator.random(scalars, np.float32) * 2 - 1
        if dtype == "BF16":
            values = (values.view(np.uint32) >> 16).astype(np.uint16)
    elif dtype in ("INT32", "INT64", "BOOL"):
        # An integer input is usually an index, and only 0 and 1 are in range of nearly every table.
        is_token = "input_ids" in lowered or ("token" in lowered and "type" not in lowered)
        values = generator.integers(0, _SMALLEST_VOCABULARY if is_token and dtype != "BOOL" else 2, scalars)
        if "mask" in lowered or "len" in lowered:
            values[:] = 1
    else:
        values = generator.integers(0, 256, size_bytes(dtype, scalars), np.uint8)
        if dtype == "FP8":
            values &= 0xB7  # below 1 in size, and never NaN
        elif dtype == "E8M0":
            values[:] = 127  # a scale of 1
        return values
    return as_bytes(values.astype(NUMPY_TYPES.get(dtype, values.dtype)))


def as_bytes(values: Array) -> Array:
    return np.ascontiguousarray(values).reshape(-1).view(np.uint8)


def from_bytes(data: Array, dtype: str, shape: list[int]) -> Array:
    """Flat where the shape is padded or unknown. Types narrower than a byte, and FP8, stay as bytes."""
    if dtype == "BF16":
        values = (data.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    else:
        values = data.view(NUMPY_TYPES.get(dtype, "uint8")).copy()
    return values.reshape(shape) if min(shape, default=0) >= 0 and math.prod(shape) == values.size else values


def _load_npy(path: str) -> Array | None:
    try:
        with open(path, "rb") as file:
            if file.read(len(_NPY_MAGIC)) != _NPY_MAGIC:
                return None
        array: Array = np.load(path, mmap_mode="r", allow_pickle=False)
    except OSError as error:
        raise InputError(f"--loadInputs: {path}: {error.strerror}.") from error
    except (ValueError, EOFError) as error:
        raise InputError(f"--loadInputs: {path} is not a plain numeric .npy file: {error}.") from error
    return array


def npy_shape(path: str) -> list[int] | None:
    array = _load_npy(path)
    return None if array is None else list(array.shape)


def file_bytes(path: str, name: str, dtype: str, shape: list[int], wanted_bytes: int, is_linear: bool) -> Array:
    array = _load_npy(path)
    target = f"the input {name} ({shape_text(shape)}, {dtype})"
    if array is None:
        data = np.fromfile(path, np.uint8)
    elif not is_linear or dtype not in NUMPY_TYPES:
        raise InputError(f"--loadInputs: {target} has a layout or type that .npy cannot express. Give its raw bytes.")
    elif list(array.shape) != shape:
        raise InputError(
            f"--loadInputs: {path} has the shape {shape_text(array.shape)}, which is not that of {target}."
        )
    else:
        data = as_bytes(_converted(array, np.dtype(NUMPY_TYPES[dtype]), f"--loadInputs: {path}", target))
    if data.size != wanted_bytes:
        raise InputError(f"--loadInputs: {path} has {data.size:,} bytes, and {target} needs {wanted_bytes:,}.")
    return data


def file_values(path: str, name: str, dtype: str, shape: list[int]) -> list[int]:
    """The values of a shape input."""
    data = file_bytes(path, name, dtype, shape, size_bytes(dtype, math.prod(shape)), is_linear=True)
    return [int(value) for value in data.view(NUMPY_TYPES[dtype])]


def _converted(array: Array, dtype: np.dtype[np.generic], source: str, target: str) -> Array:
    """Floats may round. Any other conversion must keep every value."""
    if array.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            converted = array.astype(dtype)
        rounded = dtype.kind == "f" and np.array_equal(np.isfinite(converted), np.isfinite(array))
        if rounded or np.array_equal(converted, array):
            return converted
    raise InputError(f"{source} holds {array.dtype} values that do not fit {target}.")
