"""Stays with the program of `trtview run` from its start to its end, and then ends as it did.

`feeds` stops a feed on a signal. Here a signal is the program's, and the program may outlive the watching.
"""

from __future__ import annotations

import argparse
import contextlib
import signal
import sys
import time
from collections.abc import Callable

from trtview.cli import console, feeds, options
from trtview.cli.errors import blaming_the_command_line
from trtview.cli.interface import app_for
from trtview.cli.outputs import emit, render
from trtview.collect.recorder import Recorder
from trtview.model.errors import TrtviewError
from trtview.programs.launch.ending import Ending
from trtview.programs.launch.job_control import JobControl
from trtview.programs.launch.keeper import KEPT_OUTPUT_BYTES
from trtview.programs.launch.own_terminal import OwnTerminal, plain_lines
from trtview.programs.launch.program import CannotStartError, Program
from trtview.programs.launch.signal_relay import SignalRelay, die_by
from trtview.programs.session import ProgramSession
from trtview.programs.watcher import Watching
from trtview.report.run_report import RunReport
from trtview.wording.quantities import bytes_text

_POLL_S = 0.02
_CHILDREN_MENTIONED_AFTER_S = 3.0
_MOST_PIDS_NAMED = 8
_TERMINATED = Ending(-signal.SIGTERM).shell_status


def run_headless(program: Program, watching: Watching, recorder: Recorder | None, chosen: argparse.Namespace) -> int:
    """Runs the program on our own streams, and reports at its end. Returns the exit status."""
    with (
        contextlib.closing(SignalRelay(program)) as signals,
        contextlib.closing(_start(program, watching, recorder, chosen)) as session,
        contextlib.closing(JobControl(program)) as job,
    ):
        _wait_for_the_end(session, signals.pass_on, job.follow)
    status_of_a_success = 0
    try:
        if session.has_samples:
            _write_report(session, chosen)
    except TrtviewError as error:
        console.say(f"trtview: {error}")
        status_of_a_success = error.exit_status
    _say_how_it_went(session)
    status = _end_as(program)
    return status_of_a_success if status == 0 else status


def run_in_the_interface(
    program: Program, watching: Watching, recorder: Recorder | None, chosen: argparse.Namespace
) -> int:
    """Runs the program on a terminal of its own, behind the interface. Returns the exit status."""
    from trtview.tui.screens.program import ProgramScreen

    assert program.terminal
    tree_options = options.tree_options(chosen)
    app = app_for(chosen, lambda: ProgramScreen(tree_options, session))
    status = None
    with contextlib.closing(SignalRelay(program)):
        session = _start(program, watching, recorder, chosen)
        try:
            status = app.show()
            if status == _TERMINATED:
                _pass_on_termination(session)
        finally:  # whatever happened to the interface, the program goes on
            session.close(keep_autosave=status != 0)
            _hand_over_output(program, program.terminal)
            _say_how_it_went(session)
    if status in (0, _TERMINATED):
        return _end_as(program)
    return status


def _start(
    program: Program, watching: Watching, recorder: Recorder | None, chosen: argparse.Namespace
) -> ProgramSession:
    with blaming_the_command_line(CannotStartError):
        session = ProgramSession(program, watching, recorder)
    if chosen.duration is not None:
        program.stop_after(chosen.duration)
    return session


def _wait_for_the_end(session: ProgramSession, *chores: Callable[[], None]) -> None:
    """Polls the session to its end, and calls each chore between polls."""
    program = session.program
    last_seen_running = time.monotonic()
    has_mentioned_children = False
    while not session.has_ended:
        for chore in chores:
            chore()
        session.poll(_POLL_S)
        if program.ending is None or program.is_asked_to_stop:
            last_seen_running = time.monotonic()
        elif not has_mentioned_children and time.monotonic() > last_seen_running + _CHILDREN_MENTIONED_AFTER_S:
            has_mentioned_children = True
            if not program.have_all_ended:
                console.say(f"trtview: {program.name} has ended, and its children run on. Ctrl+C stops watching them.")


def _pass_on_termination(session: ProgramSession) -> None:
    with contextlib.closing(SignalRelay(session.program)):  # the interface has reset the handlers that it used
        session.program.signal_process(signal.SIGTERM)
        _wait_for_the_end(session)


def _write_report(session: ProgramSession, chosen: argparse.Namespace) -> None:
    text = render(RunReport(session.profile, options.tree_options(chosen)), chosen)
    if chosen.output:
        emit(text, chosen.output, chosen.force)
    else:
        console.say_verbatim(text)


def _hand_over_output(program: Program, terminal: OwnTerminal) -> None:
    """Prints what the program wrote behind the interface, and says where the rest will go."""
    log_path = None
    if not program.have_all_ended:
        log_path = terminal.continue_in_log()
    if terminal.written_bytes > KEPT_OUTPUT_BYTES:
        console.say(f"trtview: this is the last {bytes_text(KEPT_OUTPUT_BYTES)} of the program's output.")
    if lines := plain_lines(terminal.tail()):
        with contextlib.suppress(OSError):
            text = "\n".join(lines) + "\n"
            sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "replace"))
            sys.stdout.flush()
    if log_path:
        console.say(f"Any further output goes to {log_path}")


def _say_how_it_went(session: ProgramSession) -> None:
    program = session.program
    if not session.has_samples:
        for text in session.run.warnings:
            console.say(f"trtview: {text}")
    feeds.say_how_recording_went(session.recorder)
    if program.ending is None and not program.have_all_ended:
        console.say(f"The program still runs, as process {program.pid}.")
    elif pids := program.running_pids():
        named = ", ".join(map(str, pids[:_MOST_PIDS_NAMED]))
        console.say(f"The program's children still run: {named}.")


def _end_as(program: Program) -> int:
    """Returns the program's exit status, or dies by the signal that ended it."""
    ending = program.ending
    if ending is None:
        return TrtviewError.exit_status if program.have_all_ended else 0
    if program.has_run_out_of_time and ending.was_asked_for and not ending.is_a_failure:
        return 0
    if ending.status < 0:
        console.flush_or_drop(sys.stdout)
        die_by(-ending.status)
    return ending.shell_status
