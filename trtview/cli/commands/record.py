"""`trtview record`: measures with no interface, into a recording."""

from __future__ import annotations

import argparse
import sys

from trtview.cli import console, exports, feeds, gating, inputs, options
from trtview.cli.engine_jobs import make_job
from trtview.cli.engine_options import add_engine_options
from trtview.cli.outputs import STANDARD_STREAM, is_standard_output
from trtview.cli.parser import Parser
from trtview.collect.recorder import Recorder, dated_name
from trtview.collect.stream_recorder import StreamRecorder
from trtview.collect.worker_session import Job, WorkerSession
from trtview.model.errors import InputError, UsageError
from trtview.model.run import Run
from trtview.wording.quantities import counted, duration_text

_DESCRIPTION = "Measures an engine into a recording that opens anywhere."
_EXAMPLE = "model.engine -o run.trtview --cold-starts 5"
_USUAL_FLAGS = """
    -o --fp16 --shapes --loadInputs --useCudaGraph --useSpinWait --infStreams --duration --idle-sweep --size-sweep
    --cold-starts --try --python --staticPlugins --saveEngine --commit --fail-above --force
"""


def build_parser() -> Parser:
    parser = Parser("record", "ENGINE -o FILE.trtview [options]", _DESCRIPTION, _EXAMPLE)
    parser.usual_flags = _USUAL_FLAGS.split()
    options.add_input_options(parser)
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="the recording, or - for a pipe (named after the engine)"
    )
    options.add_common_options(parser)
    gating.add_budget_options(parser)
    add_engine_options(parser)
    return parser


def run(arguments: list[str]) -> int:
    chosen = build_parser().parse(arguments)
    if chosen.output == STANDARD_STREAM:
        _check_standard_output(chosen)
    opened = inputs.open_named(chosen, chosen.output)
    if opened.runs:
        raise UsageError(f"{opened.runs[0].paths[0]} holds results. `trtview record` takes an engine or an ONNX model.")
    job = make_job(opened, chosen)
    session = _record(job, chosen)
    if session.has_samples:
        exports.write_exports([session.run], chosen)
    return gating.announce(gating.judge_budget(session.profile, chosen))


def _check_standard_output(chosen: argparse.Namespace) -> None:
    if sys.stdout.isatty():
        raise UsageError("-o - writes binary data, and this is a terminal. Pipe it to `trtview -`, with no -t for ssh.")
    for path in options.export_paths(chosen).values():
        if is_standard_output(path):
            raise UsageError(f"An export cannot go to {path}, as -o - sends the recording there.")


def _record(job: Job, chosen: argparse.Namespace) -> WorkerSession:
    if chosen.output == STANDARD_STREAM:
        return _record_to_standard_output(job)
    return _record_to_file(job, chosen)


def _record_to_standard_output(job: Job) -> WorkerSession:
    """Says nothing unless it fails, as standard error may be the terminal on which the viewer draws."""
    recorder = StreamRecorder(job.name, sys.stdout.fileno())
    session = feeds.measure(job, recorder, is_quiet=True)
    if not recorder.is_reader_gone:  # leaving the viewer is how such a run is ended
        feeds.raise_any_failure(session)
    return session


def _record_to_file(job: Job, chosen: argparse.Namespace) -> WorkerSession:
    recorder = Recorder(job.name, chosen.output or dated_name(job.name), overwrite=chosen.force)
    session = feeds.measure(job, recorder)
    if recorder.problem:
        raise InputError(recorder.problem)
    if not session.failure:  # which is among the warnings, and is raised below
        for warning in session.run.warnings:
            console.warn(warning)
    console.say(f"Recorded {_headline_figures(session.run)}. Open it with: trtview {recorder.path}")
    feeds.raise_any_failure(session)
    return session


def _headline_figures(measured: Run) -> str:
    iterations = counted(measured.iterations or 0, "warm iteration")
    return f"{iterations}, median wall {duration_text(measured.median_ms('wall_ms'))}"
