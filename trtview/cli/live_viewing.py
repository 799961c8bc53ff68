"""Shows a run as it goes: an engine's, one that arrives down a pipe, or the replay of a recording."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from functools import partial

from trtview.cli import exports, feeds, inputs, keyboard, options
from trtview.cli.engine_jobs import make_job
from trtview.cli.interface import app_for
from trtview.cli.piped_input import LiveStream
from trtview.collect.feed import Feed
from trtview.collect.recorder import Recorder
from trtview.collect.replay import Replay
from trtview.collect.worker_session import WorkerSession
from trtview.model.errors import UsageError
from trtview.model.run import Run
from trtview.opening.paths import Opened
from trtview.tui.screens.live import LiveScreen
from trtview.tui.screens.stream import StreamScreen


def view_live(opened: Opened, chosen: argparse.Namespace) -> int:
    job = make_job(opened, chosen, is_endless=True)
    recorder = feeds.recorder_for(job.name, chosen, autosaves=True)
    return _follow(lambda: WorkerSession(job, recorder), LiveScreen, recorder, chosen)


def view_stream(stream: LiveStream, chosen: argparse.Namespace) -> int:
    inputs.prepare_for_stream(chosen)
    keyboard.end_input_of_earlier_commands()
    recorder = feeds.recorder_for(stream.run_name, chosen, autosaves=True)
    return _follow(lambda: stream.feed(recorder), StreamScreen, recorder, chosen)


def _follow(
    start: Callable[[], Feed], screen: type[LiveScreen], recorder: Recorder | None, chosen: argparse.Namespace
) -> int:
    make_screen = partial(screen, options.tree_options(chosen))
    try:
        shown = feeds.follow_in_interface(start, make_screen, chosen)
    finally:
        feeds.say_how_recording_went(recorder)
    session = shown.feed
    if session.failure:
        raise session.failure
    if session.has_samples:
        exports.write_exports([session.run], chosen)
    return shown.status


def view_replay(replay: Replay, greeting: str, chosen: argparse.Namespace) -> int:
    return app_for(chosen, partial(LiveScreen, options.tree_options(chosen), replay, greeting)).show()


def replay_of(runs: list[Run]) -> Replay:
    """Returns the replay of the recording that the runs came from."""
    path = runs[0].paths[0]
    is_a_recording = runs[0].measured_by_trtview and not runs[0].is_captured
    if len(runs) > 1 or not is_a_recording or not os.path.isfile(path):
        raise UsageError("--replay takes one .trtview recording.")
    return Replay(path)
