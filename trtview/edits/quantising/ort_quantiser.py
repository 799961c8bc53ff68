"""A script that runs ONNX Runtime's quantiser on the job in a JSON file.

It has a process of its own, as the quantiser prints, cannot be stopped, and holds every tensor of one set of inputs.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from onnxruntime import quantization

_PERCENTILE = 99.999  # of a tensor's magnitudes. The few above it are clipped, for finer steps below


class _Inputs:
    """Feeds the sets of inputs, within the range that the quantiser last asked for."""

    def __init__(self, input_sets: list[dict[str, str]], types: dict[str, str]) -> None:
        self._input_sets = input_sets
        self._types = types
        self._due = iter(input_sets)

    def __len__(self) -> int:
        return len(self._input_sets)

    def set_range(self, start_index: int, end_index: int) -> None:
        self._due = iter(self._input_sets[start_index:end_index])

    def get_next(self) -> dict[str, Any] | None:
        files = next(self._due, None)
        if files is None:
            return None
        return {name: np.load(files[name]).astype(dtype) for name, dtype in self._types.items()}


def quantise(job: dict[str, Any]) -> None:
    quantization.quantize_static(
        job["source"],
        job["target"],
        _Inputs(job["input_sets"], job["input_types"]),
        op_types_to_quantize=job["operators"],
        nodes_to_quantize=job["nodes"],
        per_channel=True,
        calibrate_method=quantization.CalibrationMethod.Percentile,
        use_external_data_format=job["is_large"],
        extra_options={
            # TensorRT takes only zero points of 0, weights that it rounds itself, and biases in floating point.
            "ActivationSymmetric": True,
            "WeightSymmetric": True,
            "AddQDQPairToWeight": True,
            "QuantizeBias": False,
            "OpTypesToExcludeOutputQuantization": job["operators"],
            "ForceQuantizeNoInputCheck": True,
            "CalibPercentile": _PERCENTILE,
            "CalibStridedMinMax": 1,  # one set of inputs in memory at a time
        },
    )


if __name__ == "__main__":
    quantise(json.loads(Path(sys.argv[1]).read_bytes()))
