"""Describes a loaded engine to the viewer: the GPU, the runtime, the tensors and the method."""

from __future__ import annotations

import dataclasses
import os

from trtview.model.build import precisions_of_flags
from trtview.model.device import DeviceFacts
from trtview.model.environment import MethodFacts, elements_of
from trtview.model.memory import MemoryFacts
from trtview.protocol.messages import EngineLoaded
from trtview.protocol.settings import MethodSettings, Settings
from trtview.worker.cuda.telemetry import Monitor, monitor_details
from trtview.worker.measure.loaded_engine import LoadedEngine
from trtview.worker.tensorrt.loader import Loader
from trtview.worker.tensorrt.runtime_module import is_rtx, version_name


def describe(
    loader: Loader, model: LoadedEngine, settings: Settings, monitor: Monitor | None, uses_graph: bool
) -> EngineLoaded:
    version = loader.trt.__version__
    if is_rtx(loader.trt):
        version = f"RTX {version}"
    uses_dla = None  # unknown, as an engine's file may choose a DLA too
    if settings.engine.dla_core is not None:
        uses_dla = True
    method = _method_facts(settings.method, uses_graph, has_real_inputs=bool(settings.engine.input_files))
    return EngineLoaded(
        gpu=loader.driver.device.name,
        tensorrt=version,
        shape_sets=model.shape_sets,
        memory_bytes=model.memory_bytes,
        tensors=[buffer.describe() for buffer in model.buffers[0].all],
        details={**_details(loader, model), **monitor_details(monitor)},
        method=dict(method),
        device=_device_facts(loader, monitor),
        precisions=sorted(precisions_of_flags(set(settings.build.switches))),
        is_prebuilt=settings.engine.label is None,
        uses_dla=uses_dla,
        aux_streams=_aux_streams(model),
        memory=MemoryFacts(
            weights=_weight_bytes(loader, model),
            process=monitor.own_bytes() if monitor else None,
            largest_input_ratio=_largest_input_ratio(model),
        ),
    )


def _weight_bytes(loader: Loader, model: LoadedEngine) -> int | None:
    if not hasattr(model.engine, "get_engine_stat"):  # TensorRT has it from 10.14
        return None
    return max(int(model.engine.get_engine_stat(loader.trt.EngineStat.TOTAL_WEIGHTS_SIZE)), 0) or None


def _largest_input_ratio(model: LoadedEngine) -> float | None:
    most_run = max(map(elements_of, model.shape_sets))
    return elements_of(model.profile_range().high) / most_run if most_run else None


def _aux_streams(model: LoadedEngine) -> int:
    return int(getattr(model.engine, "num_aux_streams", 0))  # TensorRT has them from 8.6


def _method_facts(settings: MethodSettings, uses_graph: bool, has_real_inputs: bool) -> MethodFacts:
    inputs = "real" if has_real_inputs else "random"
    facts = MethodFacts(
        pinned=not settings.pageable,
        cuda_graph=uses_graph,
        spin_wait=settings.spin_wait,
        transfers=settings.transfers,
        inputs=inputs,
        in_flight=settings.in_flight,
        idle_ms=settings.idle_ms,
        rate_hz=settings.rate_hz,
    )
    if settings.streams > 1:
        facts["streams"] = settings.streams
        facts["threads"] = settings.threads
    return facts


def _details(loader: Loader, model: LoadedEngine) -> dict[str, str]:
    device = loader.driver.device
    return {
        "Runtime": version_name(loader.trt),
        "CUDA": f"{device.driver_cuda_text} driver, via {loader.driver.name}",
        "Compute capability": str(device.facts.compute_capability),
        "Optimisation profile": f"{model.profile} of {model.engine.num_optimization_profiles}, numbered from 0",
        "Auxiliary streams": str(_aux_streams(model)),
        "Module loading": os.environ.get("CUDA_MODULE_LOADING", "the driver's default"),
    }


def _device_facts(loader: Loader, monitor: Monitor | None) -> DeviceFacts:
    """Returns what CUDA, the monitor and the user say of the GPU."""
    facts = loader.driver.device.facts
    if monitor:
        facts = facts.completed_by(monitor.facts())
    return dataclasses.replace(
        facts, stated_tflops=loader.settings.stated_tflops, stated_gbps=loader.settings.stated_gbps
    )
