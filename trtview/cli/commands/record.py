"""`trtview record`: measures with no interface, into a recording."""

from __future__ import annotations

from trtview.cli import console, exports, feeds, inputs, options
from trtview.cli.engine_jobs import make_job
from trtview.cli.engine_options import add_engine_options
from trtview.cli.outputs import STANDARD_STREAM
from trtview.cli.parser import Parser
from trtview.collect.recorder import Recorder, dated_name
from trtview.model.errors import InputError, UsageError
from trtview.model.run import Run
from trtview.wording.quantities import counted, duration_text

_DESCRIPTION = "Measures an engine into a recording that opens anywhere."
_EXAMPLE = "model.engine -o run.trtview --cold-starts 5"
_USUAL_FLAGS = """
    -o --fp16 --shapes --loadInputs --useCudaGraph --useSpinWait --infStreams --duration --idle-sweep --size-sweep
    --cold-starts --try --python --staticPlugins --saveEngine --force
"""


def build_parser() -> Parser:
    parser = Parser("record", "ENGINE -o FILE.trtview [options]", _DESCRIPTION, _EXAMPLE)
    parser.usual_flags = _USUAL_FLAGS.split()
    options.add_input_options(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="the recording (named after the engine and the time)")
    options.add_common_options(parser)
    add_engine_options(parser)
    return parser


def run(arguments: list[str]) -> int:
    chosen = build_parser().parse(arguments)
    if chosen.output == STANDARD_STREAM:
        raise UsageError("-o -: a recording goes to a file.")
    opened = inputs.open_named(chosen, chosen.output)
    if opened.runs:
        raise UsageError(f"{opened.runs[0].paths[0]} holds results. `trtview record` takes an engine or an ONNX model.")
    job = make_job(opened, chosen)
    recorder = Recorder(job.name, chosen.output or dated_name(job.name), overwrite=chosen.force)
    session = feeds.measure(job, recorder)
    if recorder.problem:
        raise InputError(recorder.problem)
    if not session.failure:  # which is among the warnings, and is raised below
        for warning in session.run.warnings:
            console.warn(warning)
    console.say(f"Recorded {_headline_figures(session.run)}. Open it with: trtview {recorder.path}")
    feeds.raise_any_failure(session)
    exports.write_exports([session.run], chosen)
    return 0


def _headline_figures(measured: Run) -> str:
    iterations = counted(measured.iterations or 0, "warm iteration")
    return f"{iterations}, median wall {duration_text(measured.median_ms('wall_ms'))}"
