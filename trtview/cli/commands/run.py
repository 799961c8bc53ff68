"""`trtview run -- COMMAND`: every TensorRT engine inside the user's own program."""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
from collections.abc import Iterator

from trtview.cli import console, options
from trtview.cli.commands import report, view
from trtview.cli.outputs import check_outputs, emit, format_by_ending, render
from trtview.collect.application.descriptions import Description
from trtview.collect.application.program import Program
from trtview.collect.application.session import ProgramSession, Watching
from trtview.collect.application.signal_relay import SignalRelay
from trtview.collect.recorder import Recorder
from trtview.formats.onnx_graph import read_onnx
from trtview.model.errors import InputError, TrtviewError, naming_file
from trtview.opening.paths import Opened, open_paths
from trtview.report.run_report import RunReport

_DESCRIPTION = """\
Runs a program, and shows every TensorRT engine in it and in its child processes. The program needs no change.
An engine, ONNX or layer file before the -- adds types, operations and floors to the engine that it fits.
With no terminal, or --headless, the program keeps its streams, signals and exit status."""
_EXAMPLE = "model.onnx --record app.trtview -- python serve.py"


def build_parser() -> options.Parser:
    parser = options.Parser("run", "[FILE...] [options] -- COMMAND...", _DESCRIPTION, _EXAMPLE)
    parser.add_argument("paths", nargs="*", metavar="FILE", help="an engine, an ONNX model or layer information")
    add = parser.add_argument_group("watching").add_argument
    add("--record", metavar="FILE", help="write a recording as the program runs")
    add("--headless", action="store_true", help="show no interface, and report to standard error or -o at the end")
    add("--ranges-only", action="store_true", help="leave CUPTI alone, so that torch.profiler can have it")
    add("--no-kernels", action="store_true", help="watch copies and waits, but trace no kernels")
    add("--no-telemetry", action="store_true", help="do not read clocks and power")
    add("--python", metavar="EXE", help="the interpreter whose TensorRT reads a named engine")
    options.add_viewer_options(parser)
    options.add_common_options(parser)
    report.add_report_options(parser, with_peaks=False)
    return parser


def run(arguments: list[str]) -> int:
    parser, split = build_parser(), arguments.index("--") if "--" in arguments else len(arguments)
    command = arguments[split + 1 :]
    if not command and not {"-h", "--help", "--version"} & set(arguments):
        parser.error("put the program after --, as in `trtview run -- python serve.py`")
    chosen = parser.parse(arguments[:split])
    is_headless = chosen.headless or not view.is_interactive(chosen)
    chosen.format = chosen.format or format_by_ending(chosen.output)
    report.tree_options(chosen)
    opened = [open_paths([path]) for path in chosen.paths]
    used = [*(path for each in opened for path in each.files), *filter(os.path.isfile, command)]
    check_outputs([chosen.output, chosen.record], used, chosen.force)
    program = Program(command, chosen.ranges_only, is_headless)
    flag = "--ranges-only" if chosen.ranges_only else "--no-kernels" if chosen.no_kernels else None
    descriptions = [found for each in opened for found in _descriptions(each, chosen.python)]
    watching = Watching(descriptions, flag, not chosen.no_telemetry)
    is_recorded = chosen.record or not is_headless
    recorder = Recorder(command[0], chosen.record, chosen.force, holds_many_runs=True) if is_recorded else None
    return (_run_headless if is_headless else _run_in_the_interface)(program, watching, recorder, chosen)


def _descriptions(opened: Opened, python: str | None) -> Iterator[Description]:
    for each in opened.runs:
        if not each.layers:
            raise InputError(
                f"{each.name} has no layers. Before the --, name an engine, an ONNX model or layer information."
            )
        yield Description(each.name, each, each.origins.graph)
    for path in [] if opened.runs or opened.engines else opened.models:
        with naming_file(path):
            yield Description(os.path.basename(path), graph=read_onnx(path).graph)
    if opened.archives:
        raise InputError(f"{opened.archives[0]}: an archive cannot describe a program's engines. Leave it out.")
    for path in opened.engines:
        from trtview.cli.engine_jobs import describe_engine

        described = describe_engine(path, python)
        yield Description(described.name, described, described.origins.graph)


def _run_headless(program: Program, watching: Watching, recorder: Recorder | None, chosen: argparse.Namespace) -> int:
    with (
        contextlib.closing(SignalRelay(program)) as signals,
        contextlib.closing(ProgramSession(program, watching, recorder)) as session,
    ):
        while not session.has_ended:
            session.poll(0.05)
            signals.pass_on()
    try:
        if session.has_samples:
            text = render(RunReport(session.profile, report.tree_options(chosen)), chosen)
            if chosen.output:
                emit(text, chosen.output, chosen.force)
            else:
                console.say_lines(text)
        _say_how_it_went(session)
    except TrtviewError as error:
        console.say(f"trtview: {error}")
        return program.exit_status or error.exit_status
    return program.exit_status


def _run_in_the_interface(
    program: Program, watching: Watching, recorder: Recorder | None, chosen: argparse.Namespace
) -> int:
    from trtview.tui.screens.program import ProgramScreen

    tree_options = report.tree_options(chosen)
    app = view.app_for(chosen, lambda: ProgramScreen(tree_options, session))
    session, status = ProgramSession(program, watching, recorder), None
    try:
        status = app.show()
    finally:
        if status:
            program.send_signal(signal.SIGTERM)
        session.close(keep_autosave=status != 0)
    if program.status is None and not status:
        console.say(f"The program still runs, as process {program.pid}.")
    _say_how_it_went(session)
    return status or program.exit_status


def _say_how_it_went(session: ProgramSession) -> None:
    for text in [] if session.has_samples else session.run.warnings:
        console.say(f"trtview: {text}")
    if session.recorder and (session.recorder.problem or session.recorder.file):
        console.say(session.recorder.problem or f"The recording is in {session.recorder.file}")
