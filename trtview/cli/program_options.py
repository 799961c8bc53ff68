"""The options of the commands that watch a program, and the files that describe its engines."""

from __future__ import annotations

import argparse
import os

from trtview.cli import feeds, inputs
from trtview.cli.engine_jobs import describing_job
from trtview.cli.outputs import clear_outputs
from trtview.cli.parser import Parser
from trtview.formats.onnx_graph import read_onnx
from trtview.model.errors import UsageError, naming_file
from trtview.opening.paths import Opened, open_paths
from trtview.programs.descriptions import Description
from trtview.programs.runs.window_schedule import Tracing
from trtview.programs.watcher import Watching


def add_watching_options(parser: Parser) -> argparse._ArgumentGroup:
    """Adds the describing files and the options, and returns their group."""
    parser.add_argument("paths", nargs="*", metavar="FILE", help="an engine, an ONNX model or layer information")
    group = parser.add_argument_group("watching")
    add = group.add_argument
    add("--headless", action="store_true", help="show no interface, and report at the end")
    add("--keep-arguments", action="store_true", help="keep all the program's arguments in recordings and reports")
    add(
        "--cupti", action="store_true", help="trace all kernels with CUPTI, which slows launches until the program ends"
    )
    add("--no-kernels", action="store_true", help="watch copies and waits, but time no kernels")
    add("--no-telemetry", action="store_true", help="do not read clocks and power")
    add("--python", metavar="EXE", help="the interpreter whose TensorRT reads a named engine")
    return group


def watching(chosen: argparse.Namespace, outputs: list[str | None], used: list[str], unless_asked: Tracing) -> Watching:
    """Opens the describing files, and clears the outputs. `used` are further files that no output may replace."""
    flag = _flag_against_kernels(chosen)
    if flag and chosen.cupti:
        raise UsageError(f"--cupti and {flag} cannot go together.")
    with inputs.clearing_if_unreadable(outputs, chosen.paths, chosen, used):
        opened_files = [open_paths([path]) for path in chosen.paths]
    clear_outputs(outputs, [*used, *(file for opened in opened_files for file in opened.files)], chosen.force)

    descriptions = []
    for opened in opened_files:
        descriptions += _descriptions(opened, chosen.python)
    tracing = Tracing.CUPTI if chosen.cupti else unless_asked
    if flag:
        tracing = Tracing.NONE
    return Watching(descriptions, tracing, flag, not chosen.no_telemetry, chosen.keep_arguments)


def _flag_against_kernels(chosen: argparse.Namespace) -> str | None:
    if getattr(chosen, "ranges_only", False):
        return "--ranges-only"
    if chosen.no_kernels:
        return "--no-kernels"
    return None


def _descriptions(opened: Opened, python: str | None) -> list[Description]:
    """Returns what a file says of the engines that the program may have. An engine is loaded for that."""
    descriptions = []
    for described in opened.runs:
        if not described.layers:
            raise UsageError(f"{described.name} has no layers. Name an engine, an ONNX model or layer information.")
        descriptions.append(Description.of_run(described))
    if not opened.runs and not opened.engines:  # else the models describe those
        descriptions += map(_description_of_model, opened.models)
    if opened.archives:
        raise UsageError(f"{opened.archives[0]}: an archive cannot describe a program's engines. Leave it out.")
    for path in opened.engines:
        session = feeds.measure(describing_job(path, python))
        descriptions.append(Description.of_run(session.run))
    return descriptions


def _description_of_model(path: str) -> Description:
    with naming_file(path):
        return Description(os.path.basename(path), graph=read_onnx(path).graph)
