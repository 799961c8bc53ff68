"""`trtview attach [PID]`: watches a program that is already running, and leaves it as it was."""

from __future__ import annotations

import argparse
import contextlib
import json
import shlex
from collections.abc import Callable
from typing import Any, NamedTuple

from trtview.cli import console, feeds, options, program_options
from trtview.cli.interface import is_interactive
from trtview.cli.option_values import number, positive
from trtview.cli.outputs import emit, write_document
from trtview.cli.parser import Parser
from trtview.collect.stretch_recorder import StretchRecorder, earlier_path
from trtview.model.command_names import names_in
from trtview.model.errors import InputError
from trtview.programs.attachment import NOTHING_RAN, Attachment
from trtview.programs.launch import process_table
from trtview.programs.rings.mailboxes import find_sleepers
from trtview.programs.runs.window_schedule import Tracing
from trtview.programs.target import HOW_TO_PREPARE, Target
from trtview.protocol.codec import Envelope
from trtview.report.run_report import RunReport
from trtview.wording.escaping import printable

_DESCRIPTION = """\
Shows the last minute of every TensorRT engine in a running program and its children, and leaves it as it was.
The program must have started with the variables of `trtview env`. With no PID, it lists those that did.
With no terminal, or --headless, the report goes to standard output after --duration or Ctrl+C."""
_EXAMPLE = "4242 --metrics 9464 --record night.trtview --headless"
_LOOPBACK = "127.0.0.1"
_HIGHEST_PORT = 65535
_USUAL_FLAGS = """
    --headless --duration --record --record-limit --metrics --cupti --no-kernels --python --format --json -o
    --full
"""


class _Address(NamedTuple):
    """Where to serve the metrics."""

    host: str
    port: int


def build_parser() -> Parser:
    parser = Parser("attach", "[PID] [FILE...] [options]", _DESCRIPTION, _EXAMPLE)
    parser.usual_flags = _USUAL_FLAGS.split()
    parser.add_argument("pid", nargs="?", type=number(int, 1), metavar="PID", help="the program, or its launcher")
    add = program_options.add_watching_options(parser).add_argument
    add("--duration", type=positive, metavar="S", help="detach after S seconds")
    add("--record", metavar="FILE", help="record the time around each spike, and a summary of the rest")
    add(
        "--record-limit",
        type=number(float, 1),
        default=200,
        metavar="MB",
        help="the most that the recording takes on disk (200)",
    )
    add("--metrics", type=_address, metavar="[HOST:]PORT", help="serve Prometheus's metrics (on loopback)")
    options.add_viewer_options(parser)
    options.add_common_options(parser)
    options.add_report_options(parser)
    return parser


def _address(text: str) -> _Address:
    host, _, port = text.rpartition(":")
    if not port.isascii() or not port.isdigit() or int(port) > _HIGHEST_PORT:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port, or HOST:PORT")
    return _Address(host.strip("[]") or _LOOPBACK, int(port))


def run(arguments: list[str]) -> int:
    parser = build_parser()
    chosen = parser.parse(arguments)
    tree_options = options.tree_options(chosen)
    if chosen.pid is None:
        if chosen.record or chosen.metrics or chosen.duration:
            parser.error("name a PID. `trtview attach` alone lists them")
        return _list_programs(chosen)
    target = Target(chosen.pid)
    outputs = [chosen.output, chosen.record, chosen.record and earlier_path(chosen.record)]
    watching = program_options.watching(chosen, outputs, used=[], unless_asked=Tracing.EVENTS)
    recorder = None
    if chosen.record:
        recorder = StretchRecorder(target.command[0], chosen.record, chosen.force, chosen.record_limit * 1e6)

    with contextlib.ExitStack() as stack:
        listeners = _serve_metrics(chosen.metrics, stack) if chosen.metrics else []

        def start() -> Attachment:
            return Attachment(target, watching, chosen.duration, recorder, listeners, bool(chosen.metrics))

        stack.callback(feeds.say_where_recorded, recorder)
        if is_interactive(chosen) and not chosen.headless:
            from trtview.tui.screens.attached import AttachedScreen

            shown = feeds.follow_in_interface(start, lambda feed: AttachedScreen(tree_options, feed), chosen)
            feeds.raise_any_failure(shown.feed)
            return shown.status
        attachment = feeds.follow_headless(start, may_end_with_nothing=True)
        if not attachment.has_samples:
            raise InputError(" ".join(attachment.run.warnings) or NOTHING_RAN)
        write_document(RunReport(attachment.profile, tree_options), chosen)
        feeds.raise_any_failure(attachment)
    return 0


def _serve_metrics(address: _Address, stack: contextlib.ExitStack) -> list[Callable[[Envelope], None]]:
    from trtview.collect.metrics import Metrics

    metrics = stack.enter_context(contextlib.closing(Metrics(*address)))
    host = f"[{address.host}]" if ":" in address.host else address.host
    console.say(f"The metrics are at http://{host}:{metrics.port}/metrics")
    return [metrics.take]


def _list_programs(chosen: argparse.Namespace) -> int:
    programs = [
        {
            "pid": sleeper.pid,
            "parent": process_table.parent_of(sleeper.pid),
            "command": names_in(process_table.command_of(sleeper.pid) or ["?"]),
            "is_watched": sleeper.watched_by is not None,
        }
        for sleeper in find_sleepers()
    ]
    if chosen.format == "json":
        emit(json.dumps({"schema": 1, "programs": programs}) + "\n", chosen.output, chosen.force)
    elif programs:
        lines = [f"{'PID':>8} {'parent':>8}  {'state':8} program", *map(_line_of, programs)]
        emit("\n".join(lines) + "\n", chosen.output, chosen.force)
    else:
        console.say(f"No program of yours has loaded TensorRT with trtview's library. {HOW_TO_PREPARE}")
    return 0


def _line_of(program: dict[str, Any]) -> str:
    state = "watched" if program["is_watched"] else "dormant"
    return f"{program['pid']:>8} {program['parent'] or '':>8}  {state:8} {printable(shlex.join(program['command']))}"
