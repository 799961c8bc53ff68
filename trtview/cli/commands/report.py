"""`trtview report`: prints the result."""

from __future__ import annotations

from trtview.cli import gating, options
from trtview.cli.engine_options import add_engine_options
from trtview.cli.inputs import named_paths
from trtview.cli.parser import Parser
from trtview.cli.reporting import print_report

_DESCRIPTION = "Prints results. An engine or ONNX model is measured first."
_USUAL_FLAGS = """
    --format --json -o --full --top --expand --group --sort --filter --run --table --from --to --fp16 --shapes
    --useCudaGraph --duration --fail-above --python --force
"""


def build_parser() -> Parser:
    parser = Parser("report", "PATH... [options]", _DESCRIPTION, "run.trtview -o report.html")
    parser.usual_flags = _USUAL_FLAGS.split()
    options.add_input_options(parser)
    options.add_common_options(parser)
    options.add_capture_options(parser)
    options.add_peak_options(parser)
    options.add_report_options(parser)
    gating.add_budget_options(parser)
    add_engine_options(parser)
    return parser


def run(arguments: list[str]) -> int:
    chosen = build_parser().parse(arguments)
    return print_report(named_paths(chosen), chosen)
