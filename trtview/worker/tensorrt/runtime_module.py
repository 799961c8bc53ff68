"""Finds the user's TensorRT and collects what it logs."""

from __future__ import annotations

import importlib
import sys
from typing import Any

from trtview.model.errors import GpuError
from trtview.model.plan import PlanHeader
from trtview.worker.cuda.driver import NO_DRIVER, Device, has_nvidia_driver

RUNTIMES = ("tensorrt", "tensorrt_rtx", "tensorrt_lean", "tensorrt_dispatch")
_SEVERITIES = ("fatal", "error", "warning", "info")
_MAX_DISTINCT_MESSAGES = 2000


def version_name(trt: Any) -> str:
    return f"{'TensorRT-RTX' if is_rtx(trt) else 'TensorRT'} {trt.__version__}"


def is_rtx(trt: Any) -> bool:
    return "rtx" in trt.__name__


def is_before_10(trt: Any) -> bool:
    return not is_rtx(trt) and int(trt.__version__.split(".")[0]) < 10


def import_tensorrt(choice: str | None, header: PlanHeader | None = None) -> Any:
    wants_rtx = bool(header and header.is_rtx)
    broken = []
    for name in [choice] if choice else sorted(RUNTIMES, key=lambda name: wants_rtx and "rtx" not in name):
        try:
            trt = importlib.import_module(name)
        except (ImportError, OSError) as error:
            if getattr(error, "name", None) != name:
                broken.append(f" {name} is installed but does not load: {error}.")
            continue
        if not hasattr(trt, "TensorIOMode"):
            raise GpuError(
                f"{name} {getattr(trt, '__version__', '')} is too old: running an engine needs TensorRT 8.5 or newer. "
                "Run trtexec with --exportProfile and --exportTimes, and open those files."
            )
        return trt
    built_by = f" This plan was built by {header.built_by}, and loads only in that version." if header else ""
    no_driver = "" if has_nvidia_driver() else f" {NO_DRIVER}"
    raise GpuError(
        f"No {choice or 'TensorRT'} in {sys.executable}.{''.join(broken)}{built_by} "
        f"Install it, or name a Python that has it with --python.{no_driver}"
    )


class TensorrtLog:
    """TensorRT gives the reason for a failure only to its logger, and repeats an error on every call."""

    def __init__(self, trt: Any) -> None:
        self._unsent: dict[tuple[str, str], int] = {}
        self._errors: dict[str, None] = {}

        def log(_logger: Any, severity: Any, text: str) -> None:
            self._add(int(severity), text.strip())

        self.logger = subclass(trt.ILogger, log=log)

    def _add(self, level: int, text: str) -> None:
        if level >= len(_SEVERITIES):
            return
        key = (_SEVERITIES[level], text)
        if key in self._unsent or len(self._unsent) < _MAX_DISTINCT_MESSAGES:
            self._unsent[key] = self._unsent.get(key, 0) + 1
        if level <= 1 and len(self._errors) < _MAX_DISTINCT_MESSAGES:
            self._errors[text] = None

    def take_lines(self) -> list[tuple[str, str, int]]:
        unsent, self._unsent = self._unsent, {}
        return [(*key, count) for key, count in unsent.items()]

    def take_errors(self) -> list[str]:
        errors, self._errors = self._errors, {}
        return list(errors)

    def excuse_errors(self) -> None:
        """The errors so far came from an attempt that was allowed to fail, and say nothing of the run."""
        excused = set(self.take_errors())
        self._unsent = {
            ("info" if text in excused else severity, text): count for (severity, text), count in self._unsent.items()
        }

    def reason(self) -> str:
        errors = self.take_errors()
        return f" TensorRT said: {errors[0][:600]}" if errors else ""


def create(kind: Any, log: TensorrtLog, device: Device) -> Any:
    """A runtime or a builder. Where TensorRT returns null, pybind raises TypeError."""
    try:
        return kind(log.logger)
    except TypeError as error:
        major = device.driver_cuda // 1000
        fix = "A Jetson needs JetPack's own TensorRT" if device.facts.is_integrated else f"Install tensorrt-cu{major}"
        raise GpuError(
            f"TensorRT could not start, which is usual where it is built for another CUDA than this driver's {major}. "
            f"{fix}.{log.reason()}"
        ) from error


def subclass(interface: Any, **methods: Any) -> Any:
    """An instance of one of TensorRT's callback interfaces, which exist only once it is imported."""
    return type(f"Trtview{interface.__name__}", (interface,), methods)()
