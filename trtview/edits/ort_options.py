"""The options that every session of ONNX Runtime starts from."""

from __future__ import annotations

from typing import Any

_ONLY_FATAL = 4  # of ONNX Runtime's log levels


def quiet_options() -> Any:
    """Returns options that log nothing, and silences the library's own log, which would write across the screen."""
    import onnxruntime  # a model can be edited without it

    onnxruntime.set_default_logger_severity(_ONLY_FATAL)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _ONLY_FATAL
    return options
