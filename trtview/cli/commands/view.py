"""`trtview PATH...`: the interface, or the report where there is no terminal."""

from __future__ import annotations

import argparse
import os
from functools import partial

from trtview.cli import earlier_results, gating, options
from trtview.cli.inputs import named_paths
from trtview.cli.interface import app_for, is_interactive
from trtview.cli.parser import Parser
from trtview.cli.reporting import print_report
from trtview.cli.viewing import view
from trtview.model.errors import InputError
from trtview.opening.nearby_files import offers_here
from trtview.wording.escaping import printable

_DESCRIPTION = """\
A terminal profiler for NVIDIA TensorRT. An engine or ONNX model runs live; anything else opens in the viewer.

other commands, each with its own --help:
  trtview report PATH...   write text, HTML, JSON, CSV, Markdown or a trace
  trtview record ENGINE    measure an engine, and save a recording
  trtview diff A B         say why one build is slower than another
  trtview check MODEL.onnx find the node behind wrong outputs, and fix it
  trtview run -- COMMAND   profile the engines inside your own program
  trtview attach [PID]     profile a program that is already running
  trtview env              print the variables that attach needs
  trtview tune MODEL.onnx  try optimisations, and save the fastest engine
  trtview capacity ENGINE  find the highest throughput within a latency budget
  trtview demo             look around, with or without a GPU
  trtview doctor           check what is installed
  trtview completion       print the shell's completion script"""
_USUAL_FLAGS = """
    --fp16 --shapes --loadInputs --useCudaGraph --duration --idle-sweep --python --record --run --json -o --full
    --top --filter
"""


def build_parser() -> Parser:
    parser = Parser("", "PATH... [options]", _DESCRIPTION, "model.onnx --fp16 --shapes=input:8x3x224x224")
    parser.usual_flags = _USUAL_FLAGS.split()
    options.add_input_options(parser)
    options.add_capture_options(parser)
    options.add_view_options(parser)
    gating.add_budget_options(parser)
    return parser


def run(arguments: list[str]) -> int:
    chosen = build_parser().parse(arguments)
    if gating.has_budget(chosen):
        return print_report(named_paths(chosen), chosen)
    if is_interactive(chosen) and not chosen.paths and not chosen.loadEngine:
        return _offer_files(chosen)
    return view(named_paths(chosen), chosen)


def _offer_files(chosen: argparse.Namespace) -> int:
    """Lets the user pick a file here, again and again until one opens."""
    from trtview.cli.demonstration import show_demo
    from trtview.tui.screens.files import DEMO, FilesScreen

    problem = ""
    while True:
        picker = app_for(chosen, partial(FilesScreen, offers_here(), problem))
        status = picker.show()
        picked = picker.return_value
        if not picked:
            return status
        if picked == DEMO:
            return show_demo(chosen)
        try:
            with earlier_results.kept_on_a_mistake():
                return view([os.path.join(".", picked)], chosen)
        except InputError as error:
            problem = printable(str(error))
