"""How a command starts a feed, records it, follows it and ends it, in the interface or with a progress line.

A command makes a recorder with `recorder_for`, and calls `follow_headless` or `follow_in_interface`. Both return with
the feed closed. The command then writes what was measured, and ends with `say_where_recorded` and `raise_any_failure`.
"""

from __future__ import annotations

import argparse
import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from trtview.cli import console
from trtview.cli.interface import app_for
from trtview.cli.stop_requests import StopRequests
from trtview.collect.feed import Feed
from trtview.collect.recorder import Recorder
from trtview.collect.worker_session import Job, WorkerSession
from trtview.model.errors import InputError
from trtview.model.notice import NoticeKind

if TYPE_CHECKING:
    from textual.screen import Screen

AnyFeed = TypeVar("AnyFeed", bound=Feed)
_POLL_S = 0.1


@dataclass(frozen=True)
class Shown(Generic[AnyFeed]):
    """A feed that has ended, and the exit status of the interface that showed it."""

    feed: AnyFeed
    status: int


def recorder_for(
    run_name: str, chosen: argparse.Namespace, *, autosaves: bool = False, holds_many_runs: bool = False
) -> Recorder | None:
    """Returns the recorder that --record asks for. Without that option, it is an autosave's or None."""
    if not chosen.record and not autosaves:
        return None
    return Recorder(run_name, chosen.record, overwrite=chosen.force, holds_many_runs=holds_many_runs)


def measure(job: Job, recorder: Recorder | None = None, is_quiet: bool = False) -> WorkerSession:
    """Runs an engine to its end with `follow_headless`."""
    warning = None
    if job.settings.schedule.duration_s is not None:  # an endless run has no other way to end
        warning = "The run was interrupted before its end."
    return follow_headless(lambda: WorkerSession(job, recorder), warning_if_stopped=warning, is_quiet=is_quiet)


def follow_headless(
    start: Callable[[], AnyFeed],
    warning_if_stopped: str | None = None,
    may_end_with_nothing: bool = False,
    is_quiet: bool = False,
) -> AnyFeed:
    """Starts a feed, and shows its progress until it ends, its recording fails or a signal stops it.

    A failure or an interruption before the first result is raised. A later failure is left on the feed.
    """
    with contextlib.closing(StopRequests()) as requests:
        requests.listen()
        feed = start()
        try:
            _show_progress(feed, requests, is_quiet)
            if requests.count and not feed.has_samples and not may_end_with_nothing:
                raise KeyboardInterrupt
            if requests.count:
                _note_early_stop(feed, warning_if_stopped)
        finally:
            _end(feed, requests, keep_autosave=False)
    if feed.failure and not feed.has_samples:
        raise feed.failure
    return feed


def follow_in_interface(
    start: Callable[[], AnyFeed],
    make_screen: Callable[[AnyFeed], Screen[Any]],
    chosen: argparse.Namespace,
    warning_if_stopped: str | None = None,
) -> Shown[AnyFeed]:
    """Starts a feed, and shows it until the interface closes. A failure is left on the feed.

    An autosave is kept unless the user quit a feed that was well.
    """
    # Textual loads before the feed starts, so that it does not compete with a cold start that is being timed.
    app = app_for(chosen, lambda: make_screen(feed))
    with contextlib.closing(StopRequests()) as requests:
        feed = start()
        was_quit = False
        try:
            status = app.show()
            was_quit = status == 0 and not feed.failure
            _note_early_stop(feed, warning_if_stopped)
        finally:
            requests.listen()  # only from here, as the interface has handlers of its own
            requests.count += 1  # leaving it was the first request
            _end(feed, requests, keep_autosave=not was_quit)
    return Shown(feed, status)


def say_where_recorded(recorder: Recorder | None) -> None:
    if recorder and recorder.file:
        console.say(f"The recording is in {recorder.file}")


def say_how_recording_went(recorder: Recorder | None) -> None:
    """Says where the recording is, or why it stopped. It is for a command that does not fail for that."""
    if recorder and recorder.problem and (recorder.path or recorder.file):  # an autosave may be gone already
        console.say(recorder.problem)
    else:
        say_where_recorded(recorder)


def raise_any_failure(feed: Feed) -> None:
    """Raises what ended the feed, or else what stopped its recording."""
    if feed.failure:
        raise feed.failure
    if problem := _recording_problem(feed):
        raise InputError(problem)


def _recording_problem(feed: Feed) -> str | None:
    return feed.recorder.problem if feed.recorder else None


def _show_progress(feed: Feed, requests: StopRequests, is_quiet: bool) -> None:
    with contextlib.closing(console.ProgressLine()) as progress:
        while not (feed.has_ended or requests.count or _recording_problem(feed)):
            feed.poll(_POLL_S)
            if not is_quiet:
                progress.show(feed.progress_text)


def _note_early_stop(feed: Feed, warning: str | None) -> None:
    if warning and not feed.has_ended:
        feed.warn(warning, NoticeKind.CUT_SHORT)


def _end(feed: Feed, requests: StopRequests, keep_autosave: bool) -> None:
    """Closes the feed. Where it needs time for that, a second request to stop is told why."""
    feed.ask_to_stop()
    while feed.why_still_stopping and requests.count < 2:
        feed.poll(_POLL_S)
    if reason := feed.why_still_stopping:
        console.say(reason)
    feed.close(keep_autosave)
