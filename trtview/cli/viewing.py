"""Shows results or a live engine in the interface, or prints their report where there is no terminal.

Each way of showing is imported where it is chosen, so that a report never loads Textual, nor a file the worker.
"""

from __future__ import annotations

import argparse
import os
from functools import partial

from trtview.cli import console, exports, inputs, keyboard, options
from trtview.cli.interface import app_for, is_interactive
from trtview.cli.piped_input import LiveStream, await_live_stream
from trtview.cli.reporting import print_report, print_stream_report, write_plain_report
from trtview.model.errors import UsageError
from trtview.model.profile import Profile
from trtview.opening.picking import pick_index
from trtview.report.studies.kinds import kind_of


def view(paths: list[str], chosen: argparse.Namespace) -> int:
    """Opens the paths and shows them. Returns the exit status."""
    if stream := await_live_stream(paths):
        return _view_stream(stream, chosen)
    if not is_interactive(chosen):
        _mention_a_missing_terminal(chosen)
        return print_report(paths, chosen)
    opened = inputs.open_inputs(paths, chosen)
    if not opened.runs:
        from trtview.cli.live_viewing import view_live

        return view_live(opened, chosen)
    if chosen.record:
        raise UsageError("--record takes an engine or an ONNX model, and these are results already.")
    if not opened.profile.plain_runs:
        return view_study(opened.profile, chosen)
    return _view_results(opened.profile, paths, chosen)


def view_study(profile: Profile, chosen: argparse.Namespace) -> int:
    """Shows a capacity search or a tuning, or prints it where there is no terminal or a format was asked for."""
    if not is_interactive(chosen):
        write_plain_report(profile, chosen)
        return 0
    from trtview.tui.screens.study import StudyScreen, StudyState

    names = [study.run.name for study in profile.studies]
    picked = profile.studies[pick_index(names, None, "run", "Open one at a time")]
    state = StudyState(kind_of(picked).study(picked), profile)
    return app_for(chosen, lambda: StudyScreen(lambda: state)).show()


def _view_stream(stream: LiveStream, chosen: argparse.Namespace) -> int:
    keyboard.read_keys_from_terminal()
    if not is_interactive(chosen):
        return print_stream_report(stream, chosen)
    from trtview.cli.live_viewing import view_stream

    return view_stream(stream, chosen)


def _mention_a_missing_terminal(chosen: argparse.Namespace) -> None:
    is_ssh_without_terminal = "SSH_CONNECTION" in os.environ and "SSH_TTY" not in os.environ
    if is_ssh_without_terminal and not chosen.format and not chosen.output:
        console.say("There is no terminal, so this is the report. For the live view, connect with `ssh -t`.")


def _view_results(profile: Profile, paths: list[str], chosen: argparse.Namespace) -> int:
    from trtview.tui.screens.run import RunScreen

    exports.write_exports(profile.runs, chosen)
    tree_options = options.tree_options(chosen)
    greeting = inputs.live_flags_warning(chosen)
    if chosen.replay:
        from trtview.cli.live_viewing import replay_of, view_replay

        return view_replay(replay_of(profile.runs), greeting, chosen)
    return app_for(chosen, partial(RunScreen, tree_options, profile, paths, greeting)).show()
