"""The state and the commands of a run in progress."""

from __future__ import annotations

from typing import NamedTuple

from trtview.analysis.run_analysis import RunAnalysis
from trtview.collect.feed import Feed
from trtview.collect.replay import Replay
from trtview.collect.worker_session import WorkerSession
from trtview.model.errors import InputError
from trtview.protocol import requests
from trtview.protocol.codec import Message
from trtview.tui.keys import NEEDS_A_LIVE_RUN

_IDLE_GAP_S = 2.0
_COLD_STARTS = 5
_SHORTEST_KEEP_WARM_GAP_S = 1.0


class Cure(NamedTuple):
    """A cure that the user can try: its name for the worker, and its words in the dialog."""

    name: str
    text: str


CURES_BY_KEY = {
    "g": Cure("graph", "a CUDA graph, or plain launches"),
    "m": Cure("memory", "the other kind of host memory, pinned or pageable"),
    "s": Cure("wait", "the other kind of wait, spinning or blocking"),
    "k": Cure("keep-warm", "a keep-warm inference during idle time"),
    "e": Cure("eager", "eager loading of CUDA's modules"),
    "r": Cure("runtime-cache", "a runtime cache, for TensorRT-RTX's start"),
}
EXPERIMENTS = {
    "idle": requests.IdleOnce(_IDLE_GAP_S),
    "sweep": requests.SweepIdleGaps(),
    "cold": requests.RepeatColdStart(_COLD_STARTS),
    "sizes": requests.SweepSizes(),
}


class LiveControls:
    """Steers a feed. Each command returns a message for the user, which may be empty."""

    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        self.is_frozen = False
        self.is_paused = False

    @property
    def session(self) -> WorkerSession | None:
        """The worker's session, while it can still take commands."""
        if isinstance(self.feed, WorkerSession) and not self.feed.has_ended:
            return self.feed
        return None

    def offers(self, command: str) -> bool:
        """Says whether the footer shows a command now."""
        if command == "save":
            return bool(self.feed.recorder)
        if command == "freeze":
            return not self.feed.has_ended
        if command == "skip":
            return self.feed.is_replay and not self.feed.has_ended
        return bool(self.session)

    def toggle_freeze(self) -> str:
        if self.feed.has_ended:
            self.is_frozen = False
        else:
            self.is_frozen = not self.is_frozen
        return ""

    def toggle_pause(self) -> str:
        can_pause = self.session or self.feed.is_replay
        if self.feed.has_ended or not can_pause:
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
            path = self.feed.recorder.save()
        except InputError as error:
            return str(error)
        if self.feed.has_ended:
            return f"Saved to {path}."
        return f"Saved to {path}, which grows until you quit."

    def cancel(self) -> str:
        if not self.session or self.feed.status.request is None:
            return ""
        self.session.send(requests.Cancel(self.feed.status.request))
        return "Cancelled. What was measured so far is kept."

    def try_cure(self, cure: str, analysis: RunAnalysis) -> str:
        """Starts a cure's trial. Keep-warm is tried at a gap that is known to hurt."""
        gap_s = _SHORTEST_KEEP_WARM_GAP_S
        if analysis.idle and (onset_s := analysis.idle[0].onset_s):
            gap_s = max(gap_s, onset_s)
        return self.start(requests.TryCure(cure, gap_s))

    def start(self, request: Message) -> str:
        """Starts an experiment, which also ends a pause or a freeze."""
        if not self.session:
            return NEEDS_A_LIVE_RUN
        if self.is_paused:
            self._set_paused(False)
        self.is_frozen = False
        self.session.send(request)
        is_busy = bool(self.feed.status.text)
        if is_busy:
            return "It will start when the current step ends."
        return ""

    def _set_paused(self, is_paused: bool) -> None:
        self.is_paused = is_paused
        if isinstance(self.feed, Replay):
            self.feed.is_paused = is_paused
        elif self.session:
            self.session.send(requests.Pause(is_paused))
