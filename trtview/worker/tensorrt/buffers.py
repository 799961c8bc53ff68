"""The input and output memory for one set of shapes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from trtview.model.errors import GpuError, InputError
from trtview.model.layer import shape_text
from trtview.model.stats import Array
from trtview.worker.cuda.driver import Call, Driver
from trtview.worker.tensorrt import input_values
from trtview.worker.tensorrt.loader import Loader
from trtview.worker.tensorrt.runtime_module import subclass
from trtview.worker.tensorrt.shapes import is_input, match_names, tensor_names


class Buffer:
    def __init__(self, loader: Loader, engine: Any, name: str) -> None:
        self._driver = loader.driver
        self._frees: list[Call] = []
        self._pageable: Array | None = None
        self.name = name
        self.is_input = is_input(engine, name)
        self.on_host = engine.get_tensor_location(name).name == "HOST"
        self.dtype: str = engine.get_tensor_dtype(name).name
        self.is_dynamic = -1 in list(engine.get_tensor_shape(name))
        self.format = "LINEAR"
        self.shape: list[int] = []
        self.is_data_dependent = False
        self.size_bytes = 0
        self.address = 0
        self.host: Array = np.empty(0, np.uint8)

    def allocate(self, size_bytes: int) -> None:
        self.free()
        self.size_bytes = size_bytes
        room_bytes = max(size_bytes, 1)  # TensorRT refuses a null address even for an empty tensor
        if not self.on_host:
            self.address, free_device = self._driver.allocate(room_bytes)
            self._frees.append(free_device)
        self.host, free_host = self._driver.allocate_pinned(room_bytes)
        self._frees.append(free_host)
        if self.on_host:
            self.address = self.host.ctypes.data

    def free(self) -> None:
        self._pageable = None
        while self._frees:
            self._frees.pop()()

    def copy_call(self, pageable: bool, on: Driver) -> Call:
        if self.is_data_dependent:
            # Its size and address are known only once the enqueue has returned.
            return lambda: self.size_bytes and self._prepare_copy(pageable, on)()
        return self._prepare_copy(pageable, on)

    def _prepare_copy(self, pageable: bool, on: Driver) -> Call:
        host = self.host
        if pageable:
            host = self._pageable = np.array(host) if self._pageable is None else self._pageable
        if self.is_input:
            return on.upload_call(self.address, host[: self.size_bytes])
        return on.download_call(host[: self.size_bytes], self.address)

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "mode": "input" if self.is_input else "output",
            "dtype": self.dtype,
            "shape": self.shape,
            "is_dynamic": self.is_dynamic,
            "format": self.format,
            "location": "host" if self.on_host else "device",
            "bytes": None if self.is_data_dependent else self.size_bytes,
        }


class Buffers:
    """Contexts that run in turn share these."""

    def __init__(self, loader: Loader, engine: Any, context: Any, profile: int, shapes: dict[str, list[int]]) -> None:
        self._loader = loader
        self._shapes = shapes
        self._allocators: dict[str, Any] = {}
        self._aliased: set[str] = set()
        self.all = [Buffer(loader, engine, name) for name in tensor_names(engine)]
        self.dynamic_inputs = [name for name in shapes if -1 in list(engine.get_tensor_shape(name))]
        shape_inputs = [buffer for buffer in self.all if buffer.is_input and engine.is_shape_inference_io(buffer.name)]
        try:
            for buffer in shape_inputs:
                self._fill_shape_input(engine, buffer)
            self._set_shapes(context, shape_inputs)
            self._check_shapes_agree(context)
            for buffer in sorted(self.all, key=lambda buffer: not buffer.is_input):
                if buffer not in shape_inputs:
                    self._allocate(engine, context, profile, buffer)
        except BaseException:
            self.free()
            raise
        self._filled_inputs = [buffer for buffer in self.all if buffer.is_input and buffer not in shape_inputs]

    @property
    def device_bytes(self) -> int:
        return sum(buffer.size_bytes for buffer in self.all if not buffer.on_host)

    def output_values(self) -> dict[str, Array]:
        """Copies of what was last downloaded."""
        return {
            each.name: input_values.from_bytes(each.host[: each.size_bytes], each.dtype, each.shape)
            for each in self.all
            if not each.is_input and each.name not in self._aliased
        }

    def fill_inputs(self, other_files: dict[str, str] | None = None, draw: int = 0) -> None:
        settings = self._loader.settings
        files = match_names(other_files or settings.input_files, list(self._shapes), "--loadInputs")
        for buffer in self._filled_inputs:
            name, size_bytes = buffer.name, buffer.size_bytes
            if name in files:
                is_linear = buffer.format == "LINEAR"
                data = input_values.file_bytes(files[name], name, buffer.dtype, buffer.shape, size_bytes, is_linear)
            else:
                scalars = size_bytes * 8 // input_values.size_bytes(buffer.dtype, 8)
                data = input_values.random_bytes(name, buffer.dtype, scalars, settings.seed + draw)
            buffer.host[:size_bytes] = data

    def upload_inputs(self) -> None:
        for upload in self.copy_calls(inputs=True, pageable=False):
            upload()
        self._loader.driver.synchronize()

    def bind(self, context: Any) -> None:
        self._set_shapes(context, [buffer for buffer in self.all if not buffer.is_data_dependent])
        for name, allocator in self._allocators.items():
            context.set_output_allocator(name, allocator)

    def copy_calls(self, inputs: bool, pageable: bool, on: Driver | None = None) -> list[Call]:
        return [
            buffer.copy_call(pageable, on or self._loader.driver)
            for buffer in self.all
            if buffer.is_input == inputs
            and not buffer.on_host
            and buffer.name not in self._aliased
            and (buffer.size_bytes or buffer.is_data_dependent)
        ]

    def free(self) -> None:
        for buffer in self.all:
            buffer.free()

    def _fill_shape_input(self, engine: Any, buffer: Buffer) -> None:
        values = np.array(self._shapes[buffer.name], input_values.NUMPY_TYPES[buffer.dtype])
        buffer.shape = list(engine.get_tensor_shape(buffer.name))
        buffer.allocate(values.nbytes)
        buffer.host[: values.nbytes] = input_values.as_bytes(values)

    def _set_shapes(self, context: Any, addressed: list[Buffer]) -> None:
        log = self._loader.log
        for name in self.dynamic_inputs:
            if not context.set_input_shape(name, self._shapes[name]):
                raise InputError(f"The shape {name}:{shape_text(self._shapes[name])} was refused.{log.reason()}")
        for buffer in addressed:
            if not context.set_tensor_address(buffer.name, buffer.address):
                raise GpuError(f"The tensor {buffer.name} could not be bound.{log.reason()}")

    def _check_shapes_agree(self, context: Any) -> None:
        try:
            context.infer_shapes()
        except RuntimeError as error:
            given = ", ".join(f"{name}:{shape_text(shape)}" for name, shape in self._shapes.items())
            raise InputError(
                f"The input shapes do not fit together ({given}). Name every input in --shapes."
                f"{self._loader.log.reason()}"
            ) from error

    def _allocate(self, engine: Any, context: Any, profile: int, buffer: Buffer) -> None:
        name = buffer.name
        buffer.shape = list(context.get_tensor_shape(name))
        # 8.5 takes no profile here.
        query = (name, profile) if profile and hasattr(engine, "num_aux_streams") else (name,)
        vector_dimension = engine.get_tensor_vectorized_dim(*query)
        if hasattr(self._loader.trt, "TensorFormat"):
            buffer.format = engine.get_tensor_format(*query).name
        elif vector_dimension >= 0 or not input_values.is_row_major(
            buffer.shape, list(context.get_tensor_strides(name))
        ):
            buffer.format = "not linear"  # the lean and dispatch runtimes cannot name it
        if min(buffer.shape, default=0) < 0:
            buffer.is_data_dependent = True
            self._allocators[name] = self._output_allocator(buffer)
            return
        alias = getattr(engine, "get_aliased_input_tensor", lambda _name: None)(name) if not buffer.is_input else None
        if alias:
            source = next(other for other in self.all if other.name == alias)
            buffer.address, buffer.size_bytes = source.address, source.size_bytes
            self._aliased.add(name)
            return
        scalars = input_values.scalar_count(
            buffer.shape,
            [] if buffer.format == "LINEAR" else list(context.get_tensor_strides(name)),
            vector_dimension,
            engine.get_tensor_components_per_element(*query),
        )
        buffer.allocate(input_values.size_bytes(buffer.dtype, scalars))

    def _output_allocator(self, buffer: Buffer) -> Any:
        def reallocate(_self: Any, _name: str, _memory: int, size_bytes: int, _alignment: int, _stream: int = 0) -> int:
            if size_bytes > buffer.host.size or not buffer.address:
                try:
                    buffer.allocate(size_bytes)
                except GpuError:
                    return 0  # TensorRT swallows exceptions here, and fails the enqueue on a null address
            return buffer.address

        def notify_shape(_self: Any, _name: str, shape: Any) -> None:
            buffer.size_bytes = min(input_values.size_bytes(buffer.dtype, math.prod(shape)), buffer.host.size)

        return subclass(
            self._loader.trt.IOutputAllocator,
            reallocate_output=reallocate,
            reallocate_output_async=reallocate,
            notify_shape=notify_shape,
        )
