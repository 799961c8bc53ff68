"""Turns TensorRT's log of a failed load into a cause and a next step."""

from __future__ import annotations

import re
from typing import Any

from trtview.model.errors import GpuError, OutOfMemoryError
from trtview.model.plan import PlanHeader
from trtview.worker.cuda.driver import Device
from trtview.worker.tensorrt.runtime_module import is_rtx, version_name

_PLUGIN_NAME = re.compile(r"(?:could not find plugin|cannot find plugin):? *([^\s,]+)", re.IGNORECASE)


def is_out_of_memory(log: str) -> bool:
    return bool(re.search(r"out of memory|OutOfMemory|could not be allocated", log, re.IGNORECASE))


def explain_load_failure(errors: list[str], header: PlanHeader | None, trt: Any, device: Device) -> GpuError:
    log, loaded = "\n".join(errors), version_name(trt)
    said = f" TensorRT said: {errors[0][:500]}" if errors else ""
    here = f"{device.name} (compute capability {device.facts.compute_capability})"
    built_by = header.built_by if header else "an unknown TensorRT"

    if is_out_of_memory(log):
        return OutOfMemoryError(f"out of GPU memory on {here}. Stop other programs on it (see nvidia-smi).")
    if re.search(r"host ?code", log, re.IGNORECASE):
        return GpuError(
            "the plan embeds host code, which would run in this process with your rights. "
            "If you trust its source, add --versionCompatible."
        )
    if re.search(r"IPluginCreator not found|find plugin|plugin creator", log, re.IGNORECASE):
        named = _PLUGIN_NAME.search(log)
        plugin = f"the plugin {named[1]}" if named else "a plugin"
        return GpuError(
            f"the plan needs {plugin}, which is not loaded. Name its library with "
            f"--staticPlugins=LIB.so.{'' if named else said}"
        )
    if re.search(r"incompatible device|compute capabilit|not compatible with (this|the current) (GPU|device)", log):
        built_for = re.search(r"(?:got compute|capabilities are:) +(\d[\d., ]*\d)", log)
        target = f"compute capability {built_for[1]}" if built_for else "another GPU"
        return GpuError(
            f"the plan was built for {target}, and this GPU is {here}. Rebuild it here: trtview model.onnx."
            f"{'' if built_for else said}"
        )
    if "Platform specific tag" in log:
        return GpuError("the plan was built on another operating system or CPU architecture. Rebuild it here.")
    if header is None:
        return GpuError(f"this is not a TensorRT plan that {loaded} can read.{said}")
    if not _is_same_release(header, trt) or re.search(r"Version tag|not compatible with this version", log):
        return GpuError(
            f"the plan was built by {built_by}, and this is {loaded}. A plan loads only in the version that built it: "
            "rebuild it here, or name a Python that has that version with --python."
        )
    return GpuError(f"{loaded} could not load the plan, which may be damaged. Build it again.{said}")


def _is_same_release(header: PlanHeader, trt: Any) -> bool:
    wanted = list(map(str, header.release))
    return bool(wanted) and header.is_rtx == is_rtx(trt) and trt.__version__.split(".")[: len(wanted)] == wanted
