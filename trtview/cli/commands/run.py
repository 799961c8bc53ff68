"""`trtview run -- COMMAND`: every TensorRT engine inside the user's own program."""

from __future__ import annotations

import argparse
import os
from typing import NamedTuple

from trtview.cli import feeds, options, program_options, watched_program
from trtview.cli.commits import add_commit_option, chosen_commit
from trtview.cli.interface import is_interactive
from trtview.cli.option_values import positive
from trtview.cli.parser import Parser
from trtview.programs.launch.library_variables import Hooks
from trtview.programs.launch.program import Program
from trtview.programs.runs.window_schedule import Tracing

_DESCRIPTION = """\
Runs a program, and shows every TensorRT engine in it and in its child processes. The program needs no change.
An engine, ONNX or layer file before the -- adds layer types, operations and FLOPs to the engine that it matches.
With no terminal, or --headless, the program keeps its streams, signals and exit status."""
_EXAMPLE = "model.onnx --record app.trtview -- python serve.py"
_FLAGS_THAT_NEED_NO_PROGRAM = {"-h", "--help", "--help-all", "--version"}
_STANDARD_STREAMS = (0, 1, 2)
_USUAL_FLAGS = """
    --headless --record --duration --cupti --no-kernels --ranges-only --python --format --json -o --full --top
    --filter
"""


class _CommandLine(NamedTuple):
    """What stands before the `--`, and what stands after it."""

    chosen: argparse.Namespace
    command: list[str]


def build_parser() -> Parser:
    parser = Parser("run", "[FILE...] [options] -- COMMAND...", _DESCRIPTION, _EXAMPLE)
    parser.usual_flags = _USUAL_FLAGS.split()
    add = program_options.add_watching_options(parser).add_argument
    add("--record", metavar="FILE", help="write a recording as the program runs")
    add("--duration", type=positive, metavar="S", help="stop the program and its children after S seconds")
    add("--ranges-only", action="store_true", help="see only NVTX's ranges, and leave the CUDA driver alone")
    add_commit_option(parser)
    options.add_viewer_options(parser)
    options.add_common_options(parser)
    options.add_report_options(parser)
    return parser


def run(arguments: list[str]) -> int:
    chosen, command = _parse(arguments)
    is_headless = chosen.headless or not is_interactive(chosen)
    outputs = [chosen.output, chosen.record]
    watching = program_options.watching(chosen, outputs, _files_named_in(command), unless_asked=Tracing.AS_NEEDED)
    watching.commit = chosen_commit(chosen)
    redirected = [stream for stream in _STANDARD_STREAMS if not os.isatty(stream)]
    program = Program(command, _hooks(chosen), is_headless, redirected)
    recorder = feeds.recorder_for(program.name, chosen, autosaves=not is_headless, holds_many_runs=True)
    if is_headless:
        return watched_program.run_headless(program, watching, recorder, chosen)
    return watched_program.run_in_the_interface(program, watching, recorder, chosen)


def _parse(arguments: list[str]) -> _CommandLine:
    parser = build_parser()
    split = arguments.index("--") if "--" in arguments else len(arguments)
    command = arguments[split + 1 :]
    if not command and _FLAGS_THAT_NEED_NO_PROGRAM.isdisjoint(arguments):
        parser.error("put the program after --, as in `trtview run -- python serve.py`")
    chosen = parser.parse(arguments[:split])
    options.tree_options(chosen)  # refuses a bad --filter before the program starts
    return _CommandLine(chosen, command)


def _files_named_in(command: list[str]) -> list[str]:
    """Returns the files among a program's arguments, bare or as in `--input=FILE`. It may read any of them."""
    values = [argument.partition("=")[2] for argument in command]
    return [path for path in (*command, *values) if os.path.isfile(path)]


def _hooks(chosen: argparse.Namespace) -> Hooks:
    if chosen.ranges_only:
        return Hooks.RANGES
    return Hooks.CUPTI if chosen.cupti else Hooks.CALLS
