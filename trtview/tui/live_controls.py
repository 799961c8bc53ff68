"""The state and the commands of a run in progress."""

from __future__ import annotations

import time

from trtview.analysis.run_analysis import RunAnalysis
from trtview.collect.feed import Feed
from trtview.collect.replay import Replay
from trtview.collect.worker_session import WorkerSession
from trtview.model.errors import InputError
from trtview.protocol import requests
from trtview.protocol.codec import Message
from trtview.report.lines import Line, bar, wrap
from trtview.tui.screens.run import NEEDS_A_LIVE_RUN

CURES = {
    "g": ("graph", "a CUDA graph, or plain launches"),
    "m": ("memory", "the other kind of host memory, pinned or pageable"),
    "s": ("wait", "the other kind of wait, spinning or blocking"),
    "k": ("keep-warm", "a keep-warm inference during idle time"),
    "e": ("eager", "eager loading of CUDA's modules"),
    "r": ("runtime-cache", "a runtime cache, for TensorRT-RTX's start"),
}
EXPERIMENTS = {"idle": requests.IdleOnce(2.0), "sweep": requests.SweepIdleGaps(), "cold": requests.RepeatColdStart(5)}
_SILENCE_SHOWN_AFTER_S = 15


class LiveControls:
    """A command returns a message for the user, or nothing."""

    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        self.is_frozen = False
        self.is_paused = False

    @property
    def session(self) -> WorkerSession | None:
        """The worker's session, while it can still take commands."""
        return self.feed if isinstance(self.feed, WorkerSession) and not self.feed.has_ended else None

    def offers(self, action: str) -> bool:
        feed = self.feed
        if action in ("save", "freeze", "skip"):
            return (
                bool(feed.recorder)
                if action == "save"
                else not feed.has_ended and (feed.is_replay or action == "freeze")
            )
        return bool(self.session)

    def badge(self) -> Line:
        feed = self.feed
        if self.is_frozen or feed.failure:
            return [(" FROZEN " if self.is_frozen else " STOPPED ", "bad reverse")]
        is_paused = self.is_paused and not feed.has_ended
        word = "PAUSED" if is_paused else "REPLAY" if feed.is_replay else "DONE" if feed.has_ended else "LIVE"
        is_saved = not feed.has_ended and feed.recorder and feed.recorder.path
        return [(f" {word}{' REC' if is_saved else ''} ", "bad reverse" if is_paused else "bold good reverse")]

    def status_line(self, width: int) -> Line:
        feed, status = self.feed, self.feed.status
        if self.is_frozen:
            return [(" The view is frozen, and measuring goes on. Space lets it go.", "dim")]
        if feed.failure:
            return [(" The data so far is kept (5 for all of this). ", "bold"), (str(feed.failure), "bad")]
        if self.session and self.session.silent_s > _SILENCE_SHOWN_AFTER_S and not status.text:
            return [(f" No word from the worker for {self.session.silent_s:.0f} s. It may be hung.", "bad")]
        if not status.text or feed.has_ended:
            return []
        line = [(f" {status.text} ", "bold")]
        line += [] if status.fraction is None else [(bar(status.fraction, min(20, width // 6)), "accent"), ("│", "dim")]
        if not feed.is_replay:
            left_s, spent_s = status.left_s, time.perf_counter() - status.since
            line.append((f" {spent_s:.0f} s" if left_s is None else f" {left_s:.0f} s left", ""))
        return line + ([("  esc cancels", "dim")] if status.request is not None and self.session else [])

    def loading_lines(self, width: int, _height: int) -> list[Line]:
        status, room = self.feed.status, max(min(width - 8, 60), 8)
        spent_s = time.perf_counter() - status.since
        if status.fraction is None:  # a block that sweeps to and fro
            offset = abs(int(spent_s * 8) % (2 * (room - 6)) - (room - 6))
            drawn = (" " * offset + "█" * 6).ljust(room)
        else:
            drawn = bar(status.fraction, room)
        lines: list[Line] = [[], [], [(f"   {status.text or 'Starting'}", "bold"), (f"  {spent_s:.0f} s", "dim")], []]
        lines += [[("   │", "dim"), (drawn, "accent"), ("│", "dim")], []]
        return lines + [
            line for text in self.feed.run.warnings for line in wrap(text, width - 1, lead=("   Warning: ", "warn"))
        ]

    def toggle_pause(self) -> str:
        if self.feed.has_ended or not (self.session or self.feed.is_replay):
            return NEEDS_A_LIVE_RUN
        self._set_paused(not self.is_paused)
        return ""

    def reset(self) -> str:
        if self.feed.has_ended:
            return NEEDS_A_LIVE_RUN
        self.feed.reset_statistics()
        self.is_frozen = False
        return "The statistics start again. A recording keeps everything."

    def skip(self) -> str:
        if isinstance(self.feed, Replay):
            self.feed.skip_to_end()
            self.is_frozen = False
        return ""

    def save(self) -> str:
        if not self.feed.recorder:
            return "This is a recording already."
        try:
            return f"Saved to {self.feed.recorder.save()}" + (
                "." if self.feed.has_ended else ", which grows until you quit."
            )
        except InputError as error:
            return str(error)

    def cancel(self) -> str:
        if not self.session or self.feed.status.request is None:
            return ""
        self.session.send(requests.Cancel(self.feed.status.request))
        return "Cancelled. What was measured so far is kept."

    def try_cure(self, cure: str, analysis: RunAnalysis) -> str:
        # Keep-warm is tried at a gap that is known to hurt.
        onset_s = analysis.idle[0].onset_s if analysis.idle else None
        return self.start(requests.TryCure(cure, max(onset_s or 0, 1.0)))

    def start(self, request: Message) -> str:
        if not self.session:
            return NEEDS_A_LIVE_RUN
        if self.is_paused:
            self._set_paused(False)
        self.is_frozen = False
        self.session.send(request)
        return "It will start when the current step ends." if self.feed.status.text else ""

    def _set_paused(self, is_paused: bool) -> None:
        self.is_paused = is_paused
        if isinstance(self.feed, Replay):
            self.feed.is_paused = is_paused
        elif self.session:
            self.session.send(requests.Pause(is_paused))
