"""The keys and status of a run in progress."""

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
from trtview.wording.quantities import number_text

_EXPERIMENTS = {"idle": requests.IdleOnce(2.0), "sweep": requests.SweepIdleGaps(), "cold": requests.RepeatColdStart(5)}
_SILENCE_SHOWN_AFTER_S = 15
_NEEDS_A_LIVE_RUN = "That needs a live run."
_CURE_KEYS = {
    "g": ("graph", "graph"),
    "m": ("memory", "pinned/pageable"),
    "s": ("wait", "spin"),
    "k": ("keep-warm", "keep-warm"),
    "e": ("eager", "eager loading"),
}


class LiveControls:
    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        self.is_frozen = False
        self.is_paused = False
        self.is_choosing_cure = False

    @property
    def session(self) -> WorkerSession | None:
        """The worker's session, while it can still take commands."""
        return self.feed if isinstance(self.feed, WorkerSession) and not self.feed.has_ended else None

    @property
    def footer_actions(self) -> tuple[str, ...]:
        if self.session:
            return ("freeze", "pause", "save", "idle", "cold", "reset")
        return ("save",) if not self.feed.is_replay else () if self.feed.has_ended else ("freeze", "skip")

    def badge(self, analysis: RunAnalysis) -> Line:
        feed, rate = self.feed, analysis.run.throughput_qps
        if self.is_frozen or feed.failure:
            return [(" FROZEN " if self.is_frozen else " STOPPED ", "alert"), (" ", "")]
        is_paused = self.is_paused and not feed.has_ended
        word = "PAUSED" if is_paused else "REPLAY" if feed.is_replay else "DONE" if feed.has_ended else "LIVE"
        is_saved = self.session and self.session.recorder and self.session.recorder.path
        return [
            (f" {word}{' REC' if is_saved else ''} ", "alert" if is_paused else "badge"),
            (f" {number_text(rate)}/s " if rate else " ", ""),
        ]

    def status_line(self, width: int) -> Line | None:
        feed, status = self.feed, self.feed.status
        if self.is_choosing_cure:
            return [
                (" Try:", "bold"),
                *(span for key, (_, name) in _CURE_KEYS.items() for span in ((f"  {key}", "bold"), (f" {name}", ""))),
            ]
        if self.is_frozen:
            return [(" The view is frozen, and measuring goes on. Space lets it go.", "dim")]
        if feed.failure:
            return [(" The data so far is kept (5 for all of this). ", "bold"), (str(feed.failure), "bad")]
        if self.session and self.session.silent_s > _SILENCE_SHOWN_AFTER_S and not status.text:
            return [(f" No word from the worker for {self.session.silent_s:.0f} s. It may be hung.", "bad")]
        if not status.text or feed.has_ended:
            return None
        line = [(f" {status.text} ", "bold")]
        line += [] if status.fraction is None else [(bar(status.fraction, min(20, width // 6)), "accent"), ("│", "dim")]
        if not feed.is_replay:
            left_s, spent_s = status.left_s, time.perf_counter() - status.since
            line.append((f" {spent_s:.0f} s" if left_s is None else f" {left_s:.0f} s left", ""))
        return line + ([("  esc cancels", "dim")] if status.request is not None and self.session else [])

    def loading_lines(self, width: int) -> list[Line]:
        status, room = self.feed.status, min(width - 8, 60)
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

    def choose_cure(self, key: str, analysis: RunAnalysis) -> str:
        self.is_choosing_cure = False
        if key not in _CURE_KEYS:
            return ""
        # Keep-warm is tried at a gap that is known to hurt.
        onset_s = analysis.idle[0].onset_s if analysis.idle else None
        return self._start(requests.TryCure(_CURE_KEYS[key][0], max(onset_s or 0, 1.0)))

    def act(self, action: str) -> str:
        """Returns a message for the user, or nothing."""
        feed, session = self.feed, self.session
        if action == "freeze":
            self.is_frozen = not self.is_frozen and not feed.has_ended
        elif action == "pause" and not feed.has_ended:
            self._set_paused(not self.is_paused)
        elif action == "reset" and not feed.has_ended:
            feed.reset_statistics()
            self.is_frozen = False
            return "The statistics start again. A recording keeps everything."
        elif action == "skip" and isinstance(feed, Replay):
            feed.skip_to_end()
            self.is_frozen = False
        elif action == "save" and isinstance(feed, WorkerSession) and feed.recorder:
            try:
                return f"Saved to {feed.recorder.save()}" + (", which grows until you quit." if session else "")
            except InputError as error:
                return str(error)
        elif action == "back" and session and feed.status.request is not None:
            session.send(requests.Cancel(feed.status.request))
            return "Cancelled. What was measured so far is kept."
        elif action == "cure":
            self.is_choosing_cure = bool(session)
            return "" if session else _NEEDS_A_LIVE_RUN
        elif action in _EXPERIMENTS:
            return self._start(_EXPERIMENTS[action])
        return ""

    def _set_paused(self, is_paused: bool) -> None:
        self.is_paused = is_paused
        if isinstance(self.feed, Replay):
            self.feed.is_paused = is_paused
        elif self.session:
            self.session.send(requests.Pause(is_paused))

    def _start(self, request: Message) -> str:
        if not self.session:
            return _NEEDS_A_LIVE_RUN
        if self.is_paused:
            self._set_paused(False)
        self.is_frozen = False
        self.session.send(request)
        return "It will start when the current step ends." if self.feed.status.text else ""
