"""Stands in for the lean runtime, where DOUBLE_HAS_LEAN is set. It has no builder, inspector or tensor formats."""

import os

import tensorrt
from tensorrt import ILogger, IOutputAllocator, IProfiler, ProfilingVerbosity, Runtime, TensorIOMode, __version__  # noqa: F401

if not os.environ.get("DOUBLE_HAS_LEAN"):
    raise ModuleNotFoundError(name=__name__)

del tensorrt.Engine.create_engine_inspector, tensorrt.Engine.get_tensor_format
