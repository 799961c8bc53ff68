"""A run that is still arriving: the state that a live run and a replay have in common."""

from __future__ import annotations

import time
from typing import NamedTuple

from trtview.collect.aggregate.profile_builder import ProfileBuilder
from trtview.collect.recorder import Recorder
from trtview.model.errors import TrtviewError
from trtview.model.notice import NoticeKind
from trtview.model.profile import Profile
from trtview.model.run import Run
from trtview.model.stats import finite
from trtview.protocol import messages
from trtview.protocol.codec import Envelope
from trtview.wording.quantities import counted


class Status(NamedTuple):
    """What a feed is doing. With no text, it is simply measuring."""

    text: str = ""
    fraction: float | None = None
    ends_at: float | None = None  # on the perf_counter clock
    request: int | None = None  # the one that can be cancelled now
    paused: bool = False
    since: float = 0.0  # when the text last changed, on the same clock

    @property
    def left_s(self) -> float | None:
        if self.ends_at is None:
            return None
        return max(0.0, self.ends_at - time.perf_counter())


class Feed:
    """Builds a profile from messages as they come. A subclass supplies them, through `_take_envelopes`."""

    is_replay = False
    recorder: Recorder | None = None

    def __init__(self, name: str) -> None:
        self._builder = ProfileBuilder(name)
        self._profile: Profile | None = None
        self.status = Status("Starting", since=time.perf_counter())
        self.failure: TrtviewError | None = None
        self.has_samples = False
        self.spare_copies = 0  # how many more of this engine would fit in the GPU's memory
        self.built: messages.Built | None = None
        self.last_answered: int | None = None  # the request whose turn ended last

    @property
    def has_ended(self) -> bool:
        return self._builder.has_ended

    @property
    def profile(self) -> Profile:
        if self._profile is None:
            self._profile = self._builder.snapshot()
        return self._profile

    @property
    def run(self) -> Run:
        return self.profile.runs[0]

    @property
    def progress_text(self) -> str:
        """What a progress line says where there is no interface."""
        text = self.status.text or f"Measuring: {counted(self.run.iterations or 0, 'iteration')}"
        if self.status.left_s is not None:
            return f"{text}, {self.status.left_s:.0f} s left"
        if self.status.fraction is not None:
            return f"{text} ({self.status.fraction:.0%})"
        return text

    @property
    def why_still_stopping(self) -> str | None:
        """What to tell an impatient user, for as long as the feed has work left after `ask_to_stop`."""
        return None

    def poll(self, timeout_s: float = 0.0) -> None:
        """Takes in the messages that have come, waiting at most so long for the first."""
        for envelope in self._take_envelopes(timeout_s):
            self._apply(envelope)

    def reset_statistics(self) -> None:
        for run in self._builder.runs.values():
            run.reset_statistics()
        self._profile = None

    def forget_before(self, at_s: float) -> None:
        for run in self._builder.runs.values():
            run.forget_before(at_s)
        self._profile = None

    def ask_to_stop(self) -> None:
        """Returns at once. Only a feed that takes long to close has anything to do here."""

    def close(self, keep_autosave: bool = False) -> None:
        """Ends whatever supplies the messages."""

    def warn(self, text: str, kind: NoticeKind = NoticeKind.GENERAL) -> None:
        self._apply(Envelope(messages.Warned(text, kind.value)))

    def _take_envelopes(self, timeout_s: float) -> list[Envelope]:
        raise NotImplementedError

    def _apply(self, envelope: Envelope) -> None:
        message = envelope.message
        if isinstance(message, messages.Status):
            self._update_status(message, envelope.request)
            return
        if isinstance(message, messages.Failed):
            self.failure = message.error
        elif isinstance(message, messages.Built):
            self.built = message
        elif isinstance(message, messages.TurnDone):
            self.last_answered = envelope.request
            self.spare_copies = message.spare_copies
        if message.IS_A_RESULT:
            self.has_samples = True
        self._builder.apply(envelope)
        self._profile = None
        if self.has_ended:
            self.status = Status()

    def _update_status(self, message: messages.Status, request: int | None) -> None:
        now = time.perf_counter()
        left_s = finite(message.left_s)
        ends_at = None if left_s is None else now + left_s
        since = self.status.since if message.text == self.status.text else now
        self.status = Status(
            text=message.text,
            fraction=finite(message.fraction),
            ends_at=ends_at,
            request=request,
            paused=message.paused,
            since=since,
        )
