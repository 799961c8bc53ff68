"""`trtview demo`: a small built-in model live, or a real recording where that cannot run."""

from __future__ import annotations

from trtview.cli import options
from trtview.cli.demonstration import show_demo
from trtview.cli.parser import Parser

_DESCRIPTION = (
    "Runs a small built-in model where there is a GPU and TensorRT. Otherwise, or with --replay, replays a "
    "real recording."
)
_USUAL_FLAGS = "--replay --record --json -o --full --theme --ascii --python"


def build_parser() -> Parser:
    parser = Parser("demo", "[options]", _DESCRIPTION, "--replay -o demo.html")
    parser.usual_flags = _USUAL_FLAGS.split()
    options.add_view_options(parser)
    parser.set_defaults(run=None)  # there is one model, and so no --run
    return parser


def run(arguments: list[str]) -> int:
    return show_demo(build_parser().parse(arguments))
