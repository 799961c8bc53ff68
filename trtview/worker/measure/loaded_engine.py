"""An engine, its buffers and its contexts: everything that holds GPU memory."""

from __future__ import annotations

import gc
from typing import NamedTuple

from trtview.model.errors import GpuError
from trtview.protocol.settings import Shapes
from trtview.worker.cuda.driver import available_bytes, host_available_bytes
from trtview.worker.cuda.nvtx_ranges import Ranges
from trtview.worker.measure.timed_inference import TimedContext
from trtview.worker.tensorrt.buffers import Buffers
from trtview.worker.tensorrt.loader import Loader, StartupClock, activation_bytes
from trtview.worker.tensorrt.runtime_module import is_before_10
from trtview.worker.tensorrt.shapes import choose_shapes, input_limits

_PROCESS_OVERHEAD_BYTES = 1 << 30  # a CUDA context with TensorRT's libraries loaded
_HOST_BYTES_PER_GPU_BYTE = 2


class ShapeRange(NamedTuple):
    """The smallest and the largest shapes that a profile allows."""

    low: Shapes
    high: Shapes


class LoadedEngine:
    """An engine with one context, and filled buffers for each set of shapes."""

    def __init__(self, loader: Loader, clock: StartupClock, ranges: Ranges, transfers: bool) -> None:
        self._loader = loader
        self._ranges = ranges
        self._transfers = transfers
        with clock.phase("read"):
            plan = loader.read_plan()
        with clock.phase("deserialize"):
            self.engine = loader.deserialize(plan)
        if loader.settings.shares_kernels:
            loader.runtime_cache.share()
        else:
            loader.runtime_cache.name_after(plan)
        del plan
        self._refuse_an_implicit_batch()
        self.profile, self.shape_sets = choose_shapes(self.engine, loader.settings)
        with clock.phase("context"):
            context = loader.create_context(self.engine, self.profile)
        loader.runtime_cache.save(clock.phases_ms["context"])
        with clock.phase("allocate"):
            self.buffers = [Buffers(loader, self.engine, context, self.profile, shapes) for shapes in self.shape_sets]
        for buffers in self.buffers:
            buffers.fill_inputs()
        self.timed_context = TimedContext(loader, self.engine, context, self.buffers, ranges, transfers)
        self.memory_bytes = {
            "plan": loader.plan_bytes,
            "activations": activation_bytes(self.engine),
            "io": sum(buffers.device_bytes for buffers in self.buffers),
        }
        if not transfers:
            self.upload_inputs()

    def _refuse_an_implicit_batch(self) -> None:
        if is_before_10(self._loader.trt) and self.engine.has_implicit_batch_dimension:
            raise GpuError(
                f"{self._loader.label}: this engine has an implicit batch dimension, which TensorRT's current API "
                "cannot run. "
                "Rebuild it from ONNX, or run trtexec with --exportProfile and --exportTimes and open those files."
            )

    def profile_range(self) -> ShapeRange:
        limits = {name: input_limits(self.engine, name, self.profile) for name in self.shape_sets[0]}
        return ShapeRange(
            low={name: each.low for name, each in limits.items()},
            high={name: each.high for name, each in limits.items()},
        )

    def add_shapes(self, shapes: Shapes) -> None:
        """Gives one more set of shapes its buffers. Where it raises, all is as it was."""
        timed_context = self.timed_context
        self._loader.driver.synchronize()
        timed_context.free_graph()
        try:
            buffers = Buffers(self._loader, self.engine, timed_context.context, self.profile, shapes)
        finally:
            self.buffers[timed_context.shape].bind(timed_context.context)
        buffers.fill_inputs()
        if not self._transfers:
            buffers.upload_inputs()
        self.buffers.append(buffers)
        self.shape_sets.append(shapes)

    def upload_inputs(self) -> None:
        for buffers in self.buffers:
            buffers.upload_inputs()

    def second_context(self) -> TimedContext:
        """Returns a new context that shares the first one's buffers."""
        engine = self._loader.engine_for_second_context(self.engine)
        context = self._loader.create_context(engine, self.profile)
        return TimedContext(self._loader, engine, context, self.buffers, self._ranges, self._transfers)

    @property
    def spare_copies(self) -> int:
        """How many more processes like this one fit."""
        process_bytes = sum(self.memory_bytes.values()) + _PROCESS_OVERHEAD_BYTES
        on_the_gpu = available_bytes(self._loader.driver) // process_bytes
        on_the_host = host_available_bytes() // (_HOST_BYTES_PER_GPU_BYTE * process_bytes)
        return min(on_the_gpu, on_the_host)

    def has_room(self, copies: int) -> bool:
        """Returns whether that many more copies fit, one of them in a process of its own."""
        needed_bytes = copies * sum(self.memory_bytes.values()) + _PROCESS_OVERHEAD_BYTES
        return available_bytes(self._loader.driver) > needed_bytes

    def layer_info_json(self) -> str | None:
        """Returns what the inspector says of the layers, or None where the runtime has no inspector."""
        if not hasattr(self._loader.trt, "EngineInspector"):  # the lean and dispatch runtimes
            return None
        inspector = self.engine.create_engine_inspector()
        inspector.execution_context = self.timed_context.context
        return str(inspector.get_engine_information(self._loader.trt.LayerInformationFormat.JSON))

    def give_up_context(self) -> None:
        """Frees the context and the buffers, and keeps the engine."""
        self._loader.driver.synchronize()
        del self.timed_context
        gc.collect()  # the context goes before the engine that made it
        for buffers in self.buffers:
            buffers.free()

    def unload(self) -> None:
        self.give_up_context()
        self._loader.runtime_cache.forget()
        del self.engine
        gc.collect()
