"""The environment that loads the library into a program."""

from __future__ import annotations

import os
from enum import Enum, auto
from pathlib import Path

from trtview.inject.library import LIBRARY_NAME, libraries
from trtview.inject.stand_in_folder import find_driver, stand_in_folder
from trtview.model.errors import InputError
from trtview.trace.cupti import find_library, other_tool_in
from trtview.worker.cuda.driver import driver_cuda_version

NVTX_VARIABLE = "NVTX_INJECTION64_PATH"
SEARCH_VARIABLE = "LD_LIBRARY_PATH"
_CUDA_VARIABLE = "CUDA_INJECTION64_PATH"


class Hooks(Enum):
    """How much of a program the library takes hold of."""

    RANGES = auto()
    CALLS = auto()  # too, through the stand-in for the driver
    CUPTI = auto()  # too, from the start


def library_variables(hooks: Hooks, search_path: str | None = None) -> dict[str, str]:
    """Returns what to add to this environment. With no driver to stand in for, only ranges are hooked."""
    _refuse_another_tool()
    built = libraries()
    driver = None if hooks is Hooks.RANGES else find_driver()
    folder = stand_in_folder(built, driver) if driver else None
    if folder is None:
        return {NVTX_VARIABLE: str(built.library)}
    variables = {NVTX_VARIABLE: str(folder / LIBRARY_NAME), SEARCH_VARIABLE: _searching_first(folder, search_path)}
    if hooks is Hooks.CUPTI:
        variables[_CUDA_VARIABLE] = variables[NVTX_VARIABLE]
    if cupti := find_library(driver_cuda_version()):
        variables["TRTVIEW_CUPTI"] = cupti
    return variables


def _searching_first(folder: Path, search_path: str | None) -> str:
    if search_path is None:
        search_path = os.environ.get(SEARCH_VARIABLE)
    if not search_path:
        return str(folder)  # an empty entry after it would mean the current folder
    others = [entry for entry in search_path.split(":") if entry != str(folder)]
    return ":".join([str(folder), *others])


def _refuse_another_tool() -> None:
    for name in (NVTX_VARIABLE, _CUDA_VARIABLE):
        if other_tool := other_tool_in(name):
            raise InputError(
                f"{name} is set to {other_tool}, as it is under Nsight. A program takes one such tool: "
                "run trtview outside the other, or unset it."
            )
