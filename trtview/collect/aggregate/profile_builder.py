"""Builds a profile, by handing each message to the run that it is about."""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

from trtview.collect.aggregate.run_builder import RunBuilder
from trtview.formats import recording
from trtview.model.errors import InputError
from trtview.model.notice import NoticeKind
from trtview.model.run import Profile
from trtview.protocol.codec import Envelope, MalformedMessageError, from_frame


class ProfileBuilder:
    def __init__(self, name: str) -> None:
        self._name = name
        self.runs = {0: RunBuilder(name)}

    @property
    def has_ended(self) -> bool:
        return all(run.has_ended for run in self.runs.values())

    def apply(self, envelope: Envelope) -> None:
        if envelope.run not in self.runs:
            self.runs[envelope.run] = RunBuilder(f"{self._name} #{envelope.run + 1}")
        self.runs[envelope.run].apply(envelope.message)

    def snapshot(self) -> Profile:
        runs = [self.runs[number].snapshot() for number in sorted(self.runs)]
        return Profile(sorted(runs, key=lambda run: run.is_outside_tensorrt))


def read_envelopes(file: BinaryIO, problems: list[str]) -> Iterator[Envelope]:
    """Every message of a recording that is whole. What was lost is added to `problems`."""
    malformed = 0
    for frame in recording.read_frames(file, problems):
        try:
            if envelope := from_frame(frame):
                yield envelope
        except MalformedMessageError:
            malformed += 1
    if malformed:
        problems.append(f"{malformed:,} blocks could not be used, as they are malformed.")


def read_recording(file: BinaryIO, path: str) -> Profile:
    builder = ProfileBuilder(path)
    problems: list[str] = []
    for envelope in read_envelopes(file, problems):
        builder.apply(envelope)
    unended = ["The recording has no end mark: its run was interrupted, or is still going."]
    for each in builder.runs.values():
        for problem in problems or ([] if each.has_ended else unended):
            each.warn(problem, NoticeKind.CUT_SHORT)
    runs = builder.snapshot().runs
    measured = [run for run in runs if len(run.samples) or run.layers or run.trace or run.sweep]
    if not measured:
        raise InputError(f"the recording holds no measurements. {' '.join(runs[0].warnings)}".rstrip(". "))
    for run in measured:
        run.paths = [path]
    return Profile(measured)
