"""`trtview PATH...`: the interface, or the report where there is no terminal."""

from __future__ import annotations

import argparse
import os
from functools import partial
from typing import TYPE_CHECKING

from trtview.cli import console, inputs, options
from trtview.cli.commands import report
from trtview.model.errors import InputError
from trtview.opening.paths import Opened

if TYPE_CHECKING:
    from trtview.tui.terminal_app import Look

_DESCRIPTION = """\
A terminal profiler for NVIDIA TensorRT. An engine or ONNX model runs live; anything else opens in the viewer.

other commands, each with its own --help:
  trtview report PATH...   print the result as text, JSON, CSV, Markdown or a Perfetto trace
  trtview record ENGINE    measure with no interface, into a recording
  trtview diff A B         say why one build is slower than another
  trtview demo             look around, with or without a GPU
  trtview doctor           check what is installed"""


def add_view_options(parser: options.Parser) -> None:
    with parser.live_options():
        parser.add_argument("--record", metavar="FILE", help="write a recording as the run goes")
    parser.add_argument("--replay", action="store_true", help="play a recording back, instead of opening it at its end")
    options.add_viewer_options(parser)
    options.add_common_options(parser)
    report.add_report_options(parser)
    options.add_engine_options(parser)


def run(arguments: list[str]) -> int:
    parser = options.Parser("", "PATH... [options]", _DESCRIPTION)
    options.add_input_options(parser)
    add_view_options(parser)
    return view(parser.parse(arguments))


def is_interactive(chosen: argparse.Namespace) -> bool:
    return console.has_terminal() and not chosen.format and not chosen.output


def look_from(chosen: argparse.Namespace) -> Look:
    has_colour = chosen.color == "always" or (chosen.color == "auto" and not os.environ.get("NO_COLOR"))
    from trtview.tui.terminal_app import Look

    return Look(console.wants_ascii(chosen.ascii), has_colour, chosen.refresh)


def view(chosen: argparse.Namespace) -> int:
    if not is_interactive(chosen):
        is_remote = "SSH_CONNECTION" in os.environ and "SSH_TTY" not in os.environ
        if is_remote and not chosen.format and not chosen.output:
            console.say("There is no terminal, so this is the report. For the live view, connect with `ssh -t`.")
        return report.report(chosen, chosen.record)
    opened = inputs.open_named(chosen, chosen.record)
    if opened.runs and chosen.record:
        raise InputError("--record takes an engine or an ONNX model, and these are results already.")
    return _view_results(opened, chosen) if opened.runs else _view_live(opened, chosen)


def _view_results(opened: Opened, chosen: argparse.Namespace) -> int:
    from trtview.tui.viewer import Viewer

    inputs.write_exports(opened.runs, chosen)
    viewer = partial(Viewer, look_from(chosen), report.tree_options(chosen), greeting=inputs.live_flags_warning(chosen))
    if not chosen.replay:
        return viewer(runs=opened.runs, paths=inputs.named_paths(chosen)).show()
    from trtview.collect.replay import Replay

    path = opened.runs[0].paths[0]
    if len(opened.runs) > 1 or not opened.runs[0].measured_by_trtview or not os.path.isfile(path):
        raise InputError("--replay takes one .trtview recording.")
    return viewer(feed=Replay(path)).show()


def _view_live(opened: Opened, chosen: argparse.Namespace) -> int:
    from trtview.cli.engine_jobs import make_job
    from trtview.collect.recorder import Recorder
    from trtview.collect.worker_session import WorkerSession

    job = make_job(opened, chosen, is_endless=True)
    recorder = Recorder(job.name, chosen.record, chosen.force)
    # Imported before the worker starts, so that it does not compete with the cold start that is being timed.
    from trtview.tui.viewer import Viewer

    session = WorkerSession(job, recorder)
    was_quit = False
    try:
        viewer = Viewer(look_from(chosen), report.tree_options(chosen), feed=session)
        status = viewer.show()
        was_quit = status == 0 and not session.failure
    finally:
        session.close(keep_autosave=not was_quit)
        if recorder.file:
            console.say(recorder.problem or f"The recording is in {recorder.file}")
    if session.failure:
        raise session.failure
    if session.has_samples:
        inputs.write_exports([session.run], chosen)
    return status
