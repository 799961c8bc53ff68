"""Whether a snippet's language fits the user's model or program."""

from __future__ import annotations

import re
from pathlib import PurePath
from typing import NamedTuple

from trtview.analysis.run_analysis import RunAnalysis

# The names that PyTorch's exporters and Torch-TensorRT give, and those of a module's parameters.
_PYTORCH_NAME = re.compile(
    r"(?:^|[ (\[])(?:/\S*\b[A-Z]\w+|node_\w+|(?:Conv|MatMul|Gemm|Relu)_\d+)|onnx::|aten_ops\.|\w\.(?:weight|bias)\b"
)
_NAMES_READ = 200
_LONGEST_NAME = 300


class ProgramSnippet(NamedTuple):
    """One change to a program, in each language."""

    pytorch: str
    cpp: str


def for_pytorch_model(analysis: RunAnalysis, code: str) -> str:
    """Returns the code, or nothing where the layers' names do not show that the model came from PyTorch."""
    for layer in analysis.run.layers[:_NAMES_READ]:
        names = [layer.name, *layer.onnx_names[:1]]
        if any(_PYTORCH_NAME.search(name[:_LONGEST_NAME]) for name in names):
            return code
    return ""


def for_program(analysis: RunAnalysis, snippet: ProgramSnippet) -> str:
    """Returns the code in Python where the engine was seen to run from that, and otherwise in C++."""
    program = analysis.run.program
    if not program:
        return ""
    names = [PurePath(word).name for word in program.command[:2]]
    if any(name.startswith("python") or name.endswith(".py") for name in names):
        return f"# with PyTorch\n{snippet.pytorch}"
    return f"// in C++\n{snippet.cpp}"
